#include "workers/sql/run/explain_setup.h"

#include <string.h>

#include "ipc/sql/migration_file.h"
#include "workers/sql/run/queries.h"
#include "workers/sql/run/readonly.h"
#include "workers/sql/run/script.h"
#include "workers/sql/session/hint.h"

#define ACTIVE_SQL_TRANSACTION "25001"

static bool run_statement(struct task *t, struct session *s, const struct statement *statement)
{
	AUTO_FREE char *sql = xstrndup(statement->text, statement->len);
	AUTO_FETCH struct fetch f = { 0 };

	if (session_stopped(s))
		return session_fail_stopped(t, s);
	if (controls_transaction(statement))
		return fail(t, E_INVALID_ARGUMENTS, "transaction control is not allowed") ||
		       with_hint(
			       t,
			       "Leave it out: setupSql runs in a transaction that is rolled back.");
	if (fetch_run(s->conn, sql, PG_NO_PARAMS, statement, &(struct fetch_limits){ 0 }, &f))
		return script_keep_settings(t, s->conn, statement);
	pg_fail(t, s->conn, f.failure);
	hint_remedy(t, s, statement, f.failure);
	return pg_failed_with(t, ACTIVE_SQL_TRANSACTION) &&
	       with_hint(t,
			 "setupSql runs in a transaction: leave out CONCURRENTLY, and use ANALYZE "
			 "in place of VACUUM.");
}

/* A plan that ignores the new index would otherwise say that the index does not help. */
static bool check_indexes(struct task *t, PGconn *conn)
{
	const PGresult *row = pg_query(t, conn, sql_unusable_indexes, PG_NO_PARAMS);

	if (!row || !pg_text(row, 0, "names"))
		return row != NULL;
	return fail(t, E_INVALID_ARGUMENTS,
		    "Postgres cannot use %s in the transaction that built it, since rows of its "
		    "table have just been updated",
		    pg_text(row, 0, "names")) ||
	       with_hint(t, "Create the index before any UPDATE in setupSql, and end the sandbox's "
			    "other open transactions.");
}

bool explain_setup(struct task *t, struct session *s, const char *script)
{
	if (!script)
		return true;
	struct splitter splitter = split_begin(script, strlen(script));
	struct statement statement;
	enum split found;

	if (!migration_file_refuse_halves(t, script, strlen(script)))
		return false;
	for (size_t index = 1;
	     (found = split_next(&splitter, pg_standard_strings(s->conn), &statement)) != SPLIT_END;
	     index++) {
		if (found == SPLIT_BACKSLASH)
			task_set_error(t, E_PSQL_COMMAND, "it is a psql command, not SQL");
		else if (run_statement(t, s, &statement))
			continue;
		task_add_context(t, "statement %zu of setupSql", index);
		return false;
	}
	return check_indexes(t, s->conn);
}
