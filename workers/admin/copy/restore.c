#include "workers/admin/copy/restore.h"

#include "ipc/base/text.h"
#include "workers/admin/copy/dumper.h"
#include "workers/admin/copy/globals.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/sandbox/queries.h"

enum {
	CHECK_MS = 100 /* between checks of the job's deadline and cancellation */
};

/* Runs a command until the job ends. A backend left running ends when the copy is dropped. */
static bool run_within(struct task *t, const struct job *job, PGconn *conn, const char *sql)
{
	if (!PQsendQuery(conn, sql))
		return pg_fail(t, conn, NULL);
	while (!pg_await(t, conn, CHECK_MS))
		if (!job_check(t, job))
			return false;
	return t->error.code == E_NONE;
}

/* Whether a table caused the error, as when an index's expression raises one. */
static bool is_tables_fault(const struct task *t)
{
	return t->error.code != E_NONE && !job_was_ended(t) && t->error.code != E_DISK_FULL &&
	       t->error.code != E_CONNECTION_FAILED;
}

static bool analyze(struct task *t, const struct job *job, const struct new_sandbox *fresh,
		    PGconn *conn, const PGresult *tables)
{
	/* Restored rows also need the visibility map, which index-only scans are planned by. */
	const char *command = text_equal(fresh->method, "restore") ? "VACUUM (ANALYZE)" : "ANALYZE";
	AUTO_TASK struct task all = task_new();
	AUTO_BUF struct buf names = { 0 };

	for (int i = 0; i < PQntuples(tables); i++)
		buf_printf(&names, "%s%s", i ? ", " : "", pg_text(tables, i, "name"));
	job_progress(job, "Analyzing");
	if (run_within(&all, job, conn, task_printf(&all, "%s %s", command, buf_str(&names))) ||
	    !is_tables_fault(&all))
		return task_inherit(t, &all);
	for (int i = 0; i < PQntuples(tables); i++) {
		AUTO_TASK struct task one = task_new();
		const char *name = pg_text(tables, i, "name");

		if (run_within(&one, job, conn, task_printf(&one, "%s %s", command, name)))
			continue;
		if (!is_tables_fault(&one))
			return task_inherit(t, &one);
		create_note_skipped(fresh, "statistics", name, one.error.message);
	}
	return true;
}

bool restore_analyze(struct task *t, const struct job *job, const struct new_sandbox *fresh,
		     const json_object *settings)
{
	AUTO_TASK struct task session = task_new();
	PGconn *conn = credential_connect(&session, &fresh->sandbox, fresh->password);
	const char *path = get_string(settings, "search_path");
	const PGresult *tables =
		conn ? pg_query(&session, conn,
				task_printf(&session, "SET search_path = pg_catalog, pg_temp;\n%s",
					    sql_unanalyzed_tables),
				PG_NO_PARAMS)
		     : NULL;

	if (PQntuples(tables) > 0 &&
	    pg_query(&session, conn, "SELECT set_config('search_path', $1, false)",
		     PG_PARAMS(path ? path : "public")))
		return analyze(t, job, fresh, conn, tables);
	return task_inherit(t, &session);
}

struct pg_options restore_login(const struct new_sandbox *fresh, const char *database)
{
	struct pg_options options = credential_options(&fresh->sandbox);

	pg_option_set(&options, "dbname", database);
	options.secrets[PG_PASSWORD] = fresh->password;
	return options;
}

/* Sorts an archive's extensions into those that the admin installs, and those that nobody can. */
static bool sort_extensions(struct task *t, struct new_sandbox *fresh, const json_object *found,
			    json_object *first, json_object *skip)
{
	json_object_object_foreach(found, name, schema) {
		AUTO_TASK struct task check = task_new();
		bool by_admin = false;

		(void)schema;
		if (json_has_string(skip, name))
			continue;
		if (extensions_check(&check, fresh->sandbox.server, name, &by_admin)) {
			push_string(fresh->inherited, name);
			if (by_admin)
				push_string(first, name);
			continue;
		}
		if (check.error.code != E_INVALID_EXTENSIONS &&
		    check.error.code != E_EXTENSION_NOT_ALLOWED)
			return task_inherit(t, &check);
		create_note_skipped(fresh, "extension", name, check.error.message);
		push_string(skip, name);
	}
	return true;
}

bool restore_track_statements(struct task *t, const struct new_sandbox *fresh,
			      const json_object *extensions, bool track)
{
	const struct sandbox *s = &fresh->sandbox;

	return !s->server->superuser || !json_has_string(extensions, "pg_stat_statements") ||
	       pg_command(t, s->server->conn, "ALTER ROLE %s SET pg_stat_statements.track = %s",
			  pg_name(t, s->server->conn, s->role), track ? "DEFAULT" : "none");
}

/* If a restore has failed, names the archive's extensions that were left out. */
static void blame_extensions(struct task *t, const json_object *found, const json_object *skip)
{
	for (size_t i = 0; !job_was_ended(t) && i < json_count(skip); i++)
		if (get(found, json_string_at(skip, i)))
			task_extend_error(
				t, "The source's extension %s was left out, which may be why.",
				json_string_at(skip, i));
}

