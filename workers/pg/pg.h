/* Connecting, querying and reporting errors with libpq, for every worker that talks to Postgres. */
#ifndef WORKERS_PG_PG_H
#define WORKERS_PG_PG_H

#include <libpq-fe.h>

#include "workers/pg/options.h"

#define PG_TOO_MANY_CONNECTIONS "53300"

/* How long to wait for a server that has no connection free. */
struct pg_timeout {
	int64_t seconds;
	int cancel_fd; /* the wait ends when this can be read; may be -1 */
};

/* The state of one such wait, which retries after ever longer pauses. */
struct pg_backoff {
	int64_t deadline_ms;
	int cancel_fd;
	int pause_ms;
};

/* Starts a wait. If `timeout` is NULL, the wait has already run out. */
struct pg_backoff pg_backoff_new(const struct pg_timeout *timeout);
/* Pauses before the next try. Returns false if the time is up, or with an error if cancelled. */
MUST_USE bool pg_backoff_wait(struct task *t, struct pg_backoff *backoff);

/* The application_name of our sessions, unless a URL gives one. */
#define PG_APPLICATION_NAME "pgsandbox"
/* The application_name of a SQL worker that waits for another call, and may be ended. */
#define PG_IDLE_NAME "pgsandbox idle"

/*
 * Starts a connection without waiting, for a caller that polls it or only inspects it. This is the
 * one function that hands options, and so passwords, to libpq. The caller calls PQfinish().
 */
PGconn *pg_connect_start(const struct pg_options *options) NEVER_NULL;
/*
 * Opens a connection, which the caller closes. The connection uses UTF-8 and drops notices. A
 * password that the server refuses is not sent again, since a few such logins can lock an account.
 */
MUST_USE PGconn *pg_connect(struct task *t, const struct pg_options *options);
/* Opens a connection as pg_connect() does, and makes the task its owner. */
MUST_USE PGconn *pg_connect_for(struct task *t, const struct pg_options *options);
/* Connects as pg_connect() does, but a server that is down gives NULL and no error. */
MUST_USE PGconn *pg_connect_if_up(struct task *t, const struct pg_options *options);
unsigned pg_major(const PGconn *conn);
/* Whether standard_conforming_strings is on, for the splitter. */
bool pg_standard_strings(const PGconn *conn);

struct pg_params {
	int count;
	const char *const *values;
};

#define PG_NO_PARAMS ((struct pg_params){ 0, NULL })
#define PG_PARAMS(...) \
	((struct pg_params){ (int)COUNT_OF(((const char *const[]){ __VA_ARGS__ })), \
			     (const char *const[]){ __VA_ARGS__ } })

/* pg_query() ends its SQL with this, so that logs and slow_queries can tell it from a user's. */
#define PG_OWN_MARK "/* pgsandbox */"

/*
 * Runs SQL, and returns a result that the task owns, or NULL on failure. Without parameters, `sql`
 * may be several statements.
 */
MUST_USE PGresult *pg_query(struct task *t, PGconn *conn, const char *sql, struct pg_params params);
/*
 * Runs SQL as PQexec() does. A connection with distrusted options, which is one that does not
 * block, is given up after DISTRUSTED_QUERY_MS.
 */
PGresult *pg_execute(PGconn *conn, const char *sql, struct pg_params params);
/*
 * Returns the last result of the query that was sent on such a connection, or its first failure. At
 * the deadline it gives the connection up, and returns NULL. The caller owns the result.
 */
PGresult *pg_result_by(PGconn *conn, int64_t deadline_ms);
/* Runs SQL that the caller can do without. A failure gives NULL, and sets no error. */
PGresult *pg_try(struct task *t, PGconn *conn, const char *sql, struct pg_params params);
/* Makes the task the owner of `result`. Returns it if it is a success, and otherwise fails. */
MUST_USE PGresult *pg_check(struct task *t, const PGconn *conn, PGresult *result);
/* Makes the task the owner of `result`, and returns it. */
PGresult *pg_own(struct task *t, PGresult *result);
/* Formats and runs SQL that cannot take parameters. Quote with pg_name() and pg_literal(). */
MUST_USE bool pg_command(struct task *t, PGconn *conn, const char *format, ...) PRINTF(3, 4);
/* Reads what PQsendQuery() began, and sets any error. False if nothing came for `wait_ms`. */
bool pg_await(struct task *t, PGconn *conn, int wait_ms);
const char *pg_name(struct task *t, PGconn *conn, const char *name) NEVER_NULL;
const char *pg_literal(struct task *t, PGconn *conn, const char *text) NEVER_NULL;

/* Returns a value by its column's name, or NULL for SQL's NULL. */
const char *pg_text(const PGresult *rows, int row, const char *column);
bool pg_bool(const PGresult *rows, int row, const char *column);
int64_t pg_int(const PGresult *rows, int row, const char *column);
/* Parses a value as JSON, which the task owns. Returns NULL if there is no such row or value. */
json_object *pg_json(struct task *t, const PGresult *rows, int row, const char *column);

/* Sets the task's error from a failed result, which may be NULL, and returns false. */
bool pg_fail(struct task *t, const PGconn *conn, const PGresult *result);
bool pg_failed_with(const struct task *t, const char *sqlstate);
/* Whether a name stands by itself in a server's message. Only its quotes differ by language. */
bool pg_mentions(const char *message, const char *name,
		 char *(*search)(const char *, const char *));

/*
 * Reads a database's locale, which no dump carries over, as {encoding, provider, collate, ctype,
 * name, rules}, which the task owns. `name` is the locale of a provider other than libc. The
 * session's search path must be pinned. A NULL `database` is the session's own, which a pooler may
 * offer under another name.
 */
MUST_USE json_object *pg_locale_of(struct task *t, PGconn *conn, const char *database);

#endif
