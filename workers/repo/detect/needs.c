/* Reads a project's migrations for what a plain role may not do. */
#include <string.h>

#include "ipc/base/text.h"
#include "workers/repo/detect/code.h"
#include "workers/repo/detect/detection.h"
#include "workers/repo/files/tree.h"

#define MAX_BYTES_READ MIB(32)

enum {
	MAX_FILES_READ = 20000,
	MAX_MATCHES = 200, /* of one phrase in one file */
};

/* The owner of a database may install these, on every Postgres from 13. */
static const char *const trusted[] = { "btree_gin",
				       "btree_gist",
				       "citext",
				       "cube",
				       "dict_int",
				       "fuzzystrmatch",
				       "hstore",
				       "intarray",
				       "isn",
				       "lo",
				       "ltree",
				       "pgcrypto",
				       "pg_trgm",
				       "plpgsql",
				       "pg_catalog",
				       "seg",
				       "tablefunc",
				       "tcn",
				       "tsm_system_rows",
				       "tsm_system_time",
				       "unaccent",
				       "uuid-ossp",
				       NULL };

/* A managed profile installs these for a plain role, unless its allowedExtensions was changed. */
static const char *const allowed[] = { "vector", "pg_stat_statements", NULL };

/* What comes before an extension's name: in SQL, Rails, and Django or node-pg-migrate. */
static const char *const extension_phrases[] = { "create extension", "enable_extension",
						 "createExtension", NULL };

static const char *const superuser_phrases[] = { "create event trigger",
						 "create subscription",
						 "for all tables",
						 "create foreign data wrapper",
						 "alter system",
						 "session_replication_role",
						 "disable trigger all",
						 "owner to postgres",
						 "owner to \"postgres\"",
						 "pgm.createRole",
						 "VectorExtension",
						 "backends.postgis",
						 NULL };

static const char *const role_phrases[] = { "create role", "create user", "alter role",
					    "alter user", NULL };

/* Roles that every sandbox has, or that stand for its own. */
static const char *const known_roles[] = { "public",	   "current_user", "current_role",
					   "session_user", "postgres",	   NULL };

struct scan {
	const struct detection *d;
	struct task *scope; /* for the current file */
	const char *file;
	const char *text;
	bool is_sql;
	json_object *created; /* the roles that the migrations make, as keys */
	json_object *granted; /* for each role that they grant to, a file that does so */
};

static void need_superuser(const struct scan *s, const char *what)
{
	detect_need(s->d, "superuser", task_printf(s->scope, "%s has %s", s->file, what));
}

/*
 * Outside a .sql file, a phrase such as "create user" may be a migration's title. It is taken for
 * SQL if it is in capitals, or if a semicolon or a role's option follows the name.
 */
static bool is_statement(const struct scan *s, const char *phrase_end, const char *name_end)
{
	static const char *const sequels[] = { ";", "with", "login", "nologin", "password", "set" };

	for (size_t i = 0; i < COUNT_OF(sequels); i++)
		if (code_skip(name_end, sequels[i]))
			return true;
	return s->is_sql || (phrase_end[-1] >= 'A' && phrase_end[-1] <= 'Z');
}

static void scan_extensions(const struct scan *s, const char *phrase)
{
	const bool is_sql_phrase = strchr(phrase, ' ') != NULL;
	const char *at = s->text;

	for (size_t n = 0; n < MAX_MATCHES && (at = code_find(at, phrase)); n++) {
		const char *guarded = code_skip(at, "if not exists"), *end = guarded ? guarded : at;
		const char *name = code_name(s->scope, &end);

		if (!name || text_in(name, trusted) ||
		    (is_sql_phrase && !guarded && !is_statement(s, at, end)))
			continue;
		/* Installing it ahead helps only if the migration then passes it by. */
		if (!guarded || !text_in(name, allowed) || code_skip(end, "with") ||
		    code_skip(end, "schema") || s->d->migrator->creates_databases)
			need_superuser(s, task_printf(s->scope, "the extension %s", name));
		else if (detect_add(s->d, "extensions", name))
			detect_explain(s->d, "extensions: %s has %s.", s->file, name);
	}
}

static void scan_roles(const struct scan *s, const char *phrase)
{
	const char *at = s->text;

	for (size_t n = 0; n < MAX_MATCHES && (at = code_find(at, phrase)); n++) {
		const char *end = at, *name = code_name(s->scope, &end);

		if (text_equal(name, "mapping") || !is_statement(s, at, end))
			continue;
		need_superuser(s, task_printf(s->scope, "\"%s\"", phrase));
		if (name && text_starts(phrase, "create"))
			put_bool(s->created, name, true);
	}
}

static void scan_grants(const struct scan *s)
{
	const char *at = s->text;

	for (size_t n = 0;
	     n < MAX_MATCHES && (at = code_find(at, "grant")) && (at = code_find(at, "to")); n++) {
		const char *name = code_name(s->scope, &at);

		if (text_equal(name, "postgres"))
			need_superuser(s, "a grant to postgres");
		if (name && !text_in(name, known_roles) && !text_starts(name, "pg_") &&
		    !get(s->granted, name))
			put_string(s->granted, name, s->file);
	}
}

static size_t scan_file(struct scan s, const char *file)
{
	AUTO_TASK struct task scope = task_new();

	s.scope = &scope;
	s.file = file;
	s.text = detect_read(&scope, s.d->repo, file);
	s.is_sql = detect_matches(file, "*.sql", NULL);
	for (const char *const *phrase = extension_phrases; *phrase; phrase++)
		scan_extensions(&s, *phrase);
	for (const char *const *phrase = role_phrases; *phrase; phrase++)
		scan_roles(&s, *phrase);
	for (const char *const *phrase = superuser_phrases; *phrase; phrase++)
		if (code_find(s.text, *phrase))
			need_superuser(&s, task_printf(&scope, "\"%s\"", *phrase));
	if (s.is_sql)
		scan_grants(&s);
	return strlen(s.text);
}

static void warn_of_missing_roles(const struct scan *s)
{
	json_object_object_foreach(s->granted, role, file) {
		if (get(s->created, role))
			continue;
		detect_need(s->d, "superuser", "the migrations grant to other roles");
		task_warn(s->d->task,
			  "%s grants to the role %s, which no migration creates. Create it in "
			  "migrationCommand, or in a file at the start of migrationPaths.",
			  json_object_get_string(file), role);
		return;
	}
}

void needs_detect(const struct detection *d)
{
	const struct scan s = { d, .created = task_object(d->task),
				.granted = task_object(d->task) };
	json_object *files = task_array(d->task);
	size_t bytes = 0, done = 0;
	bool whole = true;

	push_all(files, d->settings);
	for (size_t i = 0; i < json_count(d->folders) && json_count(files) <= MAX_FILES_READ; i++) {
		push_string(files, json_string_at(d->folders, i)); /* it may be a single file */
		whole &= tree_list(d->repo, json_string_at(d->folders, i), files);
	}
	for (; done < json_count(files) && done < MAX_FILES_READ && bytes < MAX_BYTES_READ; done++)
		bytes += scan_file(s, json_string_at(files, done));
	if (!whole || done < json_count(files))
		task_warn(d->task,
			  "There are too many migrations to read them all, so the project may "
			  "need a superuser or extensions that were not found.");
	warn_of_missing_roles(&s);
	if (get(d->values, "superuser"))
		json_object_object_del(d->values, "extensions"); /* the migrations install them */
}
