#include "workers/sql/session/idle.h"

#include <poll.h>
#include <stdio.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "workers/pg/queries.h"
#include "workers/sql/session/queries.h"

enum {
	FIRST_MAJOR = 15, /* before it, a session that stays open holds its statistics back */
};

bool idle_admits(const struct statement *statement)
{
	static const char *const plain[] = { "select", "insert", "update",   "delete", "merge",
					     "with",   "values", "table",    "show",   "explain",
					     "begin",  "commit", "rollback", "copy",   NULL };

	return text_in(statement->words[0], plain) &&
	       !statement_mentions(statement, "set_config") &&
	       !statement_mentions(statement, "setseed");
}

bool idle_begin(struct session *s, bool readonly)
{
	AUTO_TASK struct task t = task_new();

	return s->login_state && !s->dirty && s->stop == E_NONE &&
	       pg_major(s->conn) >= FIRST_MAJOR &&
	       (readonly || PQtransactionStatus(s->conn) == PQTRANS_IDLE) &&
	       pg_command(&t, s->conn, "%s%s%s; SET application_name = '" PG_IDLE_NAME "'",
			  readonly ? "ROLLBACK;\n" : "", sql_go_idle, session_settings(s->conn));
}

static bool matches_new_login(struct task *t, const struct session *s)
{
	const PGresult *row = pg_query(
		t, s->conn,
		task_printf(
			t,
			"SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; "
			"WITH who (role, database) AS (VALUES (session_user, current_database())) "
			"SELECT * FROM (\n%s) login, (\n%s) code",
			sql_login_state, sql_stateful_code),
		PG_NO_PARAMS);

	return PQntuples(row) == 1 && text_equal(pg_text(row, 0, "state"), s->login_state) &&
	       !pg_bool(row, 0, "stateful");
}

/*
 * We drop the idle application_name before we read the catalog, and the admin's session_evict()
 * changes the catalog before it reads the names. So either we see its change and give up, or it
 * does not end us.
 */
bool idle_wake(struct session *s)
{
	AUTO_TASK struct task t = task_new();
	const PGresult *row =
		pg_query(&t, s->conn,
			 "RESET application_name; SELECT pg_catalog.pg_current_snapshot(), "
			 "pg_catalog.pg_my_temp_schema()",
			 PG_NO_PARAMS);

	if (!row || !text_equal(PQgetvalue(row, 0, 1), "0"))
		return false;
	s->quiet = text_equal(PQgetvalue(row, 0, 0), s->checked_at);
	snprintf(s->checked_at, sizeof(s->checked_at), "%s", PQgetvalue(row, 0, 0));
	s->asleep = !s->quiet && !matches_new_login(&t, s);
	return !s->asleep;
}

bool idle_wait(struct session *s)
{
	struct pollfd fds[] = { { s->front, POLLIN, 0 }, { PQsocket(s->conn), POLLIN, 0 } };

	s->asleep = true;
	return poll(fds, COUNT_OF(fds), SESSION_IDLE_MS) > 0 && !fds[1].revents;
}
