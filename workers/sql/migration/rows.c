#include "workers/sql/migration/rows.h"

#include <stdlib.h>

#include "workers/sql/migration/queries.h"

#define FORCE "FORCE ROW LEVEL SECURITY"

static const char *from_clause(struct task *t, const struct table *table)
{
	return task_printf(t, "%s%s", table->kind == 'p' ? "" : "ONLY ", table->quoted);
}

/*
 * Runs a query, lifting FORCE ROW LEVEL SECURITY meanwhile from `table`, which may be NULL. The
 * session has row_security off, so a policy in the way gives an error and not a low count. Returns
 * a result that the task `query` owns, or NULL.
 */
static const PGresult *query_rows(struct comparison *cmp, struct task *query,
				  const struct table *table, const char *sql)
{
	PGconn *conn = cmp->base->conn;
	const bool lift = table && table->forced;

	if (cmp->t->error.code != E_NONE)
		return NULL;
	if (session_stopped(cmp->session)) {
		session_fail_stopped(cmp->t, cmp->session);
		return NULL;
	}
	const PGresult *rows =
		!lift || pg_command(query, conn, "BEGIN; ALTER TABLE %s NO " FORCE, table->quoted)
			? pg_query(query, conn, sql, PG_NO_PARAMS)
			: NULL;

	if (rows &&
	    (!lift || pg_command(query, conn, "ALTER TABLE %s " FORCE "; COMMIT", table->quoted)))
		return rows;
	if (lift)
		PQclear(PQexec(conn, "ROLLBACK"));
	cmp->unknown_reason = task_strdup(cmp->t, query->error.message);
	if (query->error.code == E_STATEMENT_TIMEOUT || query->error.code == E_CONNECTION_FAILED)
		task_set_error(cmp->t, query->error.code, "%s", cmp->unknown_reason);
	return NULL;
}

/* Runs a query that gives one count, as query_rows() does. */
static PRINTF(3, 4) int64_t
	query_count(struct comparison *cmp, const struct table *table, const char *format, ...)
{
	AUTO_TASK struct task query = task_new();
	va_list args;

	va_start(args, format);
	AUTO_FREE char *sql = xvasprintf(format, args);
	va_end(args);
	const PGresult *rows = query_rows(cmp, &query, table, sql);

	if (!rows)
		return -1;
	return strtoll(PQntuples(rows) > 0 ? PQgetvalue(rows, 0, 0) : PQcmdTuples((PGresult *)rows),
		       NULL, 10);
}

/* Returns a table's columns as a list of text expressions. */
static const char *cell_list(struct task *t, const struct table *table)
{
	AUTO_BUF struct buf cells = { 0 };

	for (const struct column *c = table->columns; c < table->columns_end; c++)
		buf_join(&cells, ", ", task_printf(t, "t.%s::text", c->quoted));
	return task_strdup(t, buf_str(&cells));
}

bool rows_begin(struct task *t, PGconn *conn)
{
	return pg_command(t, conn, "SET default_transaction_read_only = off") &&
	       pg_query(t, conn, sql_rows_begin, PG_NO_PARAMS);
}

void rows_report_unknown(struct comparison *cmp, const struct table *old)
{
	gap_add(cmp->gaps, GAP_UNREADABLE_TABLE, old->key, true,
		task_printf(cmp->t, "The rows of %s could not be compared: %s", old->key,
			    cmp->unknown_reason ? cmp->unknown_reason : "stopped"));
}

void rows_save(struct comparison *cmp, struct table *table)
{
	const int64_t count = query_count(
		cmp, table, "INSERT INTO pg_temp.saved_rows SELECT %s, ARRAY[%s]::text[] FROM %s t",
		table->oid, cell_list(cmp->t, table), from_clause(cmp->t, table));

	table->saved = count >= 0;
	table->rows = table->saved ? count : 0;
	if (table->root)
		table->root->rows += table->rows;
	if (!table->saved)
		rows_report_unknown(cmp, table);
}

bool rows_are_hidden(struct comparison *cmp, const struct table *old)
{
	return old->forced &&
	       query_count(cmp, NULL, "SET LOCAL row_security = on; SELECT count(*) FROM %s",
			   from_clause(cmp->t, old)) < old->rows;
}

const char *rows_cell(struct task *t, const struct table *old, const struct column *column)
{
	return task_printf(t, "cells[%td]", column - old->columns + 1);
}

int64_t rows_count(struct comparison *cmp, const struct table *now)
{
	return query_count(cmp, now, "SELECT count(*) FROM %s", from_clause(cmp->t, now));
}

int64_t rows_written(struct comparison *cmp, const struct table *now)
{
	return query_count(cmp, now, "SELECT count(*) FROM %s WHERE age(xmin) <= age('%s'::xid)",
			   from_clause(cmp->t, now), get_string(cmp->base->trace, "since"));
}

int64_t rows_saved_where(struct comparison *cmp, const struct table *old, const char *condition)
{
	return query_count(cmp, NULL,
			   "SELECT count(*) FROM pg_temp.saved_rows WHERE source = %s::oid AND %s",
			   old->oid, condition);
}

int64_t rows_missing(struct comparison *cmp, const struct table *old, const char *condition,
		     const struct table *now, struct pairing pairs)
{
	return query_count(cmp, now,
			   "SELECT count(*) FROM (SELECT ARRAY[%s]::text[] FROM pg_temp.saved_rows "
			   "WHERE source = %s::oid AND %s "
			   "EXCEPT ALL SELECT ARRAY[%s]::text[] FROM %s t) missing",
			   pairs.saved, old->oid, condition, pairs.now, from_clause(cmp->t, now));
}

static void free_task(void *task)
{
	task_free(task);
}

const PGresult *rows_compare(struct comparison *cmp, const struct table *old,
			     const struct table *now, struct pairing key, struct pairing values)
{
	struct task *t = cmp->t, *query = task_alloc(t, 1, sizeof(*query));
	const char *sql = task_printf(
		t,
		"WITH earlier (key, compared, cells) AS (SELECT ARRAY[%s]::text[], "
		"ARRAY[%s]::text[], cells FROM pg_temp.saved_rows WHERE source = %s::oid), "
		"later (key, compared, cells) AS (SELECT ARRAY[%s]::text[], ARRAY[%s]::text[], "
		"ARRAY[%s]::text[] FROM %s t)\n%s",
		key.saved, values.saved, old ? old->oid : "0", key.now, values.now,
		now ? cell_list(t, now) : "", now ? from_clause(t, now) : "(SELECT LIMIT 0)",
		sql_row_changes);

	*query = task_new();
	return query_rows(cmp, task_own(t, query, free_task), now, sql);
}

int64_t rows_statistic(struct comparison *cmp, const struct table *old, const char *counter)
{
	statistics_settle(cmp);
	return query_count(cmp, NULL, "SELECT pg_stat_get_tuples_%s(%s)", counter, old->oid);
}

int64_t rows_saved_distinct(struct comparison *cmp, const struct table *old,
			    const struct column *column)
{
	return query_count(
		cmp, NULL,
		"SELECT count(DISTINCT %s) FROM pg_temp.saved_rows WHERE source = %s::oid",
		rows_cell(cmp->t, old, column), old->oid);
}

int64_t rows_distinct(struct comparison *cmp, const struct table *now, const struct column *column)
{
	return query_count(cmp, now, "SELECT count(DISTINCT t.%s::text COLLATE \"C\") FROM %s t",
			   column->quoted, from_clause(cmp->t, now));
}
