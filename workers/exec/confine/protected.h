/*
 * Works out which files in the repository a later, unconfined step would run by itself. A command
 * may neither change nor create them.
 */
#ifndef WORKERS_EXEC_CONFINE_PROTECTED_H
#define WORKERS_EXEC_CONFINE_PROTECTED_H

#include "workers/exec/confine/plan.h"

/* Whether `dir` is in a folder such as .git or .claude, and not in a checkout of its own there. */
bool protected_holds(struct task *t, const char *dir);
/*
 * Returns the directories in which Git, direnv or an MCP client is likely to be started: those at
 * or above the repository and our own working directory, and those just inside the repository.
 */
MUST_USE json_object *protected_find_folders(struct task *t, const struct plan *plan);
/* Fills in what the plan protects. `opened` holds PGSANDBOX_EXEC_WRITE_PATHS, resolved. */
void protected_plan(struct task *t, struct plan *plan, const json_object *folders,
		    const json_object *opened);
/* Returns plan->absent if none of the folders has changed since it was filled, or else NULL. */
const json_object *protected_still_absent(const struct plan *plan);

#endif
