/*
 * Explains a failure that confinement may have caused. No tier is told of a denied file, so this
 * reads the command's own error messages, and compares the paths in them with the plan.
 */
#ifndef WORKERS_EXEC_DENIAL_H
#define WORKERS_EXEC_DENIAL_H

#include "workers/exec/confine/tier.h"

/* Returns what was denied and how to allow it, or NULL. The task owns the result. */
const char *denial_explain(struct task *t, const struct plan *plan, enum tier tier,
			   const char *output);

#endif
