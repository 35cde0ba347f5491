/*
 * Builds the file system that a command sees in the namespaces tier: an empty root, with only what
 * the plan lists mounted in it.
 */
#ifndef WORKERS_EXEC_CONFINE_ROOT_H
#define WORKERS_EXEC_CONFINE_ROOT_H

#include "workers/exec/confine/plan.h"

/*
 * Moves this process into that root; it is in new mount and pid namespaces. Adds the private
 * directories to plan->private_dirs, among them the `caches`, at the paths that the command sees.
 */
MUST_USE bool root_build(struct task *t, struct plan *plan, const json_object *caches);

#endif
