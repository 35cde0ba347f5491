#include "workers/dump/job.h"

void job_report_skipped(struct task *t, const char *kind, const char *schema, const char *name,
			const char *reason)
{
	json_object *row = push_object(get(t->result, "skipped"));

	put_string(row, "kind", kind);
	put_string(row, "name", name);
	put_string(row, "schema", schema);
	put_string(row, "reason", reason);
}

bool job_is_outage(enum error_code code)
{
	return code == E_CONNECTION_FAILED || code == E_DISK_FULL || code == E_LOCK_TABLE_FULL;
}

bool job_force_row_security(struct task *t, PGconn *conn, const json_object *tables, bool force)
{
	for (size_t i = 0; i < json_count(tables); i++) {
		const char *schema = json_string_at(json_at(tables, i), 0),
			   *name = json_string_at(json_at(tables, i), 1);

		if (!schema || !name)
			return fail(t, E_RESTORE_FAILED,
				    "the list of tables with forced row security is damaged");
		if (!pg_command(t, conn, "ALTER TABLE ONLY %s.%s %sFORCE ROW LEVEL SECURITY",
				pg_name(t, conn, schema), pg_name(t, conn, name),
				force ? "" : "NO "))
			return false;
	}
	return true;
}
