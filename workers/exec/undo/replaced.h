/*
 * Keeps the files that the journal overwrites or removes. Nothing tells the command's writes from
 * the user's, so the version that is thrown away may hold an edit that the user made meanwhile.
 */
#ifndef WORKERS_EXEC_UNDO_REPLACED_H
#define WORKERS_EXEC_UNDO_REPLACED_H

#include <sys/stat.h>

#include "workers/exec/confine/plan.h"

struct replaced;

/* A regular file in the repository that is about to be replaced. */
struct replaced_file {
	const char *path;
	int dir; /* that holds it */
	const struct stat *status;
	bool is_new;   /* it was not there when the command started */
	bool may_move; /* the caller does not need it to stay in its place */
};

/* Starts with an empty plan->replaced, so call it once the command has ended. The task owns it. */
struct replaced *replaced_new(struct task *t, const struct plan *plan) NEVER_NULL;
/*
 * Moves or copies a file to plan->replaced. If neither works, it notes why and returns false, and
 * the caller must leave the file as it is.
 */
MUST_USE bool replaced_keep(struct replaced *r, const struct replaced_file *file);
/* Sets the result's replacedFiles, and warns of the files that could not be kept. */
void replaced_report(const struct replaced *r);

#endif
