/* Reads the application's queries from a source's pg_stat_statements, without their values. */
#include "ipc/base/text.h"
#include "ipc/sql/query_list.h"
#include "workers/sql/insight/queries.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/verbs.h"

#define LIBRARY_NOT_LOADED "55000"
#define NOT_PERMITTED "42501"

static bool read_queries(struct task *t, struct request *r)
{
	PGconn *conn = r->session->conn;
	const PGresult *extension = pg_query(t, conn, sql_insight_extension, PG_NO_PARAMS);

	if (PQntuples(extension) == 0) {
		put_string(t->result, "obstacle",
			   "it does not have the extension pg_stat_statements");
		return extension != NULL;
	}
	const PGresult *rows = pg_own(
		t,
		pg_execute(
			conn,
			task_printf(
				t,
				"WITH statements AS (SELECT * FROM %s.pg_stat_statements)\n%s\n%s",
				pg_name(t, conn, pg_text(extension, 0, "schema")),
				sql_source_queries, PG_OWN_MARK),
			PG_PARAMS(PG_OWN_MARK)));
	const char *state = PQresultErrorField(rows, PG_DIAG_SQLSTATE);
	struct query_list list = query_list_new(t, t->result);

	/* Any error's own message may quote a statement, as one about an encoding does. */
	if (state && !text_equal(state, "57014")) {
		put_string(
			t->result, "obstacle",
			text_equal(state, LIBRARY_NOT_LOADED)
				? "its server has not loaded pg_stat_statements"
			: text_equal(state, NOT_PERMITTED)
				? "its role may not read pg_stat_statements"
				: task_printf(t,
					      "reading pg_stat_statements failed with SQLSTATE %s",
					      state));
		return true;
	}
	if (PQresultStatus(rows) != PGRES_TUPLES_OK)
		return pg_fail(t, conn, rows);
	for (int row = 0; row < PQntuples(rows); row++)
		query_list_add(&list, pg_text(rows, row, "sql"), pg_text(rows, row, "path"),
			       pg_int(rows, row, "calls"), pg_int(rows, row, "rows"));
	return true;
}

bool verb_read_queries(struct task *t, struct request *r)
{
	const bool done = catalog_begin(t, r->session, LOCK_WAIT_LONG) && read_queries(t, r);

	return pg_command(t, r->session->conn, "ROLLBACK") && done;
}
