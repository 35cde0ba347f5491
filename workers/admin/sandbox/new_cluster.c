#include "workers/admin/sandbox/new_cluster.h"

#include <inttypes.h>

#include "ipc/base/text.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"

#define DUPLICATE_OBJECT "42710"

bool new_cluster_reserve(struct task *t, const struct sandbox *s)
{
	const int64_t limit = s->server->admin->config.max_dedicated;
	const PGresult *row =
		metadata_query(t, s->server, sql_lock_dedicated, PG_NO_PARAMS)
			? metadata_query(t, s->server, sql_count_dedicated, PG_NO_PARAMS)
			: NULL;

	if (!row || pg_int(row, 0, "count") < limit)
		return row != NULL;
	if (identity_name()) /* which is told nothing of others' sandboxes */
		task_set_error(t, E_DEDICATED_UNAVAILABLE,
			       "profile %s has no room for another dedicated sandbox",
			       s->server->profile->name);
	else
		task_set_error(t, E_DEDICATED_UNAVAILABLE,
			       "profile %s has %" PRId64 " dedicated sandboxes, of which %" PRId64
			       " have expired; the limit is %" PRId64,
			       s->server->profile->name, pg_int(row, 0, "count"),
			       pg_int(row, 0, "expired"), limit);
	return with_hint(t, "Call delete_database or cleanup_expired, or have "
			    "PGSANDBOX_MAX_DEDICATED raised.");
}

/* Dumps and scripts that were written for a stock cluster grant to `postgres`. */
static bool add_stock_role(struct task *t, PGconn *conn)
{
	return server_attempt(t, conn,
			      "CREATE ROLE postgres NOLOGIN SUPERUSER CREATEDB CREATEROLE "
			      "REPLICATION BYPASSRLS",
			      SQLSTATES(DUPLICATE_OBJECT)) != ATTEMPT_FAILED;
}

bool new_cluster_rename(struct task *t, const struct server *server, const struct sandbox *from,
			const struct sandbox *to, const struct secret *password, bool createdb)
{
	const struct dedicated *d = to->dedicated;
	PGconn *conn = server->conn;
	const char *role = pg_name(t, conn, to->role);
	const char *powers = d->superuser ? "SUPERUSER CREATEDB CREATEROLE REPLICATION BYPASSRLS"
			     : createdb	  ? "CREATEDB"
					  : "NOCREATEDB";
	const char *passwords =
		password ? task_printf(t,
				       " PASSWORD '%s'; ALTER ROLE " CLUSTER_ADMIN_ROLE
				       " PASSWORD '%s'",
				       password_verifier(t, password, ROUNDS_USUAL),
				       password_verifier(
					       t, dedicated_admin_password(t, d->shared, d->id),
					       ROUNDS_RANDOM))
			 : "";

	/* An extension's background worker may be in the database, and would block its renaming. */
	if (dedicated_is_hostile(from->dedicated) &&
	    !pg_query(t, conn,
		      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1",
		      PG_PARAMS(from->name)))
		return false;
	return pg_command(t, conn,
			  "ALTER DATABASE %s RENAME TO %s; ALTER ROLE %s RENAME TO %s; "
			  "ALTER ROLE %s LOGIN %s%s",
			  pg_name(t, conn, from->name), pg_name(t, conn, to->name),
			  pg_name(t, conn, from->role), role, role, powers, passwords) &&
	       (!d->superuser || from->dedicated->superuser || add_stock_role(t, conn));
}

/* Copies a live sandbox, which is down meanwhile. */
static bool copy_origin(struct task *t, struct new_sandbox *fresh)
{
	const struct sandbox *origin = fresh->origin;
	const bool copied = dedicated_copy(t, fresh->job, fresh->sandbox.dedicated,
					   origin->dedicated, &fresh->bytes);
	AUTO_TASK struct task restart = task_new();

	if (origin->ready && !dedicated_start(&restart, origin->dedicated))
		task_warn(t, "The source did not start again: %s", restart.error.message);
	task_take_warnings(t, &restart);
	fresh->copied = fresh->bytes > 0;
	return copied;
}

static bool start_first(struct task *t, struct new_sandbox *fresh)
{
	struct dedicated *d = fresh->sandbox.dedicated;

	if (dedicated_start(t, d))
		return true;
	if (t->error.code == E_DEDICATED_UNAVAILABLE && json_object_object_length(d->settings) > 0)
		task_set_hint(
			t, "Check serverSettings: the log names a setting that Postgres refused.");
	return false;
}

bool new_cluster_start(struct task *t, struct new_sandbox *fresh)
{
	struct sandbox *s = &fresh->sandbox;

	if (fresh->origin && !copy_origin(t, fresh))
		return false;
	const struct sandbox *from = fresh->origin && fresh->copied ? fresh->origin : &fresh->base;

	if (!fresh->copied) {
		if (!dedicated_copy(t, fresh->job, s->dedicated, from->dedicated, &fresh->bytes))
			return false;
		/* A restore follows, which is quicker without fsync. create_finish() turns it on.
		 */
		s->dedicated->temporary |=
			fresh->operation && !text_equal(fresh->operation, "create_database");
	}
	struct server *server =
		start_first(t, fresh) ? dedicated_connect(t, s->dedicated, from->id) : NULL;

	if (!server || !new_cluster_rename(t, server, from, s, fresh->password,
					   fresh->spec->allow_create_database))
		return false;
	server->login.secrets[PG_PASSWORD] =
		dedicated_admin_password(t, s->dedicated->shared, s->id);
	s->server = server;
	return true;
}
