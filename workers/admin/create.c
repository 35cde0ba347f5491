/* Making a sandbox. The row comes first, so a crash at any point leaves what cleanup can finish. */
#include "workers/admin/cleanup.h"
#include "workers/admin/credential.h"
#include "workers/admin/drop.h"
#include "workers/admin/lease.h"
#include "workers/admin/maintenance.h"
#include "workers/admin/metadata.h"
#include "workers/admin/names.h"
#include "workers/admin/profiles.h"
#include "workers/admin/queries.h"
#include "workers/admin/verbs.h"

static bool create_role(struct task *t, const struct sandbox *s, const char *verifier,
			bool createdb)
{
	PGconn *conn = s->server->conn;
	const char *role = pg_name(t, conn, s->role);

	/* Only a member can give the role a database, end its sessions and drop what it owns. */
	return pg_command(t, conn, "CREATE ROLE %s LOGIN NOSUPERUSER %s NOCREATEROLE PASSWORD %s",
			  role, createdb ? "CREATEDB" : "NOCREATEDB",
			  pg_literal(t, conn, verifier)) &&
	       (s->server->superuser || pg_command(t, conn, "GRANT %s TO CURRENT_USER", role)) &&
	       (!createdb || maintenance_admit(t, s));
}

/* The row and the role in one transaction: a role that a row names is then surely ours. */
static bool record_intent(struct task *t, struct sandbox *s, const struct sandbox_spec *spec,
			  const char *minutes)
{
	const struct secret *password = password_new(t);
	const char *verifier = password_verifier(t, password, ROUNDS_USUAL);
	const char *labels = spec->labels.object ? json_text(spec->labels.object) : "{}";
	const PGresult *rows = NULL;

	s->stored_password = password_encrypt(t, &s->server->keys, s->id, password);
	if (!pg_command(t, s->server->conn, "BEGIN"))
		return false;
	if (lease_check_quota(t, s) &&
	    (rows = metadata_query(t, s->server, sql_insert_sandbox,
				   PG_PARAMS(s->id, s->server->profile->name, s->name, s->role,
					     s->stored_password, s->owner, spec->name_hint, labels,
					     minutes))) &&
	    create_role(t, s, verifier, spec->allow_create_database))
		s->expires_at = metadata_time(t, rows, 0, "expires_at");
	return metadata_finish(t, s->server);
}

/* Before 15, `public` belongs to the bootstrap superuser, and migrations cannot drop it. */
static bool hand_over_public_schema(struct task *t, const struct sandbox *s)
{
	if (pg_major(s->server->conn) >= 15 || !s->server->superuser)
		return true;
	PGconn *conn = server_visit(t, s->server, s->name, NULL);

	return conn &&
	       pg_command(t, conn, "ALTER SCHEMA public OWNER TO %s", pg_name(t, conn, s->role));
}

static bool create_database(struct task *t, const struct sandbox *s)
{
	PGconn *conn = s->server->conn;
	const char *name = pg_name(t, conn, s->name);
	/* Copying files takes two checkpoints, which are only cheap without fsync. */
	const bool copy_files = s->server->profile->managed && pg_major(conn) >= 15;

	/* From template0, which no stranger can enter, and closed until PUBLIC has lost CONNECT. */
	return pg_command(
		       t, conn,
		       "CREATE DATABASE %s OWNER %s TEMPLATE template0 ALLOW_CONNECTIONS false%s",
		       name, pg_name(t, conn, s->role), copy_files ? " STRATEGY file_copy" : "") &&
	       pg_command(t, conn,
			  "REVOKE ALL ON DATABASE %s FROM PUBLIC; ALTER DATABASE %s "
			  "ALLOW_CONNECTIONS true",
			  name, name) &&
	       hand_over_public_schema(t, s) &&
	       metadata_query(t, s->server, sql_mark_ready, PG_PARAMS(s->id));
}

