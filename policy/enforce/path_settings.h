/* Reads the flags and variables that name paths for a command. */
#ifndef POLICY_ENFORCE_PATH_SETTINGS_H
#define POLICY_ENFORCE_PATH_SETTINGS_H

#include "ipc/base/task.h"

/*
 * Adds the paths in the variable `name` to `paths`, with their links unresolved. They may be
 * relative only if there is a `base`.
 */
MUST_USE bool settings_read_paths(struct task *t, const char *name, const char *base,
				  json_object *paths);
/* Adds the paths of --allow-read and PGSANDBOX_EXEC_READ_PATHS in the same way. */
MUST_USE bool settings_read_allowed(struct task *t, json_object *paths);
/* Adds those of PGSANDBOX_EXEC_HIDE_PATHS, for a command whose repoPath is `repo`. */
MUST_USE bool settings_read_hidden(struct task *t, const char *repo, json_object *paths);

#endif
