/* Tells what a branch has done to a project's migrations, from the files' names and hashes. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_CHANGES_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_CHANGES_H

#include "ipc/base/task.h"

/* The task owns the members. Names are relative to the repository. */
struct changes {
	json_object *added;   /* an array of {file, downFile, transaction}, in the order to apply */
	json_object *altered; /* merged migrations, as an array of {file, removed, renamedTo} */
	bool has_merged;      /* the base has a migration, or a file that may be one */
	/*
	 * Only the migrator can tell what is to be run: a new migration is not SQL, or another file
	 * has changed that may bring migrations or decide how they run.
	 */
	bool needs_migrator;
};

/*
 * Compares two of the repo worker's inventories (see workers/repo/jobs.h). Without a migrator, the
 * migrations are the files that a plain folder applies; with one, those that look like migrations.
 */
struct changes changes_find(struct task *t, const json_object *before, const json_object *after,
			    bool has_migrator);
/* Returns whether a file has a version in its name, or in that of its folder, and can be run. */
bool changes_looks_like_migration(const char *name);

#endif
