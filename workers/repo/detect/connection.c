/* Finds the variables through which a project's settings look for their database. */
#include <string.h>

#include "ipc/base/text.h"
#include "workers/repo/detect/code.h"
#include "workers/repo/detect/detection.h"

#define URL "${DATABASE_URL}"

enum {
	MAX_NAME_LEN = 64,
	MAX_VARIABLES = 12,
};

/*
 * A variable is ours if all its words are in these three lists, as in TEST_DB_HOST. So
 * REDIS_DB_HOST and ANALYTICS_DATABASE_URL, which mean other servers, are left alone.
 */
static const char *const database_words[] = { "DB",   "DATABASE", "POSTGRES", "POSTGRESQL", "PG",
					      "PSQL", "SQL",	  "RDS",      "DIRECT",	    NULL };
static const char *const other_words[] = { "TEST",	 "DEV",	    "APP",	"DJANGO",
					   "SQLALCHEMY", "PRISMA",  "TYPEORM",	"CONNECTION",
					   "NON",	 "POOLING", "UNPOOLED", "SHADOW",
					   "MIGRATION",	 NULL };
static const struct {
	const char *word;
	const char *value;
} parts[] = {
	{ "URL", URL },
	{ "URI", URL },
	{ "DSN", URL },
	{ "STRING", URL },
	{ "HOST", "${PGHOST}" },
	{ "HOSTNAME", "${PGHOST}" },
	{ "SERVER", "${PGHOST}" },
	{ "PORT", "${PGPORT}" },
	{ "USER", "${PGUSER}" },
	{ "USERNAME", "${PGUSER}" },
	{ "PASSWORD", "${PGPASSWORD}" },
	{ "PASS", "${PGPASSWORD}" },
	{ "NAME", "${PGDATABASE}" },
};

/* Text which shows that the settings read a variable that every command gets. */
static const char *const given[] = { "DATABASE_URL", "PGHOST", "PGDATABASE", "dj_database_url",
				     "env.db",	     "db_url", "dj_db_url",  NULL };

/* Returns what a variable of this name should hold, or NULL if it is not ours. */
static const char *value_for(const char *name)
{
	AUTO_TASK struct task scope = task_new();
	char *rest = task_strdup(&scope, name);
	const char *value = NULL, *last = NULL;
	size_t databases = 0;

	for (const char *word; (word = strsep(&rest, "_")); last = word) {
		size_t i = 0;

		while (i < COUNT_OF(parts) && !text_equal(word, parts[i].word))
			i++;
		if (i < COUNT_OF(parts) && !value)
			value = parts[i].value;
		else if (text_in(word, database_words))
			databases++;
		else if (!text_in(word, other_words))
			return NULL;
	}
	if (!value && databases == 2 && (text_equal(last, "DB") || text_equal(last, "DATABASE")))
		return "${PGDATABASE}";
	return databases > 0 ? value : NULL;
}

static void use_variable(const struct detection *d, const char *file, const char *name,
			 const char *value)
{
	const char *key = "env";

	if (strstr(name, "SHADOW")) {
		if (!text_equal(value, URL) || !detect_add(d, key = "extraDatabases", name))
			return;
	} else if (text_equal(value, URL) && !get(d->values, "databaseUrlEnv")) {
		put_string(d->values, key = "databaseUrlEnv", name);
	} else if (strstr(name, "TEST") && d->migrator->creates_databases) {
		return; /* the project drops and creates its test database itself */
	} else {
		detect_set_env(d, name, value);
	}
	detect_explain(d, "%s: %s reads %s.", key, file, name);
}

/* What has been seen in the settings so far. */
struct search {
	json_object *seen;
	bool finds_server;
	const char *prefixed, *prefixed_file; /* a variable such as SHOP_DATABASE_URL */
	size_t prefixed_count;
};

static void search_file(const struct detection *d, struct search *s, const char *file)
{
	AUTO_TASK struct task scope = task_new();
	const char *text = detect_read(&scope, d->repo, file);
	size_t len = 0;

	for (const char *const *sign = given; *sign; sign++)
		s->finds_server |= code_find(text, *sign) != NULL;
	for (const char *start; (start = code_next_constant(&text, &len));) {
		if (len > MAX_NAME_LEN || !memchr(start, '_', len))
			continue;
		AUTO_FREE char *name = xstrndup(start, len);
		const char *value = value_for(name);
		const bool is_prefixed = !value && detect_matches(name, "*_DATABASE_URL", NULL);

		if ((!value && !is_prefixed) || text_equal(name, "DATABASE_URL") ||
		    json_count(s->seen) >= MAX_VARIABLES || json_has_string(s->seen, name))
			continue;
		push_string(s->seen, name);
		if (is_prefixed) {
			s->prefixed = task_strdup(d->task, name);
			s->prefixed_file = file;
			s->prefixed_count++;
			continue;
		}
		use_variable(d, file, name, value);
		s->finds_server |= !strstr(name, "SHADOW") &&
				   (text_equal(value, URL) || text_equal(value, "${PGPORT}"));
	}
}

void connection_detect(const struct detection *d)
{
	struct search s = { task_array(d->task), d->migrator->finds_server };

	for (size_t i = 0; i < json_count(d->settings); i++)
		search_file(d, &s, json_string_at(d->settings, i));
	if (!s.finds_server && s.prefixed_count == 1)
		use_variable(d, s.prefixed_file, s.prefixed, URL);
	else if (!s.finds_server)
		task_warn(d->task,
			  "No variable for the database's URL or port was found in %s, so the "
			  "project may not use the sandbox. Have it read DATABASE_URL, or name its "
			  "variables in databaseUrlEnv or env.",
			  json_string_at(d->settings, json_count(d->settings) > 1));
}
