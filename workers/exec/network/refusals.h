/* Counts the connections that a command was refused, and explains them. */
#ifndef WORKERS_EXEC_NETWORK_REFUSALS_H
#define WORKERS_EXEC_NETWORK_REFUSALS_H

#include "ipc/base/task.h"

enum {
	MAX_REFUSALS = 32 /* different addresses; the rest are counted together */
};

enum refusal_kind {
	REFUSED_TCP,
	REFUSED_FREE_PORT, /* on loopback, where nobody listened */
	REFUSED_UDP,
	REFUSED_UNIX,
};

/* Start with a zeroed struct. */
struct refusals {
	struct refusal {
		char *address; /* HOST:PORT, or a Unix socket's path */
		enum refusal_kind kind;
		uint16_t port;
		int64_t count;
	} items[MAX_REFUSALS];
	size_t count;
	int64_t others;
};

void refusals_add(struct refusals *r, enum refusal_kind kind, const char *address, uint16_t port);
/*
 * Forgets the attempts on a free loopback port that the command has now reached. It was waiting for
 * its own server, or tried ::1 before 127.0.0.1.
 */
void refusals_forget_port(struct refusals *r, uint16_t port);
/* Adds blockedConnections to the task's result and, unless that is empty, networkAdvice. */
void refusals_report(struct task *t, const struct refusals *r, bool never_connected);

#endif
