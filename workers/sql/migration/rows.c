#include "workers/sql/migration/rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/session/type_oids.h"

#define FORCE "FORCE ROW LEVEL SECURITY"
/* From this size on, making a table for the rows is quicker than turning them into text. */
#define SAVE_APART_BYTES KIB(128)

const char *rows_from(struct task *t, const struct table *table)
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

bool rows_keep_type(const struct column *column)
{
	static const int64_t types[] = { OID_BOOL,	OID_BYTEA,	 OID_INT2,    OID_INT4,
					 OID_INT8,	OID_FLOAT8,	 OID_NUMERIC, OID_DATE,
					 OID_TIMESTAMP, OID_TIMESTAMPTZ, OID_UUID,    OID_JSONB };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (column->type_oid == types[i])
			return true;
	return false;
}

static int64_t save_apart(struct comparison *cmp, const struct table *table)
{
	AUTO_BUF struct buf list = { 0 };

	for (const struct column *c = table->columns; c < table->columns_end; c++)
		buf_join(&list, ", ",
			 task_printf(cmp->t, "t.%s%s AS c%td", c->quoted,
				     rows_keep_type(c) ? "" : "::text COLLATE \"C\"",
				     c - table->columns + 1));
	return query_count(cmp, table, "CREATE TEMPORARY TABLE saved_%s AS SELECT %s FROM %s t",
			   table->oid, buf_str(&list), rows_from(cmp->t, table));
}

void rows_save(struct comparison *cmp, struct table *table)
{
	const int64_t count = table->saved_apart
				      ? save_apart(cmp, table)
				      : query_count(cmp, table,
						    "INSERT INTO pg_temp.saved_rows SELECT %s, "
						    "ARRAY[%s]::text[] FROM %s t",
						    table->oid, cell_list(cmp->t, table),
						    rows_from(cmp->t, table));

	table->saved = count >= 0;
	table->rows = table->saved ? count : 0;
	if (table->root)
		table->root->rows += table->rows;
	if (!table->saved)
		rows_report_unknown(cmp, table);
}

bool rows_save_all(struct comparison *cmp, struct tables *tables)
{
	const PGresult *rows = pg_query(cmp->t, cmp->base->conn, sql_rows_measure,
					PG_PARAMS(tables_oids(cmp->t, tables, false)));

	for (int row = 0; row < PQntuples(rows); row++) {
		struct table *table = tables_find(tables, pg_text(rows, row, "oid"));

		table->saved_apart = pg_int(rows, row, "bytes") >= (int64_t)SAVE_APART_BYTES;
		table->updated = pg_int(rows, row, "updated");
		table->deleted = pg_int(rows, row, "deleted");
		if (table->kind == 'r')
			rows_save(cmp, table);
	}
	return cmp->t->error.code == E_NONE &&
	       pg_command(cmp->t, cmp->base->conn,
			  "INSERT INTO pg_temp.saved_rows SELECT tableoid, "
			  "ARRAY[oid::text] FROM pg_largeobject_metadata");
}

int64_t rows_unlinked(struct comparison *cmp)
{
	const PGresult *row =
		pg_query(cmp->t, cmp->base->conn,
			 "SELECT count(*) FROM pg_temp.saved_rows "
			 "WHERE source = 'pg_largeobject_metadata'::regclass::oid AND NOT EXISTS "
			 "(SELECT FROM pg_largeobject_metadata WHERE oid = cells[1]::oid)",
			 PG_NO_PARAMS);

	return row ? pg_int(row, 0, "count") : -1;
}

bool rows_are_hidden(struct comparison *cmp, const struct table *old)
{
	return old->forced &&
	       query_count(cmp, NULL, "SET LOCAL row_security = on; SELECT count(*) FROM %s",
			   rows_from(cmp->t, old)) < old->rows;
}

const char *rows_cell(struct task *t, const struct table *old, const struct column *column)
{
	return old->saved_apart ? task_printf(t, "s.c%td::text", column - old->columns + 1)
				: task_printf(t, "s.cells[%td]", column - old->columns + 1);
}

const char *rows_value(struct task *t, const struct table *old, const struct column *column)
{
	if (old->saved_apart)
		return task_printf(t, "s.c%td", column - old->columns + 1);
	return rows_keep_type(column)
		       ? task_printf(t, "%s::%s", rows_cell(t, old, column), column->type)
		       : rows_cell(t, old, column);
}

const char *rows_saved_from(struct task *t, const struct table *old)
{
	/* OFFSET keeps a cast from meeting another table's cells. */
	return old->saved_apart ? task_printf(t, "pg_temp.saved_%s s", old->oid)
				: task_printf(t,
					      "(SELECT cells FROM pg_temp.saved_rows WHERE source "
					      "= %s::oid OFFSET 0) s",
					      old->oid);
}

