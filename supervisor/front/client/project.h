/*
 * The front's side of the repo worker, which reads and writes .pgsandbox/project.json, infers a
 * repository's Postgres version, and hashes its files.
 */
#ifndef SUPERVISOR_FRONT_CLIENT_PROJECT_H
#define SUPERVISOR_FRONT_CLIENT_PROJECT_H

#include "ipc/args/repo.h"
#include "supervisor/front/client/link.h"

/* A repository's settings, already checked. The call owns them. All but the path may be NULL. */
struct project {
	const char *path;		/* absolute, and without links */
	json_object *migration_command; /* an array of strings */
	json_object *seed_command;
	const char *command_directory; /* where those two run, relative to `path` */
	json_object *migration_paths;  /* what they read, relative to `path` */
	struct project_needs needs;
	struct project_checks checks;
	json_object *env; /* for every command; see project_env_expand() */
	const char *url_env;
	const char *url_scheme;
	const char *postgres_version; /* a major: from project.json, Compose or the devcontainer */
	const char *version_source;
	const json_object *stored; /* all of the above, by their keys in project.json */
};

/* Reads the repository's settings. Fails with repo_not_found or invalid_project_config. */
MUST_USE bool project_read(struct call *c, const char *repo_path, struct project *project);
/*
 * Looks for a missing Postgres version in the repository's Compose and devcontainer files, or warns
 * that it could not. Fails only if the call is cancelled.
 */
MUST_USE bool project_infer_version(struct call *c, struct project *project);
/*
 * Looks for the repository's migrator; `wanted` is NULL, NAME or NAME:FOLDER. Returns `migrator`,
 * `reasons`, and `values` for project.json, whose types are checked. The call owns them.
 */
MUST_USE const json_object *project_detect(struct call *c, const char *repo_path,
					   const char *wanted);
/* Stores the members of `changes` in project.json, and then reads the settings with `infer`. */
MUST_USE bool project_write(struct call *c, const char *repo_path, json_object *changes,
			    struct project *project);
/*
 * Adds the project's needs to a request for a sandbox. A boolean that the request has already
 * stays, and extensions are added to the request's own.
 */
void project_add_needs(const struct project *project, json_object *request);
/* If such a request has failed for what may be one of those needs, says so in the task's error. */
void project_explain_refusal(struct task *t, const struct project *project);
/* Starts a repo worker that hashes files and reads migrations. It ends with the call at the latest.
 */
MUST_USE struct link *project_open_files(struct call *c, const char *repo_path);
/* Sends it VERB_HASH_FILES, VERB_LIST_MIGRATIONS or VERB_READ_MIGRATION; see workers/repo/jobs.h.
 */
MUST_USE json_object *project_ask_files(struct call *c, struct link *files, enum verb verb,
					json_object *request);
/* Warns if the repository asks for another major than the one that its sandbox runs. */
void project_warn_of_version(struct task *t, const struct project *project, const char *major);

#endif
