#include "workers/admin/sandbox/new_sandbox.h"

#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "workers/admin/core/names.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/drop.h"
#include "workers/admin/sandbox/new_cluster.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/sandbox/quota.h"
#include "workers/admin/sandbox/role.h"
#include "workers/admin/server/access.h"

/* An internal sandbox's TTL, which matters only if the worker that should remove it is killed. */
#define SCRATCH_MINUTES "120"
#define INSUFFICIENT_PRIVILEGE "42501"

/*
 * Makes the admin a member of the new role, as it must be to give the role a database, end its
 * sessions and drop what it owns.
 */
static bool join_role(struct task *t, const struct sandbox *s)
{
	struct admin_role admin;

	return admin_role_read(t, s->server, &admin) &&
	       (admin.can_inherit ? role_join(t, s, &admin)
				  : admin_role_refuse_noinherit(t, s->server, &admin));
}

static bool create_role(struct task *t, const struct sandbox *s, const struct secret *password,
			bool createdb)
{
	PGconn *conn = s->server->conn;
	const char *command =
		task_printf(t, "CREATE ROLE %s LOGIN NOSUPERUSER %s NOCREATEROLE",
			    pg_name(t, conn, s->role), createdb ? "CREATEDB" : "NOCREATEDB");

	return role_command_with_password(t, conn, command, password) &&
	       (s->server->superuser || join_role(t, s)) &&
	       (createdb ? maintenance_grant(t, s) : role_confine(t, s));
}

struct new_sandbox new_sandbox_init(struct task *t, const struct profile *profile,
				    const struct sandbox_spec *spec, const char *operation)
{
	return (struct new_sandbox){ .profile = profile,
				     .spec = spec,
				     .operation = operation,
				     .extensions = task_array(t),
				     .inherited = task_array(t),
				     .skipped = task_array(t) };
}

const char *create_check_spec(struct task *t, const struct profile *profile,
			      const struct sandbox_spec *spec)
{
	if (spec->allow_create_database && !profile->allow_create_database) {
		task_set_error(t, E_CREATE_DATABASE_NOT_ALLOWED,
			       "profile %s does not allow allowCreateDatabase", profile->name);
		return NULL;
	}
	if (!dedicated_check_spec(t, profile, spec))
		return NULL;
	return spec->is_scratch ? SCRATCH_MINUTES
				: quota_ttl_minutes(t, profile, spec->ttl_minutes);
}

/*
 * Returns the row's labels. An internal sandbox is labelled with its own id, which no caller knows
 * beforehand and so none can forge.
 */
static const char *labels_of(struct task *t, const struct new_sandbox *fresh)
{
	if (fresh->spec->labels.object)
		return json_text(fresh->spec->labels.object);
	return fresh->operation ? "{}" : task_printf(t, "{\"scratch\": \"%s\"}", fresh->sandbox.id);
}

/* Creates the row and the role in one transaction, so that a role in a row is surely ours. */
static bool record_intent(struct task *t, const struct secret *value, void *new_sandbox)
{
	struct new_sandbox *fresh = new_sandbox;
	struct sandbox *s = &fresh->sandbox;
	const char *labels = labels_of(t, fresh);
	const PGresult *rows = NULL;

	s->stored_password = password_encrypt(t, &s->server->keys, s->id, fresh->password);
	if (!pg_command(t, s->server->conn, "BEGIN"))
		return false;
	if ((!fresh->operation ||
	     (quota_reserve(t, s) && (!s->dedicated || new_cluster_reserve(t, s)))) &&
	    (rows = metadata_query(
		     t, s->server, sql_insert_sandbox,
		     PG_PARAMS(s->id, fresh->profile->name, s->name, s->role, s->stored_password,
			       s->owner, fresh->spec->name_hint, labels, fresh->minutes,
			       s->dedicated ? dedicated_encode(t, s->dedicated) : NULL))) &&
	    (s->dedicated || create_role(t, s, value, fresh->spec->allow_create_database)))
		s->expires_at = metadata_time(t, rows, 0, "expires_at");
	return metadata_finish(t, s->server, t->error.code == E_NONE);
}

bool create_hint_privileges(struct task *t)
{
	return pg_failed_with(t, INSUFFICIENT_PRIVILEGE) &&
	       with_hint(t, "The admin role needs CREATEDB and CREATEROLE.");
}

