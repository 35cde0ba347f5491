#include "workers/dump/relax.h"

#include "workers/dump/contents.h"
#include "workers/dump/queries.h"

#define CHECK_VIOLATION "23514"

static bool add_again(struct task *t, PGconn *conn, const PGresult *checks, int row)
{
	AUTO_TASK struct task attempt = task_new();
	const char *add = pg_text(checks, row, "add");

	if (pg_command(&attempt, conn, "%s", add) || job_is_outage(attempt.error.code))
		return task_inherit(t, &attempt);
	job_report_skipped(t, "check_constraint", pg_text(checks, row, "schema"),
			   pg_text(checks, row, "name"),
			   task_printf(t, "it is NOT VALID, and so holds only for new rows: %s",
				       attempt.error.message));
	return pg_command(t, conn, "%s NOT VALID", add);
}

bool relax_load_rows(struct task *t, const struct job *job, PGconn *conn)
{
	json_object *wanted = job->args->relaxed_checks.items;
	const PGresult *checks =
		pg_query(t, conn, sql_relaxed_checks, PG_PARAMS(wanted ? json_text(wanted) : "[]"));

	for (int i = 0; i < PQntuples(checks); i++)
		if (!pg_command(t, conn, "%s", pg_text(checks, i, "drop")))
			return false;
	if (!checks || !load_rows(t, job))
		return wanted && pg_failed_with(t, CHECK_VIOLATION) &&
		       with_hint(t, "A replacement fits no partition. Have the user keep that "
				    "column in the source's mask, or pass excludeTableData.");
	for (int i = PQntuples(checks); i-- > 0;)
		if (!add_again(t, conn, checks, i))
			return false;
	return true;
}
