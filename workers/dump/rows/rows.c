/* The source's side of the row copier: its snapshot, its list of tables, and their locks. */
#include "workers/dump/rows/rows.h"

#include <stdlib.h>

#include "ipc/base/text.h"
#include "workers/dump/rows/queries.h"

enum {
	OLDEST_MAJOR = 13
};

static int compare_oid(const void *key, const void *element)
{
	const Oid wanted = *(const Oid *)key, oid = ((const struct rows_table *)element)->oid;

	return (wanted > oid) - (wanted < oid);
}

struct rows_table *rows_find(const struct rows *rows, Oid oid)
{
	return bsearch(&oid, rows->tables, rows->table_count, sizeof(*rows->tables), compare_oid);
}

const struct rows_column *rows_column(const struct rows_table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (text_equal(table->columns[i].name, name))
			return &table->columns[i];
	return NULL;
}

static bool begin(struct task *t, struct rows *rows)
{
	PGconn *conn = rows->conn;

	/* SQL_ASCII holds any bytes, which need not be valid in another encoding. */
	if (text_equal(PQparameterStatus(conn, "server_encoding"), "SQL_ASCII") &&
	    !pg_command(t, conn, "SET client_encoding = SQL_ASCII"))
		return false;
	const PGresult *row =
		pg_query(t, conn,
			 task_printf(t,
				     "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; %s; "
				     "SELECT pg_catalog.pg_export_snapshot() AS snapshot, "
				     "pg_catalog.current_setting('search_path') AS path",
				     sql_rows_settings),
			 PG_NO_PARAMS);

	if (!row)
		return false;
	rows->snapshot = pg_text(row, 0, "snapshot");
	rows->search_path = pg_text(row, 0, "path");
	return true;
}

/* Lists the relations that excludeTableData matches. It needs the source's own search path. */
static bool find_excluded(struct task *t, const struct job *job, struct rows *rows)
{
	const json_object *patterns = job->args->exclude_table_data.items;

	rows->excluded = task_object(t);
	for (size_t i = 0; i < json_count(patterns); i++) {
		const PGresult *found =
			job_match_tables(t, rows->conn, json_string_at(patterns, i));

		if (!found)
			return false;
		for (int row = 0; row < PQntuples(found); row++)
			put_bool(rows->excluded, pg_text(found, row, "oid"), true);
	}
	return true;
}

static bool list_tables(struct task *t, struct rows *rows)
{
	const PGresult *found = pg_query(t, rows->conn, sql_rows_relations, PG_PARAMS("{r,p}"));
	AUTO_BUF struct buf oids = { 0 };

	if (!found)
		return false;
	rows->table_count = (size_t)PQntuples(found);
	rows->tables = task_alloc(t, rows->table_count + 1, sizeof(*rows->tables));
	for (int i = 0; i < PQntuples(found); i++) {
		struct rows_table *table = &rows->tables[i];
		const bool unreadable = pg_bool(found, i, "unreadable");

		*table = (struct rows_table){
			.oid = (Oid)pg_int(found, i, "oid"),
			.schema = pg_text(found, i, "schema"),
			.name = pg_text(found, i, "name"),
			.quoted = pg_text(found, i, "quoted"),
			.partitioned = text_equal(pg_text(found, i, "kind"), "p"),
			.excluded = unreadable || get(rows->excluded, pg_text(found, i, "oid")),
		};
		if (unreadable)
			job_report_skipped(t, "table_data", table->schema, table->name,
					   "it is unlogged, so a standby does not have its rows");
	}
	for (int i = 0; i < PQntuples(found); i++) {
		struct rows_table *root = rows_find(rows, (Oid)pg_int(found, i, "root"));

		rows->tables[i].root = root ? root : &rows->tables[i];
		buf_join(&oids, ",", pg_text(found, i, "oid"));
	}
	rows->oids = task_printf(t, "{%s}", buf_str(&oids));
	return true;
}

static bool list_columns(struct task *t, const struct rows *rows)
{
	const PGresult *found = pg_query(t, rows->conn, sql_rows_columns, PG_NO_PARAMS);
	struct rows_column *columns = task_alloc(t, (size_t)PQntuples(found) + 1, sizeof(*columns));

	for (int i = 0; i < PQntuples(found); i++) {
		struct rows_table *table = rows_find(rows, (Oid)pg_int(found, i, "table"));

		columns[i] = (struct rows_column){ .name = pg_text(found, i, "name"),
						   .quoted = pg_text(found, i, "quoted"),
						   .number = (int)pg_int(found, i, "number"),
						   .generated = pg_bool(found, i, "generated") };
		if (table && table->column_count++ == 0)
			table->columns = &columns[i];
	}
	return found != NULL;
}

bool rows_open(struct task *t, const struct job *job, PGconn *conn, struct rows *rows)
{
	*rows = (struct rows){ .conn = conn };
	if (pg_major(conn) < OLDEST_MAJOR)
		return fail(t, E_VERSION_MISMATCH,
			    "the source runs Postgres %u; a mask or a subset takes %d or later",
			    pg_major(conn), OLDEST_MAJOR) ||
		       with_hint(t, "Restore it on a later Postgres, and clone that.");
	return begin(t, rows) && find_excluded(t, job, rows) &&
	       pg_command(t, conn, "SET search_path = pg_catalog, pg_temp") &&
	       list_tables(t, rows) && list_columns(t, rows);
}

bool rows_lock(struct task *t, const struct rows *rows)
{
	AUTO_BUF struct buf names = { 0 };

	if (rows->table_count == 0)
		return true;
	for (size_t i = 0; i < rows->table_count; i++)
		buf_printf(&names, "%sONLY %s", i ? ", " : "", rows->tables[i].quoted);
	const PGresult *changed =
		pg_command(t, rows->conn, "LOCK %s IN ACCESS SHARE MODE", buf_str(&names))
			? pg_query(t, rows->conn, sql_rows_changed, PG_PARAMS(rows->oids))
			: NULL;

	if (PQntuples(changed) == 0)
		return changed != NULL;
	return fail(t, E_SCHEMA_CHANGING, "%s was altered or truncated while the clone began",
		    pg_text(changed, 0, "name")) ||
	       with_hint(t, "Try again, once the source's migration has ended.");
}

bool rows_report_left_out(struct task *t, const struct rows *rows)
{
	const PGresult *kinds = pg_query(t, rows->conn, sql_rows_left_out, PG_NO_PARAMS);

	for (int i = 0; i < PQntuples(kinds); i++) {
		const PGresult *any =
			pg_query(t, rows->conn, pg_text(kinds, i, "query"), PG_NO_PARAMS);

		if (!any)
			return false;
		if (PQntuples(any) > 0)
			job_report_skipped(t, pg_text(kinds, i, "kind"),
					   pg_text(kinds, i, "schema"), pg_text(kinds, i, "name"),
					   pg_text(kinds, i, "reason"));
	}
	return kinds != NULL;
}
