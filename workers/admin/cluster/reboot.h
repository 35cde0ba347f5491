/*
 * Handling an unclean reboot: the machine went down under a cluster that ran without fsync, so its
 * data may be damaged. The caller holds the cluster's lock.
 */
#ifndef WORKERS_ADMIN_CLUSTER_REBOOT_H
#define WORKERS_ADMIN_CLUSTER_REBOOT_H

#include "workers/admin/cluster/record.h"

/* Before a start, notes any unclean reboot in c->reboot, and warns of it. */
void reboot_detect(struct task *t, const struct admin *a, struct cluster *c,
		   const struct cluster_reply *status);
/* Marks the caches and spares of the running server for deletion, as they may be damaged. */
MUST_USE bool reboot_discard_copies(struct task *t, const struct admin *a, const struct cluster *c);

#endif
