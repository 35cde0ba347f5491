/* project.json, which a person may have written. */
#ifndef WORKERS_REPO_PROJECT_H
#define WORKERS_REPO_PROJECT_H

#include "workers/repo/files.h"

/* Puts the values that we know into the task's result. */
MUST_USE bool project_load(struct task *t, const struct repo *repo);
/* The same, after storing the members of `changes`. On failure the file is as it was. */
MUST_USE bool project_store(struct task *t, const struct repo *repo, const json_object *changes);

#endif
