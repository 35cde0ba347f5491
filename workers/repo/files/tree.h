/* Lists a repository's own files, leaving out its dependencies and what is built from it. */
#ifndef WORKERS_REPO_FILES_TREE_H
#define WORKERS_REPO_FILES_TREE_H

#include "workers/repo/files/files.h"

#define ANY_DEPTH "**/"

enum {
	TREE_MAX_ENTRIES = 200000,
};

/*
 * Appends the paths of the files beneath `top`, the shallow ones first and otherwise by name. Paths
 * are relative to the repository, which is ".". No link to a folder is followed. Returns false if
 * it stopped at TREE_MAX_ENTRIES files and folders.
 */
MUST_USE bool tree_list(const struct repo *repo, const char *top, json_object *files);
/* Appends each folder called `name` that is beneath `top` and holds one of those files. */
void tree_find_folders(const json_object *files, const char *top, const char *name,
		       json_object *folders);
/*
 * Returns `paths` with each pattern replaced by the folders that it stands for, or NULL on failure.
 * A pattern is an optional folder, ANY_DEPTH and a name. The task owns the array.
 */
MUST_USE json_object *tree_expand(struct task *t, const struct repo *repo,
				  const json_object *paths);

#endif
