#include "workers/admin/metadata.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/text.h"
#include "workers/admin/queries.h"

enum {
	METADATA_FORMAT = 1
};

PGresult *metadata_query(struct task *t, const struct server *server, const char *sql,
			 struct pg_params params)
{
	AUTO_BUF struct buf text = { 0 };

	for (const char *mark; (mark = strstr(sql, ":meta.")); sql = mark + strlen(":meta")) {
		buf_add(&text, sql, (size_t)(mark - sql));
		buf_add_str(&text, server->schema);
	}
	buf_add_str(&text, sql);
	return pg_query(t, server->conn, buf_str(&text), params);
}

bool metadata_finish(struct task *t, const struct server *server)
{
	const bool failed = t->error.code != E_NONE;

	return pg_command(t, server->conn, "%s", failed ? "ROLLBACK" : "COMMIT") && !failed;
}

const char *metadata_time(struct task *t, const PGresult *rows, int row, const char *column)
{
	const char *text = pg_text(rows, row, column); /* 2024-01-02 03:04:05.6+00 */
	const size_t date_len = 10, whole_len = 19;

	if (!text || strlen(text) <= whole_len || text[date_len] != ' ')
		return text;
	const int digits = text[whole_len] == '.' ? (int)strspn(text + whole_len + 1, DIGITS) : 0;

	return task_printf(t, "%.10sT%.8s.%.*s%.*sZ", text, text + date_len + 1, digits,
			   text + whole_len + 1, 6 - digits, "000000");
}

bool metadata_check_format(struct task *t, const struct server *server)
{
	const PGresult *rows = metadata_query(t, server, sql_format_version, PG_NO_PARAMS);

	return rows && (pg_int(rows, 0, "version") <= METADATA_FORMAT ||
			fail(t, E_UNSUPPORTED_FORMAT,
			     "the metadata of profile %s has format %" PRId64
			     ", from a newer pgsandbox; this one knows format %d",
			     server->profile->name, pg_int(rows, 0, "version"), METADATA_FORMAT));
}

static const PGresult *locate(struct task *t, const struct server *server)
{
	return pg_query(t, server->conn, sql_locate_metadata, PG_NO_PARAMS);
}

static bool create_own_database(struct task *t, PGconn *conn, const char *name)
{
	if (pg_command(t, conn, "CREATE DATABASE %s TEMPLATE template0", pg_name(t, conn, name)))
		return true;
	if (!pg_failed_with(t, "42P04") && !pg_failed_with(t, "23505"))
		return with_hint(t, "The admin role needs CREATEDB and CREATEROLE.");
	task_forgive(t); /* someone else was first; its owner is checked on arrival */
	return true;
}

/* For an admin that may not create tables where its URL leads, as in `postgres` since 15. */
static const PGresult *move_to_own_database(struct task *t, struct server *server,
					    const PGresult *here)
{
	const char *name = pg_text(here, 0, "own_database");

	if (!pg_bool(here, 0, "own_database_exists") && !create_own_database(t, server->conn, name))
		return NULL;
	pg_option_set(&server->login, "dbname", task_strdup(&server->scope, name));
	PQfinish(server->conn);
	server->conn = pg_connect(t, &server->login);
	const PGresult *there = server->conn ? locate(t, server) : NULL;

	if (there && !(pg_bool(there, 0, "own_database_exists") && pg_text(there, 0, "schema"))) {
		task_set_error(t, E_METADATA_UNTRUSTED, "the database %s belongs to another role",
			       name);
		return NULL;
	}
	return there;
}

static bool create_tables(struct task *t, const struct server *server, const char *own_database)
{
	if (!pg_command(t, server->conn, "BEGIN"))
		return false;
	/* Of a crowd that comes at once, one does it: the script locks out those who are at work.
	 */
	const PGresult *found = pg_query(t, server->conn, sql_lock_metadata, PG_NO_PARAMS)
					? locate(t, server)
					: NULL;

	if (found && !pg_bool(found, 0, "complete") &&
	    metadata_query(t, server, sql_create_metadata, PG_NO_PARAMS) &&
	    text_equal(PQdb(server->conn), own_database) &&
	    !pg_command(t, server->conn, "REVOKE ALL ON DATABASE %s FROM PUBLIC",
			pg_name(t, server->conn, own_database)))
		task_extend_error(t, "The metadata's database could not be closed to other roles.");
	return metadata_finish(t, server);
}

bool metadata_open(struct task *t, struct server *server)
{
	const PGresult *found = locate(t, server);

	if (found && !pg_bool(found, 0, "has_tables") &&
	    (pg_bool(found, 0, "own_database_exists") || !pg_text(found, 0, "schema")))
		found = move_to_own_database(t, server, found);
	if (!found)
		return false;
	if (pg_text(found, 0, "stranger"))
		return fail(t, E_METADATA_UNTRUSTED,
			    "in schema %s of database %s, %s, not to the admin or a superuser",
			    pg_text(found, 0, "schema"), PQdb(server->conn),
			    pg_text(found, 0, "stranger"));
	server->superuser = pg_bool(found, 0, "superuser");
	server->schema =
		task_strdup(&server->scope, pg_name(t, server->conn, pg_text(found, 0, "schema")));
	/* First, since a newer format may well have other tables. */
	if (pg_bool(found, 0, "has_format") && !metadata_check_format(t, server))
		return false;
	return pg_bool(found, 0, "complete") ||
	       create_tables(t, server, pg_text(found, 0, "own_database"));
}
