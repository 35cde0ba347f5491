/* Creates a managed cluster's data directory. */
#ifndef SUPERVISOR_CLUSTER_INITDB_H
#define SUPERVISOR_CLUSTER_INITDB_H

#include "ipc/wire/control.h"
#include "supervisor/cluster/directory.h"

/* Returns the major version in PG_VERSION, or 0 if the data directory holds no cluster. */
unsigned initdb_data_major(struct task *t, const struct cluster_dir *cluster);
bool initdb_data_is_empty(const struct cluster_dir *cluster);
/*
 * Runs initdb, and creates the metadata database. Whatever is in the data directory is deleted
 * first: the admin worker asks only where the directory was empty before its first attempt. A
 * durable cluster is flushed to disk once, at the end.
 */
MUST_USE bool initdb_run(struct task *t, const struct cluster_dir *cluster,
			 const struct cluster_request *request, const char *bin_dir);

#endif
