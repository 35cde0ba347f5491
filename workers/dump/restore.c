/*
 * Restores an archive as an unprivileged role. The schema is restored entry by entry, so that an
 * entry that the role may not create can be skipped and reported. Entries that name roles come
 * last.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/contents.h"
#include "workers/dump/grants.h"
#include "workers/dump/queries.h"

/* Row security comes last too, or it would hide rows from a materialized view's refresh. */
static const char *const late_kinds[] = {
	"FOREIGN DATA WRAPPER ",
	"SERVER ",
	"USER MAPPING ",
	"FOREIGN TABLE ",
	"EVENT TRIGGER ",
	"PUBLICATION ",
	"SUBSCRIPTION ",
	"POLICY ",
	"ROW SECURITY ",
	"SECURITY LABEL ",
	"COMMENT ",
	"ACL ",
	"DEFAULT ACL ",
	NULL,
};

/*
 * A dump is restored under an empty search path, and its own statements qualify every name. The
 * bodies of functions may not, and generated columns, checks, indexes and materialized views call
 * them during the restore. So those functions are pinned to the source's path meanwhile.
 */
struct pins {
	const char *path;  /* the source's */
	const char *pin;   /* the statements that pinned the functions, or "" */
	const char *unpin; /* the statements that undo that, or "" */
};

static bool search_path_pin(struct task *t, PGconn *conn, struct pins *pins)
{
	const PGresult *row = pg_query(t, conn, sql_pin_routines, PG_PARAMS(pins->path));

	if (!row)
		return false;
	pins->pin = pg_text(row, 0, "pin");
	pins->unpin = pg_text(row, 0, "unpin");
	return pg_command(t, conn, "%s SELECT", pins->pin);
}

/*
 * Whether a failed entry may need the source's path in the session. Pinning does not help in three
 * cases: a table is created before the pins; an extension's functions are not ours to alter; and a
 * function that is not IMMUTABLE is accepted in an index only if it is inlined, which a pin
 * prevents (42P17).
 */
static bool may_need_path(const json_object *entry, const char *sqlstate)
{
	static const char *const kinds[] = {
		"TABLE", "INDEX", "CONSTRAINT", "CHECK CONSTRAINT", "MATERIALIZED VIEW DATA", NULL
	};
	static const char *const states[] = { "42883", "42P01", "42704", "42P17", NULL };

	return text_in(get_string(entry, "kind"), kinds) && text_in(sqlstate, states);
}

/* Runs the SQL of an archive's entry, and retries it under the source's path if that may help. */
static bool search_path_run(struct task *t, PGconn *conn, const struct pins *pins,
			    const json_object *entry, const char *sql)
{
	AUTO_TASK struct task first = task_new();

	/* The SELECT keeps an entry that is all comments from being an empty query. */
	if (pg_command(&first, conn, "%s\n;SELECT", sql) ||
	    !may_need_path(entry, first.error.sqlstate))
		return task_inherit(t, &first);
	const char *path = task_printf(t, "%s%spublic", pins->path, pins->path[0] ? ", " : "");
	const bool inlined = pg_failed_with(&first, "42P17");

	return pg_command(
		t, conn,
		"%s SELECT pg_catalog.set_config('search_path', %s, true);\n%s\n;%s SELECT",
		inlined ? pins->unpin : "", pg_literal(t, conn, path), sql,
		inlined ? pins->pin : "");
}

/* One restore. The task owns its members. */
struct restore {
	const struct job *job;
	struct contents contents;
	PGconn *conn;
	struct pins pins;
	json_object *grantees; /* whose privileges were left out */
	bool lost_policy;
};

