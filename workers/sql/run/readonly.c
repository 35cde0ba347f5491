#include "workers/sql/run/readonly.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ipc/base/text.h"

#define CURSOR "pgsandbox_rows"
#define FLAG "transaction_read_only"

bool readonly_begin(struct task *t, PGconn *conn)
{
	/* Once there is a snapshot, the server itself refuses READ WRITE. */
	return pg_command(t, conn, "BEGIN READ ONLY; SELECT 1");
}

bool controls_transaction(const struct statement *statement)
{
	static const char *const starts[] = {
		"begin",     "start",	"commit",
		"end",	     "abort",	"rollback",
		"savepoint", "release", "set session characteristics",
	};

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (statement_begins(statement, starts[i]))
			return true;
	if (statement_begins(statement, "set transaction"))
		return !statement_begins(statement, "set transaction read only") ||
		       statement->word_count > 4;
	/* PREPARE transaction AS ... names a prepared statement. */
	return statement_begins(statement, "prepare transaction") &&
	       (statement->word_count == 2 ||
		statement_begins(statement, "prepare transaction uescape"));
}

/*
 * Before 16, one statement can reset the flag and then advance a sequence, which no rollback
 * undoes. This stops the plain spellings; SECURITY.md says what is left.
 */
static bool resets_flag(const struct statement *statement)
{
	if (!statement->calls_set_config && !statement_begins(statement, "do"))
		return false;
	return statement_mentions(statement, FLAG) >
	       statement_mentions(statement, "default_" FLAG) +
		       statement_mentions(statement, "current_setting('" FLAG);
}

/* The server allows these in a read-only transaction, and no rollback undoes all that they do. */
static bool maintains(const struct statement *statement)
{
	static const char *const starts[] = { "analyze", "analyse", "cluster", "reindex", NULL };

	return text_in(statement->words[0], starts);
}

bool readonly_admit(struct task *t, const struct statement *statement)
{
	if (resets_flag(statement))
		return fail(t, E_READONLY_VIOLATION,
			    "transaction_read_only cannot be set under readonly");
	if (maintains(statement))
		return fail(t, E_READONLY_VIOLATION, "%s writes, and cannot run under readonly",
			    statement->words[0]);
	if (!controls_transaction(statement))
		return true;
	task_set_error(t, E_READONLY_VIOLATION,
		       "transaction control is not allowed under readonly");
	return with_hint(t, "Leave it out: readonly runs the script in one transaction already.");
}

static bool succeeds(PGconn *conn, const char *sql, struct fetch *f)
{
	PGresult *result = PQexec(conn, sql);

	if (PQresultStatus(result) != PGRES_COMMAND_OK) {
		f->failure = result;
		return false;
	}
	PQclear(result);
	return true;
}

static bool is_query(const struct statement *statement)
{
	static const char *const starts[] = { "select", "with", "values", "table", NULL };

	return text_in(statement->words[0], starts);
}

static bool fetch_from_cursor(PGconn *conn, const struct statement *statement,
			      const struct fetch_limits *limits, struct fetch *f)
{
	AUTO_FREE char *fetch = xasprintf("FETCH %zu FROM " CURSOR, limits->rows + 1);

	if (!fetch_run(conn, fetch, PG_NO_PARAMS, statement, limits, f))
		return false;
	/* The count is unknown if the fetch stopped at the limit. */
	if (f->rows_seen > limits->rows)
		snprintf(f->tag, sizeof(f->tag), "SELECT");
	else
		snprintf(f->tag, sizeof(f->tag), "SELECT %" PRIu64, f->rows_seen);
	return true;
}

bool readonly_fetch(PGconn *conn, const char *sql, struct pg_params params,
		    const struct statement *statement, const struct fetch_limits *limits,
		    struct fetch *f)
{
	if (!is_query(statement))
		return fetch_run(conn, sql, params, statement, limits, f);
	AUTO_FREE char *declare = xasprintf("DECLARE " CURSOR " NO SCROLL CURSOR FOR %s", sql);

	if (!succeeds(conn, "SAVEPOINT " CURSOR, f))
		return false;
	if (fetch_run(conn, declare, params, statement, limits, f))
		return succeeds(conn, "RELEASE " CURSOR, f) &&
		       fetch_from_cursor(conn, statement, limits, f) &&
		       succeeds(conn, "CLOSE " CURSOR, f);
	const char *sqlstate = PQresultErrorField(f->failure, PG_DIAG_SQLSTATE);

	/* Cancelled, locked out, or out of resources. */
	if (!sqlstate || text_starts(sqlstate, "57") || text_equal(sqlstate, "55P03") ||
	    text_starts(sqlstate, "53"))
		return false;
	/* The query is wrong, or no cursor can hold it. Run it bare, to get its own error. */
	fetch_free(f);
	return succeeds(conn, "ROLLBACK TO " CURSOR "; RELEASE " CURSOR, f) &&
	       fetch_run(conn, sql, params, statement, limits, f);
}

void readonly_classify(struct task *t)
{
	/* VACUUM and its like; COMMIT in a DO block; from 16, resetting the flag. */
	if (pg_failed_with(t, "25001") || pg_failed_with(t, "2D000") ||
	    (pg_failed_with(t, "0A000") && strstr(t->error.message, FLAG)))
		task_reclassify(t, E_READONLY_VIOLATION);
}