static void free_task(void *task)
{
	task_free(task);
}

/* Runs a query as query_rows() does, for a result that the comparison's task owns. */
static const PGresult *query_kept(struct comparison *cmp, const struct table *now, const char *sql)
{
	struct task *query = task_alloc(cmp->t, 1, sizeof(*query));

	*query = task_new();
	return query_rows(cmp, task_own(cmp->t, query, free_task), now, sql);
}

const PGresult *rows_query(struct comparison *cmp, const struct table *now, const char *sql)
{
	/* Saved rows have no statistics, and a nested loop over them could take hours. */
	return query_kept(
		cmp, now,
		task_printf(cmp->t,
			    "SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off; %s",
			    sql));
}

int64_t rows_count(struct comparison *cmp, const struct table *now)
{
	return rows_count_where(cmp, now, "true");
}

int64_t rows_count_where(struct comparison *cmp, const struct table *now, const char *condition)
{
	return query_count(cmp, now, "SELECT count(*) FROM %s WHERE %s", rows_from(cmp->t, now),
			   condition);
}

int64_t rows_count_written(struct comparison *cmp, const struct table *now, int64_t *written)
{
	const PGresult *row = query_kept(
		cmp, now,
		task_printf(cmp->t,
			    "SELECT count(*), count(*) FILTER (WHERE age(xmin) <= "
			    "(SELECT age('%s'::xid))) AS written FROM %s",
			    get_string(cmp->base->trace, "since"), rows_from(cmp->t, now)));

	*written = row ? pg_int(row, 0, "written") : -1;
	return row ? pg_int(row, 0, "count") : -1;
}

int64_t rows_saved_where(struct comparison *cmp, const struct table *old, const char *condition)
{
	return query_count(cmp, NULL, "SELECT count(*) FROM %s WHERE %s",
			   rows_saved_from(cmp->t, old), condition);
}

int64_t rows_missing(struct comparison *cmp, const struct table *old, const char *condition,
		     const struct table *now, struct pairing pairs)
{
	return query_count(cmp, now,
			   "SELECT count(*) FROM (SELECT ARRAY[%s]::text[] FROM %s WHERE %s "
			   "EXCEPT ALL SELECT ARRAY[%s]::text[] FROM %s t) missing",
			   pairs.saved, rows_saved_from(cmp->t, old), condition, pairs.now,
			   rows_from(cmp->t, now));
}

const PGresult *rows_compare(struct comparison *cmp, const struct table *old,
			     const struct table *now, struct pairing key, struct pairing values)
{
	struct task *t = cmp->t;

	return query_kept(
		cmp, now,
		task_printf(t,
			    "WITH earlier (key, compared, cells) AS (SELECT ARRAY[%s]::text[], "
			    "ARRAY[%s]::text[], cells FROM pg_temp.saved_rows s WHERE source = "
			    "%s::oid), "
			    "later (key, compared, cells) AS (SELECT ARRAY[%s]::text[], "
			    "ARRAY[%s]::text[], "
			    "ARRAY[%s]::text[] FROM %s t)\n%s",
			    key.saved, values.saved, old ? old->oid : "0", key.now, values.now,
			    now ? cell_list(t, now) : "",
			    now ? rows_from(t, now) : "(SELECT LIMIT 0)", sql_row_changes));
}

int64_t rows_statistic(struct comparison *cmp, const struct table *old, const char *counter)
{
	/* The server's counts come late before Postgres 15, so the probes' come first. */
	if (get_int(cmp->trace, "statementCount") > 0 && !get_bool(cmp->trace, "uncounted"))
		return get_int(trace_entry(cmp, old), counter);
	statistics_settle(cmp);
	return query_count(cmp, NULL, "SELECT greatest(pg_stat_get_tuples_%s(%s) - %" PRId64 ", 0)",
			   counter, old->oid,
			   text_equal(counter, "updated") ? old->updated : old->deleted);
}

int64_t rows_saved_distinct(struct comparison *cmp, const struct table *old,
			    const struct column *column)
{
	return query_count(cmp, NULL, "SELECT count(DISTINCT %s COLLATE \"C\") FROM %s",
			   rows_cell(cmp->t, old, column), rows_saved_from(cmp->t, old));
}

int64_t rows_distinct(struct comparison *cmp, const struct table *now, const struct column *column)
{
	return query_count(cmp, now, "SELECT count(DISTINCT t.%s::text COLLATE \"C\") FROM %s t",
			   column->quoted, rows_from(cmp->t, now));
}
