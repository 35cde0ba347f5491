/*
 * Undoes a command's changes to protected files, where the tier could not prevent them. The files
 * are read before the command starts, and compared once all its processes have ended.
 */
#ifndef WORKERS_EXEC_UNDO_REVERT_H
#define WORKERS_EXEC_UNDO_REVERT_H

#include "workers/exec/confine/plan.h"

struct revert;

/* Reads the protected files; with `masked`, only those that no mount protects. The task owns it. */
MUST_USE struct revert *revert_prepare(struct task *t, const struct plan *plan, bool masked);
/*
 * Puts back what has changed, and adds the paths to the result's revertedFiles. What was there
 * instead is renamed to NAME.undone, since the user may have written it while the command ran.
 */
void revert_changes(struct task *t, const struct revert *r);
/* Does the same while the command runs, and keeps the paths for revert_changes() to report. */
void revert_sweep(const struct revert *r);
/* Takes the place of revert_changes() if the command could not be started. */
void revert_cancel(struct task *t, const struct revert *r);

#endif
