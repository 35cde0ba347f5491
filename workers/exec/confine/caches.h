/*
 * A repository's own caches, which stand in for ~/.cache, ~/.npm and the like. They last between
 * runs, in the state directory, and no unconfined program uses them.
 */
#ifndef WORKERS_EXEC_CONFINE_CACHES_H
#define WORKERS_EXEC_CONFINE_CACHES_H

#include "workers/exec/confine/plan.h"

/*
 * Creates plan->caches and plan->originals. They are for one run only unless `lasts` is set, there
 * is a repository, and the state directory can be written. Only then, and with
 * plan->keeps_repo, does it create plan->replaced, which the caller removes if it stays empty.
 */
void caches_plan(struct task *t, struct plan *plan, bool lasts);
/*
 * Creates the caches for one tier. Returns an object that gives each cache's directory, by its path
 * within the home. A cache is left out if the user has allowed commands the real one.
 */
json_object *caches_make(struct task *t, const struct plan *plan, const char *tier) NEVER_NULL;
/* Sets aside other repositories' caches that have long been unused, and returns their paths. */
json_object *caches_expire(struct task *t, const struct plan *plan) NEVER_NULL;
/* Removes those earlier folders beside plan->replaced that are too many, or old and too large. */
void caches_remove_replaced(struct task *t, const struct plan *plan);

#endif