/* Reads an identifier as pg_dump prints it. */
static const char *read_name(struct task *t, const char *at)
{
	struct buf name = { 0 };

	if (*at != '"')
		return task_printf(t, "%.*s", (int)strcspn(at, " ;"), at);
	for (at++; *at && (at[0] != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1)
		buf_add_char(&name, *at);
	return task_own(t, buf_take(&name), free);
}

bool job_inspect(struct task *t, const struct job *job)
{
	static const char mark[] = " WITH SCHEMA ";
	AUTO_BUF struct buf list = { 0 };
	struct contents contents;

	if (!contents_read(t, job, &contents))
		return false;
	json_object *extensions = put_object(t->result, "extensions");

	for (size_t i = 0; i < json_count(contents.lines); i++)
		if (text_starts(contents_entry(json_string_at(contents.lines, i)), "EXTENSION "))
			buf_printf(&list, "%s\n", json_string_at(contents.lines, i));
	const json_object *entries =
		list.len > 0 ? contents_script(t, job, &contents, &list, NULL) : NULL;

	for (size_t i = 1; i < json_count(entries); i++) {
		const char *name = get_string(json_at(entries, i), "name");
		const char *schema = strstr(get_string(json_at(entries, i), "sql"), mark);

		if (name && schema)
			put_string(extensions, name, read_name(t, schema + strlen(mark)));
	}
	return t->error.code == E_NONE;
}

/* Returns the name of a schema's or an extension's entry, or NULL if it is not of that `kind`. */
static const char *name_of(struct task *t, const struct job *job, const struct contents *contents,
			   const char *line, const char *kind)
{
	const char *entry = contents_entry(line);
	AUTO_BUF struct buf list = { 0 };

	if (!text_starts(entry, kind))
		return NULL;
	const char *name = entry + strlen(kind);

	if (strchr(name, ' ') == strrchr(name, ' '))
		return task_printf(t, "%.*s", (int)strcspn(name, " "), name);
	/* The list does not say where the name ends and its owner's begins. */
	buf_printf(&list, "%s\n", line);
	return get_string(json_at(contents_script(t, job, contents, &list, NULL), 1), "name");
}

static bool split_entries(struct task *t, const struct job *job, const struct contents *contents,
			  struct buf *bulk, struct buf *late)
{
	for (size_t i = 0; i < json_count(contents->lines) && t->error.code == E_NONE; i++) {
		const char *line = json_string_at(contents->lines, i);
		const char *extension = name_of(t, job, contents, line, "EXTENSION - ");
		const char *schema = name_of(t, job, contents, line, "SCHEMA - ");
		struct buf *list = text_equal(schema, "public") ? late : bulk;

		if ((extension && json_has_string(job->args->skip_extensions.items, extension)) ||
		    (schema && json_has_string(job->args->skip_schemas.items, schema)))
			continue;
		for (const char *const *kind = late_kinds; *kind; kind++)
			list = text_starts(contents_entry(line), *kind) ? late : list;
		buf_printf(list, "%s\n", line);
	}
	return t->error.code == E_NONE;
}

/*
 * Replaces the name of the dumped sandbox's role with this one's. A sandbox's role is named after
 * its database, whose name ends with ten hexadecimal digits.
 */
static const char *with_own_role(struct task *t, const struct job *job, const char *database,
				 const char *sql)
{
	const char *id = strrchr(database, '_'), *old = task_printf(t, "%s_role", database);
	struct buf out = { 0 };

	if (!id || strlen(id + 1) != 10 || strspn(id + 1, DIGITS "abcdef") != 10)
		return sql;
	for (const char *at; (at = strstr(sql, old)); sql = at + strlen(old))
		buf_printf(&out, "%.*s%s", (int)(at - sql), sql, pg_option(&job->options, "user"));
	buf_add_str(&out, sql);
	return task_own(t, buf_take(&out), free);
}

static void report_skipped(struct task *t, const char *kind, const char *schema, const char *name,
			   const char *reason)
{
	json_object *row = push_object(get(t->result, "skipped"));

	put_string(row, "kind", kind);
	put_string(row, "name", name);
	put_string(row, "schema", schema);
	put_string(row, "reason", reason);
}

static void skip_entry(struct task *t, struct restore *r, const json_object *entry,
		       const char *reason)
{
	const char *name = get_string(entry, "name");
	char *kind = task_strdup(t, get_string(entry, "kind"));

	/* An extension that the admin installed has its own comment already. */
	if (text_equal(kind, "COMMENT") && text_starts(name, "EXTENSION "))
		return;
	r->lost_policy |= text_equal(kind, "POLICY");
	for (char *c = kind; *c; c++)
		*c = (char)(*c == ' ' ? '_' : tolower((unsigned char)*c));
	report_skipped(t, text_equal(kind, "acl") ? "grant" : kind, get_string(entry, "schema"),
		       name, reason);
}

/* An entry may be skipped if it lacked a privilege or a skipped object, unless it is a table. */
static bool may_skip(const json_object *entry, const struct error *error, bool late)
{
	static const char *const missing_something[] = { "42501", "42704", "42883",
							 "42P01", "3F000", NULL };
	const char *kind = get_string(entry, "kind"), *state = error->sqlstate;

	if (kind && error->code == E_PERMISSION_DENIED && late)
		return true;
	if (!kind || !state || text_equal(kind, "TABLE") || error->code == E_CONNECTION_FAILED)
		return false;
	if (text_equal(kind, "FK CONSTRAINT") && text_equal(state, "23503"))
		return true;
	/* The view reads another materialized view, which was left empty. */
	if (text_equal(kind, "MATERIALIZED VIEW DATA") && text_equal(state, "55000"))
		return true;
	return text_in(state, missing_something) ||
	       (late &&
		(text_starts(state, "42") || text_starts(state, "0") || text_starts(state, "22")));
}

/* Whether the server or the connection failed, and not the entry. */
static bool is_outage(enum error_code code)
{
	return code == E_CONNECTION_FAILED || code == E_DISK_FULL || code == E_LOCK_TABLE_FULL;
}

static bool run_entry(struct task *t, struct restore *r, const json_object *entry, bool late)
{
	const char *sql = get_string(entry, "sql"), *kind = get_string(entry, "kind");

	if (!r->job->args->keep_grants &&
	    (text_equal(kind, "ACL") || text_equal(kind, "DEFAULT ACL")))
		return grants_run_public(t, r->conn, sql, &r->contents, r->grantees);
	if (late)
		sql = with_own_role(t, r->job, r->contents.database, sql);
	return search_path_run(t, r->conn, &r->pins, entry, sql);
}

/* Restores the entries of `section`, "pre-data" or "post-data"; or with NULL, the late ones. */
static bool restore_each(struct task *t, struct restore *r, const struct buf *list,
			 const char *section)
{
	if (list->len == 0)
		return true;
	const json_object *entries = contents_script(t, r->job, &r->contents, list, section);

	for (size_t i = 0; i < json_count(entries); i++) {
		AUTO_TASK struct task one = task_new();
		const json_object *entry = json_at(entries, i);
		const char *name = get_string(entry, "name");

		if (run_entry(&one, r, entry, !section))
			continue;
		if (!may_skip(entry, &one.error, !section))
			return fail(t,
				    is_outage(one.error.code) ? one.error.code : E_RESTORE_FAILED,
				    "%s could not be restored: %s", name ? name : "a setting",
				    one.error.message);
		skip_entry(t, r, entry, one.error.message);
	}
	return entries != NULL;
}

/* Loads an extension's table if the role may, or else skips it. `name` is "SCHEMA TABLE OWNER". */
static bool load_extension_data(struct task *t, const struct restore *r, const char *line,
				const char *name)
{
	AUTO_TASK struct task attempt = task_new();
	AUTO_BUF struct buf list = { 0 };
	const char *owner = strrchr(name, ' ');

	buf_printf(&list, "%s\n", line);
	if (load_data(&attempt, r->job, &r->contents, &list) || is_outage(attempt.error.code))
		return task_inherit(t, &attempt);
	report_skipped(t, "extension_data", NULL,
		       task_printf(t, "%.*s", (int)(owner ? owner - name : 0), name),
		       "it belongs to an extension, and keeps only what that installs");
	return true;
}

/* Loads all rows. Those whose table is not in the archive belong to an extension. */
static bool restore_data(struct task *t, const struct restore *r)
{
	static const char *const kinds[][2] = { { "TABLE DATA ", "TABLE " },
						{ "SEQUENCE SET ", "SEQUENCE " } };
	const json_object *lines = r->contents.lines;
	json_object *entries = task_object(t);
	AUTO_BUF struct buf own = { 0 };

	for (size_t i = 0; i < json_count(lines); i++)
		put_bool(entries, contents_entry(json_string_at(lines, i)), true);
	for (size_t i = 0; i < json_count(lines); i++) {
		const char *line = json_string_at(lines, i), *entry = contents_entry(line);
		const bool is_data = text_starts(line + strspn(line, DIGITS), "; 0 ");
		const char *of_extension = NULL;

		for (size_t k = 0; is_data && k < COUNT_OF(kinds); k++)
			if (text_starts(entry, kinds[k][0]) &&
			    !get(entries,
				 task_printf(t, "%s%s", kinds[k][1], entry + strlen(kinds[k][0]))))
				of_extension = entry + strlen(kinds[k][0]);
		if (!of_extension)
			buf_printf(&own, "%s\n", line);
		else if (!load_extension_data(t, r, line, of_extension))
			return false;
	}
	return load_data(t, r->job, &r->contents, &own);
}

/* Lifts FORCE ROW LEVEL SECURITY: the policies were written for other roles than the owner. */
static bool show_all_rows(struct task *t, PGconn *conn)
{
	const PGresult *rows = pg_query(t, conn, sql_forced_tables, PG_NO_PARAMS);

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		const char *schema = pg_text(rows, i, "schema"), *name = pg_text(rows, i, "name");

		if (!pg_bool(rows, i, "enabled"))
			continue;
		if (!pg_command(t, conn, "ALTER TABLE ONLY %s.%s NO FORCE ROW LEVEL SECURITY",
				pg_name(t, conn, schema), pg_name(t, conn, name)))
			return false;
		report_skipped(t, "forced_row_security", schema, name,
			       "FORCE ROW LEVEL SECURITY is off, so that the sandbox's role sees "
			       "every row");
	}
	return rows != NULL;
}

