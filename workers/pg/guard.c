#include "workers/pg/guard.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/pg/queries.h"

enum {
	OLDEST_MAJOR = 13
};

/* clang-format off */
/* A name that ends with * is a prefix. */
static const struct {
	const char *reason;
	const char *const *names;
} refused_calls[] = {
	{ "acts on other sessions", (const char *const[]){
		"pg_cancel_backend", "pg_terminate_backend", "pg_advisory_*", "pg_try_advisory_*",
		"pg_log_backend_memory_contexts", NULL } },
	{ "runs SQL that cannot be checked", (const char *const[]){
		"dblink", "dblink_connect*", "dblink_exec", "dblink_open", "dblink_send_query",
		"pg_background_*", "query_to_xml*", "ts_stat", "ts_rewrite", "crosstab", "crosstab2",
		"crosstab3", "crosstab4", "connectby", "xpath_table", NULL } },
	{ "can lift read-only mode; use SET", (const char *const[]){ "set_config", NULL } },
	{ "writes in spite of read-only mode", (const char *const[]){
		"lo_creat", "lo_create", "lo_export", "lo_from_bytea", "lo_import", "lo_put",
		"lo_truncate", "lo_truncate64", "lo_unlink", "lowrite", "pg_file_rename*",
		"pg_file_sync", "pg_file_unlink", "pg_file_write", "brin_summarize_*",
		"brin_desummarize_range", "gin_clean_pending_list", "heap_force_*",
		"pg_truncate_visibility_map", "pg_import_system_collations", "pg_restore_*",
		"pg_clear_*", "pg_logical_emit_message", NULL } },
	{ "changes the server's state", (const char *const[]){
		"pg_reload_conf", "pg_rotate_logfile*", "pg_switch_wal", "pg_promote",
		"pg_wal_replay_*", "pg_backup_start", "pg_backup_stop", "pg_start_backup",
		"pg_stop_backup", "pg_create_*", "pg_copy_*", "pg_drop_replication_slot",
		"pg_replication_slot_advance", "pg_sync_replication_slots", "pg_logical_slot_get_*",
		"pg_replication_origin_advance", "pg_replication_origin_create",
		"pg_replication_origin_drop", "pg_replication_origin_session_setup",
		"pg_log_standby_snapshot", "pg_stat_reset*", "pg_stat_statements_reset", NULL } },
};
/* clang-format on */

static bool refuse_role(struct task *t, const char *source, const PGresult *login)
{
	const char *role = pg_text(login, 0, "role"), *power = pg_text(login, 0, "power");

	return fail(t, E_SOURCE_SUPERUSER,
		    "the role \"%s\" of the source \"%s\" %s, which a read-only transaction does "
		    "not restrain",
		    role, source,
		    text_equal(role, power)
			    ? "is a superuser"
			    : task_printf(t, "has a superuser's powers through \"%s\"", power));
}

static bool check_major(struct task *t, const PGconn *conn, const char *source)
{
	return pg_major(conn) >= OLDEST_MAJOR ||
	       fail(t, E_VERSION_MISMATCH,
		    "the source \"%s\" runs Postgres %u; reading one takes %d or later", source,
		    pg_major(conn), OLDEST_MAJOR) ||
	       with_hint(t, "Clone it with clone_database, and read the clone.");
}

static bool check_login(struct task *t, const PGresult *login, const char *source,
			bool allow_superuser)
{
	if (PQntuples(login) != 1)
		return fail(t, E_CONNECTION_FAILED,
			    "the source's server does not list our session");
	return !pg_text(login, 0, "power") || allow_superuser || refuse_role(t, source, login);
}

const PGresult *guard_enter(struct task *t, PGconn *conn, const char *source, bool allow_superuser,
			    struct source_guard *guard)
{
	if (!check_major(t, conn, source))
		return NULL;
	/* One message, and so one transaction. */
	const PGresult *login =
		pg_query(t, conn,
			 task_printf(t,
				     "SET LOCAL search_path = pg_catalog, pg_temp; "
				     "SET LOCAL ROLE NONE; SET LOCAL statement_timeout = 5000; "
				     "SET LOCAL jit = off; WITH outlets AS (\n%s)\n%s",
				     sql_source_outlets, sql_source_login),
			 PG_NO_PARAMS);

	if (!login || !check_login(t, login, source, allow_superuser))
		return NULL;
	guard->conn = conn;
	guard->outlet = pg_text(login, 0, "outlet");
	guard->outlet_functions = pg_text(login, 0, "outlet_functions");
	guard->has_row_security = pg_bool(login, 0, "has_row_security");
	return login;
}

static const char *reason_to_refuse(const char *word)
{
	for (size_t i = 0; i < COUNT_OF(refused_calls); i++)
		for (const char *const *name = refused_calls[i].names; *name; name++) {
			const size_t len = strcspn(*name, "*");

			if (strncmp(word, *name, len) == 0 && ((*name)[len] || !word[len]))
				return refused_calls[i].reason;
		}
	return NULL;
}

static bool admit_word(struct task *t, const struct word *word)
{
	/* (x).f calls f(x). */
	const char *reason =
		word->before_parenthesis || word->after_dot ? reason_to_refuse(word->text) : NULL;

	if (word->starts_escaped_name)
		return fail(t, E_READONLY_VIOLATION,
			    "a source takes no name with Unicode escapes") ||
		       with_hint(t, "Write the name's own characters, in double quotes.");
	if (!reason)
		return true;
	task_set_error(t, E_READONLY_VIOLATION, "%s is refused on a source, since it %s",
		       word->text, reason);
	return !word->before_parenthesis &&
	       with_hint(t, "After a dot it may be a call. If it is a column or a table, leave out "
			    "what qualifies it.");
}

bool guard_admit_calls(struct task *t, const PGconn *conn, const struct statement *statement)
{
	const bool standard = pg_standard_strings(conn);
	struct splitter words = split_begin(statement->text, statement->len);
	bool names_settings = false;

	for (struct word word; split_next_word(&words, standard, &word);) {
		if (!admit_word(t, &word))
			return false;
		names_settings |= text_equal(word.text, "pg_settings");
	}
	/* The view's rule calls set_config(). */
	return !(names_settings && statement_has_keyword(statement, standard, "update")) ||
	       fail(t, E_READONLY_VIOLATION, "pg_settings cannot be updated on a source");
}

bool guard_verify_readonly(struct task *t, PGconn *conn)
{
	AUTO_TASK struct task check = task_new();
	const PGresult *rows = pg_query(&check, conn, sql_still_readonly, PG_NO_PARAMS);

	if (!rows)
		return task_inherit(t, &check);
	if (!pg_bool(rows, 0, "flag") || PQtransactionStatus(conn) != PQTRANS_INTRANS)
		return fail(t, E_READONLY_VIOLATION, "the statement tried to leave read-only mode");
	return !pg_bool(rows, 0, "wrote") ||
	       fail(t, E_READONLY_VIOLATION,
		    "the statement wrote to the database; that is rolled back");
}

const char *guard_pin(struct task *t, PGconn *conn)
{
	const PGresult *row = pg_query(t, conn, sql_pin_settings, PG_NO_PARAMS);

	return row ? pg_text(row, 0, "path") : NULL;
}

bool guard_unpin(struct task *t, PGconn *conn)
{
	return pg_command(t, conn, "ROLLBACK TO pgsandbox_pin; RELEASE pgsandbox_pin");
}
