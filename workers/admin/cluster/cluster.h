/* A managed cluster's life: initdb, start, stop and status. */
#ifndef WORKERS_ADMIN_CLUSTER_CLUSTER_H
#define WORKERS_ADMIN_CLUSTER_CLUSTER_H

#include "workers/admin/cluster/record.h"
#include "workers/admin/core/admin.h"

#define CLUSTER_FSYNC_ADVICE \
	"Remove any setting of fsync that you added, and run `pgsandbox local stop`; or set " \
	"PGSANDBOX_DURABLE=0."

/*
 * Each of these four takes the cluster's lock, reads the record of c->major anew, does what is left
 * to do, and says whether the server is running.
 */
MUST_USE bool cluster_init(struct task *t, struct admin *a, struct cluster *c, bool *running);
MUST_USE bool cluster_start(struct task *t, struct admin *a, struct cluster *c, bool *running);
MUST_USE bool cluster_stop(struct task *t, struct admin *a, struct cluster *c, bool *running);
MUST_USE bool cluster_status(struct task *t, struct admin *a, struct cluster *c, bool *running);
/*
 * Reads the cluster's record before a connection. If the server runs, but an earlier release
 * started it or it lacks the fsync that we want, first brings it up to date. This is where a
 * cluster of PGSandbox 0.5.0 is adopted.
 */
MUST_USE bool cluster_load(struct task *t, struct admin *a, unsigned major, struct cluster *c);
/* Whether a login may be tried without first calling cluster_start(). */
bool cluster_may_connect(const struct cluster *c);

#endif
