/*
 * The exec worker's part in leases. It makes the socket that PGSANDBOX_LEASE_URL names, and only
 * once somebody connects to that does it ask for the processes that serve it.
 */
#ifndef WORKERS_EXEC_LEASES_H
#define WORKERS_EXEC_LEASES_H

#include <poll.h>

#include "ipc/args/exec.h"
#include "ipc/wire/lease.h"
#include "workers/exec/network/broker.h"

struct leases {
	int front;
	int admin;    /* the channel that an admin worker will claim; -1 once it is closed */
	int listener; /* -1 once it has been handed over, or if there is none */
	char token[LEASE_TOKEN_LEN + 1];
	const char *url_scheme;
	struct broker *broker;
};

/* Listens, and sets PGSANDBOX_LEASE_URL. With `leasesFirst`, waits until the database is copied. */
MUST_USE bool leases_open(struct task *t, struct leases *leases, const struct exec_args *args,
			  struct broker *broker);
/* Returns what to wait for. */
struct pollfd leases_poll(const struct leases *leases);
/* Handles that event. */
void leases_step(struct leases *leases);
/* Tells the admin worker that the command has ended. */
void leases_close(struct leases *leases);

#endif
