/*
 * Explains a failure that confinement may have caused. No tier is told of a denied file, so this
 * reads the command's own error messages, and compares the paths in them with the plan.
 */
#ifndef WORKERS_EXEC_DENIAL_H
#define WORKERS_EXEC_DENIAL_H

#include "workers/exec/confine/tier.h"

/*
 * Returns what was denied and how to allow it, or NULL. With `has_other_cause`, it makes no guess.
 * The task owns the result.
 */
const char *denial_explain(struct task *t, const struct plan *plan, enum tier tier,
			   const char *output, bool has_other_cause);
/*
 * Warns, once the command has ended, of what it may have missed or lost without failing: a linked
 * .env that seemed absent, or a file that it was told to write in a private /tmp.
 */
void denial_warn(struct task *t, const struct plan *plan, enum tier tier,
		 const json_object *command, bool has_failed);

#endif
