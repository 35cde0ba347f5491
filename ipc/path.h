/* Absolute paths as text. */
#ifndef IPC_PATH_H
#define IPC_PATH_H

#include "ipc/task.h"

/* Whether `path` is `dir` or lies beneath it. Both are absolute and without links. */
bool path_within(const char *path, const char *dir);
/* The first of the array's paths that `path` is within, or NULL. */
const char *path_within_any(const char *path, const json_object *dirs);
bool path_exists(const char *path);

/* The task owns these. */
const char *path_join(struct task *t, const char *dir, const char *name) NEVER_NULL;
/* NULL for the root. */
const char *path_parent(struct task *t, const char *path);
/* Without links, as far as it exists. */
const char *path_resolve(struct task *t, const char *path) NEVER_NULL;

#endif
