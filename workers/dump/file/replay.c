#include "workers/dump/file/replay.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "workers/dump/faithful.h"
#include "workers/dump/file/adapt.h"
#include "workers/dump/file/archive.h"
#include "workers/dump/grants.h"
#include "workers/dump/progress.h"
#include "workers/dump/queries.h"

#define MISSING_OBJECT WORDS("42704", "42883", "42P01", "3F000")
#define NO_PRIVILEGE "42501"

enum {
	MAX_SKIPPED = 5000
};

void replay_skip(struct replay *r, const char *kind, const char *schema, const char *name,
		 const char *reason)
{
	if (json_count(get(r->task->result, "skipped")) >= MAX_SKIPPED) {
		kind = "more";
		schema = NULL;
		name = "";
		reason = "more was left out than can be listed";
	}
	AUTO_FREE char *key = xasprintf("%s %s.%s %s", kind, schema ? schema : "", name, reason);

	if (get(r->listed, key))
		return;
	json_object_object_add(r->listed, key, json_object_new_boolean(true));
	job_report_skipped(r->task, kind, schema, name, reason);
}

struct replay replay_for_lane(struct task *t, const struct replay *parent)
{
	struct replay lane = *parent;

	lane.conn = NULL;
	lane.task = t;
	put_array(t->result, "skipped");
	put_array(t->result, "madeRoles");
	return lane;
}

/* Opens the session, if there is none. Only the database is ever the dump's choice. */
static bool open_session(struct task *t, struct replay *r)
{
	struct pg_options options = r->job->options;

	if (r->conn)
		return true;
	if (r->database)
		pg_option_set(&options, "dbname", r->database);
	r->path = PATH_AS_SET;
	r->conn = pg_connect(t, &options);
	/* The commit that makes the sandbox ready flushes all of these. */
	return r->conn && pg_command(t, r->conn, "SET synchronous_commit = off") &&
	       (!r->job->args->faithful || faithful_begin(t, r->conn));
}

static bool in_transaction(const struct replay *r)
{
	return r->conn && PQtransactionStatus(r->conn) != PQTRANS_IDLE;
}

static bool close_session(struct task *t, struct replay *r)
{
	const bool was_open = in_transaction(r);

	PQfinish(r->conn);
	r->conn = NULL;
	return !was_open ||
	       fail(t, E_INVALID_DUMP,
		    "the dump leaves a transaction open, which would be undone") ||
	       with_hint(t, "The dump may be cut short. If it is whole, add the COMMIT.");
}

static bool send_rows(struct task *t, PGconn *conn, struct script *script)
{
	const char *rows = NULL;
	size_t len = 0;
	bool is_whole = script->in_rows;

	/* If sending fails, the result says why. */
	while (is_whole && (is_whole = script_rows(t, script, &rows, &len)) && len > 0)
		if (PQputCopyData(conn, rows, (int)len) != 1)
			break;
	return PQputCopyEnd(conn, is_whole ? NULL : "the dump gives no rows") == 1;
}

/* Runs one statement. The server refuses a second in the same text. Results are dropped. */
static bool execute(struct task *t, PGconn *conn, const char *sql, struct script *script)
{
	if (!PQsendQueryParams(conn, sql, 0, NULL, NULL, NULL, NULL, 0))
		return pg_fail(t, conn, NULL);
	PQsetSingleRowMode(conn);
	for (PGresult *result; (result = PQgetResult(conn));) {
		const ExecStatusType status = PQresultStatus(result);
		char *row = NULL;

		if (status == PGRES_FATAL_ERROR)
			pg_fail(t, conn, result);
		PQclear(result);
		while (status == PGRES_COPY_OUT && PQgetCopyData(conn, &row, 0) > 0)
			PQfreemem(row);
		if (status == PGRES_COPY_IN && !send_rows(t, conn, script) &&
		    PQstatus(conn) == CONNECTION_BAD)
			return pg_fail(t, conn, NULL);
	}
	return t->error.code == E_NONE;
}

