#include "workers/admin/sandbox/extensions.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/admin/core/names.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"

/* pg_stat_statements goes here, since migration tools try to drop every view in public. */
#define STATEMENTS_SCHEMA "pgsandbox"

enum {
	MAX_EXTENSIONS = 25,
	MAX_DEPTH = 10, /* of extensions that require others */
};

bool extensions_normalise(struct task *t, const json_object *given, json_object *names)
{
	for (size_t i = 0; i < json_count(given); i++) {
		const char *name = names_extension(t, json_string_at(given, i));

		if (!name)
			return fail(t, E_INVALID_EXTENSIONS, "\"%.80s\" is no extension's name",
				    text_shown_name(json_string_at(given, i)));
		if (!json_has_string(names, name))
			push_string(names, name);
	}
	return json_count(names) <= MAX_EXTENSIONS ||
	       fail(t, E_INVALID_EXTENSIONS, "%zu extensions are named; the limit is %d",
		    json_count(names), MAX_EXTENSIONS);
}

static const PGresult *describe(struct task *t, const struct server *server, const char *name)
{
	const PGresult *rows = pg_query(t, server->conn, sql_describe_extension, PG_PARAMS(name));

	if (rows && PQntuples(rows) == 0)
		task_set_error(t, E_INVALID_EXTENSIONS, "the server has no extension \"%s\"", name);
	return PQntuples(rows) > 0 ? rows : NULL;
}

/* Adds an extension to `plan`, after all that it requires. The value says whether it is trusted. */
static bool add_to_plan(struct task *t, const struct server *server, const char *name,
			json_object *plan, int depth)
{
	if (get(plan, name))
		return true;
	const PGresult *rows = describe(t, server, name);

	if (!rows)
		return false;
	if (depth > MAX_DEPTH)
		return fail(t, E_INVALID_EXTENSIONS, "extension \"%s\" requires itself", name);
	if (!pg_bool(rows, 0, "trusted") &&
	    !json_has_string(server->profile->allowed_extensions, name))
		return fail(t, E_EXTENSION_NOT_ALLOWED,
			    "extension \"%s\" is not trusted, and profile %s does not allow it",
			    name, server->profile->name);
	const json_object *requires = pg_json(t, rows, 0, "requires");

	for (size_t i = 0; i < json_count(requires); i++)
		if (!add_to_plan(t, server, json_string_at(requires, i), plan, depth + 1))
			return false;
	put_bool(plan, name, pg_bool(rows, 0, "trusted"));
	return true;
}

static bool needs_admin(const json_object *plan)
{
	json_object_object_foreach(plan, name, trusted) {
		(void)name;
		if (!json_object_get_boolean(trusted))
			return true;
	}
	return false;
}

bool extensions_check_all(struct task *t, const struct server *server, const json_object *names,
			  bool superuser, bool *by_admin)
{
	for (size_t i = 0; i < json_count(names); i++) {
		const char *name = json_string_at(names, i);

		if (superuser ? !describe(t, server, name)
			      : !extensions_check(t, server, name, by_admin))
			return false;
	}
	return true;
}

bool extensions_check(struct task *t, const struct server *server, const char *name, bool *by_admin)
{
	json_object *plan = task_object(t);

	if (!add_to_plan(t, server, name, plan, 0))
		return false;
	*by_admin |= needs_admin(plan);
	return true;
}

/* Queries pg_stat_statements, which installs without error even if its library is not preloaded. */
static bool check_usable(struct task *t, PGconn *conn, const char *name, const char *schema)
{
	return !text_equal(name, "pg_stat_statements") ||
	       pg_command(t, conn, "SELECT FROM %s.pg_stat_statements(false) LIMIT 1",
			  pg_name(t, conn, schema));
}

static bool explain_failure(struct task *t, const char *name)
{
	if (t->error.code == E_CONNECTION_FAILED || t->error.code == E_AUTH_FAILED ||
	    t->error.code == E_DISK_FULL || t->error.code == E_CANCELLED)
		return false;
	task_reclassify(t, strstr(t->error.message, "preload") ? E_EXTENSION_SETUP_REQUIRED
							       : E_INVALID_EXTENSIONS);
	task_add_context(t, "extension \"%s\" could not be installed", name);
	return false;
}

/*
 * Opens an admin session without the pinned search path of server_connect_to(): PostGIS's scripts
 * add their schemas to the path that the session started with, and store that as the database's.
 * This is safe because nothing of the sandbox's has run in this database yet.
 */
static PGconn *connect_as_admin(struct task *t, const struct sandbox *s)
{
	struct pg_options options = s->server->login;

	pg_option_set(&options, "dbname", s->name);
	PGconn *conn = pg_connect_for(t, &options);

	return conn && pg_command(t, conn,
				  "SET ROLE NONE; SET statement_timeout = 0; "
				  "SET default_transaction_read_only = off")
		       ? conn
		       : NULL;
}

