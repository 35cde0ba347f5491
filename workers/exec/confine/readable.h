/* Works out what a command may read outside its repository: the system, and the toolchains. */
#ifndef WORKERS_EXEC_CONFINE_READABLE_H
#define WORKERS_EXEC_CONFINE_READABLE_H

#include "workers/exec/confine/plan.h"

/*
 * Fills plan->readable and plan->seeds; plan->writable must be complete. The user has named the
 * paths in `allowed`. Those in `needed` come from our own settings, and get a toolchain's checks.
 */
void readable_plan(struct task *t, struct plan *plan, const json_object *allowed,
		   const json_object *needed);
/*
 * Resolves a path that the user did not name for us. Returns NULL if it is missing, is a whole
 * home, or goes through a link that some command could have planted, to be shown its target now.
 */
const char *readable_resolve_unasked(struct task *t, const struct plan *plan, const char *path);

#endif