bool create_record(struct task *t, struct new_sandbox *fresh)
{
	struct sandbox *s = &fresh->sandbox;

	s->id = random_uuid(t);
	s->name = names_database(t, fresh->profile->database_prefix, fresh->spec->name_hint, s->id);
	s->role = names_role(t, s->name);
	s->owner = fresh->spec->owner;
	fresh->password = password_new(t);
	fresh->locked = sandbox_lock(t, s, true);
	if (s->dedicated)
		s->dedicated->id = s->id;
	fresh->recorded = fresh->locked && (s->dedicated ? record_intent(t, NULL, fresh)
							 : role_set_password(t, fresh->password,
									     record_intent, fresh));
	return fresh->recorded || create_hint_privileges(t);
}

bool create_begin(struct task *t, struct new_sandbox *fresh)
{
	const struct sandbox *s = &fresh->sandbox;

	if (!create_record(t, fresh))
		return false;
	if (s->dedicated)
		return new_cluster_start(t, fresh);
	return !fresh->spec->allow_create_database || access_review(t, fresh->admin, s->server);
}

struct new_sandbox create_scratch_init(struct task *t, struct server *server, const char *purpose)
{
	struct sandbox_spec *spec = task_alloc(t, 1, sizeof(*spec));
	struct new_sandbox fresh = new_sandbox_init(t, server->profile, spec, NULL);

	spec->name_hint = purpose;
	fresh.sandbox.server = server;
	fresh.minutes = SCRATCH_MINUTES;
	return fresh;
}

bool create_scratch(struct task *t, struct server *server, const char *purpose,
		    struct new_sandbox *fresh)
{
	*fresh = create_scratch_init(t, server, purpose);
	return create_begin(t, fresh);
}

static void discard(struct task *t, struct new_sandbox *fresh)
{
	AUTO_TASK struct task undo = task_new();

	/* After a failure, the error says whether anything is left. */
	if (!(t->error.code == E_NONE ? drop_soon(&undo, &fresh->sandbox)
				      : drop_locked(&undo, &fresh->sandbox, false)))
		fresh->cleanup_error = task_strdup(t, undo.error.message);
}

/* Goes back from a dedicated cluster to the server that has the row. */
static void leave_cluster(struct new_sandbox *fresh)
{
	if (fresh->sandbox.dedicated)
		fresh->sandbox.server = fresh->sandbox.dedicated->shared;
}

void create_release(struct task *t, struct new_sandbox *fresh, bool keep)
{
	leave_cluster(fresh);
	if (fresh->recorded && !keep)
		discard(t, fresh);
	if (fresh->cleanup_error)
		task_warn(t, "A scratch database is left for cleanup_expired: %s",
			  fresh->cleanup_error);
	if (fresh->locked)
		sandbox_unlock(&fresh->sandbox);
}

static const char *event_code(const struct task *t, const struct new_sandbox *fresh)
{
	const enum error_code code = t->error.code;

	if (code == E_INVALID_EXTENSIONS || code == E_EXTENSION_NOT_ALLOWED ||
	    code == E_EXTENSION_SETUP_REQUIRED || code == E_COMMAND_TIMEOUT)
		return error_kinds[code].code;
	return fresh->method ? "clone_failed" : "lifecycle_failed";
}

static void record_extensions(struct task *t, const struct new_sandbox *fresh,
			      const json_object *names)
{
	const bool failed = t->error.code != E_NONE;

	for (size_t i = 0; i < json_count(names); i++) {
		json_object *details = task_object(t);

		put_string(details, "operation", fresh->operation);
		put_string(details, "extension", json_string_at(names, i));
		put_string(details, "actor", fresh->sandbox.owner);
		put_string(details, "outcome",
			   !failed		  ? "installed"
			   : fresh->cleanup_error ? "rollback_failed"
						  : "rolled_back");
		put_string(details, "errorCode", failed ? event_code(t, fresh) : NULL);
		put(details, "cleanupSucceeded",
		    failed ? json_object_new_boolean(!fresh->cleanup_error) : NULL);
		sandbox_audit(t, &fresh->sandbox, "extension_install", details);
	}
}

static void roll_back(struct task *t, struct new_sandbox *fresh)
{
	json_object *details = task_object(t);

	discard(t, fresh);
	if (fresh->cleanup_error)
		task_extend_error(t, "What was made is left for cleanup_expired: %s",
				  fresh->cleanup_error);
	else
		task_extend_error(t, "The new sandbox has been deleted.");
	put_string(details, "operation", fresh->operation);
	put_string(details, "errorCode",
		   error_kinds[t->error.code].field ? event_code(t, fresh) : "lifecycle_failed");
	put_bool(details, "databaseCleanupSucceeded", !fresh->cleanup_error);
	put_bool(details, "roleCleanupSucceeded", !fresh->cleanup_error);
	sandbox_audit(t, &fresh->sandbox, "create_database_rolled_back", details);
}

