#include "workers/sql/migration/runner.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/args/migration.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "ipc/sql/migration_file.h"
#include "workers/sql/migration/probe.h"
#include "workers/sql/run/fetch.h"
#include "workers/sql/run/script.h"
#include "workers/sql/session/hint.h"
#include "workers/sql/session/verbs.h"

enum {
	MAX_FAILED_SQL_BYTES = 2000
};

struct runner {
	struct session *session;
	const char *script;
	enum transaction_mode mode;
	struct timeline timeline;
	struct statement statement;
	int64_t index;
	bool script_began;     /* the open transaction is the script's own */
	bool script_ended;     /* the script's own COMMIT has ended the migrator's transaction */
	bool left_transaction; /* a statement refused the one that was assumed */
	bool listed;	       /* the statement is in the timeline */
	enum step_kind kind;
	const char *epilogue; /* SQL for the end of the last transaction, or NULL */
};

static bool begins_with_any(const struct statement *statement, const char *const *starts)
{
	for (; *starts; starts++)
		if (statement_begins(statement, *starts))
			return true;
	return false;
}

static bool opens_transaction(const struct statement *statement)
{
	return begins_with_any(statement, (const char *const[]){ "begin", "start", NULL });
}

static bool ends_transaction(const struct statement *statement)
{
	static const char *const ends[] = { "commit", "end", "abort", "rollback", NULL };

	return begins_with_any(statement, ends) && !text_equal(statement->words[1], "to") &&
	       !text_equal(statement->words[2], "to");
}

bool runner_touches_no_table(const struct statement *statement)
{
	static const char *const starts[] = { "set",	 "reset",    "show", "savepoint",
					      "release", "rollback", NULL };

	return begins_with_any(statement, starts) &&
	       !statement_begins(statement, "set constraints");
}

/* These act differently outside a transaction, which one of ours must not hide. */
static bool needs_own_transaction(const struct statement *statement)
{
	return begins_with_any(statement, (const char *const[]){ "lock", "declare", NULL }) ||
	       runner_touches_no_table(statement);
}

/* Whether a statement may refuse to run in a transaction, and so is tried under a savepoint. */
static bool may_refuse_transaction(const struct statement *statement)
{
	static const char *const starts[] = {
		"vacuum",  "cluster",	      "reindex",       "call",		 "do",
		"discard", "create database", "drop database", "alter database", NULL
	};

	return begins_with_any(statement, starts) || statement_mentions(statement, "concurrently");
}

/* Whether a statement may run outside a transaction, as far as the migrator's mode is known. */
static bool may_leave_transaction(const struct runner *r)
{
	return !r->script_began && r->mode != TRANSACTION_MESSAGE &&
	       (r->mode != TRANSACTION_ONE || r->script_ended);
}

static bool runs_code(const struct statement *statement)
{
	return begins_with_any(statement, (const char *const[]){ "do", "call", "select", NULL });
}

struct step runner_step(enum step_kind kind, const struct statement *statement)
{
	return (struct step){ kind, statement->text, statement->len,
			      statement_mentions(statement, "concurrently") > 0,
			      runs_code(statement) };
}

static bool is_idle(const struct runner *r)
{
	return PQtransactionStatus(r->session->conn) == PQTRANS_IDLE;
}

static void list_statement(struct runner *r, json_object *after)
{
	const struct step step = runner_step(r->kind, &r->statement);

	if (r->timeline.trace)
		timeline_add(&r->timeline, &step, after);
	r->listed = true;
}

static bool probe_before(struct task *t, struct runner *r)
{
	if (!r->timeline.trace || r->timeline.previous)
		return true;
	json_object *before = probe_take(t, r->session->conn, &r->timeline, NULL);

	timeline_rebase(&r->timeline, before);
	return before != NULL;
}

static bool probe_after(struct task *t, struct runner *r)
{
	const struct step step = runner_step(r->kind, &r->statement);
	json_object *after =
		r->timeline.trace ? probe_take(t, r->session->conn, &r->timeline, &step) : NULL;

	list_statement(r, after);
	return after || !r->timeline.trace;
}

static bool refuses_transaction(const char *sqlstate)
{
	return text_equal(sqlstate, "25001") || text_equal(sqlstate, "2D000");
}

