/* Maintains our block in a managed cluster's postgresql.conf, which every start rewrites. */
#ifndef SUPERVISOR_CLUSTER_SETTINGS_H
#define SUPERVISOR_CLUSTER_SETTINGS_H

#include "supervisor/cluster/addresses.h"
#include "supervisor/cluster/directory.h"

/* Writes our block, keeping the rest of postgresql.conf, and replaces pg_hba.conf. */
MUST_USE bool settings_write(struct task *t, const struct cluster_dir *cluster,
			     const struct addresses *addresses, unsigned port,
			     bool preload_statistics);
/* Turns fsync on in our block, as of the server's next reload. */
MUST_USE bool settings_enable_fsync(struct task *t, const struct cluster_dir *cluster);
/* Turns off the logging that a start needs, as of the server's next reload. */
void settings_end_logging(const struct cluster_dir *cluster);
/*
 * If an earlier release wrote the block, empties the log, which may hold users' data, and adds the
 * settings that turn logging off.
 */
MUST_USE bool settings_drop_old_log(struct task *t, const struct cluster_dir *cluster);
/* Whether the server was last started with exactly these listen_addresses. */
bool settings_listen_on(struct task *t, const struct cluster_dir *cluster,
			const struct addresses *addresses);

#endif
