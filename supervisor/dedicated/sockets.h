/* The sockets of a dedicated cluster, which the helper makes since Postgres may make none. */
#ifndef SUPERVISOR_DEDICATED_SOCKETS_H
#define SUPERVISOR_DEDICATED_SOCKETS_H

#include "ipc/wire/dedicated.h"
#include "supervisor/cluster/addresses.h"

/* The task owns the descriptors. */
struct sockets {
	struct addresses addresses;
	unsigned port;
	int listeners[MAX_ADDRESSES];
	size_t given;	/* of the listeners */
	int statistics; /* before Postgres 15, a UDP socket that is connected to itself; or -1 */
	int questions;	/* where Postgres's calls of socket() arrive */
};

/*
 * Listens on the first of the request's ports that is free. From then on, socket() in this process
 * or its children waits for sockets_answer().
 */
MUST_USE bool sockets_open(struct task *t, const struct dedicated_request *request,
			   struct sockets *sockets);
/* Answers one call of socket() with the next listener, or refuses it. */
void sockets_answer(struct sockets *sockets);

#endif
