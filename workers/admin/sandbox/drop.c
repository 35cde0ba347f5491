#include "workers/admin/sandbox/drop.h"

#include "ipc/args/admin.h"
#include "ipc/base/home.h"
#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/sandbox/role.h"
#include "workers/admin/sandbox/snapshot.h"
#include "workers/admin/server/access.h"

#define OBJECT_IN_USE "55006"
#define DEPENDENTS_EXIST "2BP01"
#define CONCURRENTLY_DELETED "XX000" /* a catalog row; Postgres has no code of its own for that */
#define ROOM_TO_DEFER MIB(512)	     /* on a fuller disk, the caller may be deleting to make room */

/*
 * Ends the sandbox's sessions and polls until they are gone, which is much quicker than leaving it
 * to DROP DATABASE, which sleeps 100 ms at a time.
 */
static bool end_sessions(struct task *t, const struct sandbox *s, bool *all_gone)
{
	for (const int64_t deadline_ms = now_ms() + 500;; sleep_ms(1)) {
		AUTO_TASK struct task probe = task_new();
		const PGresult *rows =
			metadata_query(&probe, s->server, sql_end_sessions, PG_PARAMS(s->role));

		*all_gone = rows && PQntuples(rows) == 0;
		if (!rows || *all_gone || now_ms() > deadline_ms)
			return task_inherit(t, &probe);
	}
}

/* Opens a database to the admin or, without `open`, restores the `saved` settings. */
static bool set_access(struct task *t, const struct server *server, const char *database,
		       const PGresult *saved, bool open)
{
	PGconn *conn = server->conn;
	const char *name = pg_name(t, conn, database);
	struct admin_role admin;

	return pg_command(t, conn, "ALTER DATABASE %s ALLOW_CONNECTIONS %s CONNECTION LIMIT %s",
			  name, open || pg_bool(saved, 0, "datallowconn") ? "true" : "false",
			  open ? "-1" : pg_text(saved, 0, "datconnlimit")) &&
	       (pg_bool(saved, 0, "may_connect") ||
		(admin_role_read(t, server, &admin) &&
		 pg_command(t, conn, "%s CONNECT ON DATABASE %s %s %s", open ? "GRANT" : "REVOKE",
			    name, open ? "TO" : "FROM", admin.name)));
}

/* Connects to a sandbox's database. If that shuts the admin out, opens it just for the login. */
static PGconn *force_connect(struct task *t, const struct server *server, const char *database,
			     const char *role)
{
	AUTO_TASK struct task aside = task_new();
	PGconn *conn = server_connect_to(t, server, database, role);
	const PGresult *saved =
		conn ? NULL
		     : metadata_query(&aside, server, sql_database_access, PG_PARAMS(database));

	if (!saved || PQntuples(saved) == 0)
		return conn;
	task_clear_error(t);
	if (set_access(t, server, database, saved, true))
		conn = server_connect_to(t, server, database, role);
	return set_access(t, server, database, saved, false) ? conn : NULL;
}

/* Rolls back the sandbox's prepared transactions, which outlive their sessions and keep locks. */
static bool roll_back_prepared(struct task *t, const struct sandbox *s)
{
	const PGresult *prepared = pg_query(t, s->server->conn, sql_any_prepared, PG_NO_PARAMS);

	if (prepared && PQntuples(prepared) > 0)
		prepared =
			metadata_query(t, s->server, sql_prepared_transactions, PG_PARAMS(s->role));
	for (int i = 0; prepared && i < PQntuples(prepared); i++) {
		AUTO_TASK struct task session = task_new();
		PGconn *conn =
			force_connect(&session, s->server, pg_text(prepared, i, "database"),
				      s->server->superuser ? NULL : pg_text(prepared, i, "owner"));

		if (!conn || !pg_command(&session, conn, "ROLLBACK PREPARED %s",
					 pg_literal(&session, conn, pg_text(prepared, i, "gid"))))
			return task_inherit(t, &session);
	}
	return prepared != NULL;
}