/* If `refused` is given, a statement that cannot run in a transaction sets that, and no error. */
static bool execute(struct task *t, const struct runner *r, bool *refused)
{
	PGconn *conn = r->session->conn;
	AUTO_FREE char *sql = xstrndup(r->statement.text, r->statement.len);
	AUTO_FETCH struct fetch f = { 0 };

	if (fetch_run(conn, sql, PG_NO_PARAMS, &r->statement, &(struct fetch_limits){ 0 }, &f))
		return script_keep_settings(t, conn, &r->statement);
	if (refused && refuses_transaction(PQresultErrorField(f.failure, PG_DIAG_SQLSTATE))) {
		*refused = true;
		return false;
	}
	pg_fail(t, conn, f.failure);
	hint_remedy(t, r->session, &r->statement, f.failure);
	return false;
}

static bool commit(struct task *t, struct runner *r)
{
	timeline_end_transaction(&r->timeline);
	return is_idle(r) || pg_command(t, r->session->conn, "COMMIT");
}

/* Commits, and runs again a statement that has refused the transaction. */
static bool run_outside(struct task *t, struct runner *r)
{
	AUTO_TASK struct task probing = task_new();

	r->kind = statement_begins(&r->statement, "do") || statement_begins(&r->statement, "call")
			  ? STEP_INNER_COMMITS
			  : STEP_OUTSIDE;
	r->left_transaction |= r->mode == TRANSACTION_UNSTATED;
	if (!pg_command(t, r->session->conn, "ROLLBACK TO pgsandbox_attempt") || !commit(t, r))
		return false;
	const bool ran = execute(t, r, NULL);

	/* Probe after a failure too, which may have left an invalid index behind. */
	return (probe_after(&probing, r) || !ran || task_inherit(t, &probing)) && ran;
}

static bool run_probed(struct task *t, struct runner *r)
{
	PGconn *conn = r->session->conn;
	const bool attempt = may_leave_transaction(r) && may_refuse_transaction(&r->statement);
	bool refused = false;

	if (!probe_before(t, r) || (attempt && !pg_command(t, conn, "SAVEPOINT pgsandbox_attempt")))
		return false;
	if (execute(t, r, attempt ? &refused : NULL))
		return (!attempt || pg_command(t, conn, "RELEASE pgsandbox_attempt")) &&
		       probe_after(t, r);
	return refused && run_outside(t, r);
}

static bool run_statement(struct task *t, struct runner *r)
{
	const struct statement *statement = &r->statement;
	const bool opens = opens_transaction(statement), ends = ends_transaction(statement);
	const bool grouped = r->mode != TRANSACTION_NONE;

	if (is_idle(r) && !opens && !ends && (grouped || !needs_own_transaction(statement)) &&
	    !pg_command(t, r->session->conn, "BEGIN"))
		return false;
	if (opens || ends || runner_touches_no_table(statement) || is_idle(r)) {
		if (!execute(t, r, NULL))
			return false;
		list_statement(r, NULL);
		if (statement_begins(statement, "rollback"))
			json_free_at(&r->timeline.previous); /* locks have been released */
	} else if (!run_probed(t, r)) {
		return false;
	}
	if (opens || ends)
		r->script_began = !is_idle(r);
	if (ends)
		timeline_end_transaction(&r->timeline);
	r->script_ended |= ends;
	return grouped || r->script_began || commit(t, r);
}

/* Appends a specific hint to the error's message, since a finding has no field for hints. */
static void add_advice(struct task *failed, const struct runner *r)
{
	const struct statement *statement = &r->statement;

	if (refuses_transaction(failed->error.sqlstate) && may_refuse_transaction(statement) &&
	    !r->script_began)
		task_set_hint(failed, "Give it a migration of its own, and tell the migrator to "
				      "use no transaction for that.");
	else if (!statement->has_parameter)
		hint_statement(failed, r->session, r->script, statement, NULL);
	if (hint_is_specific(failed))
		task_extend_error(failed, "%s", failed->error.hint);
}

/* Returns the line of the script on which the current statement starts. */
static int64_t line_of_statement(const struct runner *r)
{
	int64_t line = 1;

	for (const char *at = r->script; at < r->statement.text; at++)
		line += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
	return line;
}

static void put_failure(struct task *t, struct task *failed, struct runner *r)
{
	const struct statement *statement = &r->statement;
	json_object *failure = put_object(t->result, "failure");

	put_bool(failure, "timedOut",
		 r->session->stop == E_STATEMENT_TIMEOUT &&
			 failed->error.code == E_STATEMENT_TIMEOUT);
	if (statement->text)
		add_advice(failed, r);
	put_string(failure, "message", failed->error.message);
	put_string(failure, "sqlstate", failed->error.sqlstate);
	if (!statement->text)
		return;
	put(failure, "sql",
	    json_new_string_len(statement->text,
				utf8_cut(statement->text, statement->len, MAX_FAILED_SQL_BYTES)));
	put_int(failure, "statementIndex", r->index);
	put_int(failure, "line", line_of_statement(r));
	if (!r->listed)
		list_statement(r, NULL);
	if (r->timeline.trace)
		timeline_keep_last(&r->timeline);
}

