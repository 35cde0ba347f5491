/* Where a command may connect: its sandbox's server, and what the user has allowed. */
#ifndef WORKERS_EXEC_RESOLVER_DESTINATIONS_H
#define WORKERS_EXEC_RESOLVER_DESTINATIONS_H

#include "ipc/base/address.h"
#include "ipc/base/task.h"

struct destination {
	const char *name;	/* NULL if it was given as an address */
	struct address address; /* only the port, if it has a name */
	bool is_server;
};

/* The task owns it all. */
struct destinations {
	bool any; /* the user has allowed the whole network */
	struct destination *items;
	size_t count;
	const char *server_socket; /* the server's Unix socket, without links; or NULL */
};

/* Reads --allow-network, PGSANDBOX_EXEC_NETWORK, and the server from the admin worker's guards. */
MUST_USE bool destinations_read(struct task *t, const struct buf *guards, struct destinations *d);
/* Returns the destination that was given as this address and port, or NULL. */
const struct destination *destinations_find(const struct destinations *d,
					    const struct address *address);

#endif
