#include "workers/admin/metadata/connection.h"

#include "ipc/base/text.h"
#include "workers/admin/metadata/queries.h"

struct server *server_shared(struct server *server)
{
	return server->shared ? server->shared : server;
}

struct pg_options server_session_options(struct task *t, const struct server *server,
					 const char *database, const char *role)
{
	const unsigned major = pg_major((server->shared ? server->shared : server)->conn);
	struct pg_options options = server->login;
	const char *own = pg_option(&options, "options");

	pg_option_set(&options, "dbname", database);
	pg_option_set(&options, "options",
		      task_printf(t,
				  "%s -c role=%s -c search_path=pg_catalog,pg_temp "
				  "-c default_transaction_read_only=off -c lock_timeout=5s "
				  "-c statement_timeout=0 -c idle_in_transaction_session_timeout=0 "
				  "-c local_preload_libraries= -c exit_on_error=off%s%s",
				  own ? own : "", role ? role : "none",
				  major >= 14 ? " -c idle_session_timeout=0" : "",
				  major >= 17 ? " -c transaction_timeout=0" : ""));
	return options;
}

PGconn *server_connect_to(struct task *t, const struct server *server, const char *database,
			  const char *role)
{
	const struct pg_options options = server_session_options(t, server, database, role);

	return pg_connect_for(t, &options);
}

PGresult *server_query_in(struct task *t, const struct server *server, const char *database,
			  const char *sql)
{
	AUTO_TASK struct task session = task_new();
	PGconn *conn = server_connect_to(&session, server, database, NULL);

	return task_inherit(t, &session) ? pg_query(t, conn, sql, PG_NO_PARAMS) : NULL;
}

enum attempt server_attempt(struct task *t, PGconn *conn, const char *sql,
			    const char *const *sqlstates)
{
	const PGresult *result = pg_own(t, pg_execute(conn, sql, PG_NO_PARAMS));
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	if (PQresultStatus(result) == PGRES_COMMAND_OK)
		return ATTEMPT_DONE;
	if (sqlstate && text_in(sqlstate, sqlstates))
		return ATTEMPT_REFUSED;
	pg_fail(t, conn, result);
	return ATTEMPT_FAILED;
}

bool admin_role_read(struct task *t, const struct server *server, struct admin_role *admin)
{
	const PGresult *row = pg_query(t, server->conn, sql_admin_powers, PG_NO_PARAMS);

	if (row)
		*admin = (struct admin_role){ pg_name(t, server->conn, pg_text(row, 0, "name")),
					      pg_bool(row, 0, "can_inherit") };
	return row != NULL;
}

bool admin_role_refuse_noinherit(struct task *t, const struct server *server,
				 const struct admin_role *admin)
{
	task_set_error(t, E_PERMISSION_DENIED,
		       "the admin of profile %s is NOINHERIT, so before Postgres 16 it cannot look "
		       "after a sandbox's database",
		       server->profile->name);
	return with_hint(t, "Run ALTER ROLE %s INHERIT.", admin->name);
}

void lock_monitor_start(const struct pg_options *login)
{
	AUTO_TASK struct task t = task_new();
	struct pg_options options = *login;

	options.timeout = NULL;
	pg_option_set(&options, "application_name", LOCK_MONITOR_NAME);
	PGconn *conn = pg_connect_for(&t, &options);
	const PGresult *row =
		conn && pg_query(&t, conn, sql_pin_session, PG_NO_PARAMS)
			? pg_query(&t, conn, sql_lock_monitor_begin,
				   PG_PARAMS(sql_lock_reserve_take, sql_lock_reserve_release,
					     sql_lock_holders))
			: NULL;

	/* The backend keeps running after we disconnect. On failure, the next login retries. */
	if (row && pg_bool(row, 0, "first"))
		PQsendQuery(conn, sql_lock_monitor);
}
