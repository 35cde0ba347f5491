/*
 * Interprets the paths in exec_lists.c, and decides whether a caller's repoPath may be made
 * writable. The task owns all results.
 */
#ifndef POLICY_ENFORCE_PLACES_H
#define POLICY_ENFORCE_PLACES_H

#include "policy/enforce/policy.h"

/* Resolves a caller's repoPath. Fails with repo_not_found or repo_outside_root. */
MUST_USE const char *places_find_repo(struct task *t, const char *given);
/* Returns why `dir` must stay read-only, such as "it is a system directory", or NULL. */
const char *places_why_readonly(struct task *t, const char *dir);
/* Returns true if `dir` is or holds a home, or holds many projects, as /srv does. */
bool places_is_shared(struct task *t, const char *dir);
/* Returns true if `dir` has one of a project's marks, such as .git or package.json. */
bool places_is_project(struct task *t, const char *dir);
/* Returns true if a command could write in `dir`, with it or a directory above as its repoPath. */
bool places_can_be_written(struct task *t, const char *dir);
/* Returns the absolute directories on PATH, with links resolved. */
json_object *places_on_path(struct task *t) NEVER_NULL;
/* Substitutes ~ or $NAME in a path of exec_lists.c. NULL if the variable gives no path. */
const char *places_substitute(struct task *t, const char *pattern);
/* Returns the paths that a list in exec_lists.c names on this machine, with links unresolved. */
json_object *places_expand(struct task *t, const struct list_rule *rule) NEVER_NULL;

#endif