/*
 * pg_dump empties the search path and qualifies its names, but the bodies of functions may not, and
 * checks, indexes and views call those. So rows are loaded under the database's own path, and any
 * other statement gets it on a second try.
 */
static bool use_path(struct task *t, struct replay *r, enum search_path path)
{
	if (r->path == PATH_AS_SET || r->path == path)
		return true;
	r->path = path;
	return pg_command(t, r->conn,
			  path == PATH_EMPTY ? "SET search_path = ''" : "RESET search_path");
}

static bool run_grant(struct task *t, struct replay *r, const char *sql)
{
	json_object *grantees = task_object(t);
	const bool ran = grants_run_public(t, r->conn, sql,
					   &(struct contents){ .lines = task_array(t) }, grantees);

	json_object_object_foreach(grantees, role, unused) {
		(void)unused;
		replay_skip(r, "grant", NULL, role,
			    "the privileges of the source's roles are not copied");
	}
	return ran;
}

/* Runs a statement so that its failure leaves a transaction of the dump's usable. */
static bool attempt(struct task *t, struct replay *r, const struct outline *o, const char *sql,
		    struct script *script)
{
	AUTO_TASK struct task undo = task_new();
	const bool guarded = in_transaction(r) && (o->object[0] || outline_is(o, "set", NULL)) &&
			     !text_equal(o->name, "transaction");

	if (guarded && !pg_command(t, r->conn, "SAVEPOINT pgsandbox"))
		return false;
	const bool ran = outline_is_grant(o) && !r->job->args->faithful
				 ? run_grant(t, r, sql)
				 : execute(t, r->conn, sql, script);

	return (!guarded ||
		pg_command(&undo, r->conn, "%sRELEASE pgsandbox",
			   ran ? "" : "ROLLBACK TO pgsandbox; ") ||
		task_inherit(t, &undo)) &&
	       ran;
}

/* Attempts a statement, and makes the roles that it lacks if the sandbox's role can. */
static bool attempt_with_roles(struct task *t, struct replay *r, const struct outline *o,
			       const char *sql, struct script *script)
{
	const bool may_make = r->job->args->faithful &&
			      (o->object[0] || outline_is(o, "set", NULL)) &&
			      !outline_is(o, "drop", NULL);

	while (!attempt(t, r, o, sql, script)) {
		if (!may_make || !faithful_make_role(r->task, r->conn, &t->error))
			return false;
		task_clear_error(t);
	}
	return true;
}

/* Whether a statement failed only because the sandbox already is as the statement would leave it.
 */
static bool was_needless(const struct replay *r, const struct outline *o, const char *state)
{
	if (outline_is(o, "set", NULL))
		return text_equal(state, "42704") &&
		       text_in(o->name, WORDS("transaction_timeout", "default_with_oids"));
	if (outline_is(o, "create", "schema"))
		return text_equal(state, "42P06") &&
		       (text_equal(o->name, "public") ||
			json_has_string(r->job->args->skip_schemas.items, o->name));
	if (outline_is(o, "create", "extension") || outline_is(o, "create", "language") ||
	    (outline_is(o, "create", "role") && text_equal(o->name, "postgres")))
		return text_equal(state, "42710");
	/* An extension has its own comment, and the sandbox is analyzed anyway. */
	if (outline_is(o, "comment", "extension") ||
	    statement_begins(o->statement, "select from pg_catalog pg_restore_relation_stats") ||
	    statement_begins(o->statement, "select from pg_catalog pg_restore_attribute_stats"))
		return true;
	/* pg_dump's --clean first drops all that it will make. */
	return !r->has_created &&
	       (text_starts(state, "42") || text_in(state, WORDS("3F000", "2BP01"))) &&
	       !text_equal(state, "42601") &&
	       (outline_is(o, "drop", NULL) ||
		(outline_is(o, "alter", NULL) && outline_has(o, "drop")) ||
		text_equal(o->name, "lo_unlink"));
}

