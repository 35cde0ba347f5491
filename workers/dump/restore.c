/*
 * Restores an archive as a sandbox's role. The schema is restored entry by entry, so that an entry
 * that cannot be created can be skipped and reported. A plain role owns all that it restores, and a
 * superuser restores faithfully.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/contents.h"
#include "workers/dump/faithful.h"
#include "workers/dump/grants.h"
#include "workers/dump/queries.h"
#include "workers/dump/relax.h"

/* When an entry is restored. */
enum stage {
	STAGE_BULK,  /* in its section: pre-data, data or post-data */
	STAGE_EARLY, /* between pre-data and data */
	STAGE_LATE,  /* after post-data */
	STAGE_LAST,  /* after all else that could fire an event trigger */
	STAGE_COUNT
};

/*
 * The entries that are not in the bulk; the first match counts. For a plain role, all that may name
 * another role is late. So is row security, or it would hide rows from a materialized view's
 * refresh. In a faithful restore, indexes and materialized views are computed as their owners, who
 * need their privileges by then.
 */
static const struct {
	const char *start;
	enum stage plain, faithful;
} stages[] = {
	{ "ACL ", STAGE_LATE, STAGE_EARLY },
	{ "BLOB METADATA ", STAGE_BULK, STAGE_EARLY },
	{ "FOREIGN DATA WRAPPER ", STAGE_LATE, STAGE_BULK },
	{ "SERVER ", STAGE_LATE, STAGE_BULK },
	{ "USER MAPPING ", STAGE_LATE, STAGE_BULK },
	{ "FOREIGN TABLE ", STAGE_LATE, STAGE_BULK },
	{ "POLICY ", STAGE_LATE, STAGE_BULK },
	{ "ROW SECURITY ", STAGE_LATE, STAGE_BULK },
	{ "EVENT TRIGGER ", STAGE_LATE, STAGE_LAST },
	{ "COMMENT - EVENT TRIGGER ", STAGE_LATE, STAGE_LAST },
	{ "SECURITY LABEL - EVENT TRIGGER ", STAGE_LATE, STAGE_LAST },
	{ "PUBLICATION ", STAGE_LATE, STAGE_LATE },
	{ "SUBSCRIPTION ", STAGE_LATE, STAGE_LATE },
	{ "SECURITY LABEL ", STAGE_LATE, STAGE_LATE },
	{ "COMMENT ", STAGE_LATE, STAGE_LATE },
	{ "DEFAULT ACL ", STAGE_LATE, STAGE_LATE },
};

static enum stage stage_of(const struct job *job, const char *line)
{
	for (size_t i = 0; i < COUNT_OF(stages); i++)
		if (text_starts(contents_entry(line), stages[i].start))
			return job->args->faithful ? stages[i].faithful : stages[i].plain;
	return STAGE_BULK;
}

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
	const char *former_role; /* of the sandbox that was dumped, or NULL */
	json_object *grantees;	 /* whose privileges were left out */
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
			  struct buf lists[STAGE_COUNT])
{
	for (size_t i = 0; i < json_count(contents->lines) && t->error.code == E_NONE; i++) {
		const char *line = json_string_at(contents->lines, i);
		const char *extension = name_of(t, job, contents, line, "EXTENSION - ");
		const char *schema = name_of(t, job, contents, line, "SCHEMA - ");
		/* The schema public exists already, so its entry goes with its privileges. */
		const enum stage stage =
			stage_of(job, text_equal(schema, "public") ? "ACL " : line);

		if ((extension && json_has_string(job->args->skip_extensions.items, extension)) ||
		    (schema && json_has_string(job->args->skip_schemas.items, schema)))
			continue;
		buf_printf(&lists[stage], "%s\n", line);
	}
	return t->error.code == E_NONE;
}

