/* Finds the files of a repository that a script imports. */
#ifndef WORKERS_REPO_IMPORTS_H
#define WORKERS_REPO_IMPORTS_H

#include "workers/repo/files/files.h"

/*
 * Sets a key of `found` for each file that an import in the script `name` may stand for. A file too
 * large to read imports nothing. If the script `was_imported` itself, its Python imports count only
 * within its own folder, since they soon lead to the whole application.
 */
void imports_find(const struct repo *repo, const char *name, bool was_imported, json_object *found);

#endif
