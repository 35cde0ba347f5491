/* The TCP ports on which the command itself listens, and to which it may therefore connect. */
#ifndef WORKERS_EXEC_NETWORK_LISTENERS_H
#define WORKERS_EXEC_NETWORK_LISTENERS_H

#include "workers/exec/confine/question.h"
#include "workers/exec/resolver/destinations.h"

/* Start with a zeroed struct. */
struct listeners {
	ino_t *inodes; /* of every socket that the command has listened on */
	size_t count;
};

enum port_owner {
	PORT_FREE,
	PORT_OWN,
	PORT_FOREIGN, /* some other program listens on it, at any address; or we cannot tell */
};

/* Answers a call of listen(). Other machines cannot reach the socket unless `allowed` says so. */
void listeners_answer(struct listeners *own, const struct destinations *allowed,
		      const struct question *q);
/* Says who listens on a port of this machine. */
enum port_owner listeners_find_owner(const struct listeners *own, uint16_t port);

#endif
