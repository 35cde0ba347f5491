#include "workers/dump/relax.h"

#include "ipc/base/text.h"
#include "workers/dump/contents.h"
#include "workers/dump/queries.h"

bool relax_blames_mask(const struct job *job, const char *sqlstate)
{
	/* A bad value, a broken constraint, and an error that a function raises. */
	return job->args->relaxed_checks.items && sqlstate &&
	       (text_starts(sqlstate, "22") || text_starts(sqlstate, "23") ||
		text_starts(sqlstate, "P0"));
}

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
		return relax_blames_mask(job, t->error.sqlstate) &&
		       with_hint(t, "A replacement fits no partition, or a generated column cannot "
				    "be computed from it. Have the user keep that "
				    "column in the source's mask, or pass excludeTableData.");
	for (int i = PQntuples(checks); i-- > 0;)
		if (!add_again(t, conn, checks, i))
			return false;
	return true;
}
