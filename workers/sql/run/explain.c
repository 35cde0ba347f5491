/* explain_query: one statement's plan, from a transaction that is always rolled back. */
#include "workers/sql/run/explain.h"

#include <string.h>

#include "ipc/args/schema.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "ipc/sql/migration_file.h"
#include "workers/pg/reach.h"
#include "workers/sql/run/explain_setup.h"
#include "workers/sql/run/readonly.h"
#include "workers/sql/run/role.h"
#include "workers/sql/session/hint.h"
#include "workers/sql/session/source.h"
#include "workers/sql/session/verbs.h"

#define MAX_PLAN_BYTES MIB(6)
#define PREPARED "pgsandbox_generic"

static bool admit(struct task *t, const struct statement *statement)
{
	return readonly_admit(t, statement) ||
	       with_hint(t, "Pass one query, or one INSERT, UPDATE, DELETE or MERGE.");
}

static bool find_statement(struct task *t, const PGconn *conn, const char *sql,
			   struct statement *statement)
{
	static const char *const starts[] = { "select", "with",	  "values", "table", "insert",
					      "update", "delete", "merge",  NULL };

	if (!migration_file_refuse_halves(t, sql, strlen(sql)) ||
	    !split_single(t, sql, pg_standard_strings(conn), admit, statement))
		return false;
	return text_in(statement->words[0], starts) ||
	       fail(t, E_INVALID_ARGUMENTS,
		    "sql must be a query, or an INSERT, UPDATE, DELETE or MERGE, without EXPLAIN");
}

static void add_unique(json_object *list, const char *text)
{
	if (text && !json_has_string(list, text))
		push_string(list, text);
}

static int64_t visit(const json_object *node, json_object *summary)
{
	int64_t count = 1;

	add_unique(get(summary, "nodeTypes"), get_string(node, "Node Type"));
	add_unique(get(summary, "relations"), get_string(node, "Relation Name"));
	for (size_t i = 0; i < json_count(get(node, "Plans")); i++)
		count += visit(json_at(get(node, "Plans"), i), summary);
	return count;
}

static void summarise(const json_object *top, bool analyzed, json_object *summary)
{
	const json_object *root = get(top, "Plan");

	put_int(summary, "nodeCount", 0);
	if (!root)
		return; /* a rule rewrote it to nothing */
	put(summary, "topNode", json_object_get(get(root, "Node Type")));
	put(summary, "totalCost", json_object_get(get(root, "Total Cost")));
	put(summary, "planRows", json_object_get(get(root, "Plan Rows")));
	put_array(summary, "nodeTypes");
	put_array(summary, "relations");
	put_int(summary, "nodeCount", visit(root, summary));
	json_sort_strings(get(summary, "nodeTypes"));
	json_sort_strings(get(summary, "relations"));
	if (analyzed) {
		put(summary, "actualRows", json_object_get(get(root, "Actual Rows")));
		put(summary, "executionMs", json_object_get(get(top, "Execution Time")));
	}
}

const PGresult *explain_fetch(struct task *t, const struct session *s,
			      const struct statement *statement, const json_object *values,
			      bool analyze)
{
	PGconn *conn = s->conn;
	const char *prefix =
		analyze ? "EXPLAIN (FORMAT JSON, ANALYZE, BUFFERS) " : "EXPLAIN (FORMAT JSON) ";
	const char *sql = task_printf(t, "%s%.*s", prefix, (int)statement->len, statement->text);
	AUTO_FETCH struct fetch f = { 0 };
	struct pg_params params = PG_NO_PARAMS;

	if (bind_params(t, conn, sql, values, &params, &f)) {
		/* By the extended protocol, in which the server refuses a second statement. */
		PGresult *rows =
			PQexecParams(conn, sql, params.count, NULL, params.values, NULL, NULL, 0);

		if (PQresultStatus(rows) == PGRES_TUPLES_OK && PQntuples(rows) == 1)
			return pg_own(t, rows);
		f.failure = rows;
	}
	fetch_fail_at(t, conn, &f, strlen(prefix));
	hint_remedy(t, s, statement, f.failure);
	return NULL;
}

/* Whether the executor has left partitions out of a plan, by the values of its parameters. */
static bool has_pruned(const PGresult *rows)
{
	static const char key[] = "\"Subplans Removed\": ";

	for (const char *at = PQgetvalue(rows, 0, 0); (at = strstr(at, key)); at++)
		if (at[strlen(key)] != '0')
			return true;
	return false;
}

/* Explains the generic plan of PREPARED, with NULL for each parameter. */
static const PGresult *explain_prepared(struct task *t, PGconn *conn, int parameters)
{
	AUTO_BUF struct buf nulls = { 0 };

	for (int i = 0; i < parameters; i++)
		buf_join(&nulls, ", ", "NULL");
	const char *sql = task_printf(t,
				      "SET LOCAL plan_cache_mode = force_generic_plan; "
				      "EXPLAIN (FORMAT JSON) EXECUTE " PREPARED "(%s)",
				      buf_str(&nulls));
	const PGresult *rows = pg_query(t, conn, sql, PG_NO_PARAMS);

	if (!rows || !has_pruned(rows))
		return rows;
	task_warn(t,
		  "Before Postgres 16, a generic plan is shown with every partition. A run skips "
		  "those that cannot match.");
	return pg_command(t, conn, "SET LOCAL enable_partition_pruning = off; DISCARD PLANS")
		       ? pg_query(t, conn, sql, PG_NO_PARAMS)
		       : NULL;
}

