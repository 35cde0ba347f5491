/* Requests to the cluster helper, which runs initdb and Postgres. Each starts a new helper. */
#ifndef WORKERS_ADMIN_CLUSTER_HELPER_H
#define WORKERS_ADMIN_CLUSTER_HELPER_H

#include "workers/admin/cluster/record.h"
#include "workers/admin/core/admin.h"

/*
 * Sends one request for a cluster, given by its major. `lock` is the cluster's lock, or -1. Returns
 * the reply, which the task owns, or NULL on failure.
 */
MUST_USE const struct cluster_reply *helper_send(struct task *t, const struct admin *a,
						 uint32_t cluster, int lock,
						 const struct cluster_request *request);
/* Returns a request with the cluster's port and binaries filled in. */
struct cluster_request helper_request(const struct admin *a, const struct cluster *c,
				      enum verb verb);
/* Sends a request that needs only those. Returns the reply, which the task owns, or NULL. */
MUST_USE const struct cluster_reply *helper_ask(struct task *t, const struct admin *a,
						const struct cluster *c, int lock, enum verb verb);
/*
 * Has the helper start the server, unless it runs. `ran` says that it did, and may have clients.
 * Returns the reply, which the task owns, or NULL.
 */
MUST_USE const struct cluster_reply *helper_start(struct task *t, const struct admin *a,
						  const struct cluster *c, int lock,
						  const struct cluster_request *request, bool ran);

/*
 * Returns the installed majors, lowest first, as {"15": "/its/bin"}. The task owns the object. The
 * cluster helper runs each `postgres --version`, at about 10 ms of CPU time apiece.
 */
MUST_USE json_object *installs_discover(struct task *t, struct admin *a);
/* Fails if a new cluster of that major would have no binaries. It writes nothing. */
MUST_USE bool installs_check(struct task *t, struct admin *a, unsigned major);

#endif