static bool finish(struct task *t, struct runner *r)
{
	r->statement.text = NULL;
	r->script_ended = false;
	if (r->script_began && r->mode == TRANSACTION_NONE)
		return fail(t, E_SQL_ERROR,
			    "the script left a transaction open, and it was rolled back");
	r->script_began = false;
	return commit(t, r);
}

/* Runs a step. Its failure goes into the result as `failure`, and is not an error of the call. */
static bool try_step(struct task *t, struct runner *r, bool (*step)(struct task *, struct runner *))
{
	AUTO_TASK struct task step_task = task_new();

	if (session_stopped(r->session) ? session_fail_stopped(&step_task, r->session)
					: step(&step_task, r))
		return true;
	AUTO_TASK struct task failed = task_new();

	session_inherit(&failed, r->session, &step_task);
	put_failure(t, &failed, r);
	return false;
}

/* Runs the statements of one part of the file. Returns whether to go on. */
static bool run_part(struct task *t, struct runner *r, const struct migration_part *part)
{
	struct splitter splitter = split_begin(part->sql, part->len);

	for (;;) {
		const enum split found =
			split_next(&splitter, pg_standard_strings(r->session->conn), &r->statement);

		if (found == SPLIT_END)
			return true;
		if (found == SPLIT_BACKSLASH)
			return fail(t, E_PSQL_COMMAND,
				    "line %" PRId64 ": %.*s is a psql command, not SQL",
				    line_of_statement(r),
				    (int)(r->statement.len < 40 ? r->statement.len : 40),
				    r->statement.text) ||
			       with_hint(
				       t,
				       "Remove it, or check the file through psql, as a command.");
		r->index++;
		r->listed = false;
		r->kind = STEP_STATEMENT;
		if (!try_step(t, r, run_statement))
			return false;
	}
}

static bool has_several_statements(const struct migration_part *part)
{
	struct splitter splitter = split_begin(part->sql, part->len);
	struct statement statement;
	size_t count = 0;

	while (count < 2 && split_next(&splitter, true, &statement) != SPLIT_END)
		count++;
	return count > 1;
}

static enum transaction_mode mode_of(const struct migration_part *part,
				     const struct migration_args *args)
{
	if (part->mode == TRANSACTION_UNSTATED && args->one_message)
		return has_several_statements(part) ? TRANSACTION_MESSAGE : TRANSACTION_NONE;
	if (part->mode != TRANSACTION_UNSTATED || !args->transaction_given)
		return part->mode;
	return args->transaction ? TRANSACTION_ONE : TRANSACTION_NONE;
}

static bool run_epilogue(struct task *t, struct runner *r)
{
	r->statement.text = NULL;
	return !r->epilogue || pg_command(t, r->session->conn, "%s", r->epilogue);
}

static void run_script(struct task *t, struct runner *r, const struct migration_args *args)
{
	const struct migration_file file = migration_file_read(t, r->script, strlen(r->script));
	const struct migration_part *last = NULL;

	for (const struct migration_part *p = file.parts; p < file.parts + file.count; p++) {
		if (file.migrator && p->down != args->way_back)
			continue;
		if (last && p->section != last->section && !r->script_began &&
		    !try_step(t, r, finish))
			return;
		r->mode = mode_of(p, args);
		if (!run_part(t, r, p))
			return;
		last = p;
	}
	if (try_step(t, r, run_epilogue))
		try_step(t, r, finish);
}

void runner_apply(struct task *t, struct session *session, const char *script, const char *epilogue)
{
	struct runner r = { session, script, .epilogue = epilogue };

	run_script(t, &r, &(struct migration_args){ .way_back = false });
	timeline_end_transaction(&r.timeline);
}

bool verb_migrate(struct task *t, struct request *request)
{
	const struct migration_args *args = request->args;
	struct runner r = { request->session, args->sql ? args->sql : "" };

	if (request->blob->len > 0 && !(r.timeline.trace = timeline_parse(t, request->blob->data)))
		return false;
	run_script(t, &r, args);
	put_bool(t->result, "leftTransaction", r.left_transaction);
	timeline_end_transaction(&r.timeline);
	session_reset(r.session);
	return t->error.code == E_NONE &&
	       (!r.timeline.trace || timeline_write(t, r.timeline.trace, &request->reply_blob));
}