/* Has the dump worker restore the archive into the new database. Returns its answer. */
static const json_object *run_restore(struct task *t, const struct job *job,
				      const struct new_sandbox *fresh,
				      const struct archive *archive, json_object *request,
				      const json_object *found)
{
	const struct pg_options login = restore_login(fresh, fresh->sandbox.name);
	const json_object *restored =
		archive->reader
			? dumper_restore_rows(t, job, &login, request, archive->fd, archive->reader)
			: dumper_ask(t, job, archive->survey ? VERB_LOAD : VERB_RESTORE, &login,
				     request, archive->fd);

	if (!restored)
		blame_extensions(t, found, get(request, "skipExtensions"));
	push_all(fresh->skipped, get(restored, "skipped"));
	return restored;
}

/* Leaves out the archive's extensions that the server lacks. A superuser may make all the others.
 */
static bool sort_available(struct task *t, struct new_sandbox *fresh, const json_object *found,
			   json_object *skip)
{
	json_object_object_foreach(found, name, schema) {
		(void)schema;
		if (json_has_string(skip, name))
			continue;
		const PGresult *rows = pg_query(t, fresh->sandbox.server->conn,
						sql_describe_extension, PG_PARAMS(name));

		if (!rows)
			return false;
		push_string(PQntuples(rows) > 0 ? fresh->inherited : skip, name);
		if (PQntuples(rows) == 0)
			create_note_skipped(fresh, "extension", name,
					    "the server does not have it");
	}
	return true;
}

static void note_made_roles(const struct new_sandbox *fresh, const json_object *roles)
{
	for (size_t i = 0; i < json_count(roles); i++)
		create_note_skipped(fresh, "role", json_string_at(roles, i),
				    "the dump only names it, so it was made without login, "
				    "attributes or memberships. If it was a superuser or bypassed "
				    "row security, its views and functions now see less");
}

/* The event triggers stay disabled from the end of the restore until the last step. */
static bool restore_faithfully(struct task *t, const struct job *job, struct new_sandbox *fresh,
			       const struct archive *archive, json_object *request,
			       const json_object *found)
{
	json_object *first = task_array(t);

	/* An extension that the archive has goes into the schema that the archive gives it. */
	for (size_t i = 0; i < json_count(fresh->extensions); i++)
		if (!get(found, json_string_at(fresh->extensions, i)))
			push_string(first, json_string_at(fresh->extensions, i));
	put_bool(request, "faithful", true);
	put_string(request, "ownRole", get_string(archive->globals, "ownRole"));
	if (!sort_available(t, fresh, found, get(request, "skipExtensions")) ||
	    !create_in_locale(t, fresh, archive->locale) ||
	    !extensions_install_first(t, fresh, first, NULL, put_array(request, "skipSchemas")) ||
	    !globals_before_restore(t, job, fresh, archive->globals))
		return false;
	const json_object *extensions = create_installed(t, fresh);
	const json_object *restored = restore_track_statements(t, fresh, extensions, false)
					      ? run_restore(t, job, fresh, archive, request, found)
					      : NULL;

	note_made_roles(fresh, get(restored, "madeRoles"));
	fresh->has_extensions = restored && extensions_install_rest(t, fresh);
	return fresh->has_extensions && restore_analyze(t, job, fresh, archive->settings) &&
	       restore_track_statements(t, fresh, extensions, true) &&
	       globals_after_restore(t, job, fresh, archive->globals,
				     get_typed(restored, "eventTriggers", json_type_object));
}

bool copy_restore(struct task *t, const struct job *job, struct new_sandbox *fresh,
		  const struct archive *archive)
{
	json_object *request = dumper_request(t, archive->source_major, fresh->sandbox.server),
		    *first = task_array(t);
	const json_object *found = get_typed(
		archive->survey ? archive->survey
				: dumper_ask(t, job, VERB_INSPECT, NULL, request, archive->fd),
		"extensions", json_type_object);
	json_object *skip = put_array(request, "skipExtensions");

	fresh->method = "restore";
	for (size_t i = 0; i < json_count(archive->extras); i++)
		create_note_skipped(fresh, get_string(json_at(archive->extras, i), "kind"),
				    get_string(json_at(archive->extras, i), "name"),
				    "this copy was made from a dump of the sandbox's own database");
	push_all(skip, archive->skip_extensions);
	push_all(first, fresh->extensions);
	put_bool(request, "keepGrants", archive->keep_grants);
	put_bool(request, "lacksPublic", archive->lacks_public);
	put_bool(request, "showAllRows", archive->show_all_rows);
	put(request, "settings", json_object_get(archive->settings));
	put(request, "forced", json_object_get(archive->forced));
	put(request, "relaxedChecks", json_object_get(archive->relaxed_checks));
	put(request, "survey", json_object_get(archive->survey));
	put_bool(request, "schemaOnly", archive->schema_only);
	if (!found)
		return fail(t, E_WORKER_FAILED, "the dump worker listed no extensions");
	if (archive->faithful)
		return restore_faithfully(t, job, fresh, archive, request, found);
	return sort_extensions(t, fresh, found, first, skip) &&
	       create_in_locale(t, fresh, archive->locale) &&
	       extensions_install_first(t, fresh, first, found,
					put_array(request, "skipSchemas")) &&
	       restore_track_statements(t, fresh, first, false) &&
	       run_restore(t, job, fresh, archive, request, found) &&
	       restore_analyze(t, job, fresh, archive->settings) &&
	       restore_track_statements(t, fresh, first, true);
}