void create_put_skipped(struct task *t, const struct new_sandbox *fresh)
{
	put(t->result, "skipped", json_object_get(fresh->skipped));
	if (json_count(fresh->skipped) > 0)
		task_warn(t, "Things that were left out or changed: %zu. See skipped.",
			  json_count(fresh->skipped));
}

json_object *create_installed(struct task *t, const struct new_sandbox *fresh)
{
	json_object *installed = task_array(t);

	push_all(installed, fresh->extensions);
	for (size_t i = 0; i < json_count(fresh->inherited); i++)
		if (json_string_at(fresh->inherited, i) &&
		    !json_has_string(installed, json_string_at(fresh->inherited, i)))
			push_string(installed, json_string_at(fresh->inherited, i));
	return installed;
}

json_object *create_event_details(struct task *t, const struct new_sandbox *fresh,
				  json_object *installed)
{
	json_object *details = task_object(t);

	put_string(details, "owner", fresh->spec->owner);
	put_string(details, "purpose", fresh->spec->name_hint);
	put_string(details, "expiresAt", fresh->sandbox.expires_at);
	if (fresh->spec->allow_create_database)
		put_bool(details, "allowCreateDatabase", true);
	dedicated_describe(details, fresh->sandbox.dedicated);
	if (fresh->template_name)
		put_string(details, "templateName", fresh->template_name);
	if (fresh->spec->locale)
		put_string(details, "locale", fresh->spec->locale);
	put(details, "installedExtensions", json_object_get(installed));
	return details;
}

/* Writes the audit event, unless a spare's claim did, and describes the sandbox in the result. */
static void announce(struct task *t, const struct new_sandbox *fresh, json_object *installed)
{
	const struct sandbox *s = &fresh->sandbox;

	if (!s->ready)
		sandbox_audit(t, s,
			      text_equal(fresh->operation, "clone_database") ? fresh->operation
									     : "create_database",
			      create_event_details(t, fresh, installed));
	sandbox_put_id(t, s);
	put_string(t->result, "profile", fresh->profile->name);
	put_string(t->result, "resolvedProfile", fresh->profile->name);
	put_string(t->result, "resolvedPostgresVersion",
		   task_decimal(t, pg_major(s->server->conn)));
	put_string(t->result, "roleName", s->role);
	put_string(t->result, "expiresAt", s->expires_at);
	credential_put_redacted(t, s);
	put(t->result, "installedExtensions", json_object_get(installed));
	put_bool(t->result, "allowCreateDatabase", fresh->spec->allow_create_database);
	dedicated_describe(t->result, s->dedicated);
	if (fresh->spec->allow_create_database && !fresh->profile->managed)
		task_warn(t, "Databases that this role creates are open to other sandboxes until "
			     "it runs REVOKE ALL ON DATABASE ... FROM PUBLIC.");
	if (fresh->method)
		put_string(t->result, "method", fresh->method);
	if (fresh->method || fresh->spec->locale)
		create_put_skipped(t, fresh);
}

void create_explain_failure(struct task *t, const char *tool, const struct profile *profile,
			    unsigned major)
{
	const char *version = major ? task_decimal(t, major) : NULL;
	json_object *handle = task_handle(t, "diagnostic");

	put_string(handle, "tool", tool);
	put_string(handle, "resolvedProfile", profile->name);
	put_string(handle, "resolvedPostgresVersion", version);
	put_string(task_details(t), "resolvedProfile", profile->name);
	if (version)
		put_string(task_details(t), "resolvedPostgresVersion", version);
}

bool create_finish(struct task *t, struct new_sandbox *fresh)
{
	const struct sandbox *s = &fresh->sandbox;
	const bool may_be_lost = fresh->spec->for_one_command || fresh->spec->is_scratch;
	json_object *installed = create_installed(t, fresh);

	leave_cluster(fresh);
	const bool ready = fresh->recorded && t->error.code == E_NONE &&
			   (!s->dedicated || may_be_lost || dedicated_keep(t, s->dedicated)) &&
			   (s->ready || metadata_query(t, s->server, sql_mark_ready,
						       PG_PARAMS(s->id, json_text(installed))));

	if (ready)
		announce(t, fresh, installed);
	else if (fresh->recorded)
		roll_back(t, fresh);
	if (fresh->recorded)
		record_extensions(t, fresh, fresh->extensions);
	if (fresh->locked)
		sandbox_unlock(s);
	if (!ready)
		create_explain_failure(
			t,
			text_equal(fresh->operation, "clone_database") ? fresh->operation
								       : "create_database",
			fresh->profile,
			s->server ? pg_major(s->server->conn) : fresh->profile->major);
	return ready;
}