/* Whether the statement only adds to objects something that names a role, or the server. */
static bool is_accessory(const struct outline *o)
{
	struct word owner;

	return text_in(o->verb, WORDS("comment", "security", "set")) || outline_is_grant(o) ||
	       outline_new_owner(o, &owner) ||
	       text_in(o->object, WORDS("role", "database", "policy", "user mapping", "publication",
					"subscription"));
}

/* Whether a failed statement may be left out. One that makes a table or its rows never may. */
static bool may_skip(const struct replay *r, const struct outline *o, const char *state)
{
	const bool lacks_object = text_in(state, MISSING_OBJECT);

	/* pg_dump includes the rows of some tables that extensions own. */
	if (outline_adds_rows(o) || text_equal(o->name, "setval"))
		return r->path != PATH_AS_SET &&
		       ((lacks_object && r->lost_extension) ||
			(text_equal(state, NO_PRIVILEGE) && r->survey->extensions.object &&
			 json_object_object_length(r->survey->extensions.object) > 0));
	/* Without these, rows would be misread, or changed by triggers. */
	if (outline_is(o, "set", NULL) &&
	    text_in(o->name, WORDS("client_encoding", "names", "standard_conforming_strings",
				   "session_replication_role")))
		return false;
	if (is_accessory(o) &&
	    (text_equal(state, "42704") || text_starts(state, "22") || text_starts(state, "0") ||
	     (outline_is_grant(o) && text_starts(state, "42"))))
		return true;
	if ((!o->object[0] && !outline_is(o, "set", NULL)) || outline_is(o, "create", "table"))
		return false;
	/* The dump was made without the rows that a foreign key refers to. */
	if (text_equal(state, "23503"))
		return r->path != PATH_AS_SET && outline_is(o, "alter", "table");
	return text_equal(state, NO_PRIVILEGE) ||
	       (r->lost_object &&
		(lacks_object || (outline_is(o, "refresh", NULL) && text_equal(state, "55000"))));
}

static const char *kind_of(struct task *t, const struct outline *o)
{
	struct word owner;

	if (outline_is(o, "set", NULL) || outline_is(o, "alter", "database"))
		return "setting";
	if (!o->object[0])
		return "extension_data";
	if (outline_is_grant(o) || outline_new_owner(o, &owner))
		return outline_is_grant(o) ? "grant" : "owner";
	if (text_in(o->verb, WORDS("comment", "security")))
		return outline_is(o, "comment", NULL) ? "comment" : "security_label";
	if (outline_is(o, "refresh", NULL))
		return "materialized_view_data";
	if (outline_is(o, "alter", "table"))
		return outline_has(o, "foreign")      ? "fk_constraint"
		       : outline_has(o, "constraint") ? "constraint"
						      : "alter_table";
	char *kind = task_strdup(t, o->object);

	for (char *space = kind; (space = strchr(space, ' '));)
		*space = '_';
	return kind;
}

/* Makes a database of pg_dumpall's in the server's locale, if the server lacks the dump's. */
static bool create_in_any_locale(struct task *t, struct replay *r, const struct outline *o,
				 const char *reason)
{
	replay_skip(r, "locale", NULL, o->name, reason);
	return pg_command(t, r->conn, "CREATE DATABASE %.*s", (int)o->name_word.len,
			  o->name_word.start);
}

