/* Finds the files that a JavaScript or TypeScript file imports by a relative path. */
#ifndef WORKERS_REPO_IMPORTS_H
#define WORKERS_REPO_IMPORTS_H

#include "workers/repo/files/files.h"

/*
 * Sets a key of `found` for each file of the repository that a string such as "../lib/audit" in the
 * script `name` may stand for. Any other kind of file, or one too large to read, imports nothing.
 */
void imports_find(const struct repo *repo, const char *name, json_object *found);

#endif
