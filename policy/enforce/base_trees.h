/*
 * Recognises a base tree: the files of a Git commit, which an exec worker has written into its
 * private directory for a migration check. Its layout is described in workers/exec/base/README.md.
 */
#ifndef POLICY_ENFORCE_BASE_TREES_H
#define POLICY_ENFORCE_BASE_TREES_H

#include "ipc/base/task.h"

/* Names in that directory. */
#define BASE_TREE "base"
#define BASE_ORIGIN "origin" /* a link to the checkout that the tree was made from */
#define BASE_SHARED "shared" /* the checkout's folders that the tree links to, each with a NUL */

struct base_tree {
	const char *top; /* NULL if there is no such tree */
	const char *origin;
};

/*
 * Returns the base tree that holds `real`, a path without links, unless --repo-root does not permit
 * its origin. The task owns the strings.
 */
struct base_tree base_trees_find(struct task *t, const char *real);
/* Returns the folders in BASE_SHARED, which a command in the tree may read. The task owns them. */
json_object *base_trees_find_lent(struct task *t, const struct base_tree *tree) NEVER_NULL;

#endif
