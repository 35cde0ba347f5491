/* Reads and writes a repository's .pgsandbox/project.json, which a person may have edited. */
#include <string.h>
#include <time.h>

#include "ipc/args/exec.h"
#include "ipc/args/repo.h"
#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "workers/repo/jobs.h"

/* Returns the value if it is a string without NUL, or else NULL. */
static const char *plain_string(json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return NULL;
	const char *text = json_object_get_string(value);

	return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

/* Whether the value is an array of at most `max` items, each of which is acceptable. */
static bool is_array_of(struct task *t, json_object *value, size_t max,
			bool (*accepts)(struct task *t, json_object *item))
{
	if (!json_object_is_type(value, json_type_array) || json_count(value) > max)
		return false;
	for (size_t i = 0; i < json_count(value); i++)
		if (!accepts(t, json_at(value, i)))
			return false;
	return true;
}

static bool is_string(struct task *t, json_object *value)
{
	(void)t;
	return plain_string(value) != NULL;
}

static bool is_bool(struct task *t, json_object *value)
{
	(void)t;
	return json_object_is_type(value, json_type_boolean);
}

static bool is_command(struct task *t, json_object *value)
{
	return is_array_of(t, value, SIZE_MAX, is_string) && command_check_bounds(t, value);
}

static bool is_path(struct task *t, json_object *value)
{
	return is_string(t, value) && project_path_is_inside(plain_string(value));
}

static bool is_paths(struct task *t, json_object *value)
{
	return is_array_of(t, value, PARAM_DEFAULT_MAX_ITEMS, is_path);
}

static bool is_extensions(struct task *t, json_object *value)
{
	return is_array_of(t, value, 25, is_string);
}

static bool is_tables(struct task *t, json_object *value)
{
	return is_array_of(t, value, PARAM_DEFAULT_MAX_ITEMS, is_string);
}

/* check_migration looks at the entries, so that a misspelt one stops no other tool. */
static bool is_acceptances(struct task *t, json_object *value)
{
	(void)t;
	return json_object_is_type(value, json_type_array) &&
	       json_count(value) <= PARAM_DEFAULT_MAX_ITEMS;
}

static bool is_timeout(struct task *t, json_object *value)
{
	return is_string(t, value) || json_object_is_type(value, json_type_int);
}

static bool is_variable(struct task *t, json_object *value)
{
	return plain_string(value) && env_name_check(t, plain_string(value));
}

static bool is_variables(struct task *t, json_object *value)
{
	return is_array_of(t, value, MAX_ENV_ALIASES, is_variable);
}

static bool is_env(struct task *t, json_object *value)
{
	return json_object_is_type(value, json_type_object) && project_env_check(t, value);
}

static bool is_scheme(struct task *t, json_object *value)
{
	return plain_string(value) && url_scheme_check(t, plain_string(value));
}

static const char *major_of(struct task *t, json_object *value)
{
	return project_major(t, plain_string(value) ? plain_string(value) : json_text(value));
}

static bool is_version(struct task *t, json_object *value)
{
	return major_of(t, value) != NULL;
}

#define COMMAND_FORM "an array of up to 256 strings and 64 KiB, such as [\"make\", \"db\"]"

static const struct {
	const char *key;
	bool (*accepts)(struct task *t, json_object *value);
	const char *form;
} known_keys[] = {
	{ "migrationCommand", is_command, COMMAND_FORM },
	{ "seedCommand", is_command, COMMAND_FORM },
	{ "commandDirectory", is_path, "a relative path without \"..\", such as backend" },
	{ "migrationPaths", is_paths,
	  "an array of up to 256 relative paths without \"..\", such as [\"db/migrations\"]" },
	{ "superuser", is_bool, "true or false" },
	{ "allowCreateDatabase", is_bool, "true or false" },
	{ "extensions", is_extensions, "an array of up to 25 names, such as [\"pg_trgm\"]" },
	{ "extraDatabases", is_variables,
	  "an array of variables' names, such as [\"SHADOW_DATABASE_URL\"]" },
	{ "env", is_env,
	  "an object of strings, such as {\"DB_HOST\": \"${PGHOST}\"}. It cannot set pgsandbox's, "
	  "libpq's or the loader's variables, and can refer only to DATABASE_URL, PGHOST, PGPORT, "
	  "PGUSER, PGPASSWORD and PGDATABASE" },
	{ "databaseUrlEnv", is_variable, "a variable's name, other than PATH and libpq's own" },
	{ "databaseUrlScheme", is_scheme, "a scheme alone, such as postgresql+psycopg2" },
	{ "accept", is_acceptances,
	  "an array of up to 256 objects, each with a code, a table and a reason" },
	{ "smallTables", is_tables, "an array of up to 256 names, such as [\"countries\"]" },
	{ "lockTimeout", is_timeout, "a time, such as \"5s\"" },
	{ "appCommand", is_command, COMMAND_FORM },
	{ "postgresVersion", is_version, "a major version such as 17" },
};

static bool is_unset(json_object *value)
{
	return !value || text_equal(json_text(value), "\"\"") || text_equal(json_text(value), "[]");
}

/* Returns the line on which the key is first mentioned. */
static size_t line_of(struct task *t, const char *text, const char *key)
{
	const char *at = strstr(text, task_printf(t, "\"%s\"", key));
	size_t line = 1;

	for (; at && text < at; text++)
		line += *text == '\n';
	return line;
}

static bool check_and_report(struct task *t, const json_object *root, const struct buf *text)
{
	for (size_t i = 0; i < COUNT_OF(known_keys); i++) {
		AUTO_TASK struct task check =
			task_new(); /* its errors are worded for tool inputs */
		json_object *value = get(root, known_keys[i].key);

		if (is_unset(value))
			continue;
		if (!known_keys[i].accepts(&check, value))
			return fail(t, E_INVALID_PROJECT_CONFIG, "%s: line %zu: %s must be %s",
				    PROJECT_PATH, line_of(t, buf_str(text), known_keys[i].key),
				    known_keys[i].key, known_keys[i].form);
		put(t->result, known_keys[i].key, json_object_get(value));
	}
	json_object *version = get(t->result, "postgresVersion");

	if (version) {
		put_string(t->result, "postgresVersion", major_of(t, version));
		put_string(t->result, "postgresVersionSource", PROJECT_PATH " postgresVersion");
	}
	return true;
}

static bool parse(struct task *t, const struct repo *repo, struct buf *text, json_object **root)
{
	const char *problem = repo_read(t, &repo->project, false, text);

	if (!problem)
		problem = repo_parse_json(t, text, root);
	return !problem || fail(t, E_INVALID_PROJECT_CONFIG, "%s: %s", PROJECT_PATH, problem);
}

bool project_load(struct task *t, const struct repo *repo)
{
	AUTO_BUF struct buf text = { 0 };
	json_object *root = NULL;

	return parse(t, repo, &text, &root) && check_and_report(t, root, &text);
}

/* Whether valid JSON text has a comment: a slash outside a string can be nothing else. */
static bool has_comment(const char *text)
{
	for (bool in_string = false; *text; text++) {
		if (*text == '/' && !in_string)
			return true;
		if (*text == '"')
			in_string = !in_string;
		else if (*text == '\\' && text[1])
			text++;
	}
	return false;
}

static void put_now(json_object *object, const char *key)
{
	struct timespec now = { 0 };
	struct tm parts;
	char text[32] = "";

	clock_gettime(CLOCK_REALTIME, &now);
	if (gmtime_r(&now.tv_sec, &parts) && strftime(text, sizeof(text), "%FT%TZ", &parts))
		put_string(object, key, text);
}

bool project_store(struct task *t, const struct repo *repo, const json_object *changes)
{
	AUTO_BUF struct buf before = { 0 };
	AUTO_BUF struct buf after = { 0 };
	json_object *root = NULL;

	if (!parse(t, repo, &before, &root))
		return false;
	/* Apply the changes before the check, so that they can replace a bad value. */
	for (size_t i = 0; i < COUNT_OF(known_keys); i++)
		if (get(changes, known_keys[i].key))
			put(root, known_keys[i].key,
			    json_object_get(get(changes, known_keys[i].key)));
	if (is_unset(get(root, "databaseUrlEnv")))
		put_string(root, "databaseUrlEnv", "DATABASE_URL");
	if (!check_and_report(t, root, &before))
		return false;
	put_now(root, "preparedAt");
	json_indent(&after, json_text(root));
	buf_add_char(&after, '\n');
	if (!repo_replace_project(t, repo, &after))
		return false;
	if (has_comment(buf_str(&before)))
		task_warn(t, "The comments in %s were lost when it was rewritten.", PROJECT_PATH);
	return true;
}
