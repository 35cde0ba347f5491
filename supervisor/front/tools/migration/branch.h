/* Checks a branch's new SQL files in turn, and merges what is found into one check's evidence. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_BRANCH_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_BRANCH_H

#include "supervisor/front/tools/migration/check.h"

/*
 * Does all the runs on the copy: those of each of check->branch.files, up to the first that fails,
 * or else those of the one migration. Puts `files` into the call's result.
 */
MUST_USE bool migration_run_branch(struct migration_check *check);

#endif
