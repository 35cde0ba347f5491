/* Resolves the images of a Compose project's services, as `docker compose config` would. */
#ifndef WORKERS_REPO_COMPOSE_H
#define WORKERS_REPO_COMPOSE_H

#include "workers/repo/files/files.h"

/* The task owns every member. Paths are relative to the repository, or absolute. */
struct compose {
	struct task *task;
	const struct repo *repo;
	/*
	 * The services by name. Each may have `profiles` and an `image`. An image has its `text` as
	 * written, its `value` with variables expanded, and its `source`: a file and a key.
	 */
	json_object *services;
	json_object *files; /* the parsed YAML documents, by file name */
	size_t steps;
};

struct compose compose_new(struct task *t, const struct repo *repo);
/* Returns `outer` plus the variables of a .env file, if that exists. `outer` wins a conflict. */
json_object *compose_read_env(struct compose *c, json_object *outer, const char *path) NEVER_NULL;
/*
 * Merges a file's services into c->services. Returns false, with a warning, if it is unusable.
 * `dir` is the project's directory. Messages call the file `label`, since its path may come from a
 * secret variable.
 */
MUST_USE bool compose_add_file(struct compose *c, const char *path, const char *label,
			       const char *dir, json_object *variables);

#endif
