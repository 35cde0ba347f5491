/* Applies one file of a plain folder of migrations, once: a table in the sandbox lists them. */
#include <string.h>

#include "ipc/args/migration.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "ipc/sql/migration_file.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/migration/runner.h"
#include "workers/sql/session/verbs.h"

static bool apply(struct task *t, struct session *session, const struct migration_args *args)
{
	const char *name = args->file_name, *sql = args->sql ? args->sql : "";
	const struct migration_file file = migration_file_read(t, sql, strlen(sql));
	const struct sha256 hash = sha256_of(sql, strlen(sql));
	PGconn *conn = session->conn;

	if (file.flaw)
		return fail(t, E_MIGRATION_FILE, "it is a %s file, and its %s", file.migrator,
			    file.flaw) ||
		       with_hint(t, "Mend the file, or store %s as the migrationCommand.",
				 file.migrator);
	const PGresult *row =
		pg_command(t, conn, "%s", sql_history_open)
			? pg_query(t, conn, sql_history_find, PG_PARAMS(name, hash.hex))
			: NULL;

	if (!row)
		return false;
	const char *earlier = pg_text(row, 0, "sha256");
	json_object *twins = earlier ? NULL : pg_json(t, row, 0, "twins");
	const bool renamed = args->former_name && json_has_string(twins, args->former_name);

	/* Only the front can tell whether a file with the same text is still in the repository. */
	if (twins && !args->former_name) {
		put(t->result, "twins", json_object_get(twins));
		return true;
	}
	put_bool(t->result, "applied", !earlier && !renamed);
	put_int(t->result, "filesInHistory", pg_int(row, 0, "files") + (!earlier && !renamed));
	if (renamed)
		return pg_query(t, conn, sql_history_rename, PG_PARAMS(args->former_name, name));
	if (earlier)
		return text_equal(earlier, hash.hex) ||
		       fail(t, E_MIGRATION_FILE, "it has changed since it was applied") ||
		       with_hint(t, "Put the change in a new file, or call reset_database with "
				    "migrated, which loses the sandbox's rows.");
	runner_apply(t, session, sql,
		     task_printf(t,
				 "RESET SESSION AUTHORIZATION; RESET ROLE; INSERT INTO "
				 "pgsandbox_migrations.applied VALUES (%s, '%s')",
				 pg_literal(t, conn, name), hash.hex));
	return t->error.code == E_NONE;
}

bool verb_apply_file(struct task *t, struct request *request)
{
	const bool ok = apply(t, request->session, request->args);

	session_reset(request->session); /* no file inherits another's settings */
	return ok;
}
