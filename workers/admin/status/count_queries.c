/*
 * The queries of `capture`: how one sandbox's entries of pg_stat_statements have grown. The admin
 * reads them in its own database, so that the sandbox needs no extension and its schema stays as
 * it is.
 */
#include <inttypes.h>

#include "ipc/args/capture.h"
#include "ipc/base/redact.h"
#include "ipc/base/utf8.h"
#include "ipc/sql/query_list.h"
#include "ipc/sql/redact.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/sandbox/sandbox.h"
#include "workers/admin/status/queries.h"

#define PASSING_SCHEMA "pgsandbox_statements"

enum {
	MAX_QUERIES = 50,
	MAX_SQL_BYTES = 2000,
};

static bool explain_refusal(struct task *t)
{
	task_add_context(t, "queries cannot be captured");
	return with_hint(
		t, "Capture only rows, or use a server that has pg_stat_statements in "
		   "shared_preload_libraries, as the managed cluster does. An admin that is "
		   "no superuser needs pg_read_all_stats, and the extension in its database.");
}

static bool check_tracking(struct task *t, const struct sandbox *s)
{
	const PGresult *row =
		pg_query(t, s->server->conn, sql_statements_tracking, PG_PARAMS(s->role, s->name));

	if (!row || !pg_text(row, 0, "obstacle"))
		return row != NULL;
	task_set_error(t, E_EXTENSION_SETUP_REQUIRED, "%s", pg_text(row, 0, "obstacle"));
	return explain_refusal(t);
}

/* Returns the extension's schema, quoted. If need be, installs it for this transaction. */
static const char *find_extension(struct task *t, PGconn *conn)
{
	const PGresult *row = pg_query(t, conn, sql_statements_schema, PG_NO_PARAMS);

	if (!row || PQntuples(row) > 0)
		return row ? pg_text(row, 0, "schema") : NULL;
	if (pg_command(t, conn,
		       "CREATE SCHEMA " PASSING_SCHEMA "; "
		       "CREATE EXTENSION pg_stat_statements SCHEMA " PASSING_SCHEMA))
		return PASSING_SCHEMA;
	if (pg_failed_with(t, "42501")) {
		task_reclassify(t, E_EXTENSION_SETUP_REQUIRED);
		explain_refusal(t);
	}
	return NULL;
}

static const PGresult *read_counts(struct task *t, const struct sandbox *s,
				   const struct count_queries_args *args)
{
	const char *since = args->since;
	PGconn *conn = s->server->conn;
	const char *schema = pg_command(t, conn, "BEGIN") ? find_extension(t, conn) : NULL;

	if (!schema)
		return NULL;
	const char *info =
		pg_major(conn) < 14
			? "NULL::jsonb"
			: task_printf(t, "to_jsonb(%s.pg_stat_statements_info())", schema);

	return pg_query(t, conn,
			task_printf(t,
				    "WITH statements AS (SELECT * FROM %s.pg_stat_statements(%s)), "
				    "info (state) AS (SELECT %s)\n%s",
				    schema, since ? "true" : "false", info, sql_statements_counted),
			PG_PARAMS(s->role, s->name, s->dedicated ? "true" : "false", PG_OWN_MARK,
				  since, args->shapes ? NULL : task_decimal(t, MAX_QUERIES)));
}

/* Postgres leaves the constants in a statement such as ALTER ROLE, and one may be a password. */
static void put_sql(json_object *entry, const char *sql)
{
	AUTO_BUF struct buf masked = { 0 };
	AUTO_BUF struct buf safe = { 0 };

	redact_statement(&masked, sql ? sql : "");
	text_add_redacted(&safe, buf_str(&masked));
	const size_t kept = utf8_cut(buf_str(&safe), safe.len, MAX_SQL_BYTES);

	put(entry, "sql", json_new_string_len(buf_str(&safe), kept));
	if (kept < safe.len)
		put_bool(entry, "truncated", true);
}

static void put_shapes(struct task *t, const json_object *queries)
{
	struct query_list list = query_list_new(t, t->result);

	for (size_t i = 0; i < json_count(queries); i++) {
		const json_object *query = json_at(queries, i);

		query_list_add(&list, get_string(query, "sql"), NULL, get_int(query, "calls"),
			       get_int(query, "rows"));
	}
}

static bool put_growth(struct task *t, const PGresult *row, bool shapes)
{
	json_object *queries = pg_json(t, row, 0, "queries");

	if (!queries)
		return fail(t, E_WORKER_FAILED, "the server's list of statements cannot be read");
	for (size_t i = 0; !shapes && i < json_count(queries); i++)
		if (json_object_is_type(json_at(queries, i), json_type_object))
			put_sql(json_at(queries, i), get_string(json_at(queries, i), "sql"));
	if (shapes)
		put_shapes(t, queries);
	else
		put(t->result, "queries", json_object_get(queries));
	put_int(t->result, "queryCount", pg_int(row, 0, "statements"));
	put_int(t->result, "queryCalls", pg_int(row, 0, "calls"));
	put_bool(t->result, "queriesComplete", !pg_bool(row, 0, "incomplete"));
	if (pg_bool(row, 0, "incomplete"))
		task_warn(t,
			  "Some queries may be missing or counted too low: pg_stat_statements was "
			  "reset meanwhile, or has had more than pg_stat_statements.max entries.");
	return true;
}

bool verb_count_queries(struct task *t, struct admin *a, const void *input)
{
	const struct count_queries_args *args = input;
	struct sandbox s;

	if (!sandbox_find(t, a, &args->selector, &s) || !sandbox_enter(t, &s) ||
	    !check_tracking(t, &s))
		return false;
	const PGresult *row = read_counts(t, &s, args);

	if (!pg_command(t, s.server->conn, "ROLLBACK") || !row)
		return false;
	if (args->since)
		return put_growth(t, row, args->shapes);
	put_string(t->result, "counters", pg_text(row, 0, "counters"));
	return true;
}
