/* Reads the sizes of a source's tables. */
#include "workers/sql/production/queries.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/verbs.h"

/* A table up to this size is counted, since a small table's statistics are often stale. */
#define MAX_COUNTED_BYTES MIB(16)

enum {
	MAX_TABLES = 100000
};

struct sizes_args {
	struct strings_arg tables;
	int64_t timeout_seconds;
};

/* clang-format off */
const struct params read_sizes_params = PARAM_TABLE(sizes_args,
	{ PARAM("tables", sizes_args, tables), .required = true, .max = MAX_TABLES, .verbatim = true },
	{ PARAM("timeoutSeconds", sizes_args, timeout_seconds), .max = 600 });
/* clang-format on */

static bool is_counted(const PGresult *sizes, int row)
{
	return pg_bool(sizes, row, "countable") &&
	       pg_int(sizes, row, "data_bytes") <= (int64_t)MAX_COUNTED_BYTES;
}

static bool read_sizes(struct task *t, PGconn *conn, json_object *tables)
{
	const PGresult *sizes =
		pg_query(t, conn, task_printf(t, "%s\n%s", sql_keyed_tables, sql_table_sizes),
			 PG_PARAMS(json_text(tables)));
	AUTO_BUF struct buf counts = { 0 };

	for (int i = 0; i < PQntuples(sizes); i++)
		buf_join(&counts, ", ",
			 is_counted(sizes, i) ? task_printf(t, "(SELECT count(*) FROM %s)",
							    pg_text(sizes, i, "quoted"))
					      : pg_text(sizes, i, "rows"));
	const PGresult *rows =
		sizes ? pg_query(t, conn,
				 task_printf(t,
					     "SET LOCAL enable_seqscan = on; "
					     "SELECT unnest(ARRAY[%s]::bigint[]) AS rows",
					     buf_str(&counts)),
				 PG_NO_PARAMS)
		      : NULL;
	json_object *found = put_object(t->result, "tables");

	for (int i = 0; i < PQntuples(rows); i++) {
		if (pg_bool(sizes, i, "has_foreign"))
			continue; /* its rows are on another server */
		json_object *table = put_object(found, pg_text(sizes, i, "key"));

		put_int(table, "rows", pg_int(rows, i, "rows"));
		put_bool(table, "exact", is_counted(sizes, i));
		put_int(table, "bytes", pg_int(sizes, i, "bytes"));
		put_int(table, "dataBytes", pg_int(sizes, i, "data_bytes"));
		put_int(table, "indexes", pg_int(sizes, i, "indexes"));
	}
	return rows != NULL;
}

bool verb_read_sizes(struct task *t, struct request *r)
{
	const struct sizes_args *args = r->args;
	const bool read = catalog_begin(t, r->session, LOCK_WAIT_LONG) &&
			  read_sizes(t, r->session->conn, args->tables.items);

	PQclear(PQexec(r->session->conn, "ROLLBACK"));
	return read;
}