static bool install_one(struct task *t, const struct new_sandbox *fresh, const char *name,
			bool trusted, const char *schema, json_object *made)
{
	const struct sandbox *s = &fresh->sandbox;
	PGconn *conn = trusted ? credential_connect(t, s, fresh->password) : connect_as_admin(t, s);

	if (!conn)
		return false;
	if (!schema && text_equal(name, "pg_stat_statements"))
		schema = STATEMENTS_SCHEMA;
	if (schema && !text_equal(schema, "public") && !text_equal(schema, "pg_catalog") &&
	    !json_has_string(made, schema)) {
		push_string(made, schema);
		if (!pg_command(t, conn, "CREATE SCHEMA IF NOT EXISTS %s AUTHORIZATION %s",
				pg_name(t, conn, schema), pg_name(t, conn, s->role)))
			return false;
	}
	return pg_command(
		       t, conn,
		       "SET search_path = public, pg_temp; CREATE EXTENSION IF NOT EXISTS %s%s%s",
		       pg_name(t, conn, name), schema ? " WITH SCHEMA " : "",
		       schema ? pg_name(t, conn, schema) : "") &&
	       check_usable(t, conn, name, schema) &&
	       (trusted || !text_starts(name, "postgis") ||
		pg_query(t, conn, sql_grant_postgis_tables, PG_NO_PARAMS));
}

bool extensions_install_first(struct task *t, const struct new_sandbox *fresh,
			      const json_object *names, const json_object *schemas,
			      json_object *made)
{
	const struct dedicated *d = fresh->sandbox.dedicated;
	json_object *plan = task_object(t);

	if (d && d->superuser) /* whose role installs them all */
		return true;
	for (size_t i = 0; i < json_count(names); i++) {
		json_object *own = task_object(t);

		if (!add_to_plan(t, fresh->sandbox.server, json_string_at(names, i), own, 0))
			return false;
		if (needs_admin(own))
			put_all(plan, own);
	}
	json_object_object_foreach(plan, name, trusted) {
		AUTO_TASK struct task one = task_new();

		if (!install_one(&one, fresh, name, json_object_get_boolean(trusted),
				 get_string(schemas, name), made) &&
		    !task_inherit(t, &one))
			return explain_failure(t, name);
	}
	return true;
}

bool extensions_install_rest(struct task *t, const struct new_sandbox *fresh)
{
	AUTO_TASK struct task work = task_new();
	PGconn *conn = json_count(fresh->extensions) > 0 && !fresh->has_extensions
			       ? credential_connect(&work, &fresh->sandbox, fresh->password)
			       : NULL;

	for (size_t i = 0; conn && i < json_count(fresh->extensions); i++) {
		const char *name = json_string_at(fresh->extensions, i);

		if (!pg_command(&work, conn, "CREATE EXTENSION IF NOT EXISTS %s CASCADE",
				pg_name(&work, conn, name)) &&
		    !task_inherit(t, &work))
			return explain_failure(t, name);
	}
	return task_inherit(t, &work);
}

static bool put_lists(struct task *t, PGconn *conn, bool in_sandbox)
{
	const PGresult *rows = pg_query(t, conn, sql_list_extensions, PG_NO_PARAMS);
	json_object *available = put_array(t->result, "availableExtensions");
	json_object *installed = put_array(t->result, "installedExtensions");

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		const char *version = in_sandbox ? pg_text(rows, i, "installed_version") : NULL;
		json_object *entry = push_object(available);

		put_string(entry, "name", pg_text(rows, i, "name"));
		put_string(entry, "defaultVersion", pg_text(rows, i, "default_version"));
		put_string(entry, "installedVersion", version);
		put_string(entry, "comment", pg_text(rows, i, "comment"));
		put_bool(entry, "trusted", pg_bool(rows, i, "trusted"));
		if (!version)
			continue;
		put_string(entry = push_object(installed), "name", pg_text(rows, i, "name"));
		put_string(entry, "version", version);
	}
	return rows != NULL;
}

bool verb_list_extensions(struct task *t, struct admin *a, const void *input)
{
	const struct selector *selector = &((const struct selector_args *)input)->selector;
	const bool in_sandbox = selector_names_sandbox(selector);
	const struct profile *profile =
		in_sandbox ? NULL : profiles_resolve(t, a, &selector->target);
	struct sandbox s = { .server = profile ? server_open(t, a, profile, START_ALWAYS) : NULL };

	if (profile && !s.server)
		create_explain_failure(t, "list_extensions", profile, profile->major);
	if (in_sandbox ? !(sandbox_find(t, a, selector, &s) && sandbox_enter(t, &s)) : !s.server)
		return false;
	PGconn *conn = in_sandbox ? server_connect_to(t, s.server, s.name, NULL) : s.server->conn;

	put_string(t->result, "scope", in_sandbox ? "sandbox" : "profile");
	put_string(t->result, "profile", s.server->profile->name);
	put_string(t->result, "resolvedProfile", s.server->profile->name);
	put_string(t->result, "resolvedPostgresVersion", task_decimal(t, pg_major(s.server->conn)));
	sandbox_put_id(t, &s);
	put(t->result, "allowedExtensions", json_object_get(s.server->profile->allowed_extensions));
	return conn && put_lists(t, conn, in_sandbox);
}
