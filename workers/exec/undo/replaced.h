/*
 * Copies of the files that the journal overwrites or removes. Nothing tells the command's writes
 * from the user's, so the version that is thrown away may hold an edit that the user made
 * meanwhile.
 */
#ifndef WORKERS_EXEC_UNDO_REPLACED_H
#define WORKERS_EXEC_UNDO_REPLACED_H

#include "workers/exec/confine/plan.h"

struct replaced;

/* Starts with an empty plan->replaced, so call it once the command has ended. The task owns it. */
struct replaced *replaced_new(struct task *t, const struct plan *plan) NEVER_NULL;
/* Announces a file that is about to be replaced. `is_new` says that it was not there at first. */
void replaced_expect(struct replaced *r, const char *path, off_t size, bool is_new);
/* Chooses which of the announced files get a copy: the old before the new, and the small first. */
void replaced_choose(struct replaced *r);
/* Copies a regular file, unless there is no room for it. Sets errno on failure. */
MUST_USE bool replaced_keep(struct replaced *r, const char *path, bool is_new);
/* Sets the result's replacedFiles, and warns if a file of the user's got no copy. */
void replaced_report(const struct replaced *r);

#endif
