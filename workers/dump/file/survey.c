/*
 * Reads a dump through once, before any sandbox is made: to see that it is whole, and to learn what
 * the sandbox needs. This takes no credential, and no network.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "policy/enforce/policy.h"
#include "workers/dump/file/archive.h"
#include "workers/dump/progress.h"

enum {
	MAX_NAMES = 1000 /* of databases, and of one database's extensions */
};

struct survey {
	/* By name: {isUsed, hasObjects, hasRows, extensions, locale}. "" is where a script starts.
	 */
	json_object *databases;
	json_object *current;
	bool standard_strings, path_is_empty, has_statements;
};

/* Copies a pipe or a gzipped archive to the scratch file, which can be read more than once. */
static bool spool(struct task *t, const struct job *job)
{
	AUTO_BUF struct buf chunk = { 0 };
	gzFile input = input_open(t, job->archive);

	/* A FIFO reads as empty until its writer has opened it. */
	fd_readable(job->archive, NO_DEADLINE);
	fcntl(job->archive, F_SETFL, fcntl(job->archive, F_GETFL) & ~O_NONBLOCK);
	do {
		buf_resize(&chunk, 0);
		if (!input_read(t, input, &chunk, INPUT_CHUNK_BYTES))
			return false;
		if (!write_all(job->scratch, chunk.data, chunk.len))
			return fail(t, error_of_errno(errno, E_STATE_UNAVAILABLE),
				    "cannot keep the dump in the state directory: %s",
				    strerror(errno));
	} while (chunk.len > 0);
	put_bool(t->result, "spooled", true);
	return true;
}

static json_object *database_named(struct survey *s, const char *name)
{
	json_object *database = get(s->databases, name);

	if (!database)
		put_object(database = put_object(s->databases, name), "extensions");
	return database;
}

/* Records a locale as pg_locale_of() gives it. An encoding matters alone only if it is SQL_ASCII.
 */
static void note_locale(struct task *t, const struct outline *o, json_object *database,
			const char *encoding)
{
	static const char *const keys[][3] = { { "collate", "lc_collate", "locale" },
					       { "ctype", "lc_ctype", "locale" },
					       { "name", "icu_locale", "builtin_locale" },
					       { "rules", "icu_rules", "icu_rules" } };
	const char *provider = outline_value(t, o, "locale_provider");
	json_object *locale = task_object(t);

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *value = outline_value(t, o, keys[i][1]);

		put_string(locale, keys[i][0], value ? value : outline_value(t, o, keys[i][2]));
	}
	if (!text_equal(provider, "icu") && !text_equal(provider, "builtin")) {
		provider = "libc";
		put_string(locale, "name", NULL);
	} else if (!get(locale, "name")) {
		put_string(locale, "name", get_string(locale, "collate"));
	}
	if (!get(locale, "collate") && text_equal(encoding, "SQL_ASCII")) {
		put_string(locale, "collate", "C");
		put_string(locale, "ctype", "C");
	}
	put_string(locale, "provider", provider);
	put_string(locale, "encoding", encoding ? encoding : "UTF8");
	if (get(locale, "collate") || get(locale, "name"))
		put(database, "locale", json_object_get(locale));
}

/* Whether it matters in which database the statement runs. */
static bool is_local(const struct outline *o)
{
	static const char *const shared[] = { "database",  "role",   "tablespace",
					      "parameter", "system", NULL };
	static const char *const of_session[] = { "set", "reset", "begin", "commit", NULL };

	return !text_in(o->object, shared) && !text_in(o->verb, of_session) &&
	       !text_equal(o->name, "pg_database") &&
	       !(outline_is(o, "select", NULL) && (text_equal(o->name, "set_config") ||
						   text_equal(o->name, "pg_terminate_backend")));
}

static void note_statement(struct survey *s, const struct statement *statement)
{
	AUTO_TASK struct task t = task_new();
	const struct outline o = outline_of(&t, statement, s->standard_strings);

	s->has_statements = true;
	if (outline_is(&o, "set", NULL) && text_equal(o.name, "standard_conforming_strings"))
		s->standard_strings = !text_equal(outline_value(&t, &o, o.name), "off");
	if (outline_is(&o, "set", NULL) && text_equal(o.name, "search_path"))
		s->path_is_empty = false;
	s->path_is_empty |= outline_empties_path(&o);
	if (outline_is(&o, "set", NULL) && text_equal(o.name, "client_encoding") &&
	    !get(s->current, "locale"))
		note_locale(&t, &o, s->current, outline_value(&t, &o, o.name));
	if (outline_is(&o, "create", "database"))
		note_locale(&t, &o, database_named(s, o.name), outline_value(&t, &o, "encoding"));
	if (outline_is(&o, "create", "extension"))
		put_string(get(s->current, "extensions"), o.name, outline_value(&t, &o, "schema"));
	if (outline_adds_rows(&o) && s->path_is_empty && !get(s->current, "hasRows"))
		put_bool(s->current, "hasRows", true);
	if (!is_local(&o))
		return;
	put_bool(s->current, "isUsed", true);
	if (outline_is(&o, "create", NULL) && !outline_is(&o, NULL, "extension"))
		put_bool(s->current, "hasObjects", true);
}

