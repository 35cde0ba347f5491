/* The warm pool: deciding which spares a server should have, and making and dropping them. */
#ifndef WORKERS_ADMIN_POOL_POOL_H
#define WORKERS_ADMIN_POOL_POOL_H

#include "workers/admin/core/admin.h"
#include "workers/admin/sandbox/sandbox.h"

/* Drops unwanted spares, and makes one that is missing. Returns whether to call it again. */
bool pool_refill_one(struct server *server);
/* Drops unwanted spares, and caches that have long been idle. A failure is a warning. */
void pool_tidy(struct task *t, struct server *server);
/* Drops a spare or a cache, unless it has been claimed or, without `wait`, is locked. */
void pool_drop(struct task *t, const struct sandbox *s, bool wait);
/* Whether our disk has room for a spare. We cannot see the disk of a server that is not managed. */
bool pool_has_room(const struct server *server, int64_t bytes);
/* Drops the spares of caches that are gone, waiting for any that is still being made. */
void pool_drop_stale(struct task *t, struct server *server);

/*
 * Asks the supervisor for a refill worker, and does not wait. That is a detached admin worker which
 * makes spares and reclaims sandboxes. It cannot start a managed cluster. In the state directory it
 * may change only snapshots and, through their helper, dedicated clusters.
 */
void refill_request(const struct admin *a, const struct profile *profile);
/* Returns the profile that refill_request() gave the number `pool`. */
MUST_USE const struct profile *refill_profile(struct task *t, struct admin *a, unsigned pool);

#endif
