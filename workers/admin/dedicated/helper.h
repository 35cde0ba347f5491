/* Asking the cluster helper to act on a dedicated cluster. Each request starts a new helper. */
#ifndef WORKERS_ADMIN_DEDICATED_HELPER_H
#define WORKERS_ADMIN_DEDICATED_HELPER_H

#include "ipc/wire/dedicated.h"
#include "workers/admin/dedicated/dedicated.h"

/* Returns a request about the cluster `id`, which the task owns. */
struct dedicated_request *dedicated_request(struct task *t, enum verb verb,
					    const char *id) NEVER_NULL;
/* Adds where the programs of the managed cluster are, which its dedicated ones run too. */
MUST_USE bool dedicated_add_programs(struct task *t, const struct server *shared,
				     struct dedicated_request *request);
/*
 * Sends a request about a dedicated cluster of the managed cluster `major`, and returns the reply,
 * which the task owns. If there is a `job`, the request is given up when that ends.
 */
MUST_USE const struct dedicated_reply *dedicated_ask(struct task *t, const struct admin *a,
						     unsigned major, const struct job *job,
						     const struct dedicated_request *request);

/* Lists the ids of the dedicated clusters that have a directory. */
MUST_USE json_object *dedicated_list(struct task *t, const struct admin *a, unsigned major);
/* Opens a cluster's directory, to test its locks. Returns -1, with errno set, on failure. */
int dedicated_open(const struct admin *a, unsigned major, const char *id);

#endif