/* Replaces the name of the dumped sandbox's role with this one's. */
static const char *with_own_role(struct task *t, const struct restore *r, const char *sql)
{
	const char *old = r->former_role;
	struct buf out = { 0 };

	if (!old)
		return sql;
	for (const char *at; (at = strstr(sql, old)); sql = at + strlen(old))
		buf_printf(&out, "%.*s%s", (int)(at - sql), sql, PQuser(r->conn));
	buf_add_str(&out, sql);
	return task_own(t, buf_take(&out), free);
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
	job_report_skipped(t, text_equal(kind, "acl") ? "grant" : kind, get_string(entry, "schema"),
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
	if (text_equal(kind, "EXTENSION"))
		return !job_is_outage(error->code);
	if (text_equal(kind, "FK CONSTRAINT") && text_equal(state, "23503"))
		return true;
	/* The view reads another materialized view, which was left empty. */
	if (text_equal(kind, "MATERIALIZED VIEW DATA") && text_equal(state, "55000"))
		return true;
	return text_in(state, missing_something) ||
	       (late &&
		(text_starts(state, "42") || text_starts(state, "0") || text_starts(state, "22")));
}

/* Whether masked values may be why an index, a key or a materialized view could not be built. */
static bool is_masks_doing(const struct job *job, const json_object *entry, const char *state)
{
	static const char *const kinds[] = { "INDEX",
					     "CONSTRAINT",
					     "FK CONSTRAINT",
					     "CHECK CONSTRAINT",
					     "MATERIALIZED VIEW DATA",
					     NULL };

	/* 42830 is a foreign key whose unique index was left out. */
	return text_in(get_string(entry, "kind"), kinds) &&
	       (relax_blames_mask(job, state) ||
		(job->args->relaxed_checks.items && text_equal(state, "42830")));
}

/* Whether a materialized view may have failed for want of rows, as by dividing by a count. */
static bool is_subsets_doing(const struct job *job, const json_object *entry, const char *state)
{
	return job->rows >= 0 && state &&
	       text_equal(get_string(entry, "kind"), "MATERIALIZED VIEW DATA") &&
	       (text_starts(state, "22") || text_starts(state, "23") || text_starts(state, "P0"));
}

static bool run_entry(struct task *t, struct restore *r, const json_object *entry, bool late)
{
	const char *sql = get_string(entry, "sql"), *kind = get_string(entry, "kind");

	if (!r->job->args->keep_grants &&
	    (text_equal(kind, "ACL") || text_equal(kind, "DEFAULT ACL")))
		return grants_run_public(t, r->conn, sql, &r->contents, r->grantees);
	if (late)
		sql = with_own_role(t, r, sql);
	return search_path_run(t, r->conn, &r->pins, entry, sql);
}

/* Runs an entry's SQL, after making any role that it names. A failure is the error of `one`. */
static bool run_with_roles(struct task *t, struct task *one, const struct restore *r,
			   const json_object *entry, const char *sql)
{
	while (!search_path_run(one, r->conn, &r->pins, entry, sql)) {
		if (!faithful_make_role(t, r->conn, &one->error))
			return false;
		task_clear_error(one);
	}
	return true;
}

/* Runs an entry as a superuser. A failure is the error of `one`; `t` is told of lesser losses. */
static bool run_faithfully(struct task *t, struct task *one, struct restore *r,
			   const json_object *entry)
{
	const char *kind = get_string(entry, "kind"), *name = get_string(entry, "name");
	const bool standard =
		text_equal(PQparameterStatus(r->conn, "standard_conforming_strings"), "on");
	const char *sql = faithful_rename_role(one, get_string(entry, "sql"), standard,
					       r->former_role, PQuser(r->conn));
	bool dropped = false;

	if (kind && text_starts(kind, "SUBSCRIPTION")) {
		skip_entry(t, r, entry, "a copy must not take changes from the source's publisher");
		return true;
	}
	if (text_equal(kind, "USER MAPPING"))
		sql = faithful_without_secrets(one, sql, standard, &dropped);
	if (dropped)
		job_report_skipped(t, "password", NULL, name,
				   "a user mapping keeps only the name of its user");
	/* The owner computes the view, and sees only the rows that the policies show it. */
	if (text_equal(kind, "MATERIALIZED VIEW DATA"))
		sql = task_printf(one, "SET LOCAL row_security = on;%s", sql);
	if (run_with_roles(t, one, r, entry, sql))
		return true;
	/* Hosted servers let a role that is no superuser own these, and Postgres does not. */
	if (!pg_failed_with(one, "42501") ||
	    !(text_equal(kind, "EVENT TRIGGER") || text_equal(kind, "FOREIGN DATA WRAPPER")))
		return false;
	task_clear_error(one);
	job_report_skipped(t, "owner", NULL, task_printf(t, "%s %s", kind, name),
			   "only a superuser can own it, so the sandbox's role does");
	return run_with_roles(t, one, r, entry, faithful_without_owner(one, sql, standard));
}

/* Restores the entries of `section`, "pre-data" or "post-data"; or with NULL, the whole list. */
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

		if (r->job->args->faithful ? run_faithfully(t, &one, r, entry)
					   : run_entry(&one, r, entry, !section))
			continue;
		if (!may_skip(entry, &one.error, !section) &&
		    !is_subsets_doing(r->job, entry, one.error.sqlstate) &&
		    !is_masks_doing(r->job, entry, one.error.sqlstate))
			return fail(t,
				    job_is_outage(one.error.code) ? one.error.code
								  : E_RESTORE_FAILED,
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
	if (load_data(&attempt, r->job, &r->contents, &list) || job_is_outage(attempt.error.code))
		return task_inherit(t, &attempt);
	job_report_skipped(t, "extension_data", NULL,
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

		if (stage_of(r->job, line) != STAGE_BULK)
			continue;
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
bool job_show_all_rows(struct task *t, PGconn *conn)
{
	const PGresult *rows = pg_query(t, conn, sql_forced_tables, PG_NO_PARAMS);

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		const char *schema = pg_text(rows, i, "schema"), *name = pg_text(rows, i, "name");

		if (!pg_bool(rows, i, "enabled"))
			continue;
		if (!pg_command(t, conn, "ALTER TABLE ONLY %s.%s NO FORCE ROW LEVEL SECURITY",
				pg_name(t, conn, schema), pg_name(t, conn, name)))
			return false;
		job_report_skipped(
			t, "forced_row_security", schema, name,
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
		job_report_skipped(t, "grant", NULL, role,
				   "the privileges of the source's roles are not copied");
	}
	if (args->lacks_public && !pg_command(&scratch, r->conn, "DROP SCHEMA public"))
		task_warn(t, "The source has no schema public, but the copy keeps it: %s",
			  scratch.error.message);
	return job_force_row_security(t, r->conn, args->forced.items, true) &&
	       (args->faithful || !(args->show_all_rows || r->lost_policy) ||
		job_show_all_rows(t, r->conn));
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

static bool restore_stages(struct task *t, struct restore *r, const struct buf lists[STAGE_COUNT])
{
	/* The commit that makes the sandbox ready flushes all of these. */
	if (!pg_command(t, r->conn, "SET synchronous_commit = off") ||
	    !restore_each(t, r, &lists[STAGE_BULK], "pre-data") ||
	    !restore_each(t, r, &lists[STAGE_EARLY], NULL) ||
	    !search_path_pin(t, r->conn, &r->pins) ||
	    !(r->job->rows >= 0 ? relax_load_rows(t, r->job, r->conn) : restore_data(t, r)) ||
	    !restore_each(t, r, &lists[STAGE_BULK], "post-data") ||
	    !pg_command(t, r->conn, "%s SELECT", r->pins.unpin))
		return false;
	r->pins.pin = r->pins.unpin = "";
	return restore_each(t, r, &lists[STAGE_LATE], NULL) && finish(t, r) &&
	       restore_each(t, r, &lists[STAGE_LAST], NULL);
}

bool job_restore(struct task *t, const struct job *job)
{
	const struct dump_args *args = job->args;
	const char *path = get_string(args->settings.object, "search_path");
	struct restore r = { job, .pins = { path ? path : "public", "", "" },
			     .grantees = task_object(t) };
	struct buf lists[STAGE_COUNT] = { { 0 } };

	put_array(t->result, "skipped");
	if (!contents_read(t, job, &r.contents) || !(r.conn = pg_connect_for(t, &job->options)))
		return false;
	r.former_role = args->own_role ? args->own_role : faithful_role_of(t, r.contents.database);
	adopt_settings(r.conn, args->settings.object);
	const bool restored = split_entries(t, job, &r.contents, lists) &&
			      (!args->faithful || faithful_begin(t, r.conn)) &&
			      restore_stages(t, &r, lists) &&
			      (!args->faithful || faithful_suspend_triggers(t, r.conn));

	for (size_t i = 0; i < STAGE_COUNT; i++)
		buf_free(&lists[i]);
	return restored;
}