/* Makes the role NOLOGIN and ends its sessions. Retries if the role locks its pg_authid row. */
static bool disable_login(struct task *t, const struct sandbox *s, bool *all_gone)
{
	PGconn *conn = s->server->conn;
	/* A later commit of the deletion flushes this one too. */
	const char *alter =
		task_printf(t, "SET LOCAL synchronous_commit = off; ALTER ROLE %s NOLOGIN",
			    pg_name(t, conn, s->role));
	bool disabled = false;

	for (int retries = 2; !disabled && retries >= 0; retries--) {
		/* Do not wait for them here: ALTER ROLE waits if one still has the lock. */
		if (!metadata_query(t, s->server, sql_end_sessions, PG_PARAMS(s->role)) ||
		    !roll_back_prepared(t, s))
			return false;
		disabled = retries > 0 ? pg_try(t, conn, alter, PG_NO_PARAMS)
				       : pg_query(t, conn, alter, PG_NO_PARAMS);
	}
	return disabled && end_sessions(t, s, all_gone) && roll_back_prepared(t, s);
}

static bool drop_database(struct task *t, PGconn *conn, const char *database, bool is_template,
			  bool force)
{
	const char *name = pg_name(t, conn, database);

	if (is_template && !pg_command(t, conn, "ALTER DATABASE %s IS_TEMPLATE false", name))
		return false;
	/* FORCE comes second: it fails for an ordinary admin when it meets autovacuum. */
	const char *drop = task_printf(t, "DROP DATABASE IF EXISTS %s", name);
	const enum attempt plain =
		force ? ATTEMPT_REFUSED : server_attempt(t, conn, drop, SQLSTATES(OBJECT_IN_USE));

	return plain == ATTEMPT_REFUSED ? pg_command(t, conn, "%s WITH (FORCE)", drop)
					: plain == ATTEMPT_DONE;
}

/*
 * Returns a name by which to drop the database. One that is not ASCII is renamed first: if it was
 * given from a database of another encoding, we may be unable to send it back.
 */
static const char *usable_name(struct task *t, PGconn *conn, const PGresult *rows, int row)
{
	const char *name = pg_text(rows, row, "datname"), *c = name;

	while (*c && (unsigned char)*c < 0x80)
		c++;
	if (!*c)
		return name;
	name = task_printf(t, "dropping_%s", random_uuid(t));
	return pg_command(t, conn,
			  "DO $$ BEGIN EXECUTE (SELECT format('ALTER DATABASE %%I RENAME TO %%I', "
			  "datname, %s) FROM pg_database WHERE oid = %s); END $$",
			  pg_literal(t, conn, name), pg_text(rows, row, "oid"))
		       ? name
		       : NULL;
}

/* Makes the admin a member of the sandbox's role, and notes whether it inherits from it. */
static bool join_role(struct task *t, const struct sandbox *s, struct remains *remains)
{
	struct admin_role admin;

	if (!admin_role_read(t, s->server, &admin))
		return false;
	remains->has_privileges = admin.can_inherit;
	return role_join(t, s, &admin);
}

/* Drops databases by owner, so that a rename hides none and another role's namesake is safe. */
static bool drop_databases(struct task *t, const struct sandbox *s, const struct remains *remains)
{
	AUTO_TASK struct task session = task_new();
	PGconn *conn = remains->has_privileges ? s->server->conn
					       : server_connect_to(&session, s->server,
								   PQdb(s->server->conn), s->role);
	const PGresult *rows = NULL;

	if (!task_inherit(t, &session) ||
	    !(rows = pg_query(t, conn, sql_owned_databases, PG_PARAMS(s->role))))
		return false;
	for (int i = 0; i < PQntuples(rows); i++) {
		const char *name = usable_name(t, conn, rows, i);

		if (!name || !drop_database(t, conn, name, pg_bool(rows, i, "datistemplate"),
					    remains->has_sessions))
			return false;
	}
	return true;
}

/*
 * Drops what role `name` owns in one other database. If that database is another sandbox's and
 * depends on those objects, they pass to its role instead. If it is half dropped, or waits to be
 * dropped as a reset's old contents do, it is dropped now.
 */
