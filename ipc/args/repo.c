#include "ipc/args/repo.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/args/exec.h"
#include "ipc/base/text.h"

/* clang-format off */
#define SETTINGS_PARAMS(args) \
	{ PARAM("migrationCommand", args, settings.migration_command), \
	  .item_flag = "migration-command", .range_code = E_UNCLEAR_COMMAND, \
	  .help = "The program that migrates, and its arguments; not a shell." }, \
	{ PARAM("seedCommand", args, settings.seed_command), .item_flag = "seed-command", \
	  .range_code = E_UNCLEAR_COMMAND, .help = "The same for loading seed data." }, \
	{ PARAM("databaseUrlEnv", args, settings.url_env), \
	  .help = "A variable to hold the URL, besides DATABASE_URL." }, \
	{ PARAM("databaseUrlScheme", args, settings.url_scheme), .help = URL_SCHEME_HELP }, \
	{ PARAM("migrationPaths", args, settings.migration_paths), .item_flag = "migration-path", \
	  .help = "The files and folders that the two commands read." }
#define MIGRATOR_PARAM \
	{ PARAM("migrator", prepare_args, migrator), \
	  .help = "Which of several to detect, such as alembic or alembic:backend." }

const struct params prepare_params = PARAM_TABLE(prepare_args,
	{ PARAM("repoPath", prepare_args, repo_path), .required = true, .max = 4096,
	  .help = REPO_PATH_HELP },
	SELECTOR_IN_REPO_PARAMS(prepare_args, selector),
	SETTINGS_PARAMS(prepare_args),
	{ PARAM("detect", prepare_args, detect),
	  .help = "Fill in what is missing from the repository's files." },
	MIGRATOR_PARAM);

const struct params init_params = PARAM_TABLE(prepare_args,
	{ PARAM("repoPath", prepare_args, repo_path), .max = 4096,
	  .help = "The repository; by default the current directory." },
	MIGRATOR_PARAM,
	SETTINGS_PARAMS(prepare_args));

const struct params hash_params = PARAM_TABLE(hash_args,
	{ PARAM("paths", hash_args, paths) },
	{ PARAM("mentioned", hash_args, mentioned), .max = 1024 },
	{ PARAM("recipe", hash_args, recipe), .max = MIB(1) });

const struct params project_params = PARAM_TABLE(project_args,
	SETTINGS_PARAMS(project_args),
	{ PARAM("commandDirectory", project_args, command_directory) },
	{ PARAM("env", project_args, env), .max = KIB(64) },
	{ PARAM("superuser", project_args, needs.superuser) },
	{ PARAM("allowCreateDatabase", project_args, needs.allow_create_database) },
	{ PARAM("extensions", project_args, needs.extensions) },
	{ PARAM("extraDatabases", project_args, needs.extra_databases) },
	{ PARAM("accept", project_args, checks.accept) },
	{ PARAM("smallTables", project_args, checks.small_tables) },
	{ PARAM("lockTimeout", project_args, checks.lock_timeout) },
	{ PARAM("appCommand", project_args, checks.app_command) },
	{ PARAM("postgresVersion", project_args, postgres_version) },
	{ PARAM("postgresVersionSource", project_args, version_source) });
/* clang-format on */

const char *project_major(struct task *t, const char *version)
{
	const char *digits = version + strspn(version, WHITESPACE);
	const size_t len = strspn(digits, DIGITS);

	return len > 0 && len < 4 && digits[0] != '0' ? task_printf(t, "%.*s", (int)len, digits)
						      : NULL;
}

bool project_check_url(struct task *t, const struct project_settings *settings)
{
	return (!settings->url_env || env_name_check(t, settings->url_env)) &&
	       url_scheme_check(t, settings->url_scheme);
}

bool project_path_is_inside(const char *path)
{
	if (!path[0] || path[0] == '/' || strlen(path) > PARAM_DEFAULT_MAX_BYTES)
		return false;
	for (; *path; path += strspn(path, "/")) {
		const size_t len = strcspn(path, "/");

		if (len == 2 && text_starts(path, ".."))
			return false;
		path += len;
	}
	return true;
}

const char *project_env_expand(struct task *t, const char *value)
{
	static const char *const known[] = { "DATABASE_URL", "PGHOST",	   "PGPORT", "PGUSER",
					     "PGPASSWORD",   "PGDATABASE", NULL };
	AUTO_BUF struct buf text = { 0 };

	for (const char *open; (open = strstr(value, "${"));) {
		const size_t len = strcspn(open + 2, "}");
		AUTO_FREE char *name = xstrndup(open + 2, len);

		if (!open[2 + len] || !text_in(name, known))
			return NULL;
		const char *current = getenv(name);

		buf_add(&text, value, (size_t)(open - value));
		buf_add_str(&text, current ? current : "");
		value = open + 2 + len + 1;
	}
	buf_add_str(&text, value);
	return task_own(t, buf_take(&text), free);
}

bool project_env_check(struct task *t, const json_object *env)
{
	if (!env)
		return true;
	if (!env_check(t, env))
		return false;
	json_object_object_foreach(env, name, value) {
		if (!project_env_expand(t, json_object_get_string(value)))
			return fail(t, E_INVALID_ARGUMENTS,
				    "%s refers to a variable that is not the sandbox's", name);
	}
	return true;
}
