/*
 * The caches that dedicated sandboxes are copied from: stopped clusters, each with a row like a
 * template's cache. There is one for each template that has been used so, and the base, which has
 * an empty database.
 */
#ifndef WORKERS_ADMIN_POOL_CLUSTER_CACHE_H
#define WORKERS_ADMIN_POOL_CLUSTER_CACHE_H

#include "workers/admin/sandbox/new_sandbox.h"

/* Finds the base, or makes it, and keeps it from being dropped until the task ends. */
MUST_USE bool cluster_cache_base(struct task *t, struct server *server, struct sandbox *base);
/*
 * Prepares an internal sandbox with a cluster like `model`, for create_begin(). Call
 * create_release() even after a failure.
 */
MUST_USE bool cluster_cache_scratch(struct task *t, const struct job *job,
				    const struct dedicated *model, const char *purpose,
				    struct new_sandbox *fresh);

#endif