static bool note_command(struct task *t, struct survey *s, const struct statement *line)
{
	AUTO_TASK struct task one = task_new();
	struct psql_command command;

	if (outline_command(&one, line, &command) && command.kind == COMMAND_CONNECT) {
		s->current = database_named(s, command.argument);
		s->standard_strings = true;
		s->path_is_empty = false;
	}
	return task_inherit(t, &one);
}

static bool read_script(struct task *t, struct script *script, void *survey)
{
	struct survey *s = survey;
	struct statement statement;
	enum script_item item;

	while ((item = script_next(t, script, s->standard_strings, &statement)) > SCRIPT_END) {
		if (item == SCRIPT_STATEMENT) {
			note_statement(s, &statement);
		} else if (!note_command(t, s, &statement)) {
			task_add_context(t, "line %" PRId64, script->line);
			return false;
		}
		if (json_object_object_length(s->databases) > MAX_NAMES ||
		    json_object_object_length(get(s->current, "extensions")) > MAX_NAMES)
			return fail(t, E_INVALID_DUMP,
				    "the dump has over %d databases or extensions", MAX_NAMES);
	}
	put_int(t->result, "major", script->source_major);
	put_bool(t->result, "isCluster", script->is_cluster);
	return item == SCRIPT_END &&
	       (s->has_statements || fail(t, E_INVALID_DUMP, "the dump holds no SQL statement"));
}

/* Ranks a database as the one to become the sandbox's. "" counts only if it has objects. */
static int rank_of(const char *name, const json_object *database)
{
	const bool is_stock = outline_is_stock_database(name);

	if (get_bool(database, "hasObjects"))
		return is_stock ? 3 : 4;
	return !name[0] ? 0 : !is_stock ? 2 : get_bool(database, "isUsed");
}

/* Chooses the first database with objects; postgres or template1 only if no other has any. */
static void choose_database(struct task *t, const struct survey *s)
{
	json_object *others = put_array(t->result, "otherDatabases");
	const char *chosen = "";

	json_object_object_foreach(s->databases, name, database)
		if (rank_of(name, database) > rank_of(chosen, get(s->databases, chosen)))
			chosen = name;
	json_object_object_foreach(s->databases, other, facts)
		if (other[0] && !text_equal(other, chosen) &&
		    (get_bool(facts, "isUsed") ||
		     (get_bool(t->result, "isCluster") && !outline_is_stock_database(other))))
			push_string(others, other);
	const json_object *facts_of_chosen = get(s->databases, chosen);
	/* What a script runs before its first \connect also runs in the sandbox's database. */
	json_object *extensions = put_object(t->result, "extensions");

	put_all(extensions, get(get(s->databases, ""), "extensions"));
	put_all(extensions, get(facts_of_chosen, "extensions"));
	put(t->result, "locale", json_object_get(get(facts_of_chosen, "locale")));
	put_bool(t->result, "hasRows",
		 get_bool(t->result, "hasRows") || get_bool(facts_of_chosen, "hasRows"));
	put_string(t->result, "database", chosen[0] ? chosen : NULL);
}

bool job_survey(struct task *t, const struct job *given)
{
	struct survey s = { task_object(t), .standard_strings = true };
	struct job job = *given;
	struct format format;
	struct stat status;

	progress_begin(job.admin);
	if (!policy_tighten(t, ROLE_DUMP, "offline") ||
	    (fstat(job.archive, &status) != 0 &&
	     !fail(t, E_INVALID_DUMP, "cannot read the dump: %s", strerror(errno))))
		return false;
	const bool is_stream = !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode);

	if (!is_stream && !format_read(t, job.archive, &format))
		return false;
	if (is_stream ||
	    (format.gzipped && (format.kind == FORMAT_CUSTOM || format.kind == FORMAT_TAR))) {
		if (!spool(t, &job) || !format_read(t, job.scratch, &format))
			return false;
		job.archive = job.scratch;
	}
	s.current = database_named(&s, "");
	if (!(format.kind == FORMAT_PLAIN ? read_script(t, script_open(t, job.archive), &s)
					  : archive_read_schema(t, &job, &format, read_script, &s)))
		return false;
	choose_database(t, &s);
	put_string(t->result, "format", format_names[format.kind]);
	if (format.kind != FORMAT_PLAIN)
		put_int(t->result, "major", format.source_major);
	return true;
}
