/*
 * Spare dedicated clusters: running copies of a cache, which a claim only has to rename. A cache
 * remembers the kind of cluster that was last asked of it, and its spares are made in that kind.
 */
#ifndef WORKERS_ADMIN_POOL_CLUSTER_POOL_H
#define WORKERS_ADMIN_POOL_CLUSTER_POOL_H

#include "workers/admin/sandbox/new_sandbox.h"

/* Claims a spare of `cache` in place of create_begin(), and sets `claimed`. Having none is no
 * failure. */
MUST_USE bool cluster_pool_claim(struct task *t, struct new_sandbox *fresh,
				 const struct sandbox *cache);
/* Drops unwanted spares, and makes one that is missing. Returns whether to call it again. */
bool cluster_pool_refill_one(struct server *server);
/* Drops unwanted or dead spares, and caches that have long been idle. A failure is a warning. */
void cluster_pool_tidy(struct task *t, struct server *server);

#endif