static bool disown_in(struct task *t, const struct sandbox *s, const char *name,
		      const PGresult *databases, int row)
{
	AUTO_TASK struct task session = task_new();
	const char *database = pg_text(databases, row, "datname");

	if (pg_bool(databases, row, "is_deferred") ||
	    (pg_bool(databases, row, "is_invalid") && pg_bool(databases, row, "is_sandbox")))
		return drop_database(t, s->server->conn, database, false, false);
	PGconn *conn = force_connect(&session, s->server, database, NULL);

	if (!conn)
		return task_inherit(t, &session);
	const char *role = pg_name(t, conn, name);

	/* Someone has kept this database. Its functions must not pass to a stronger role. */
	if (text_equal(database, s->name)) {
		task_set_error(
			t, E_PERMISSION_DENIED,
			"database %s now belongs to %s, but role %s still owns objects in it",
			database, pg_text(databases, row, "owner"), name);
		task_extend_error(t, "Review them, then use REASSIGN OWNED or DROP OWNED there.");
		return false;
	}
	const char *drop = task_printf(t, "DROP OWNED BY %s", role);

	if (!pg_bool(databases, row, "is_sandbox"))
		return pg_command(t, conn, "%s", drop);
	const enum attempt first = server_attempt(t, conn, drop, SQLSTATES(DEPENDENTS_EXIST));

	if (first != ATTEMPT_REFUSED)
		return first == ATTEMPT_DONE;
	return pg_command(t, conn, "REASSIGN OWNED BY %s TO %s; DROP OWNED BY %s", role,
			  pg_name(t, conn, pg_text(databases, row, "owner")), role);
}

/* Removes the large objects and grants that role `name` has in other databases. */
static bool disown_elsewhere(struct task *t, const struct sandbox *s, const char *name)
{
	PGconn *conn = s->server->conn;
	const PGresult *databases =
		metadata_query(t, s->server, sql_role_dependencies, PG_PARAMS(name));

	for (int i = 0; databases && i < PQntuples(databases); i++)
		if (!disown_in(t, s, name, databases, i))
			return false;
	return databases && pg_command(t, conn, "DROP OWNED BY %s", pg_name(t, conn, name));
}

/* Drops one of the sandbox's two roles, first removing whatever still depends on it. */
static bool drop_role(struct task *t, const struct sandbox *s, const char *name)
{
	PGconn *conn = s->server->conn;
	const char *drop = task_printf(t, "DROP ROLE IF EXISTS %s", pg_name(t, conn, name));
	/* A fork of the sandbox may be giving back its membership of the role at this moment. */
	const enum attempt first =
		server_attempt(t, conn, drop, SQLSTATES(DEPENDENTS_EXIST, CONCURRENTLY_DELETED));

	if (first != ATTEMPT_REFUSED)
		return first == ATTEMPT_DONE;
	return disown_elsewhere(t, s, name) && pg_command(t, conn, "%s", drop);
}

/*
 * Drops the roles that confine the sandbox, which are named like its databases. Another sandbox may
 * hold a lock on one or have granted it something, just as with the login role.
 */
static bool drop_database_role(struct task *t, const struct sandbox *s)
{
	if (!s->server->profile->managed)
		return true;
	const PGresult *rows =
		metadata_query(t, s->server, sql_database_role, PG_PARAMS(s->name, s->id));

	for (int i = 0; i < PQntuples(rows); i++)
		if (!metadata_query(t, s->server, sql_end_sessions,
				    PG_PARAMS(pg_text(rows, i, "name"))) ||
		    !drop_role(t, s, pg_text(rows, i, "name")))
			return false;
	return rows != NULL;
}

static bool hint_retry(struct task *t)
{
	return with_hint(t,
			 "Remove the cause, then call delete_database or cleanup_expired again.");
}

static bool fail_deleted(struct task *t, const struct sandbox *s)
{
	return fail(t, E_DATABASE_NOT_FOUND, "sandbox %s has just been deleted", s->id);
}

