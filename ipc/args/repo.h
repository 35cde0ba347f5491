/* The inputs of prepare_for_repo and of the repo worker, and that worker's answer. */
#ifndef IPC_ARGS_REPO_H
#define IPC_ARGS_REPO_H

#include "ipc/args/common.h"

#define PROJECT_DIR ".pgsandbox"
#define PROJECT_FILE "project.json"
#define PROJECT_PATH PROJECT_DIR "/" PROJECT_FILE

/* What project.json holds, apart from the version. */
struct project_settings {
	struct strings_arg migration_command;
	struct strings_arg seed_command;
	const char *url_env;
	const char *url_scheme;
	struct strings_arg migration_paths;
};

/* What a project needs of every sandbox that is made for it. */
struct project_needs {
	bool superuser;
	bool allow_create_database;
	struct strings_arg extensions;
	struct strings_arg extra_databases; /* variables that each hold a further empty database */
};

/* What a project tells check_migration. */
struct project_checks {
	struct array_arg accept;
	struct strings_arg small_tables;
	const char *lock_timeout;
	struct strings_arg app_command;
};

struct prepare_args {
	const char *repo_path;
	struct selector selector;
	struct project_settings settings;
	bool detect;
	const char *migrator;
};

struct hash_args {
	struct strings_arg paths;
	struct strings_arg mentioned; /* commands' arguments, some of which may name files */
	const char *recipe;	      /* text that is hashed along with the files */
};

/* The values of project.json, in a request to store them and in the repo worker's reply. */
struct project_args {
	struct project_settings settings;
	struct project_needs needs;
	struct project_checks checks;
	const char *command_directory;
	struct object_arg env;
	const char *postgres_version;
	const char *version_source;
};

extern const struct params prepare_params, init_params, hash_params, project_params;

/* Returns the major of a version, such as "16" for "16.4", or NULL. The task owns the string. */
const char *project_major(struct task *t, const char *version);
/* Checks databaseUrlEnv and databaseUrlScheme. Commands are checked when they are stored or run. */
MUST_USE bool project_check_url(struct task *t, const struct project_settings *settings);
/* Returns whether a path is relative, not empty, and free of "..". Links are for its user to check.
 */
bool project_path_is_inside(const char *path);
/*
 * Returns a value of project.json's env with each ${NAME} replaced by that variable of ours.
 * Returns NULL if it names one that does not describe the sandbox. The task owns the string.
 */
const char *project_env_expand(struct task *t, const char *value);
/* Checks the names and values of project.json's env, which may be NULL. */
MUST_USE bool project_env_check(struct task *t, const json_object *env);

#endif
