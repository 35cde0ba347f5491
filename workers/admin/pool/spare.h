/*
 * A spare: a database and a role that are made ahead of need, and that nobody can enter until one
 * transaction has turned them into a sandbox. docs/reference/cluster.md describes their life.
 */
#ifndef WORKERS_ADMIN_POOL_SPARE_H
#define WORKERS_ADMIN_POOL_SPARE_H

#include "workers/admin/sandbox/new_sandbox.h"

/* The `source` label of an empty spare. That of any other is the id of a template's cache. */
#define SPARE_EMPTY "template0"

/* Returns the `fit` label, which two admins share only if each can use the other's spares. */
const char *spare_fit(struct task *t, struct server *server) NEVER_NULL;
/* Makes a spare: a copy of `cache`, whose lock the caller shares, or else an empty one. */
MUST_USE bool spare_make(struct task *t, struct server *server, const struct sandbox *cache);
/*
 * Claims a copy of `cache`, or an empty spare if that is NULL, in place of create_begin() and
 * create_database(), and sets `claimed`. Having no spare is no failure. `complete` says that the
 * caller will add nothing but extensions, so that the claim may also mark the sandbox ready.
 */
MUST_USE bool spare_claim(struct task *t, struct admin *a, struct new_sandbox *fresh,
			  const struct sandbox *cache, bool complete);

#endif
