/* Finds a checkout's Git directories, and the files that their configuration points to. */
#ifndef WORKERS_EXEC_CONFINE_GIT_H
#define WORKERS_EXEC_CONFINE_GIT_H

#include "ipc/base/task.h"

/*
 * Returns the Git directory of a linked worktree or a submodule, which lies outside it; or NULL.
 * That directory must point back at `top`, so a forged .git file opens nothing.
 */
const char *git_outside_dir(struct task *t, const char *top);
/*
 * Adds to `paths` what Git would run, or take programs from, for the checkout at `top` and for its
 * worktrees and submodules, by their configuration or the user's. They need not exist, and their
 * links are not resolved.
 */
void git_find_protected(struct task *t, const char *top, json_object *paths);
/* Returns the Git directory of the checkout at `top`, wherever its .git leads. */
const char *git_dir_of(struct task *t, const char *top) NEVER_NULL;
/*
 * Adds to `paths` the .git of each submodule in the checkout's index, and of theirs, and what is
 * protected in .git/modules. They need not exist. An index that may list more than we can read is
 * added itself.
 */
void git_find_submodules(struct task *t, const char *top, json_object *paths);

/*
 * Adds to `values` those that the text of a configuration file gives a key, in a section or any of
 * its subsections. Empty ones are left out.
 */
void git_config_values(const char *text, const char *section, const char *key, json_object *values);
/*
 * Appends the text of a configuration file to `out`, less the lines that say what a branch tracks.
 * Git and editors write those as the user works, and they run nothing. A NUL follows `text`.
 */
void git_config_strip_branches(const char *text, size_t len, struct buf *out);

/* Lists the Git directories of the linked worktrees that share a repository with `top`. */
json_object *git_find_worktree_dirs(struct task *t, const char *top) NEVER_NULL;
/* Returns where the linked worktree with that Git directory is checked out, or NULL. */
const char *git_checkout_of(struct task *t, const char *worktree_dir);

#endif