/* Decides what a statement's failure means. Its text is still there, unless it has rows. */
static bool recover(struct task *t, struct replay *r, const struct outline *o,
		    const struct task *failed)
{
	const struct error *error = &failed->error;
	const char *state = error->sqlstate			 ? error->sqlstate
			    : error->code == E_PERMISSION_DENIED ? NO_PRIVILEGE
								 : NULL;

	if (!state || job_is_outage(error->code))
		return task_inherit(t, failed);
	const bool can_go_on = PQtransactionStatus(r->conn) != PQTRANS_INERROR;

	if (can_go_on && was_needless(r, o, state))
		return true;
	if (outline_is(o, "create", "database") && text_in(state, WORDS("42809", "22023", "42704")))
		return create_in_any_locale(t, r, o, error->message);
	if (can_go_on && may_skip(r, o, state)) {
		const char *kind = kind_of(t, o);
		const char *setting =
			outline_is(o, "alter", "database") ? outline_value(t, o, "set") : NULL;

		r->lost_object |= !is_accessory(o) || outline_is(o, "create", NULL);
		r->lost_extension |= outline_is(o, "create", "extension");
		r->lost_policy |= outline_is(o, "create", "policy");
		replay_skip(r, kind, o->schema, setting ? setting : o->name, error->message);
		return true;
	}
	task_set_error(t, E_RESTORE_FAILED, "%s", error->message);
	task_set_sqlstate(t, state);
	if (!r->job->args->faithful && (text_in(state, WORDS(NO_PRIVILEGE, "23503")) ||
					(r->lost_extension && text_in(state, MISSING_OBJECT))))
		task_set_hint(t, "Pass dedicated (--dedicated) if the dump takes a superuser, as "
				 "most extensions do, and rows that load with foreign keys off.");
	else if (text_equal(state, "22021"))
		task_set_hint(t, "Declare the file's encoding on its first line, as in SET "
				 "client_encoding = 'LATIN1';");
	else if (text_equal(state, "42P01") && !r->has_created)
		task_set_hint(t,
			      "The dump may hold only rows. Put its schema before it, as in `cat "
			      "schema.sql data.sql | pgsandbox clone-database --dump-file -`.");
	return false;
}

/* Lifts FORCE ROW LEVEL SECURITY, where the sandbox's role has taken the owners' place. */
static bool show_all_rows(struct task *t, struct replay *r)
{
	AUTO_TASK struct task lifting = task_new();

	if (r->job->args->faithful || !(r->job->args->show_all_rows || r->lost_policy))
		return true;
	put(lifting.result, "skipped", json_object_get(get(r->task->result, "skipped")));
	return (open_session(&lifting, r) && job_show_all_rows(&lifting, r->conn)) ||
	       task_inherit(t, &lifting);
}

static bool run_statement(struct task *t, struct replay *r, const struct outline *o,
			  struct script *script)
{
	AUTO_TASK struct task first = task_new();
	const char *sql = adapt_statement(t, r, o);
	const bool adds_rows = outline_adds_rows(o);

	/* A file with a byte order mark has been saved as UTF-8, whatever it declares. */
	if (!sql || (script->has_bom && outline_is(o, "set", NULL) &&
		     text_equal(o->name, "client_encoding")))
		return true;
	if ((outline_is(o, "refresh", NULL) && !show_all_rows(t, r)) ||
	    !use_path(t, r, adds_rows ? PATH_OF_DATABASE : PATH_EMPTY))
		return false;
	r->has_created |= outline_is(o, "create", NULL) && !outline_is(o, NULL, "role");
	/* Reading the rows overwrites the statement's text. */
	struct statement rows_only = { "", 0, .copy_data = "" };
	struct outline kept = *o;

	kept.statement = o->statement->copy_data ? &rows_only : o->statement;
	if (attempt_with_roles(&first, r, o, sql, script)) {
		if (outline_empties_path(&kept))
			r->path = PATH_EMPTY;
		else if (kept.statement->calls_set_config && outline_is(o, "select", NULL)
				 ? statement_mentions(kept.statement, "search_path") > 0
				 : !o->object[0] && text_equal(o->name, "search_path"))
			r->path = PATH_AS_SET;
		return true;
	}
	if (r->path == PATH_EMPTY && o->object[0] &&
	    text_in(first.error.sqlstate, MISSING_OBJECT)) {
		AUTO_TASK struct task second = task_new();

		if (use_path(&second, r, PATH_OF_DATABASE) && attempt(&second, r, o, sql, script))
			return true;
	}
	return recover(t, r, &kept, &first);
}