/* Gets the plan that serves any values of the statement's parameters. */
static const PGresult *fetch_generic(struct task *t, const struct session *s,
				     const struct statement *statement)
{
	PGconn *conn = s->conn;
	const char *sql = task_printf(t, "%.*s", (int)statement->len, statement->text);
	AUTO_FETCH struct fetch f = { 0 };

	if (!statement->has_parameter)
		return explain_fetch(t, s, statement, NULL, false);
	const PGresult *description = bind_describe(t, conn, sql, &f);

	if (!description) {
		fetch_fail_at(t, conn, &f, 0);
		return NULL;
	}
	/* GENERIC_PLAN needs the simple protocol. Describing has shown that this is one statement.
	 */
	if (pg_major(conn) >= 16)
		return pg_query(t, conn,
				task_printf(t, "EXPLAIN (FORMAT JSON, GENERIC_PLAN) %s", sql),
				PG_NO_PARAMS);
	if (!pg_command(t, conn, "SAVEPOINT " PREPARED) ||
	    !pg_check(t, conn, PQprepare(conn, PREPARED, sql, 0, NULL)))
		return NULL;
	const PGresult *rows = explain_prepared(t, conn, PQnparams(description));

	/* No rollback removes a prepared statement, and a pooler may pass the session on. */
	return pg_command(t, conn, "ROLLBACK TO " PREPARED "; DEALLOCATE " PREPARED) ? rows : NULL;
}

static bool check_inputs(struct task *t, const struct session *s, const struct explain_args *args)
{
	if (args->generic && (args->analyze || json_count(args->params.items) > 0))
		return fail(t, E_INVALID_ARGUMENTS,
			    "generic plans without values, so it cannot be given with %s",
			    args->analyze ? "analyze" : "params");
	return !args->setup_sql || !s->source ||
	       fail(t, E_READONLY_VIOLATION, "setupSql cannot run on a source") ||
	       with_hint(t, "Clone the source, and try it there.");
}

/* Begins the transaction. The setup runs as the sandbox's owner, before the role is taken. */
static bool begin(struct task *t, struct session *s, const struct explain_args *args,
		  bool may_write)
{
	if (args->setup_sql)
		return pg_command(t, s->conn, "BEGIN") && explain_setup(t, s, args->setup_sql) &&
		       role_take(t, s, args->role);
	return role_take(t, s, args->role) &&
	       (may_write ? pg_command(t, s->conn, "BEGIN") : readonly_begin(t, s->conn));
}

const json_object *explain_parse(struct task *t, const PGresult *rows, struct buf *text)
{
	json_object *plan = NULL;

	json_minify(text, PQgetvalue(rows, 0, 0), (size_t)PQgetlength(rows, 0, 0));
	if (text->len <= MAX_PLAN_BYTES &&
	    json_parse(buf_str(text), text->len, JSON_REPLY, &plan, NULL))
		return task_own_json(t, plan);
	task_set_error(t, E_RESULT_TOO_LARGE, "the plan is too large or too deep");
	return NULL;
}

bool verb_explain(struct task *t, struct request *r)
{
	const struct explain_args *args = r->args;
	PGconn *conn = r->session->conn;
	const bool may_write = args->analyze && !r->session->source;
	json_object *filtered = task_array(t);
	struct statement statement;

	if (!check_inputs(t, r->session, args) || !find_statement(t, conn, args->sql, &statement) ||
	    !source_admit_calls(t, r->session, &statement, args->analyze))
		return false;
	if (!begin(t, r->session, args, may_write)) {
		session_reset(r->session);
		return false;
	}
	const PGresult *rows = NULL;

	if (source_limit(t, r->session) &&
	    reach_admit(t, &r->session->guard, &statement, args->analyze))
		rows = args->generic ? fetch_generic(t, r->session, &statement)
				     : explain_fetch(t, r->session, &statement, args->params.items,
						     args->analyze);

	/* There will be no commit to check deferred constraints. */
	const bool holds =
		rows && role_verify(t, r->session) &&
		(!args->analyze || (may_write ? pg_command(t, conn, "SET CONSTRAINTS ALL IMMEDIATE")
					      : guard_verify_readonly(t, conn))) &&
		reach_find_filtered(t, &r->session->guard, &statement, filtered);

	if (!holds)
		hint_statement(t, r->session, args->sql, &statement, args->params.items);
	session_reset(r->session);
	if (!holds)
		return false;
	const json_object *plan = explain_parse(t, rows, &r->reply_blob);

	if (!plan)
		return with_hint(t, "Use run_sql with EXPLAIN, whose text comes in rows.");
	summarise(json_at(plan, 0), args->analyze, put_object(t->result, "summary"));
	if (json_count(filtered) > 0) {
		reach_warn_filtered(t, filtered);
		put(t->result, "filteredTables", json_object_get(filtered));
	}
	return true;
}
