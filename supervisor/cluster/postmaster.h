/* Starts and stops a managed cluster's postmaster. The caller holds the cluster's lock. */
#ifndef SUPERVISOR_CLUSTER_POSTMASTER_H
#define SUPERVISOR_CLUSTER_POSTMASTER_H

#include "supervisor/cluster/addresses.h"
#include "supervisor/cluster/directory.h"

/* Returns the port of the server that runs on the data directory, or 0 if none does. */
unsigned postmaster_port(const struct cluster_dir *cluster);
/*
 * Starts a server unless one is running, and waits until it accepts connections. It listens on
 * `port` or, if that is taken, on the first free one. One that is running gets fsync if the cluster
 * is to be durable, but never loses it.
 */
MUST_USE bool postmaster_start(struct task *t, const struct cluster_dir *cluster,
			       const char *bin_dir, const struct addresses *addresses,
			       unsigned port);
/* Does a fast shutdown, or an immediate one if that hangs. */
MUST_USE bool postmaster_stop(struct task *t, const struct cluster_dir *cluster);
/* Stops the server only if another program, such as PGSandbox 0.5.0, started it. */
MUST_USE bool postmaster_stop_foreign(struct task *t, const struct cluster_dir *cluster);

#endif