static void roll_back(struct task *t, const struct sandbox *s)
{
	AUTO_TASK struct task undo = task_new();
	const bool removed = drop_locked(&undo, s, false);
	json_object *details = task_object(t);

	if (!removed)
		task_extend_error(t, "What was made is left for cleanup_expired: %s",
				  undo.error.message);
	put_string(details, "operation", "create_database");
	put_string(details, "errorCode", "lifecycle_failed");
	put_bool(details, "databaseCleanupSucceeded", removed);
	put_bool(details, "roleCleanupSucceeded", removed);
	sandbox_record(t, s, "create_database_rolled_back", details);
}

static bool create(struct task *t, struct sandbox *s, const struct sandbox_spec *spec,
		   const char *minutes)
{
	s->id = names_uuid(t);
	s->name = names_database(t, s->server->profile->database_prefix, spec->name_hint, s->id);
	s->role = names_role(t, s->name);
	s->owner = spec->owner;
	if (!sandbox_lock(t, s, true))
		return false;
	if (record_intent(t, s, spec, minutes) && !create_database(t, s))
		roll_back(t, s);
	sandbox_unlock(s);
	if (t->error.code == E_PERMISSION_DENIED)
		return with_hint(t, "The admin role needs CREATEDB and CREATEROLE.");
	return t->error.code == E_NONE;
}

static void announce(struct task *t, const struct sandbox *s, const struct sandbox_spec *spec,
		     const char *version)
{
	json_object *details = task_object(t);

	put_string(details, "owner", s->owner);
	put_string(details, "purpose", spec->name_hint);
	put_string(details, "expiresAt", s->expires_at);
	if (spec->allow_create_database)
		put_bool(details, "allowCreateDatabase", true);
	put_array(details, "installedExtensions");
	sandbox_record(t, s, "create_database", details);

	sandbox_put_id(t, s);
	put_string(t->result, "profile", s->server->profile->name);
	put_string(t->result, "resolvedProfile", s->server->profile->name);
	put_string(t->result, "resolvedPostgresVersion", version);
	put_string(t->result, "roleName", s->role);
	put_string(t->result, "expiresAt", s->expires_at);
	credential_put_redacted(t, s);
	put_array(t->result, "installedExtensions");
	put_bool(t->result, "allowCreateDatabase", spec->allow_create_database);
	if (spec->allow_create_database)
		task_warn(t, "Databases that this role creates are open to other sandboxes until "
			     "it runs REVOKE ALL ON DATABASE ... FROM PUBLIC.");
}

static void explain_failure(struct task *t, const struct profile *profile, const char *version)
{
	json_object *handle = task_handle(t, "diagnostic");

	put_string(handle, "tool", "create_database");
	put_string(handle, "resolvedProfile", profile->name);
	put_string(handle, "resolvedPostgresVersion", version);
	put_string(task_details(t), "resolvedProfile", profile->name);
	if (version)
		put_string(task_details(t), "resolvedPostgresVersion", version);
}

bool verb_create(struct task *t, struct admin *a, const void *input)
{
	const struct create_args *args = input;
	const struct profile *profile = profiles_resolve(t, a, &args->target);

	if (!profile)
		return false;
	if (args->spec.allow_create_database && !profile->allow_create_database)
		return fail(t, E_CREATE_DATABASE_NOT_ALLOWED,
			    "profile %s does not allow allowCreateDatabase", profile->name);
	const char *minutes = lease_minutes(t, profile, args->spec.ttl_minutes);
	struct sandbox s = { .server = minutes ? server_open(t, a, profile, START_ALWAYS) : NULL };
	const unsigned major = s.server ? pg_major(s.server->conn) : profile->major;
	const char *version = major ? task_printf(t, "%u", major) : NULL;

	if (s.server)
		cleanup_in_passing(t, a, s.server);
	if (!s.server || !create(t, &s, &args->spec, minutes)) {
		explain_failure(t, profile, version);
		return false;
	}
	announce(t, &s, &args->spec, version);
	return true;
}
