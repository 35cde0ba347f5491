#include "workers/sql/write/write.h"

#include <string.h>

#include "ipc/args/write.h"
#include "ipc/base/text.h"
#include "ipc/sql/migration_file.h"
#include "policy/enforce/policy.h"
#include "workers/pg/reach.h"
#include "workers/sql/run/explain.h"
#include "workers/sql/run/readonly.h"
#include "workers/sql/session/hint.h"
#include "workers/sql/session/source.h"
#include "workers/sql/session/verbs.h"
#include "workers/sql/write/queries.h"

#define TRANSACTION "is transaction control; a write gets a transaction of its own"
#define SESSION "only concerns its session, which ends with the statement"
#define OUTSIDE "cannot run in a transaction, as every write must"

/* clang-format off */
static const struct {
	const char *why;
	const char *starts[16];
} refused[] = {
	{ TRANSACTION, { "begin", "start", "commit", "end", "abort", "rollback", "savepoint",
			 "release", "prepare transaction" } },
	{ SESSION, { "set", "reset", "show", "discard", "prepare", "execute", "deallocate",
		     "declare", "fetch", "move", "close", "listen", "unlisten", "load", "lock" } },
	{ OUTSIDE, { "vacuum", "alter system", "create database", "drop database",
		     "create tablespace", "drop tablespace", "reindex schema", "reindex database",
		     "reindex system" } },
	{ "takes its rows from elsewhere than the statement; use INSERT", { "copy" } },
	{ "is not needed; execute_write gives the plan of the statement itself", { "explain" } },
};
/* clang-format on */

/* Decides which kinds of statement execute_write accepts. Approval and grants decide the rest. */
static bool admit(struct task *t, const struct statement *statement, bool standard)
{
	static const char *const concurrent[] = { "create index", "create unique index",
						  "drop index", "reindex", "alter table" };

	for (size_t i = 0; i < COUNT_OF(refused); i++)
		for (const char *const *start = refused[i].starts; *start; start++)
			if (statement_begins(statement, *start))
				return fail(t, E_INVALID_ARGUMENTS, "\"%s\" %s", *start,
					    refused[i].why);
	for (size_t i = 0; i < COUNT_OF(concurrent); i++)
		if (statement_begins(statement, concurrent[i]) &&
		    statement_has_keyword(statement, standard, "concurrently"))
			return fail(t, E_INVALID_ARGUMENTS, "\"%s\" with CONCURRENTLY " OUTSIDE,
				    concurrent[i]);
	return true;
}

/* Finds the one statement in `sql`. Fails unless it is useful alone in a transaction. */
static bool write_check(struct task *t, const PGconn *conn, const char *sql,
			struct statement *statement)
{
	const bool standard = pg_standard_strings(conn);

	if (!migration_file_refuse_halves(t, sql, strlen(sql)) ||
	    !split_single(t, sql, standard, NULL, statement))
		return false;
	if (!statement->text)
		return fail(t, E_SINGLE_STATEMENT_REQUIRED, "sql has 0 statements");
	return admit(t, statement, standard);
}

#define MAX_ROWS 9e15 /* exact in any reader's double */

struct estimate {
	size_t targets;
	double rows;
};

/* Adds up the rows to be written, which are the input of each ModifyTable node. */
static void visit(const json_object *node, struct estimate *e)
{
	const bool writes = text_equal(get_string(node, "Node Type"), "ModifyTable");
	const json_object *children = get(node, "Plans");

	e->targets += writes;
	for (size_t i = 0; i < json_count(children); i++) {
		const json_object *child = json_at(children, i);
		const char *relationship = get_string(child, "Parent Relationship");

		/* Before 14, there is a member for each table. */
		if (writes &&
		    (text_equal(relationship, "Outer") || text_equal(relationship, "Member")))
			e->rows += json_object_get_double(get(child, "Plan Rows"));
		visit(child, e);
	}
}

static bool put_estimate(struct task *t, const PGresult *rows, struct buf *text)
{
	const json_object *plans = explain_parse(t, rows, text);
	struct estimate e = { 0 };

	if (!plans)
		return with_hint(t, "Propose a simpler statement.");
	for (size_t i = 0; i < json_count(plans); i++) /* rules make more than one */
		visit(get(json_at(plans, i), "Plan"), &e);
	if (e.targets > 0)
		put_int(t->result, "estimatedRows",
			(int64_t)(e.rows < MAX_ROWS ? e.rows : MAX_ROWS));
	put_string(t->result, "estimateNote",
		   e.targets > 0 ? "This is the planner's guess, without triggers and cascades."
				 : "The plan shows no change to a table's rows, but a function may "
				   "make any.");
	return true;
}

/* Fails if the source is read-only. Call it outside a transaction, whose mode would hide that. */
static bool check_writable(struct task *t, const struct session *s)
{
	const PGresult *row = pg_query(t, s->conn, sql_source_writable, PG_NO_PARAMS);

	if (!row || !pg_bool(row, 0, "read_only"))
		return row != NULL;
	task_set_error(t, E_READONLY_VIOLATION, "the source \"%s\" takes no writes, since %s",
		       s->source,
		       pg_bool(row, 0, "standby") ? "its server is a standby"
						  : "its role has default_transaction_read_only");
	return with_hint(t, "Have the user give the source a server and a role that can write.");
}

