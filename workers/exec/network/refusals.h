/* Counts the connections that a command was refused, and explains them. */
#ifndef WORKERS_EXEC_NETWORK_REFUSALS_H
#define WORKERS_EXEC_NETWORK_REFUSALS_H

#include "ipc/base/task.h"

enum {
	MAX_REFUSALS = 32 /* different addresses; the rest are counted together */
};

enum refusal_kind {
	REFUSED_TCP,
	REFUSED_UDP,
	REFUSED_PATH,
	REFUSED_ABSTRACT,
};

/* Start with a zeroed struct. */
struct refusals {
	struct refusal {
		char *address; /* HOST:PORT, or a Unix socket's path */
		enum refusal_kind kind;
		uint16_t port;
		int64_t count;
		bool is_unanswered; /* nobody ever listened there */
	} items[MAX_REFUSALS];
	size_t count;
	int64_t others;
	uint8_t excused_ports[(UINT16_MAX + 1) / 8];
};

void refusals_add(struct refusals *r, enum refusal_kind kind, const char *address, uint16_t port,
		  bool is_unanswered);
/*
 * Leaves out the unanswered attempts on a local port that the command has reached, or listens on.
 * It waits for its own server to start or stop, or tries ::1 before 127.0.0.1.
 */
void refusals_excuse_port(struct refusals *r, uint16_t port);
/* Forgets the unanswered attempts on a Unix socket that the command has now reached. */
void refusals_excuse_path(struct refusals *r, const char *path);
/* Adds blockedConnections to the task's result and, unless that is empty, networkAdvice. */
void refusals_report(struct task *t, const struct refusals *r, bool never_connected);

#endif
