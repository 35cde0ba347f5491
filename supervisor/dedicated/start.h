/* Starts a dedicated cluster's Postgres, confined. */
#ifndef SUPERVISOR_DEDICATED_START_H
#define SUPERVISOR_DEDICATED_START_H

#include "ipc/wire/dedicated.h"
#include "supervisor/cluster/directory.h"

/*
 * Starts the server unless one is listening, and waits until it accepts connections. The caller has
 * locked the cluster's directory, and is confined to it afterwards.
 */
MUST_USE bool start_postgres(struct task *t, const struct cluster_dir *cluster,
			     const struct dedicated_request *request,
			     struct dedicated_reply *reply);

#endif
