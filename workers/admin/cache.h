/*
 * A template's cache: a scratch sandbox that was frozen. Its role owns the contents and cannot log
 * in; the admin owns the database, which takes no connections. The caller holds the template's
 * lock.
 */
#ifndef WORKERS_ADMIN_CACHE_H
#define WORKERS_ADMIN_CACHE_H

#include "workers/admin/create.h"

/* Makes it the cache of the dump with that stamp. */
MUST_USE bool cache_freeze(struct task *t, const struct making *m, const char *stamp);
/*
 * Finds that cache, and keeps it from being dropped until the task ends. cache->id is NULL if there
 * is none. Adds what its restore had skipped to `skipped`.
 */
MUST_USE bool cache_borrow(struct task *t, struct server *server, const char *name,
			   const char *stamp, struct sandbox *cache, json_object *skipped);
/* Marks every cache of the template for deletion. */
MUST_USE bool cache_retire(struct task *t, struct server *server, const char *name);
/* Drops those, which needs no lock. One that is still being copied is left for cleanup_expired. */
void cache_sweep(struct task *t, struct server *server, const char *name);

#endif
