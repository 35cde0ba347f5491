#include "workers/admin/copy/copy.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/admin/copy/cluster_copy.h"
#include "workers/admin/copy/dumper.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/copy/restore.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/placement/placement.h"
#include "workers/admin/pool/queries.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/sandbox/recovery.h"
#include "workers/admin/session/session.h"

bool copy_check_majors(struct task *t, unsigned source_major, const struct server *server)
{
	const unsigned target_major = pg_major(server->conn);

	if (source_major <= target_major)
		return true;
	task_set_error(t, E_RESTORE_INCOMPATIBLE,
		       "the source is Postgres %u, which cannot be restored into %u", source_major,
		       target_major);
	put_string(task_details(t), "sourceVersion", task_decimal(t, source_major));
	put_string(task_details(t), "targetVersion", task_decimal(t, target_major));
	put_string(task_details(t), "requestedVersion", task_decimal(t, target_major));
	return false;
}

/*
 * Grants the new role the source's privileges, or revokes them. That is safe while nobody else has
 * its password. They are revoked before a restore runs any of the source's code.
 */
static bool lend_privileges(struct task *t, const struct new_sandbox *fresh,
			    const struct sandbox *source, bool lent)
{
	const struct server *server = fresh->sandbox.server;
	const char *role = pg_name(t, server->conn, fresh->sandbox.role);

	return (!server->superuser ||
		pg_command(t, server->conn, "ALTER ROLE %s %sBYPASSRLS", role, lent ? "" : "NO")) &&
	       (source == &fresh->sandbox ||
		pg_command(t, server->conn, "%s %s %s %s", lent ? "GRANT" : "REVOKE",
			   pg_name(t, server->conn, source->role), lent ? "TO" : "FROM", role));
}

bool copy_dump(struct task *t, const struct job *job, const struct new_sandbox *fresh,
	       const struct sandbox *source, struct archive *archive)
{
	const struct server *server = fresh->sandbox.server;
	struct pg_options login = restore_login(fresh, source->name);
	json_object *request = dumper_request(t, pg_major(server->conn), server);

	*archive =
		(struct archive){ state_scratch(t, server->state), pg_major(server->conn), true };
	put_bool(request, "keepGrants", true);
	put_bool(request, "liftForced", source == &fresh->sandbox && !server->superuser);
	/* Otherwise the source's settings could switch us to its role, which lacks BYPASSRLS. */
	pg_option_set(
		&login, "options",
		task_printf(t, "%s -c role=none",
			    pg_option(&login, "options") ? pg_option(&login, "options") : ""));
	const json_object *dumped =
		archive->fd >= 0 && lend_privileges(t, fresh, source, true)
			? dumper_ask(t, job, VERB_DUMP, &login, request, archive->fd)
			: NULL;

	if (!dumped && strstr(t->error.message, "row-level security"))
		task_set_hint(t, "Close the source's sessions and try again: with any open, forced "
				 "row security takes a superuser admin.");
	archive->lacks_public = get_bool(dumped, "lacksPublic");
	archive->forced = get_typed(dumped, "forced", json_type_array);
	return dumped && lend_privileges(t, fresh, source, false) &&
	       (archive->locale = pg_locale_of(t, server->conn, source->name));
}

static bool is_idle(struct task *t, const struct sandbox *s)
{
	for (const int64_t deadline_ms = now_ms() + COPY_LEAVING_MS; now_ms() < deadline_ms;
	     sleep_ms(2)) {
		const PGresult *rows = pg_try(t, s->server->conn, sql_database_sessions,
					      PG_PARAMS(s->name, "false"));

		if (rows && PQntuples(rows) == 0)
			return true;
		session_evict(s);
	}
	return false;
}

bool copy_needs_restore(const struct new_sandbox *fresh)
{
	return fresh->needs_admin || fresh->spec->locale;
}

