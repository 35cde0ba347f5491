#include "workers/admin/sandbox/role.h"

#include <string.h>

#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"

/* Neon says this at COMMIT, with no SQLSTATE of its own. */
#define VERIFIER_REFUSED "only supports being given plaintext passwords"

bool role_join(struct task *t, const struct sandbox *s, const struct admin_role *admin)
{
	PGconn *conn = s->server->conn;

	return pg_command(t, conn, "GRANT %s TO %s%s", pg_name(t, conn, s->role), admin->name,
			  pg_major(conn) >= 16 ? " WITH INHERIT TRUE, SET TRUE" : "");
}

bool role_set_password(struct task *t, const struct secret *password, password_setter *set,
		       void *context)
{
	AUTO_SECRET struct secret *verifier =
		secret_from_str(password_verifier(t, password, ROUNDS_USUAL));

	if (set(t, verifier, context))
		return true;
	if (!strstr(t->error.message, VERIFIER_REFUSED))
		return false;
	task_clear_error(t);
	return set(t, password, context);
}

/* It avoids pg_literal() and pg_command(), which free their copies of the text unwiped. */
bool role_command_with_password(struct task *t, PGconn *conn, const char *command,
				const struct secret *value)
{
	AUTO_BUF struct buf sql = { .wipe = true };

	buf_printf(&sql, "%s PASSWORD '", command);
	buf_add_str(&sql, secret_reveal(value));
	buf_add_str(&sql, "'\n" PG_OWN_MARK);
	return pg_check(t, conn, pg_execute(conn, buf_str(&sql), PG_NO_PARAMS)) != NULL;
}

bool role_confine(struct task *t, const struct sandbox *s)
{
	PGconn *conn = s->server->conn;

	return !s->server->profile->managed ||
	       pg_command(t, conn,
			  "CREATE ROLE %s NOLOGIN IN ROLE " CLUSTER_CONFINED_ROLE " ROLE %s",
			  pg_name(t, conn, s->name), pg_name(t, conn, s->role));
}

bool maintenance_grant(struct task *t, const struct sandbox *s)
{
	PGconn *conn = s->server->conn;

	/* An earlier release's initdb let PUBLIC create objects there, so that is stopped first. */
	return !s->server->profile->managed ||
	       (metadata_query(t, s->server, sql_lock_maintenance, PG_NO_PARAMS) &&
		server_query_in(t, s->server, "postgres", sql_seal_maintenance) &&
		pg_command(t, conn, "GRANT CONNECT ON DATABASE postgres TO %s",
			   pg_name(t, conn, s->role)));
}

bool maintenance_revoke(struct task *t, const struct sandbox *s)
{
	if (!s->server->profile->managed)
		return true;
	PGconn *conn = s->server->conn;
	const PGresult *grants = pg_query(t, conn, sql_maintenance_grants, PG_PARAMS(s->role));

	if (!grants || PQntuples(grants) == 0)
		return grants != NULL;
	const bool revoked = pg_command(t, conn, "BEGIN") &&
			     metadata_query(t, s->server, sql_lock_maintenance, PG_NO_PARAMS) &&
			     pg_command(t, conn, "REVOKE ALL ON DATABASE postgres FROM %s",
					pg_name(t, conn, s->role));

	return metadata_finish(t, s->server, revoked);
}
