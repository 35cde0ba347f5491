/* Reading a source. */
#include "workers/dump/queries.h"
#include "workers/dump/tool.h"

bool job_probe(struct task *t, const struct job *job)
{
	AUTO_TASK struct task aside = task_new();
	PGconn *conn = job_connect(t, job);

	if (!conn)
		return false;
	const PGresult *rows = pg_query(&aside, conn, sql_describe_source, PG_NO_PARAMS);

	put_int(t->result, "major", pg_major(conn));
	if (rows && pg_text(rows, 0, "bytes"))
		put_int(t->result, "sizeBytes", pg_int(rows, 0, "bytes"));
	return pg_major(conn) > job->args->target_major ||
	       (tool_find(t, job, "pg_dump", pg_major(conn)) &&
		tool_find(t, job, "pg_restore", pg_major(conn)));
}

/* Under FORCE ROW LEVEL SECURITY even the owner may not read every row, and pg_dump refuses. */
static PGconn *lift_forced(struct task *t, const struct job *job, json_object *forced)
{
	PGconn *conn = job_connect(t, job);
	const PGresult *rows = conn ? pg_query(t, conn, sql_forced_tables, PG_NO_PARAMS) : NULL;

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		json_object *table = json_new_array();

		push(forced, table);
		push_string(table, pg_text(rows, i, "schema"));
		push_string(table, pg_text(rows, i, "name"));
	}
	return rows && job_force_row_security(t, conn, forced, false) ? conn : NULL;
}

bool job_dump(struct task *t, const struct job *job)
{
	const struct dump_args *args = job->args;
	const char *program = tool_find(t, job, "pg_dump", (unsigned)args->source_major);
	json_object *argv = task_array(t), *forced = put_array(t->result, "forced");
	PGconn *lifted = NULL;

	if (!program || (args->lift_forced && !(lifted = lift_forced(t, job, forced))))
		return false;
	push_string(argv, program);
	push_string(argv, TOOL_DATABASE);
	push_string(argv, "--format=custom");
	push_string(argv, "--compress=1");
	push_string(argv, "--no-password");
	push_string(argv, "--encoding=UTF8");
	if (!args->keep_grants)
		push_string(argv, "--no-privileges");
	if (args->schema_only)
		push_string(argv, "--schema-only");
	for (size_t i = 0; i < json_count(args->exclude_table_data.items); i++)
		push_string(argv, task_printf(t, "--exclude-table-data=%s",
					      json_string_at(args->exclude_table_data.items, i)));
	if (!tool_run(t, job, argv, NULL, E_CONNECTION_FAILED))
		return t->error.code == E_PERMISSION_DENIED &&
		       with_hint(t, "The role must be able to read every table, and to bypass any "
				    "row security on it.");
	return !lifted || job_force_row_security(t, lifted, forced, true);
}