static bool finish(struct task *t, const struct restore *r)
{
	const struct dump_args *args = r->job->args;
	AUTO_TASK struct task scratch = task_new();

	json_object_object_foreach(r->grantees, role, unused) {
		(void)unused;
		report_skipped(t, "grant", NULL, role,
			       "the privileges of the source's roles are not copied");
	}
	if (args->lacks_public && !pg_command(&scratch, r->conn, "DROP SCHEMA public"))
		task_warn(t, "The source has no schema public, but the copy keeps it: %s",
			  scratch.error.message);
	return job_force_row_security(t, r->conn, args->forced.items, true) &&
	       (!(args->show_all_rows || r->lost_policy) || show_all_rows(t, r->conn));
}

/*
 * Applies the source's settings that affect values, so that materialized views are computed as in
 * the source. A value that this server refuses is ignored here, and reported when the settings are
 * copied.
 */
static void adopt_settings(PGconn *conn, const json_object *settings)
{
	static const char *const affect_values[] = { "TimeZone",
						     "DateStyle",
						     "IntervalStyle",
						     "lc_monetary",
						     "lc_numeric",
						     "lc_time",
						     "default_text_search_config",
						     NULL };

	if (!settings)
		return;
	json_object_object_foreach(settings, name, value) {
		AUTO_TASK struct task one = task_new();

		if ((text_in(name, affect_values) || strchr(name, '.')) &&
		    !pg_query(&one, conn, "SELECT pg_catalog.set_config($1, $2, false)",
			      PG_PARAMS(name, json_object_get_string(value))))
			continue;
	}
}

bool job_restore(struct task *t, const struct job *job)
{
	AUTO_BUF struct buf bulk = { 0 };
	AUTO_BUF struct buf late = { 0 };
	const char *path = get_string(job->args->settings.object, "search_path");
	struct restore r = { job, .pins = { path ? path : "public", "", "" },
			     .grantees = task_object(t) };

	put_array(t->result, "skipped");
	if (!contents_read(t, job, &r.contents) ||
	    !split_entries(t, job, &r.contents, &bulk, &late) ||
	    !(r.conn = pg_connect_for(t, &job->options)))
		return false;
	adopt_settings(r.conn, job->args->settings.object);
	/* The commit that makes the sandbox ready flushes all of these. */
	if (!pg_command(t, r.conn, "SET synchronous_commit = off") ||
	    !restore_each(t, &r, &bulk, "pre-data") || !search_path_pin(t, r.conn, &r.pins) ||
	    !restore_data(t, &r) || !restore_each(t, &r, &bulk, "post-data") ||
	    !pg_command(t, r.conn, "%s SELECT", r.pins.unpin))
		return false;
	r.pins.pin = r.pins.unpin = "";
	return restore_each(t, &r, &late, NULL) && finish(t, &r);
}
