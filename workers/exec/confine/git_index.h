/* Reads the submodules from Git's index (gitformat-index(5)). `git status` runs Git in each. */
#ifndef WORKERS_EXEC_CONFINE_GIT_INDEX_H
#define WORKERS_EXEC_CONFINE_GIT_INDEX_H

#include "ipc/base/task.h"

/*
 * Adds their paths, as the index spells them, to `paths`. `hash_len` is 20 for SHA-1 and 32 for
 * SHA-256. Returns false if Git might find others: the index is damaged, or is split, or has a
 * table of offsets.
 */
bool git_index_submodules(const char *data, size_t len, size_t hash_len, json_object *paths);

#endif
