#include "workers/admin/sandbox/database.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/sandbox/queries.h"

/*
 * Makes the sandbox's role the owner of `public` in a new copy of template0, so that migrations can
 * drop it. If the admin may not do that, lets the role create objects in it.
 */
static bool public_schema_give_to_owner(struct task *t, const struct sandbox *s)
{
	/* Stock Postgres gives it to the database's owner from 15 on. Azure's does not. */
	if (s->server->superuser && pg_major(s->server->conn) >= 15)
		return true;
	AUTO_TASK struct task session = task_new();
	PGconn *conn = server_connect_to(&session, s->server, s->name, NULL);

	/* The admin's login may be kept to one database, and still make sandboxes that work. */
	if (!conn && (session.error.code == E_AUTH_FAILED || pg_failed_with(&session, "42501")))
		return true;
	const PGresult *row =
		conn ? pg_query(&session, conn, sql_own_public_schema, PG_NO_PARAMS) : NULL;

	if (!row)
		return task_inherit(t, &session);
	if (PQntuples(row) == 0)
		return true;
	task_set_error(t, E_PERMISSION_DENIED,
		       "a sandbox could not create tables: this server gives the schema public to "
		       "%s, for whom the admin may not act",
		       pg_text(row, 0, "owner"));
	return with_hint(t, "Make the admin a member of %s.", pg_text(row, 0, "owner"));
}

/*
 * Copying a database's files, instead of writing it through the WAL, takes two checkpoints and a
 * sync of each file. So with fsync it pays only for a large database.
 */
const char *create_strategy(struct task *t, const struct server *server, const char *template)
{
	const int64_t large_bytes = (int64_t)MIB(64);

	if (!server->profile->managed || pg_major(server->conn) < 15)
		return "";
	const PGresult *row = server->fsync && template ? pg_try(t, server->conn, sql_database_size,
								 PG_PARAMS(template))
							: NULL;

	return !server->fsync || (row && pg_int(row, 0, "bytes") >= large_bytes)
		       ? " STRATEGY file_copy"
		       : "";
}

bool create_database(struct task *t, const struct sandbox *s, const char *template,
		     const char *locale_clause)
{
	PGconn *conn = s->server->conn;
	const char *name = pg_name(t, conn, s->name);
	const char *strategy = create_strategy(t, s->server, template);

	/* A dedicated cluster has no neighbours, and a copy of the base has the database already.
	 */
	if (s->dedicated)
		return !locale_clause[0] ||
		       (pg_command(t, conn, "DROP DATABASE IF EXISTS %s", name) &&
			pg_command(t, conn, "CREATE DATABASE %s OWNER %s TEMPLATE template0%s%s",
				   name, pg_name(t, conn, s->role), strategy, locale_clause) &&
			public_schema_give_to_owner(t, s));
	/*
	 * No other role can have entered template0. The new database refuses connections until
	 * PUBLIC has lost CONNECT.
	 */
	return (pg_command(t, conn,
			   "CREATE DATABASE %s OWNER %s TEMPLATE %s ALLOW_CONNECTIONS false%s%s",
			   name, pg_name(t, conn, s->role),
			   template ? pg_name(t, conn, template) : "template0", strategy,
			   locale_clause) ||
		create_hint_privileges(t)) &&
	       pg_command(t, conn,
			  "REVOKE ALL ON DATABASE %s FROM PUBLIC; ALTER DATABASE %s "
			  "ALLOW_CONNECTIONS true",
			  name, name) &&
	       (template || public_schema_give_to_owner(t, s));
}

void create_note_skipped(const struct new_sandbox *fresh, const char *kind, const char *name,
			 const char *reason)
{
	json_object *row = push_object(fresh->skipped);

	put_string(row, "kind", kind);
	put_string(row, "name", name);
	put_string(row, "reason", reason);
}

/*
 * Describes a caller's locale as pg_locale_of() would. A name such as en_US.UTF-8 or C is libc's,
 * and may give the encoding. One such as en-US is ICU's.
 */
static json_object *locale_named(struct task *t, const char *name, const char *encoding)
{
	json_object *locale = task_object(t);
	const char *codeset = strchr(name, '.');
	const bool bytewise = text_equal(name, "C") || text_equal(name, "POSIX");
	const bool libc = bytewise || strpbrk(name, "_.");

	put_string(locale, "encoding",
		   codeset ? task_printf(t, "%.*s", (int)strcspn(codeset + 1, "@"), codeset + 1)
			   : encoding);
	put_string(locale, "provider", libc ? "libc" : "icu");
	if (libc && !bytewise && !codeset && text_equal(encoding, "UTF8"))
		name = task_printf(t, "%s.UTF-8", name);
	put_string(locale, "collate", libc ? name : NULL);
	put_string(locale, "ctype", libc ? name : NULL);
	put_string(locale, "name", libc ? NULL : name);
	return locale;
}

