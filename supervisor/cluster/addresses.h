/* The addresses that a managed cluster listens on: 127.0.0.1 and PGSANDBOX_LISTEN_ADDRESSES. */
#ifndef SUPERVISOR_CLUSTER_ADDRESSES_H
#define SUPERVISOR_CLUSTER_ADDRESSES_H

#include <netinet/in.h>

#include "ipc/base/task.h"

enum {
	MAX_ADDRESSES = 16
};

struct addresses {
	size_t count; /* at least 1, since 127.0.0.1 comes first */
	char items[MAX_ADDRESSES][INET6_ADDRSTRLEN];
};

/* Reads and checks PGSANDBOX_LISTEN_ADDRESSES. */
MUST_USE bool addresses_read(struct task *t, struct addresses *addresses);
/* Checks a list of the same form, which may be NULL. */
MUST_USE bool addresses_parse(struct task *t, const char *list, struct addresses *addresses);
/* Returns a TCP socket that is bound to the address, or -1 with errno set. */
int addresses_bind(const char *address, unsigned port);
/* Fails unless every address can be bound. Postgres would only log that, and start anyway. */
MUST_USE bool addresses_check_present(struct task *t, const struct addresses *addresses);
bool addresses_port_is_free(const struct addresses *addresses, unsigned port);

#endif
