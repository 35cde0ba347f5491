/* Comparing, building and resolving absolute paths. The task owns the returned strings. */
#ifndef IPC_BASE_PATH_H
#define IPC_BASE_PATH_H

#include "ipc/base/task.h"

/* Returns true if `path` is `dir` or lies beneath it. Both must be absolute and without links. */
bool path_within(const char *path, const char *dir);
/* Returns the first of the directories in `dirs` that contains `path`, or NULL. */
const char *path_within_any(const char *path, const json_object *dirs);
bool path_exists(const char *path);
/* Returns true if a parent of `path` may not be searched, so that its existence is unknown. */
bool path_is_barred(const char *path);
/*
 * Opens a path that had no links in it when it was checked, and fails with ELOOP if one has been
 * put there since. With O_PATH and O_NOFOLLOW, the last part may be a link.
 */
int path_open_exact(const char *path, int flags);
/* Creates a directory and its parents, following no link, and opens it with O_PATH. */
int path_make_exact(const char *dir);

/*
 * Unlike push_string() and put(), these keep a name that is not UTF-8 as it is. So what they fill
 * is not fit to be sent as JSON.
 */
void path_append(json_object *paths, const char *path);
/* Appends a path to an array, unless the array has it already. */
void path_add(json_object *paths, const char *path);
/* Sets the key `path` of an object, which takes `value`. */
void path_put(json_object *object, const char *path, json_object *value);

const char *path_join(struct task *t, const char *dir, const char *name) NEVER_NULL;
/* Returns the directory that holds `path`, or NULL for the root. */
const char *path_parent(struct task *t, const char *path);
/* Resolves symbolic links, "." and "..". Unlike with realpath(), the path need not exist. */
const char *path_resolve(struct task *t, const char *path) NEVER_NULL;

/* Appends to `links` each symbolic link that resolving `path` goes through. */
void path_find_links(struct task *t, const char *path, json_object *links);

#endif
