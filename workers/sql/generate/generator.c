#include "workers/sql/generate/generator.h"

#include <stdio.h>

#include "ipc/base/text.h"

/* Whether an error is about the server or the session, so that no other rows would do better. */
static bool ends_run(const struct error *error)
{
	static const char *const classes[] = { "08", "25", "40", "53", "55P03", "57", "58" };

	for (size_t i = 0; error->sqlstate && i < COUNT_OF(classes); i++)
		if (text_starts(error->sqlstate, classes[i]))
			return true;
	return !error->sqlstate || error->code == E_DISK_FULL;
}

/* Runs a statement whose failure ends the run. Its result is not kept, as there are many. */
static bool control(struct generator *g, const char *sql)
{
	AUTO_TASK struct task step = task_new();

	return pg_query(&step, g->session->conn, sql, PG_NO_PARAMS) || task_inherit(g->t, &step);
}

const PGresult *generator_try(struct generator *g, struct task *owner, const char *sql,
			      struct refusal *refusal)
{
	PGconn *conn = g->session->conn;
	AUTO_TASK struct task step = task_new();

	if (generator_failed(g) ||
	    (session_stopped(g->session) && !session_fail_stopped(g->t, g->session)))
		return NULL;
	if (!control(g, "SAVEPOINT attempt"))
		return NULL;
	PGresult *result = pg_own(
		owner, pg_execute(conn, task_printf(&step, "%s\n" PG_OWN_MARK, sql), PG_NO_PARAMS));
	const ExecStatusType status = PQresultStatus(result);
	const char *constraint = PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME);

	if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
		return control(g, "RELEASE attempt") ? result : NULL;
	pg_fail(&step, conn, result);
	if (ends_run(&step.error) && !task_inherit(g->t, &step))
		return NULL;
	/* The same refusal may come for each of very many rows, and is kept only once. */
	if (refusal &&
	    !(text_equal(refusal->sqlstate, step.error.sqlstate) &&
	      (constraint ? text_equal(refusal->constraint, constraint) : !refusal->constraint))) {
		*refusal = (struct refusal){
			task_strdup(g->t, constraint),
			task_printf(g->t, "%.500s",
				    PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY))
		};
		snprintf(refusal->sqlstate, sizeof(refusal->sqlstate), "%s", step.error.sqlstate);
	}
	control(g, "ROLLBACK TO attempt; RELEASE attempt");
	return NULL;
}
