/* The Postgres version that a repository's containers use. */
#ifndef WORKERS_REPO_INFER_H
#define WORKERS_REPO_INFER_H

#include "workers/repo/files.h"

/* Adds the first one found, and its source, to the task's result. A bad file is only a warning. */
void infer_version(struct task *t, const struct repo *repo);

#endif