/* Has the server parse the statement, so that nobody is asked to approve one that cannot run. */
static bool check_syntax(struct task *t, PGconn *conn, const struct write_args *args)
{
	AUTO_FETCH struct fetch f = { 0 };
	const PGresult *result = bind_describe(t, conn, args->sql, &f);

	if (!result)
		return fetch_fail_at(t, conn, &f, 0);
	return (size_t)PQnparams(result) == json_count(args->params.items) ||
	       fail(t, E_INVALID_ARGUMENTS, "the statement takes %d parameters, and params has %zu",
		    PQnparams(result), json_count(args->params.items));
}

static bool plan(struct task *t, const struct session *s, const struct write_args *args,
		 const struct statement *statement, struct buf *text)
{
	static const char *const planned[] = { "insert", "update", "delete", "merge", "with",
					       "select", "values", "table",  NULL };

	if (!text_in(statement->words[0], planned)) {
		put_string(t->result, "estimateNote",
			   "This kind of statement is not planned; only its syntax was checked.");
		return true;
	}
	AUTO_TASK struct task check = task_new();

	/* The planner may run functions that are not volatile, and nothing is approved yet. */
	if (!reach_admit(&check, &s->guard, statement, false)) {
		if (check.error.sqlstate || check.error.code != E_READONLY_VIOLATION)
			return task_inherit(t, &check);
		put_string(
			t->result, "estimateNote",
			"Planning could run a function that acts outside the transaction, so only "
			"the syntax was checked.");
		return true;
	}
	const PGresult *rows = explain_fetch(t, s, statement, args->params.items, false);

	return rows && put_estimate(t, rows, text);
}

/* Says what a statement would write, from a read-only transaction that never runs it. */
bool verb_plan_write(struct task *t, struct request *r)
{
	const struct write_args *args = r->args;
	PGconn *conn = r->session->conn;
	struct statement statement = { 0 };

	source_start_clock(r->session, NULL); /* timeoutSeconds is for the write itself */
	const bool planned = write_check(t, conn, args->sql, &statement) &&
			     check_writable(t, r->session) && readonly_begin(t, conn) &&
			     source_limit(t, r->session) && check_syntax(t, conn, args) &&
			     plan(t, r->session, args, &statement, &r->reply_blob);

	if (!planned)
		hint_statement(t, r->session, args->sql, &statement, args->params.items);
	session_reset(r->session);
	return planned;
}

/* Adds the outcome to the result. A SELECT's tag counts the rows returned, not those written. */
static void put_outcome(struct task *t, const struct fetch *f)
{
	const char *last_word = strrchr(f->tag, ' ');
	int64_t count = 0;

	put_string(t->result, "commandTag", f->tag);
	put(t->result, "rowsAffected", NULL);
	if (last_word && text_to_int(last_word + 1, &count) &&
	    !(f->shape && text_starts(f->tag, "SELECT")))
		put_int(t->result, "rowsAffected", count);
	put(t->result, "notices", json_object_get(f->notices));
}

static bool run(struct task *t, struct session *s, json_object *request)
{
	PGconn *conn = s->conn;
	const struct write_args *args = params_decode(t, &write_params, request);
	AUTO_FETCH struct fetch f = { 0 };
	struct pg_params params = PG_NO_PARAMS;
	struct statement statement;

	/* The admin worker keeps the time. The server's own limit frees the locks if it is gone. */
	source_start_clock(s, request);
	if (!args || !write_check(t, conn, args->sql, &statement) ||
	    !pg_command(t, conn, "BEGIN") || !source_limit(t, s))
		return false;
	if (!bind_params(t, conn, args->sql, args->params.items, &params, &f) ||
	    !fetch_run(conn, args->sql, params, &statement, &(struct fetch_limits){ 0 }, &f))
		return pg_fail(t, conn, f.failure);
	put_outcome(t, &f);
	/* Check deferred constraints now, while a cancellation still has a known outcome. */
	return pg_command(t, conn, "SET CONSTRAINTS ALL IMMEDIATE");
}

/* Commits. If the connection is lost meanwhile, the outcome is unknown. */
static bool commit(struct task *t, PGconn *conn)
{
	if (pg_command(t, conn, "COMMIT"))
		return true;
	if (PQtransactionStatus(conn) != PQTRANS_IDLE)
		task_reclassify(t, E_WRITE_OUTCOME_UNKNOWN);
	return false;
}

static bool expect(int admin, enum verb verb, struct frame *frame)
{
	return frame_receive(admin, frame) && policy_accepts(ROLE_SQL, ROLE_ADMIN, frame->verb) &&
	       frame->verb == verb;
}

void write_serve(struct session *s, int admin)
{
	AUTO_FRAME struct frame request = { 0 };
	AUTO_FRAME struct frame go_ahead = { 0 };
	AUTO_TASK struct task statement = task_new();
	AUTO_TASK struct task end = task_new();

	if (!expect(admin, VERB_WRITE, &request))
		return;
	const bool ran = run(&statement, s, request.body);

	frame_reply(admin, &statement, NULL);
	if (!ran || !expect(admin, VERB_COMMIT, &go_ahead))
		return;
	put_bool(end.result, "committed", commit(&end, s->conn));
	frame_reply(admin, &end, NULL);
}