static bool run_command(struct task *t, struct replay *r, const struct statement *line)
{
	const json_object *others = r->survey->other_databases.items;
	struct psql_command command;

	if (!outline_command(t, line, &command))
		return false;
	if (command.kind == COMMAND_OUTPUT)
		replay_skip(r, "psql_command", NULL, command.argument, "a load prints nothing");
	if (command.kind == COMMAND_ENCODING)
		return pg_query(t, r->conn,
				"SELECT pg_catalog.set_config('client_encoding', $1, false)",
				PG_PARAMS(command.argument));
	if (command.kind != COMMAND_CONNECT)
		return true;
	r->database = NULL;
	for (size_t i = 0; i < json_count(others); i++)
		if (text_equal(json_string_at(others, i), command.argument))
			r->database = json_string_at(others, i);
	return close_session(t, r);
}

/* Says where the dump failed. The lines that pg_restore prints are in no file of the caller's. */
static bool locate_error(struct task *t, const struct replay *r, const struct outline *o,
			 const struct script *script)
{
	if (!r->is_archive)
		task_add_context(t, "line %" PRId64, script->line);
	else if (o && o->name[0])
		task_add_context(t, "%s could not be restored", o->name);
	return false;
}

bool replay_script(struct task *t, struct replay *r, struct script *script)
{
	for (;;) {
		AUTO_TASK struct task one = task_new();
		struct statement statement;

		if (!open_session(t, r))
			return false;
		const bool standard_strings = !text_equal(
			PQparameterStatus(r->conn, "standard_conforming_strings"), "off");
		const enum script_item item = script_next(t, script, standard_strings, &statement);

		if (item <= SCRIPT_END)
			return item == SCRIPT_END;
		if (item == SCRIPT_COMMAND) {
			if (!run_command(&one, r, &statement) && !task_inherit(t, &one))
				return locate_error(t, r, NULL, script);
			continue;
		}
		const struct outline o = outline_of(&one, &statement, standard_strings);

		if (!run_statement(&one, r, &o, script) && !task_inherit(t, &one))
			return locate_error(t, r, &o, script);
	}
}

/* Describes the two roles that must go on logging in, as only a superuser can. */
static const char *describe_logins(struct task *t, PGconn *conn)
{
	const PGresult *row = pg_query(t, conn, sql_own_logins, PG_PARAMS(CLUSTER_ADMIN_ROLE));

	return row ? pg_text(row, 0, "logins") : NULL;
}

bool job_load(struct task *t, const struct job *job)
{
	struct replay r = { job, params_decode(t, &dump_survey_params, job->args->survey.object), t,
			    .listed = task_object(t) };
	PGconn *watcher = job->args->faithful ? pg_connect_for(t, &job->options) : NULL;
	const char *logins = watcher ? describe_logins(t, watcher) : NULL;
	struct format format;

	progress_begin(job->admin);
	put_array(t->result, "skipped");
	put_array(t->result, "madeRoles");
	if (t->error.code != E_NONE || !format_read(t, job->archive, &format))
		return false;
	r.is_archive = format.kind != FORMAT_PLAIN;
	if (!(r.is_archive ? archive_load(t, &r, &format)
			   : replay_script(t, &r, script_open(t, job->archive))) ||
	    !close_session(t, &r) || !show_all_rows(t, &r) || !close_session(t, &r))
		return false;
	/* The statements that would do so are left out, but a function or a DO block can too. */
	return !watcher || ((text_equal(logins, describe_logins(t, watcher)) ||
			     fail(t, E_RESTORE_FAILED,
				  "the dump changed the sandbox's role or " CLUSTER_ADMIN_ROLE)) &&
			    faithful_suspend_triggers(t, watcher));
}