bool copy_sandbox(struct task *t, const struct job *job, struct new_sandbox *fresh,
		  const struct sandbox *source, json_object *settings)
{
	struct archive archive = { .fd = -1 };

	if (!sandbox_lock_for_job(t, job, source))
		return false;
	job_progress(job, "Copying");
	const json_object *extensions = copy_extensions_of(t, source);
	const bool native = extensions && !copy_needs_restore(fresh) && is_idle(t, source) &&
			    native_copy(fresh, source);

	/* Unlock first: a dump can wait long for a table, and must not block a delete. */
	sandbox_unlock(source);
	if (!extensions)
		return false;
	recovery_warn(t, source);
	if (native)
		return restore_track_statements(t, fresh, extensions, false) &&
		       restore_analyze(t, job, fresh, settings) &&
		       restore_track_statements(t, fresh, extensions, true) && job_check(t, job);
	if (!copy_dump(t, job, fresh, source, &archive))
		return false;
	archive.settings = settings;
	return copy_restore(t, job, fresh, &archive);
}

json_object *copy_settings_of(struct task *t, const struct sandbox *s)
{
	const PGresult *rows =
		pg_query(t, s->server->conn, sql_database_settings, PG_PARAMS(s->name, s->role));
	json_object *settings = rows ? task_object(t) : NULL;

	for (int i = 0; rows && i < PQntuples(rows); i++)
		put_string(settings, pg_text(rows, i, "name"), pg_text(rows, i, "value"));
	return settings;
}

bool copy_settings(struct task *t, const struct new_sandbox *fresh, const json_object *settings)
{
	if (!settings || json_object_object_length(settings) == 0)
		return true;
	AUTO_TASK struct task session = task_new();
	PGconn *conn = credential_connect(&session, &fresh->sandbox, fresh->password);

	if (!conn)
		return task_inherit(t, &session);
	json_object_object_foreach(settings, name, value) {
		AUTO_TASK struct task one = task_new();

		/* Set through the session, as a list such as search_path is stored quoted. */
		if (json_object_is_type(value, json_type_string) &&
		    !pg_command(&one, conn,
				"SELECT pg_catalog.set_config(%s, %s, true); "
				"ALTER DATABASE %s SET %s FROM CURRENT",
				pg_literal(&one, conn, name),
				pg_literal(&one, conn, json_object_get_string(value)),
				pg_name(&one, conn, fresh->sandbox.name),
				pg_name(&one, conn, name)))
			create_note_skipped(fresh, "setting", name, one.error.message);
	}
	return true;
}

json_object *copy_extensions_of(struct task *t, const struct sandbox *s)
{
	const PGresult *rows = metadata_query(t, s->server, sql_describe_sandbox, PG_PARAMS(s->id));
	json_object *names = pg_json(t, rows, 0, "extensions");

	if (!names)
		task_set_error(t, E_DATABASE_NOT_FOUND, "sandbox %s has just been deleted", s->id);
	return names;
}

bool fork_fill(struct task *t, struct admin *a, const struct copy_args *args,
	       struct new_sandbox *fresh, struct sandbox *source)
{
	const struct job job = job_new(a, args->timeout_seconds);
	json_object *extensions = NULL, *settings = NULL;
	json_object *described = task_object(t);
	struct sandbox_spec *spec = task_alloc(t, 1, sizeof(*spec));

	if (!sandbox_find(t, a, &args->selector, source) ||
	    !(extensions = copy_extensions_of(t, source)) ||
	    !(source->dedicated || (settings = copy_settings_of(t, source))))
		return false;
	dedicated_describe(described, source->dedicated);
	*spec = dedicated_inherit(t, &args->spec, described);
	if (!create_prepare(t, a, source->server->profile, spec, "fork_database", fresh))
		return true;
	if (fresh->sandbox.dedicated
		    ? cluster_copy_sandbox(t, &job, fresh, source) &&
			      extensions_install_rest(t, fresh)
		    : create_begin(t, fresh) && copy_sandbox(t, &job, fresh, source, settings) &&
			      extensions_install_rest(t, fresh) &&
			      copy_settings(t, fresh, settings))
		fresh->inherited = extensions;
	return true;
}

bool verb_fork(struct task *t, struct admin *a, const void *input)
{
	struct sandbox source;
	struct new_sandbox fresh;

	if (!fork_fill(t, a, input, &fresh, &source) || !create_finish(t, &fresh))
		return false;
	put_string(t->result, "sourceDatabaseId", source.id);
	return true;
}
