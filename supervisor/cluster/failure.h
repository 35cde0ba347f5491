/* Diagnoses a managed cluster: why Postgres failed, and how the last server ended. */
#ifndef SUPERVISOR_CLUSTER_FAILURE_H
#define SUPERVISOR_CLUSTER_FAILURE_H

#include "ipc/wire/control.h"
#include "supervisor/cluster/directory.h"

/*
 * Sets the error for a program that failed after logging `log`, and returns false. The error is
 * disk_full if the log says so, or if fewer than `room` bytes are free.
 */
bool failure_report(struct task *t, const struct cluster_dir *cluster, const char *what,
		    const char *log, size_t room);
/* Fills in the facts that tell a reboot from a killed server, and both from a clean shutdown. */
void failure_describe_end(struct task *t, const struct cluster_dir *cluster,
			  struct cluster_reply *reply);

#endif
