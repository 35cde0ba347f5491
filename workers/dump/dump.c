/* Reads a source: probes its version, size and settings, and runs pg_dump on it. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "workers/dump/login.h"
#include "workers/dump/queries.h"
#include "workers/dump/tool.h"
#include "workers/pg/pg.h"
#include "workers/pg/revocation.h"

#define MAX_UNEXPLAINED_REFUSALS 5

/* Adds the source's settings to the result, since an archive does not hold them. */
static bool put_settings(struct task *t, PGconn *conn)
{
	const PGresult *rows = pg_query(t, conn, sql_source_settings, PG_NO_PARAMS);
	json_object *of_database = put_object(t->result, "databaseSettings");
	json_object *of_session = put_object(t->result, "sessionSettings");

	for (int i = 0; rows && i < PQntuples(rows); i++)
		put_string(pg_bool(rows, i, "of_database") ? of_database : of_session,
			   pg_text(rows, i, "name"), pg_text(rows, i, "value"));
	return rows != NULL;
}

bool job_probe(struct task *t, const struct job *job)
{
	AUTO_TASK struct task scratch = task_new();
	PGconn *conn = pg_connect_for(t, &job->options);

	if (!conn || !pg_command(t, conn, "SET search_path = pg_catalog, pg_temp") ||
	    !put_settings(t, conn))
		return false;
	const PGresult *rows = pg_query(&scratch, conn, sql_describe_source, PG_NO_PARAMS);

	put_int(t->result, "major", pg_major(conn));
	if (rows && pg_text(rows, 0, "bytes"))
		put_int(t->result, "sizeBytes", pg_int(rows, 0, "bytes"));
	put(t->result, "locale", json_object_get(pg_locale_of(t, conn, NULL)));
	return t->error.code == E_NONE && (pg_major(conn) > job->args->target_major ||
					   (tool_find(t, job, "pg_dump", pg_major(conn)) &&
					    tool_find(t, job, "pg_restore", pg_major(conn))));
}

/* Lifts FORCE ROW LEVEL SECURITY, under which pg_dump refuses even the owner. Lists the tables. */
static PGconn *lift_forced(struct task *t, const struct job *job, json_object *forced)
{
	PGconn *conn = pg_connect_for(t, &job->options);
	const PGresult *rows = conn ? pg_query(t, conn, sql_forced_tables, PG_NO_PARAMS) : NULL;

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		json_object *table = json_new_array();

		push(forced, table);
		push_string(table, pg_text(rows, i, "schema"));
		push_string(table, pg_text(rows, i, "name"));
	}
	return rows && job_force_row_security(t, conn, forced, false) ? conn : NULL;
}

/* Turns a pg_dump pattern into regexes. Returns the table's, and sets *schema or leaves it NULL. */
static const char *pattern_to_regex(struct task *t, const char *pattern, const char **schema)
{
	AUTO_BUF struct buf part = { 0 };
	bool quoted = false;

	*schema = NULL;
	for (const char *c = pattern; *c; c++) {
		if (quoted && c[0] == '"' && c[1] == '"') {
			buf_add_char(&part, *c++);
		} else if (*c == '"') {
			quoted = !quoted;
		} else if (quoted || *c == '$' || (c[0] == '[' && c[1] == ']')) {
			buf_printf(&part, "%s%c", strchr("|*+?()[]{}.^$\\", *c) ? "\\" : "", *c);
		} else if (*c == '.') {
			*schema = task_printf(t, "^(%s)$", buf_str(&part));
			buf_free(&part);
		} else if (*c == '*' || *c == '?') {
			buf_add_str(&part, *c == '*' ? ".*" : ".");
		} else {
			buf_add_char(&part, (char)tolower((unsigned char)*c));
		}
	}
	return task_printf(t, "^(%s)$", buf_str(&part));
}

const PGresult *job_match_tables(struct task *t, PGconn *conn, const char *pattern)
{
	const char *schema = NULL, *table = pattern_to_regex(t, pattern, &schema);

	return pg_query(t, conn, sql_matching_tables, PG_PARAMS(schema, table));
}

/* Adds --exclude-table-data for each pattern and partition. Warns of one that matches nothing. */
static bool exclude_rows(struct task *t, PGconn *conn, const json_object *patterns,
			 json_object *argv)
{
	for (size_t i = 0; i < json_count(patterns); i++) {
		const char *pattern = json_string_at(patterns, i);
		const PGresult *rows = job_match_tables(t, conn, pattern);

		if (!rows)
			return false;
		if (PQntuples(rows) == 0)
			task_warn(t, "excludeTableData: \"%s\" matches no table.", pattern);
		push_string(argv, task_printf(t, "--exclude-table-data=%s", pattern));
		for (int row = 0; row < PQntuples(rows); row++)
			if (pg_bool(rows, row, "is_partition"))
				push_string(argv, task_printf(t, "--exclude-table-data=%s",
							      pg_text(rows, row, "pattern")));
	}
	return true;
}

/* Adds the arguments that depend on the source, and notes whether it has a schema public. */
static bool inspect_source(struct task *t, const struct job *job, json_object *argv)
{
	PGconn *conn = pg_connect(t, &job->options);
	const PGresult *rows =
		conn && exclude_rows(t, conn, job->args->exclude_table_data.items, argv)
			? pg_query(t, conn, sql_public_schema, PG_NO_PARAMS)
			: NULL;

	put_bool(t->result, "lacksPublic", rows && PQntuples(rows) == 0);
	/* SQL_ASCII holds any bytes, which need not be valid in another encoding. */
	if (text_equal(PQparameterStatus(conn, "server_encoding"), "SQL_ASCII"))
		push_string(argv, "--encoding=SQL_ASCII");
	else
		push_string(argv, "--encoding=UTF8");
	PQfinish(conn);
	return rows != NULL;
}

