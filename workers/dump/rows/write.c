/* Writes the row copier's script, in the form in which pg_restore prints an archive's rows. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "workers/dump/rows/queries.h"
#include "workers/dump/rows/rows.h"

#define WRITE_BYTES KIB(32)

enum {
	TIDS_PER_QUERY = 100000
};

struct writer {
	const struct rows *rows;
	int output;
	struct rows_line line; /* its `out` is all that is not yet written */
};

void rows_add_tids(struct buf *out, const uint64_t *tids, size_t count)
{
	buf_add_char(out, '{');
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "%s\"(%" PRIu64 ",%" PRIu64 ")\"", i ? "," : "", tids[i] >> 16,
			   tids[i] & UINT16_MAX);
	buf_add_char(out, '}');
}

static bool flush(struct task *t, struct writer *w)
{
	if (!write_all(w->output, w->line.out.data, w->line.out.len))
		return fail(t, E_WORKER_FAILED, "cannot pass rows on: %s", strerror(errno));
	buf_resize(&w->line.out, 0);
	return true;
}

static bool has_rewriter(const struct rows_table *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].rewrite && !table->columns[i].generated)
			return true;
	return false;
}

/* Runs a COPY TO on the source, and passes its rows on. */
static bool relay(struct task *t, struct writer *w, struct rows_table *table, const char *sql)
{
	PGconn *conn = w->rows->conn;
	const PGresult *start = pg_own(t, PQexec(conn, sql));
	const bool rewrites = has_rewriter(table);
	char *row = NULL;

	if (PQresultStatus(start) != PGRES_COPY_OUT)
		return pg_fail(t, conn, start);
	for (int len; (len = PQgetCopyData(conn, &row, 0)) > 0; table->copied++) {
		const bool added =
			!rewrites || rows_rewrite_line(t, table, row, (size_t)len, &w->line);

		if (!rewrites)
			buf_add(&w->line.out, row, (size_t)len);
		PQfreemem(row);
		if (!added || (w->line.out.len >= WRITE_BYTES && !flush(t, w)))
			return false;
	}
	return pg_check(t, conn, PQgetResult(conn)) != NULL;
}

static bool relay_chosen(struct task *t, struct writer *w, struct rows_table *table,
			 const char *columns)
{
	for (size_t done = 0; done < table->tid_count; done += TIDS_PER_QUERY) {
		const size_t left = table->tid_count - done;
		AUTO_BUF struct buf sql = { 0 };

		buf_printf(&sql, "COPY (SELECT %s FROM ONLY %s WHERE ctid = ANY ('", columns,
			   table->quoted);
		rows_add_tids(&sql, table->tids + done,
			      left < TIDS_PER_QUERY ? left : TIDS_PER_QUERY);
		buf_add_str(&sql, "')) TO STDOUT " PG_OWN_MARK);
		if (!relay(t, w, table, buf_str(&sql)))
			return false;
	}
	/* The locks on all tables' indexes together could fill the source's lock table. */
	if (!pg_command(t, w->rows->conn, "ROLLBACK TO pgsandbox_rows"))
		return false;
	return (size_t)table->copied == table->tid_count ||
	       fail(t, E_RESTORE_FAILED, "the source gave %" PRId64 " of the %zu chosen rows",
		    table->copied, table->tid_count);
}

/* A partition is loaded through its root: a masked key, or an enum's hash, may move a row. */
static bool write_table(struct task *t, struct writer *w, struct rows_table *table)
{
	AUTO_BUF struct buf columns = { 0 };

	if (table->partitioned || table->excluded || (table->filtered && table->tid_count == 0))
		return true;
	for (size_t i = 0; i < table->column_count; i++)
		if (!table->columns[i].generated)
			buf_join(&columns, ", ", table->columns[i].quoted);
	const char *list = columns.len > 0 ? task_printf(t, "(%s)", buf_str(&columns)) : "";

	buf_printf(&w->line.out, "COPY %s %s FROM stdin;\n", table->root->quoted, list);
	if (table->filtered ? relay_chosen(t, w, table, buf_str(&columns))
			    : relay(t, w, table,
				    task_printf(t, "COPY %s %s TO STDOUT " PG_OWN_MARK,
						table->quoted, list))) {
		buf_add_str(&w->line.out, "\\.\n");
		return true;
	}
	task_add_context(t, "cannot read %s", table->quoted);
	return false;
}

static bool write_sequences(struct task *t, struct writer *w)
{
	PGconn *conn = w->rows->conn;
	const PGresult *found = pg_query(t, conn, sql_rows_relations, PG_PARAMS("{S}"));

	for (int i = 0; i < PQntuples(found); i++) {
		AUTO_TASK struct task one = task_new();
		const char *name = pg_text(found, i, "quoted");

		if (pg_bool(found, i, "unreadable") ||
		    get(w->rows->excluded, pg_text(found, i, "oid")))
			continue;
		const PGresult *state = pg_query(
			&one, conn, task_printf(&one, "SELECT last_value, is_called FROM %s", name),
			PG_NO_PARAMS);

		if (!state)
			return task_inherit(t, &one);
		buf_printf(&w->line.out, "SELECT pg_catalog.setval(%s, %" PRId64 ", %s);\n",
			   pg_literal(&one, conn, name), pg_int(state, 0, "last_value"),
			   pg_bool(state, 0, "is_called") ? "true" : "false");
	}
	return found != NULL;
}

bool rows_write(struct task *t, const struct rows *rows, int output)
{
	struct writer w = { rows, output };
	/* With an empty path, a value such as a regclass names its schema. */
	bool ok = pg_command(t, rows->conn, "SET search_path = ''; SET TimeZone = 'UTC'");

	buf_printf(&w.line.out, "SET client_encoding = %s;\n%s",
		   PQparameterStatus(rows->conn, "client_encoding"), sql_rows_script_start);
	/* The sequences come first, since listing them is slow without sequential scans. */
	ok = ok && write_sequences(t, &w) &&
	     pg_command(t, rows->conn, "SET enable_seqscan = off; SAVEPOINT pgsandbox_rows");
	for (size_t i = 0; ok && i < rows->table_count; i++)
		ok = write_table(t, &w, &rows->tables[i]);
	buf_add_str(&w.line.out, "COMMIT;\n");
	ok = ok && flush(t, &w);
	rows_line_free(&w.line);
	return ok;
}
