#include "workers/pg/pg.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/rand.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/text.h"
#include "ipc/utf8.h"
#include "workers/pg/revocation.h"

#define MAX_MESSAGE_PART KIB(4)

enum {
	CONNECT_TIMEOUT_S = 10
};

void pg_option_set(struct pg_options *options, const char *key, const char *value)
{
	size_t i = 0;

	while (i < options->count && !text_equal(options->keys[i], key))
		i++;
	if (i == PG_MAX_OPTIONS)
		die("too many connection options");
	options->count += i == options->count;
	options->keys[i] = key;
	options->values[i] = value;
}

void pg_option_default(struct pg_options *options, const char *key, const char *value)
{
	if (!pg_option(options, key))
		pg_option_set(options, key, value);
}

const char *pg_option(const struct pg_options *options, const char *key)
{
	for (size_t i = 0; i < options->count; i++)
		if (text_equal(options->keys[i], key) && options->values[i] &&
		    options->values[i][0])
			return options->values[i];
	return NULL;
}

static void drop_notice(void *context, const PGresult *notice)
{
	(void)context;
	(void)notice;
}

/* The last code in a verbose message, whose lines read "FATAL:  28P01: ...". */
static const char *find_sqlstate(struct task *t, const char *message)
{
	const char *found = NULL;

	for (const char *at = message; (at = strstr(at, ":  ")); at++)
		if (strspn(at + 3, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 && at[8] == ':')
			found = task_printf(t, "%.5s", at + 3);
	return found;
}

/* A database's own limit is its owner's choice, and waiting would not lift it. */
static bool server_is_full(const PGconn *conn)
{
	const char *verbose = PQerrorMessage(conn);

	return strstr(verbose, ":  " PG_TOO_MANY_CONNECTIONS ":") &&
	       !strstr(verbose, "CheckMyDatabase");
}

static bool try_again(struct task *t, PGconn *conn, const struct pg_options *options)
{
	struct pg_turn turn = pg_turn_new(options->patience);

	PQsetErrorVerbosity(conn, PQERRORS_VERBOSE);
	PQreset(conn);
	/* A server that is full may also be too busy to answer in time. */
	for (bool busy = PQstatus(conn) != CONNECTION_OK && server_is_full(conn);
	     busy && pg_turn_wait(t, &turn) && pg_revocation_check(t, options);) {
		PQreset(conn);
		busy = PQstatus(conn) != CONNECTION_OK &&
		       (server_is_full(conn) || strstr(PQerrorMessage(conn), "timeout expired"));
	}
	PQsetErrorVerbosity(conn, PQERRORS_DEFAULT);
	return PQstatus(conn) == CONNECTION_OK;
}

/* What follows the last "FATAL:  ", in any language. */
static const char *last_words(const char *message)
{
	for (const char *at; (at = strstr(message, ":  "));)
		message = at + strlen(":  ");
	return message;
}

/* Only libpq's own wait knows how to go on to the next address, and how to read a timeout. */
static bool is_simple_and_local(const struct pg_options *options)
{
	const char *host = pg_option(options, "host");

	return host && !pg_option(options, "connect_timeout") &&
	       ((host[0] == '/' && !strchr(host, ',')) || text_equal(host, "127.0.0.1"));
}

/*
 * As PQconnectdbParams(), but OpenSSL starts while the server forks, instead of when SCRAM first
 * needs it. Each takes about 2 ms. If the time runs out, the status is neither OK nor BAD.
 */
static PGconn *connect_overlapped(const struct pg_options *options)
{
	const int64_t deadline_ms = now_ms() + (int64_t)CONNECT_TIMEOUT_S * 1000;
	PGconn *conn = PQconnectStartParams(options->keys, options->values, 0);
	PostgresPollingStatusType step =
		PQstatus(conn) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;

	while (step == PGRES_POLLING_READING || step == PGRES_POLLING_WRITING) {
		struct pollfd watch = { PQsocket(conn),
					step == PGRES_POLLING_READING ? POLLIN : POLLOUT };

		if (step == PGRES_POLLING_READING)
			RAND_status();
		const int ready = poll(&watch, 1, ms_until(deadline_ms));

		if (ready == 0)
			break;
		if (ready > 0)
			step = PQconnectPoll(conn);
		else if (errno != EINTR)
			die("cannot wait for the server: %s", strerror(errno));
	}
	return conn;
}

PGconn *pg_connect(struct task *t, const struct pg_options *options)
{
	struct pg_options all = *options;

	if (!pg_revocation_check(t, options))
		return NULL;
	pg_option_set(&all, "client_encoding", "UTF8");
	pg_option_default(&all, "connect_timeout", task_printf(t, "%d", CONNECT_TIMEOUT_S));
	pg_option_default(&all, "keepalives_idle", "30");
	pg_option_default(&all, "fallback_application_name", "pgsandbox");
	PGconn *conn = is_simple_and_local(options) ? connect_overlapped(&all)
						    : PQconnectdbParams(all.keys, all.values, 0);

	if (!conn)
		die("out of memory");
	PQsetNoticeReceiver(conn, drop_notice, NULL);
	if (PQstatus(conn) == CONNECTION_OK)
		return conn;
	const char *message =
		text_trim(task_printf(t, "%s%s", PQerrorMessage(conn),
				      PQstatus(conn) == CONNECTION_BAD ? "" : "timeout expired"));
	const char *sqlstate = NULL;

	/* libpq tells why a server refused only in a verbose message, which takes a second try. */
	if (strstr(message, ":  ")) {
		if (try_again(t, conn, options))
			return conn;
		sqlstate = find_sqlstate(t, PQerrorMessage(conn));
	}
	const bool full = server_is_full(conn);
	const bool refused =
		PQconnectionNeedsPassword(conn) || (sqlstate && text_starts(sqlstate, "28"));

	/* After a wait, the first refusal may no longer be the reason. */
	if (!full && sqlstate && !strstr(PQerrorMessage(conn), last_words(message)))
		message = text_trim(task_strdup(t, PQerrorMessage(conn)));
	PQfinish(conn);
	if (t->error.code != E_NONE)
		return NULL;
	task_set_error(t, refused ? E_AUTH_FAILED : error_of_text(message, E_CONNECTION_FAILED),
		       "%s", message);
	t->error.sqlstate = sqlstate;
	if (full && options->patience)
		task_extend_error(t, "No connection came free in %" PRId64 " s.",
				  options->patience->seconds);
	if (full)
		task_set_hint(t, "Close some of the server's sessions, or raise its "
				 "max_connections, and call again.");
	return NULL;
}

static void finish(void *conn)
{
	PQfinish(conn);
}

PGconn *pg_connect_for(struct task *t, const struct pg_options *options)
{
	return task_own(t, pg_connect(t, options), finish);
}

unsigned pg_major(const PGconn *conn)
{
	return (unsigned)PQserverVersion(conn) / 10000;
}

static void release_result(void *result)
{
	PQclear(result);
}

PGresult *pg_own(struct task *t, PGresult *result)
{
	return task_own(t, result, release_result);
}

PGresult *pg_query(struct task *t, PGconn *conn, const char *sql, struct pg_params params)
{
	PGresult *result = params.count ? PQexecParams(conn, sql, params.count, NULL, params.values,
						       NULL, NULL, 0)
					: PQexec(conn, sql);
	const ExecStatusType status = PQresultStatus(pg_own(t, result));

	if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
		return result;
	pg_fail(t, conn, result);
	return NULL;
}

bool pg_command(struct task *t, PGconn *conn, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *sql = xvasprintf(format, args);
	va_end(args);
	return pg_query(t, conn, sql, PG_NO_PARAMS) != NULL;
}

static const char *own_quoted(struct task *t, const PGconn *conn, char *quoted)
{
	if (!quoted)
		die("cannot quote for SQL: %s", PQerrorMessage(conn));
	return task_own(t, quoted, PQfreemem);
}

const char *pg_name(struct task *t, PGconn *conn, const char *name)
{
	return own_quoted(t, conn, PQescapeIdentifier(conn, name, strlen(name)));
}

const char *pg_literal(struct task *t, PGconn *conn, const char *text)
{
	return own_quoted(t, conn, PQescapeLiteral(conn, text, strlen(text)));
}

const char *pg_text(const PGresult *rows, int row, const char *column)
{
	const int index = PQfnumber(rows, column);

	if (index < 0)
		die("a query has no column %s", column);
	return PQgetisnull(rows, row, index) ? NULL : PQgetvalue(rows, row, index);
}

bool pg_bool(const PGresult *rows, int row, const char *column)
{
	return text_equal(pg_text(rows, row, column), "t");
}

int64_t pg_int(const PGresult *rows, int row, const char *column)
{
	const char *text = pg_text(rows, row, column);

	return text ? strtoll(text, NULL, 10) : 0;
}

static enum error_code code_of_sqlstate(const char *sqlstate)
{
	static const struct {
		const char *prefix;
		enum error_code code;
	} codes[] = {
		{ "42601", E_SYNTAX_ERROR },
		{ "42703", E_UNDEFINED_COLUMN },
		{ "42P01", E_UNDEFINED_TABLE },
		{ "42501", E_PERMISSION_DENIED },
		{ "23", E_CONSTRAINT_VIOLATION },
		{ "25006", E_READONLY_VIOLATION },
		{ "55P03", E_LOCK_TIMEOUT },
		{ "57014", E_STATEMENT_TIMEOUT },
		{ "53100", E_DISK_FULL },
		{ "08P01", E_SQL_ERROR }, /* as for a wrong number of parameters */
		{ "08", E_CONNECTION_FAILED },
		{ "57P0", E_CONNECTION_FAILED },
	};

	for (size_t i = 0; i < COUNT_OF(codes); i++)
		if (text_starts(sqlstate, codes[i].prefix))
			return codes[i].code;
	return E_SQL_ERROR;
}

static void add_part(struct buf *message, const char *label, const char *part)
{
	if (!part)
		return;
	const size_t len = strlen(part), kept = utf8_cut(part, len, MAX_MESSAGE_PART);

	buf_add_str(message, label);
	buf_add(message, part, kept);
	if (kept < len)
		buf_printf(message, " [%zu more bytes]", len - kept);
}

bool pg_fail(struct task *t, const PGconn *conn, const PGresult *result)
{
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	AUTO_BUF struct buf message = { 0 };

	if (t->error.code != E_NONE)
		return false;
	if (!sqlstate) {
		const char *own = PQresultErrorMessage(result), *all = PQerrorMessage(conn);

		/* A server that cannot write its WAL says so, and then hangs up. */
		return fail(t, error_of_text(all, E_CONNECTION_FAILED), "%s",
			    text_trim(task_strdup(t, strstr(all, own) ? all : own)));
	}
	add_part(&message, "", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
	add_part(&message, "\nDETAIL: ", PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL));
	add_part(&message, "\nHINT: ", PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
	add_part(&message, "\nCONTEXT: ", PQresultErrorField(result, PG_DIAG_CONTEXT));
	t->error.sqlstate = task_strdup(t, sqlstate);
	/* Postgres has no SQLSTATE for a quota that is used up. */
	return fail(t,
		    text_equal(sqlstate, "XX000") ? error_of_text(buf_str(&message), E_SQL_ERROR)
						  : code_of_sqlstate(sqlstate),
		    "%s", buf_str(&message));
}

bool pg_failed_with(const struct task *t, const char *sqlstate)
{
	return text_equal(t->error.sqlstate, sqlstate);
}
