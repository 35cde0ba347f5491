/*
 * Reads what a dump of one database lacks, as JSON that a server of any later major can take. Each
 * member but the names of a former sandbox is an array, whose query describes it.
 */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "workers/dump/faithful.h"
#include "workers/dump/queries.h"

/* A template's metadata holds the globals, and must stay within what is read back. */
#define MAX_GLOBALS_BYTES MIB(8)

struct reader {
	PGconn *conn;
	size_t bytes;
};

/* Adds the rows of a query as the array `key`. A hosted server may keep a catalog from us. */
static bool read_part(struct task *t, struct reader *r, const char *key, const char *sql,
		      struct pg_params params)
{
	AUTO_TASK struct task part = task_new();
	const PGresult *rows = pg_query(&part, r->conn, sql, params);
	json_object *items = put_array(t->result, key);

	if (!rows && !pg_failed_with(&part, "42501"))
		return task_inherit(t, &part);
	if (!rows)
		push_string(get(t->result, "unreadable"), key);
	for (int i = 0; i < PQntuples(rows); i++) {
		r->bytes += (size_t)PQgetlength(rows, i, 0);
		if (r->bytes > MAX_GLOBALS_BYTES)
			return fail(
				t, E_RESTORE_FAILED,
				"the source's roles, memberships and settings take over %zu MiB",
				(size_t)(MAX_GLOBALS_BYTES / MIB(1)));
		push(items, json_object_get(pg_json(&part, rows, i, "item")));
	}
	return true;
}

/* Adds the values that the source's sessions start with, unless its database sets them. */
static bool read_session_settings(struct task *t, PGconn *conn)
{
	const PGresult *rows = pg_query(t, conn, sql_source_settings, PG_NO_PARAMS);
	json_object *settings = put_array(t->result, "sessionSettings");

	for (int i = 0; i < PQntuples(rows); i++) {
		const char *origin = pg_text(rows, i, "origin");

		if (text_equal(origin, "database"))
			continue;
		json_object *setting = push_object(settings);

		put_string(setting, "name", pg_text(rows, i, "name"));
		put_string(setting, "value", pg_text(rows, i, "value"));
		put_bool(setting, "ofLogin", text_equal(origin, "login"));
	}
	return rows != NULL;
}

bool job_read_globals(struct task *t, const struct job *job)
{
	const char *own_role = job->args->own_role;
	const struct pg_params admin = PG_PARAMS(CLUSTER_ADMIN_ROLE);
	struct reader r = { pg_connect_for(t, &job->options) };

	if (!r.conn || !pg_command(t, r.conn, "%sSET search_path = pg_catalog, pg_temp",
				   own_role ? "SET ROLE NONE; SET statement_timeout = 0; " : ""))
		return false;
	put_array(t->result, "unreadable");
	put_string(t->result, "ownRole", own_role ? own_role : faithful_role_of(t, PQdb(r.conn)));
	put_string(t->result, "ownDatabase", own_role ? PQdb(r.conn) : NULL);
	if (!read_part(t, &r, "roles", sql_globals_roles, admin) ||
	    !read_part(t, &r, "memberships", sql_globals_memberships, admin) ||
	    !read_part(t, &r, "settings", sql_globals_settings, admin) ||
	    !read_part(t, &r, "objects", sql_globals_objects, PG_NO_PARAMS) ||
	    !read_part(t, &r, "tablespaces", sql_globals_tablespaces, PG_NO_PARAMS) ||
	    (pg_major(r.conn) >= 15 &&
	     !read_part(t, &r, "parameterGrants", sql_globals_parameter_grants, PG_NO_PARAMS)))
		return false;
	if (!own_role)
		return read_session_settings(t, r.conn);
	return read_part(t, &r, "passwords", sql_globals_passwords,
			 PG_PARAMS(CLUSTER_ADMIN_ROLE, own_role)) &&
	       read_part(t, &r, "systemSettings", sql_globals_system_settings, PG_NO_PARAMS);
}
