/* Recognises a repository's migrator from its files. Nothing is run. */
#ifndef WORKERS_REPO_DETECT_DETECT_H
#define WORKERS_REPO_DETECT_DETECT_H

#include "workers/repo/files/files.h"

/*
 * Puts `migrator`, `values` for project.json and `reasons` into the task's result. `wanted` is
 * NULL, NAME or NAME:FOLDER. Fails unless there is exactly one candidate.
 */
MUST_USE bool detect_migrator(struct task *t, const struct repo *repo, const char *wanted);

#endif
