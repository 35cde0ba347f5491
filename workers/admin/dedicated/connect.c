#include "workers/admin/dedicated/connect.h"

#include <stdio.h>

#include "ipc/base/timeouts.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/dedicated/queries.h"

#define NOT_READY_YET "57P03"

struct pg_options dedicated_address(struct dedicated *d)
{
	struct pg_options options = { .timeout = d->shared->address.timeout, .distrusted = true };

	snprintf(d->port_text, sizeof(d->port_text), "%u", d->port);
	pg_option_set(&options, "host", "127.0.0.1");
	pg_option_set(&options, "port", d->port_text);
	pg_option_set(&options, "sslmode", "disable");
	return options;
}

static void disconnect(void *owned)
{
	struct server *server = owned;

	PQfinish(server->conn);
	task_free(&server->scope);
}

static struct server *describe_server(struct task *t, struct dedicated *d, const char *password_of)
{
	struct server *server = task_alloc(t, 1, sizeof(*server));

	*server = (struct server){ .profile = d->shared->profile,
				   .state = d->shared->state,
				   .admin = d->shared->admin,
				   .shared = d->shared,
				   .scope = task_new(),
				   .address = dedicated_address(d),
				   .superuser = true,
				   .fsync = !d->unflushed_in };
	server->login = server->address;
	server->login.secrets[PG_PASSWORD] = dedicated_admin_password(t, d->shared, password_of);
	pg_option_set(&server->login, "user", CLUSTER_ADMIN_ROLE);
	pg_option_set(&server->login, "dbname", "postgres");
	pg_option_set(&server->login, "gssencmode", "disable");
	return task_own(t, server, disconnect);
}

static bool log_in(struct task *t, struct server *server)
{
	const struct pg_options options = server_session_options(t, server, "postgres", NULL);

	return (server->conn = pg_connect(t, &options)) != NULL;
}

struct server *dedicated_connect(struct task *t, struct dedicated *d, const char *password_of)
{
	struct pg_backoff turn = pg_backoff_new(
		&(struct pg_timeout){ RECOVERY_WAIT_S, d->shared->admin->timeout.cancel_fd });

	for (bool restarted = false;;) {
		AUTO_TASK struct task attempt = task_new();
		struct server *server = describe_server(t, d, password_of);

		if (log_in(&attempt, server))
			return server;
		/* Without a SQLSTATE, no server has answered. */
		if (!attempt.error.sqlstate && !restarted) {
			restarted = true;
			if (!dedicated_start(t, d))
				return NULL;
		} else if (!pg_failed_with(&attempt, NOT_READY_YET) || !pg_backoff_wait(t, &turn)) {
			if (!task_inherit(t, &attempt) && t->error.code == E_AUTH_FAILED)
				task_set_hint(t, "The sandbox's superuser has changed the "
						 "role " CLUSTER_ADMIN_ROLE
						 ". reset_database with empty, and "
						 "delete_database, still work.");
			return NULL;
		}
	}
}

bool dedicated_has_sessions(const struct dedicated *d, bool or_prepared)
{
	AUTO_TASK struct task t = task_new();
	struct dedicated running = *d;

	if ((running.port = dedicated_port(d)) == 0)
		return false;
	struct server *server = describe_server(&t, &running, d->id);

	/* A refill asks this, and must live to reclaim the sandbox if no answer comes. */
	server->login.timeout = NULL;
	pg_option_set(&server->login, "connect_timeout", task_decimal(&t, PING_WAIT_S));
	if (!log_in(&t, server))
		return pg_failed_with(&t, PG_TOO_MANY_CONNECTIONS);
	const int64_t deadline_ms = now_ms() + PING_WAIT_S * 1000L;
	const char *const value = or_prepared ? "true" : "false";

	return PQsendQueryParams(server->conn, sql_client_sessions, 1, NULL, &value, NULL, NULL,
				 0) &&
	       PQntuples(pg_own(&t, pg_result_by(server->conn, deadline_ms))) > 0;
}

json_object *dedicated_extras(struct task *t, const struct server *own, const char *database)
{
	const PGresult *row = pg_query(t, own->conn, sql_extras, PG_PARAMS(database));
	json_object *extras = pg_json(t, row, 0, "extras");

	if (json_object_is_type(extras, json_type_array))
		return extras;
	task_set_error(t, E_DEDICATED_UNAVAILABLE,
		       "the sandbox's Postgres did not list its databases");
	return NULL;
}
