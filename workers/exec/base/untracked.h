/* Gives a base tree what its commands need and Git does not have: dependencies and settings. */
#ifndef WORKERS_EXEC_BASE_UNTRACKED_H
#define WORKERS_EXEC_BASE_UNTRACKED_H

#include "workers/exec/base/git_run.h"

/*
 * Links the checkout's installed dependencies and its submodules into `tree`, and lists them in the
 * file `shared`. Copies its ignored files of settings.
 */
MUST_USE bool untracked_lend(const struct git *git, const char *tree, const json_object *submodules,
			     int shared);

#endif
