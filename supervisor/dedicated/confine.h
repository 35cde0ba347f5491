/* Applies policy/dedicated.c, to a dedicated cluster's Postgres and to its helper. */
#ifndef SUPERVISOR_DEDICATED_CONFINE_H
#define SUPERVISOR_DEDICATED_CONFINE_H

#include <sys/types.h>

#include "ipc/wire/dedicated.h"

/* Forks as fork() does, into namespaces of the child's own where they can be had. */
pid_t confine_fork(void);
/* Confines that child, in which the cluster's directory is CLUSTER_DIR_FD. */
MUST_USE bool confine_postgres(struct task *t, const struct dedicated_request *request);

/* The directories that the helper is to be confined to. Each is a descriptor, or -1. */
struct helper_dirs {
	int own, other;
	int source; /* to be read only */
	int parent; /* from which `own` may be removed */
};

MUST_USE bool confine_helper(struct task *t, struct helper_dirs dirs);

#endif