/* Whether the error means that the server has no such locale, encoding, pair of the two, or ICU. */
static bool lacks_locale(const struct task *t)
{
	return text_in(t->error.sqlstate,
		       (const char *const[]){ "42809", "42704", "22023", "0A000", NULL });
}

bool create_in_locale(struct task *t, const struct new_sandbox *fresh, const json_object *inherited)
{
	const struct sandbox *s = &fresh->sandbox;
	const char *asked = fresh->spec->locale, *encoding = get_string(inherited, "encoding");
	const json_object *locale =
		asked ? locale_named(t, asked, encoding ? encoding : "UTF8") : inherited;

	if (!locale)
		return create_database(t, s, NULL, "");
	const char *name = get_string(locale, get(locale, "name") ? "name" : "collate");
	const bool before_icu = pg_major(s->server->conn) < 15;
	const char *refusal = before_icu && text_equal(get_string(locale, "provider"), "icu")
				      ? "an ICU locale needs Postgres 15 or later"
				      : "it knows no such language";
	const PGresult *choices =
		pg_query(t, s->server->conn, sql_locale_choices,
			 PG_PARAMS(get_string(locale, "encoding"), get_string(locale, "provider"),
				   get_string(locale, "collate"), get_string(locale, "ctype"),
				   get_string(locale, "name"), get_string(locale, "rules"),
				   asked ? "true" : "false"));

	for (int i = 0; choices && i < PQntuples(choices); i++) {
		AUTO_TASK struct task attempt = task_new();

		if (create_database(&attempt, s, NULL, pg_text(choices, i, "clause"))) {
			if (!pg_bool(choices, i, "exact"))
				create_note_skipped(
					fresh, "locale", name,
					task_printf(t,
						    "the server lacks it, in whole or in part; the "
						    "database has the nearest, %s",
						    pg_text(choices, i, "description")));
			return task_inherit(t, &attempt);
		}
		if (!lacks_locale(&attempt))
			return task_inherit(t, &attempt);
		refusal = task_strdup(t, attempt.error.message);
	}
	return choices && (fail(t, asked ? E_INVALID_ARGUMENTS : E_RESTORE_FAILED,
				"the server cannot make a database in locale \"%s\": %s",
				asked ? asked : name, refusal) ||
			   with_hint(t, "Pass a locale such as %sen_US.UTF-8 (libc) or C.",
				     before_icu ? "" : "en-US (ICU), "));
}

bool create_empty(struct task *t, const struct new_sandbox *fresh)
{
	return (fresh->claimed || create_in_locale(t, fresh, NULL)) &&
	       extensions_install_first(t, fresh, fresh->extensions, NULL, task_array(t)) &&
	       extensions_install_rest(t, fresh);
}

bool native_reassign(struct task *t, const struct server *server, const char *database,
		     const char *old, const char *new)
{
	return server_query_in(
		t, server, database,
		task_printf(t, "SET pgsandbox.old_role = %s; SET pgsandbox.new_role = %s;\n%s",
			    pg_literal(t, server->conn, old), pg_literal(t, server->conn, new),
			    sql_hand_over));
}

bool native_check_roles(struct task *t, const struct sandbox *s)
{
	const PGresult *rows =
		pg_query(t, s->server->conn, sql_other_role, PG_PARAMS(s->name, s->role));

	return rows && (PQntuples(rows) == 0 || fail(t, E_RESTORE_FAILED, "it names the role %s",
						     pg_text(rows, 0, "name")));
}

bool native_copy(struct new_sandbox *fresh, const struct sandbox *source)
{
	const struct sandbox *s = &fresh->sandbox;
	PGconn *conn = s->server->conn;
	AUTO_TASK struct task t = task_new();

	if (create_database(&t, s, source->name, "") &&
	    native_reassign(&t, s->server, s->name, source->role, s->role) &&
	    native_check_roles(&t, s)) {
		fresh->method = "native";
		return true;
	}
	/* If this fails, so will the restore's CREATE DATABASE, which reports the error. */
	PQclear(PQexec(conn,
		       task_printf(&t, "DROP DATABASE IF EXISTS %s", pg_name(&t, conn, s->name))));
	return false;
}
