#include "workers/admin/sandbox/recovery.h"

#include <string.h>

#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"

const char *recovery_mark(struct task *t, const struct sandbox *s)
{
	const PGresult *tables = server_query_in(t, s->server, s->name, sql_unlogged_tables);

	if (!tables)
		return NULL;
	if (pg_int(tables, 0, "count") == 0)
		return "";
	const PGresult *row = pg_query(t, s->server->conn, sql_last_recovery, PG_NO_PARAMS);

	return row ? pg_text(row, 0, "epoch") : NULL;
}

/* Returns the time of the last crash recovery. A crash ends a connection, so each asks once. */
static const char *last_recovery(struct server *server)
{
	AUTO_TASK struct task t = task_new();
	const PGresult *row = server->recovered_at
				      ? NULL
				      : pg_query(&t, server->conn, sql_last_recovery, PG_NO_PARAMS);

	if (row)
		server->recovered_at = task_strdup(&server->scope, pg_text(row, 0, "recovered_at"));
	return server->recovered_at;
}

bool recovery_warn(struct task *t, const struct sandbox *s)
{
	AUTO_TASK struct task probe = task_new();
	const bool entered = !s->dedicated || s->server->shared;
	const char *recovered_at = entered ? last_recovery(s->server) : NULL;

	/* Both are in UTC and ISO style, and so sort as text. */
	if (!recovered_at || strcmp(recovered_at, s->created_at) <= 0)
		return false;
	const PGresult *tables = server_query_in(&probe, s->server, s->name, sql_unlogged_tables);

	if (!tables || pg_int(tables, 0, "count") == 0 ||
	    PQntuples(metadata_query(&probe, s->server, sql_reset_since,
				     PG_PARAMS(s->id, recovered_at))) > 0)
		return false;
	task_warn(
		t,
		"Postgres recovered from a crash at %.19s UTC, which emptied whatever was UNLOGGED "
		"then. In sandbox %s these are UNLOGGED: %s%s. Fill them again, or call "
		"reset_database.",
		recovered_at, s->name, pg_text(tables, 0, "names"),
		pg_int(tables, 0, "count") > 10 ? ", and more" : "");
	return true;
}
