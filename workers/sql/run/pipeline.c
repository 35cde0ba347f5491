#include "workers/sql/run/pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/run/queries.h"
#include "workers/sql/session/idle.h"

enum {
	STEPS_AFTER_COMMIT = 4,
};

bool pipeline_admits(const struct session *s, const struct run_sql_args *args)
{
	static const char *const queries[] = { "select", "values", "table", "with", NULL };
	const bool standard = pg_standard_strings(s->conn);
	struct splitter splitter = split_begin(args->sql, strlen(args->sql));
	struct statement statement;

	return !args->role && !args->readonly && !args->params.items &&
	       split_next(&splitter, standard, &statement) == SPLIT_STATEMENT &&
	       text_in(statement.words[0], queries) && idle_admits(&statement) &&
	       split_next(&splitter, standard, &statement) == SPLIT_END;
}

/* Queues a statement of ours, with one parameter or none. A failure shows in the results. */
static void queue(PGconn *conn, const char *sql, const char *value)
{
	AUTO_FREE char *marked = xasprintf("%s\n" PG_OWN_MARK, sql);

	PQsendQueryParams(conn, marked, value != NULL, NULL, &value, NULL, NULL, 0);
}

/* Reads the results of `count` steps, and returns the first that is no success, or NULL. */
static PGresult *read_steps(PGconn *conn, int count)
{
	PGresult *failure = NULL;

	for (; count > 0 && PQstatus(conn) == CONNECTION_OK; count--)
		for (PGresult *result; (result = PQgetResult(conn));) {
			const ExecStatusType status = PQresultStatus(result);

			if (!failure &&
			    (status == PGRES_FATAL_ERROR || status == PGRES_PIPELINE_ABORTED))
				failure = result;
			else
				PQclear(result);
			if (PQstatus(conn) != CONNECTION_OK)
				break;
		}
	return failure;
}

/* Reads the last `count` steps, ends the pipeline, and returns whether they all succeeded. */
static bool finish(PGconn *conn, int count)
{
	AUTO_TASK struct task t = task_new();
	const PGresult *failure = pg_own(&t, read_steps(conn, count));

	PQclear(PQgetResult(conn)); /* the Sync's */
	if (PQstatus(conn) != CONNECTION_OK || !PQexitPipelineMode(conn))
		return false;
	if (PQtransactionStatus(conn) != PQTRANS_IDLE)
		pg_try(&t, conn, "ROLLBACK", PG_NO_PARAMS);
	return !failure;
}

bool pipeline_send(struct session *s, const struct statement *statement, struct fetch *f)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FREE char *sql = xstrndup(statement->text, statement->len);
	PGconn *conn = s->conn;

	if (!s->quiet || !PQenterPipelineMode(conn))
		return false;
	/* idle.c says why the name goes before the snapshot is taken. */
	queue(conn, "BEGIN", NULL);
	queue(conn, "RESET application_name", NULL);
	queue(conn, sql_pipeline_before, s->checked_at);
	PQsendQueryParams(conn, sql, 0, NULL, NULL, NULL, NULL, 0);
	queue(conn, "COMMIT AND CHAIN", NULL);
	queue(conn, sql_pipeline_after, PQparameterStatus(conn, "DateStyle"));
	queue(conn, "COMMIT", NULL); /* only the end of a transaction may precede DISCARD ALL */
	queue(conn, "DISCARD ALL", NULL);
	queue(conn, sql_pipeline_idle, PG_IDLE_NAME);
	PQpipelineSync(conn);
	const PGresult *begin_failure = pg_own(&t, read_steps(conn, 2));

	/* libpq reads the parser's notices on the statement together with the check's result. */
	fetch_keep_notices(conn, f);
	const PGresult *check_failure = pg_own(&t, read_steps(conn, 1));

	fetch_keep_notices(conn, NULL);
	/* If the connection is lost without a word, the statement may have run. */
	if (PQresultErrorField(begin_failure ? begin_failure : check_failure, PG_DIAG_SQLSTATE)) {
		finish(conn, 2 + STEPS_AFTER_COMMIT);
		return false;
	}
	s->asleep = false;
	s->in_pipeline = true;
	return true;
}

bool pipeline_fetch(struct session *s, const struct statement *statement,
		    const struct fetch_limits *limits, struct fetch *f)
{
	const bool fetched =
		PQstatus(s->conn) == CONNECTION_OK && fetch_receive(s->conn, statement, limits, f);

	fetch_keep_notices(s->conn, f); /* those of deferred triggers */
	PGresult *commit_failure = read_steps(s->conn, 1);

	fetch_keep_notices(s->conn, NULL);
	if (fetched)
		f->failure = commit_failure;
	else
		PQclear(commit_failure);
	s->in_pipeline = false;
	s->kept = finish(s->conn, STEPS_AFTER_COMMIT);
	return fetched && !f->failure && PQstatus(s->conn) == CONNECTION_OK;
}
