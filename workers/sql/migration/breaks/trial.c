#include "workers/sql/migration/breaks/trial.h"

#include "ipc/base/text.h"
#include "workers/pg/queries.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/timeline.h"
#include "workers/sql/session/verbs.h"

#define PINNED_PATH "pg_catalog, pg_temp"

bool trial_begin(struct trial *trial)
{
	return pg_query(trial->t, trial->session->conn, sql_trial_begin, PG_NO_PARAMS);
}

static bool return_to_savepoint(const struct trial *trial)
{
	return pg_command(trial->t, trial->session->conn, "ROLLBACK TO trial") &&
	       (!session_stopped(trial->session) || session_fail_stopped(trial->t, trial->session));
}

bool trial_set_path(struct trial *trial, const char *path)
{
	return !path ||
	       pg_query(trial->t, trial->session->conn,
			"SELECT pg_catalog.set_config('search_path', $1, true)", PG_PARAMS(path));
}

/* Prepares for queries of our own, until the next return to the savepoint. */
static bool pin(const struct trial *trial)
{
	return pg_command(trial->t, trial->session->conn,
			  "SET LOCAL search_path = " PINNED_PATH
			  "; SET LOCAL statement_timeout = 0");
}

const PGresult *trial_query(struct trial *trial, const char *sql, struct pg_params params)
{
	const PGresult *rows =
		pin(trial) ? pg_query(trial->t, trial->session->conn, sql, params) : NULL;

	return rows && return_to_savepoint(trial) ? rows : NULL;
}

bool trial_end(struct trial *trial)
{
	PGconn *conn = trial->session->conn;
	const char *now = NULL;

	if (trial->positions &&
	    !(pin(trial) && (now = sequences_read(trial->t, conn)) &&
	      pg_query(trial->t, conn, sql_sequences_restore, PG_PARAMS(trial->positions, now))))
		return false;
	return pg_command(trial->t, conn, "ROLLBACK");
}

const PGresult *trial_undo(struct trial *trial, PGresult *result)
{
	pg_own(trial->t, result);
	return return_to_savepoint(trial) ? result : NULL;
}

const char *trial_find_outlet(struct trial *trial)
{
	const PGresult *rows = trial_query(trial, sql_source_outlets, PG_NO_PARAMS);

	return PQntuples(rows) > 0 ? pg_text(rows, 0, "outlet") : NULL;
}

const PGresult *trial_write(struct trial *trial, const char *sql)
{
	PGconn *conn = trial->session->conn;

	if (!trial->positions &&
	    !(pin(trial) && (trial->positions = sequences_read(trial->t, conn)) &&
	      return_to_savepoint(trial)))
		return NULL;
	return trial_undo(trial, PQexec(conn, task_printf(trial->t, "%s\n" PG_OWN_MARK, sql)));
}

const char *trial_state(const PGresult *result)
{
	return PQresultErrorField(result, PG_DIAG_SQLSTATE);
}

const char *trial_message(const PGresult *result)
{
	return PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
}

bool trial_is_misfit(const char *sqlstate)
{
	/* A privilege (42501) that the copy's role lacks says nothing about the application's. */
	return sqlstate && ((text_starts(sqlstate, "42") && !text_equal(sqlstate, "42501")) ||
			    text_equal(sqlstate, "0A000") || text_equal(sqlstate, "3F000"));
}

/*
 * The trials before the migration have a session of their own, since a session keeps the functions
 * that it has compiled, with the types that columns had then.
 */
bool verb_try_code(struct task *t, struct request *r)
{
	json_object *outcomes =
		r->blob->len > 0 ? timeline_parse(t, r->blob->data) : task_object(t);
	struct trial trial = { t, r->session };

	if (!json_object_is_type(outcomes, json_type_object))
		return fail(t, E_WORKER_FAILED, "the list of queries is damaged");
	return trial_begin(&trial) && queries_try_before(&trial, outcomes) &&
	       routines_try_before(&trial, outcomes) && writes_try_before(&trial, outcomes) &&
	       trial_end(&trial) && timeline_write(t, outcomes, &r->reply_blob);
}
