/*
 * A template's cache: an internal sandbox, restored from the dump and then frozen, for CREATE
 * DATABASE to copy. Its role owns the contents and cannot log in; the admin owns the database,
 * which takes no connections. For dedicated sandboxes the cache is a stopped cluster instead. The
 * caller holds the template's lock.
 */
#ifndef WORKERS_ADMIN_POOL_CACHE_H
#define WORKERS_ADMIN_POOL_CACHE_H

#include "workers/admin/sandbox/new_sandbox.h"

struct cache_key {
	const char *name;  /* of the template */
	const char *stamp; /* of its dump */
	bool is_cluster;
};

enum cache_kinds {
	CACHES_OF_DATABASES = 1,
	CACHES_OF_CLUSTERS = 2,
	CACHES_ALL = CACHES_OF_DATABASES | CACHES_OF_CLUSTERS,
};

/* Identifies our state directory, since another machine may have a template of the same name. */
const char *cache_home(struct task *t, const struct server *server) NEVER_NULL;
/* Turns an internal sandbox into the cache of the dump that has `stamp`. */
MUST_USE bool cache_freeze(struct task *t, const struct new_sandbox *fresh, const char *stamp);
/*
 * Finds the cache of that dump, and keeps it from being dropped until the task ends. cache->id is
 * NULL if there is none. Adds what the cache's restore left out to `skipped`.
 */
MUST_USE bool cache_find(struct task *t, struct server *server, struct cache_key key,
			 struct sandbox *cache, json_object *skipped);
/* Keeps a known cache until the task ends. Returns false, with no error, if it is being dropped. */
MUST_USE bool cache_hold(struct task *t, const struct sandbox *cache);
/* Marks the template's caches of those kinds for deletion. */
MUST_USE bool cache_retire(struct task *t, struct server *server, const char *name,
			   enum cache_kinds kinds);
/*
 * Drops the template's retired caches and their spares, and needs no template lock. One that is
 * still being copied is left for cleanup_expired.
 */
void cache_drop_retired(struct task *t, struct server *server, const char *name);

#endif