bool drop_close(struct task *t, const struct sandbox *s, bool only_if_due, struct remains *remains)
{
	const PGresult *row = metadata_query(t, s->server, sql_mark_deleting,
					     PG_PARAMS(s->id, only_if_due ? "true" : "false"));

	if (!row)
		return false;
	if (PQntuples(row) == 0)
		return fail_deleted(t, s);
	if (pg_bool(row, 0, "role_is_powerful")) {
		task_set_error(
			t, E_PERMISSION_DENIED,
			"role %s has been given powers that no sandbox has, so it is not dropped",
			s->role);
		return with_hint(t, "Take SUPERUSER and CREATEROLE from it, or drop it by hand.");
	}
	*remains = (struct remains){ .has_role = pg_bool(row, 0, "role_exists"),
				     .has_privileges = pg_bool(row, 0, "is_member"),
				     .is_frozen = pg_bool(row, 0, "is_frozen"),
				     .is_deferred = pg_bool(row, 0, "is_deferred") };
	const bool is_foreign = pg_bool(row, 0, "name_is_foreign") && !remains->is_frozen;
	bool all_gone = true;

	if (is_foreign)
		task_warn(t, "Database %s belongs to another role now, and was left alone.",
			  s->name);
	if (remains->has_role && !((remains->has_privileges || join_role(t, s, remains)) &&
				   disable_login(t, s, &all_gone)))
		return hint_retry(t);
	if (s->dedicated && !dedicated_kill(t, s->dedicated))
		return hint_retry(t);
	remains->has_sessions = !all_gone;
	/* Only a call can free the names that pg_hba.conf reserves for a creator. */
	remains->may_wait = all_gone && !is_foreign && !pg_bool(row, 0, "role_is_creator");
	return true;
}

bool drop_finish(struct task *t, const struct sandbox *s, const struct remains *remains)
{
	PGconn *conn = s->server->conn;

	/* A template's cache belongs to the admin, so it is dropped by name. */
	if (remains->is_frozen &&
	    !pg_command(t, conn, "DROP DATABASE %s", pg_name(t, conn, s->name)))
		return false;
	const bool role_is_gone =
		!remains->has_role || (drop_databases(t, s, remains) && maintenance_revoke(t, s) &&
				       drop_role(t, s, s->role));

	if (!role_is_gone ||
	    !(s->dedicated ? dedicated_remove(t, s->dedicated) : drop_database_role(t, s)))
		return hint_retry(t);
	snapshot_remove_all(t, s);
	return metadata_query(t, s->server, sql_mark_deleted, PG_PARAMS(s->id));
}

bool drop_locked(struct task *t, const struct sandbox *s, bool only_if_due)
{
	struct remains remains;

	return drop_close(t, s, only_if_due, &remains) && drop_finish(t, s, &remains);
}

/* Whether to leave drops to a refill. With fsync, DROP DATABASE waits for a slow checkpoint. */
static bool defers_drops(const struct server *server)
{
	return server->profile->managed && server->fsync &&
	       !home_lacks_room(server->state->dir, ROOM_TO_DEFER);
}

bool drop_soon(struct task *t, const struct sandbox *s)
{
	struct remains remains;

	if (!drop_close(t, s, false, &remains))
		return false;
	if (remains.is_deferred)
		return fail_deleted(t, s);
	if (!remains.may_wait || !defers_drops(s->server))
		return drop_finish(t, s, &remains);
	const PGresult *deferred = metadata_query(
		t, s->server, sql_defer_drop,
		PG_PARAMS(s->id, s->server->profile->name, task_decimal(t, MAX_DEFERRED_DROPS)));

	if (PQntuples(deferred) == 0)
		return deferred && drop_finish(t, s, &remains);
	s->server->has_deferred = true;
	snapshot_remove_all(t, s);
	return true;
}

bool drop_is_deferred(const struct sandbox *s)
{
	return text_equal(s->expires_at, "-infinity");
}

bool verb_delete(struct task *t, struct admin *a, const void *input)
{
	const struct selector_args *args = input;
	struct sandbox s;

	if (!sandbox_find_any(t, a, &args->selector, &s) || !sandbox_lock(t, &s, true))
		return false;
	const bool dropped = drop_soon(t, &s);

	sandbox_unlock(&s);
	if (!dropped)
		return false;
	if (s.unconfined) /* pg_hba.conf reserved names for it */
		access_review_or_warn(t, a, s.server);
	json_object *details = task_object(t);

	put_bool(details, "deleted", true);
	sandbox_audit(t, &s, "delete_database", details);
	sandbox_put_id(t, &s);
	put_all(t->result, details);
	return true;
}