/*
 * The server has refused pg_dump's login, and pg_dump prints no SQLSTATE. Logs in to learn the
 * reason, and returns whether to run pg_dump again. If the server is full, waits for a connection.
 * If our login works, a connection may just have come free, which is believed a few times in a row.
 */
static bool may_retry_login(struct task *t, const struct job *job, int *unexplained)
{
	AUTO_TASK struct task login = task_new();
	struct pg_options at_once = job->options;

	at_once.timeout = NULL;
	if (pg_connect_for(&login, &at_once))
		return ++*unexplained < MAX_UNEXPLAINED_REFUSALS;
	if (!pg_failed_with(&login, PG_TOO_MANY_CONNECTIONS))
		return task_inherit(t, &login);
	*unexplained = 0;
	PQfinish(pg_connect(t, &job->options));
	return t->error.code == E_NONE;
}

/* Sets the error for a failed pg_dump, without reading the server's words. Returns false. */
static bool explain_failure(struct task *t, const struct job *job, const struct tool *tool)
{
	AUTO_TASK struct task check = task_new();

	if (strstr(tool->message, "syntax error in service file"))
		return fail(t, E_DUMP_TOOLS_UNAVAILABLE,
			    "the libpq of %s is too old for an option of the URL that guards the "
			    "login",
			    tool->program) ||
		       with_hint(t, "For require_auth, add sslmode=verify-full or "
				    "channel_binding=require. Otherwise install a pg_dump that "
				    "links a newer libpq.");
	if (strstr(tool->message, "could not write to output file"))
		return tool_fail(t, tool, E_STATE_UNAVAILABLE);
	/* From 18, pg_dump finds out by itself that it cannot read a sequence. */
	const bool query_failed =
		tool->server_complained || strstr(tool->message, "failed to get data for sequence");

	if (!query_failed || text_starts(tool->message, "connection to ") ||
	    strstr(tool->message, " unexpectedly"))
		return tool_fail(t, tool, E_CONNECTION_FAILED);
	PGconn *conn = pg_connect_for(&check, &job->options);
	const PGresult *row =
		conn && pg_command(&check, conn, "SET search_path = pg_catalog, pg_temp")
			? pg_query(&check, conn, sql_lacks_privilege,
				   PG_PARAMS(job->args->schema_only ? "false" : "true"))
			: NULL;

	if (row ? !pg_bool(row, 0, "lacks") : check.error.code != E_PERMISSION_DENIED)
		return tool_fail(t, tool, E_RESTORE_FAILED);
	return tool_fail(t, tool, E_PERMISSION_DENIED) || with_hint(t, JOB_PRIVILEGE_HINT);
}

static bool run_pg_dump(struct task *t, const struct job *job, const json_object *argv)
{
	struct pg_backoff turn = pg_backoff_new(job->options.timeout);
	json_object *variables = task_array(t);
	int unexplained = 0;

	if (!login_describe(t, &job->options, variables))
		return false;
	while (pg_revocation_check(t, &job->options)) {
		lseek(job->archive, 0, SEEK_SET);
		struct tool tool = tool_start(t, argv, variables, -1, job->archive);

		if (tool_wait(t, &tool))
			return true;
		const bool refused =
			tool.server_complained && text_starts(tool.message, "connection to ");

		if (!refused || !may_retry_login(t, job, &unexplained) ||
		    !pg_backoff_wait(t, &turn))
			return t->error.code == E_NONE && explain_failure(t, job, &tool);
	}
	return false;
}

/* Returns the arguments that every run of pg_dump has, or NULL on failure. */
static json_object *dump_command(struct task *t, const struct job *job)
{
	const char *program = tool_find(t, job, "pg_dump", (unsigned)job->args->source_major);

	if (!program)
		return NULL;
	json_object *argv = task_array(t);

	push_string(argv, program);
	push_string(argv, LOGIN_ARGUMENT);
	push_string(argv, "--format=custom");
	push_string(argv, "--compress=1");
	push_string(argv, "--no-password");
	return argv;
}

bool job_dump(struct task *t, const struct job *job)
{
	const struct dump_args *args = job->args;
	json_object *argv = dump_command(t, job), *forced = put_array(t->result, "forced");
	PGconn *lifted = NULL;

	if (!argv || (args->lift_forced && !(lifted = lift_forced(t, job, forced))))
		return false;
	if (args->schema_only)
		push_string(argv, "--schema-only");
	return inspect_source(t, job, argv) && run_pg_dump(t, job, argv) &&
	       (!lifted || job_force_row_security(t, lifted, forced, true));
}

bool job_dump_schema(struct task *t, const struct job *job, const char *snapshot)
{
	json_object *argv = dump_command(t, job);

	if (!argv)
		return false;
	/* --schema-only would also leave out the refreshing of materialized views. */
	push_string(argv, "--section=pre-data");
	push_string(argv, "--section=post-data");
	push_string(argv, "--no-blobs");
	push_string(argv, task_printf(t, "--snapshot=%s", snapshot));
	return inspect_source(t, job, argv) && run_pg_dump(t, job, argv);
}
