#include "workers/pg/pg.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/base/utf8.h"
#include "workers/pg/queries.h"

#define MAX_MESSAGE_PART KIB(4)

unsigned pg_major(const PGconn *conn)
{
	return (unsigned)PQserverVersion(conn) / 10000;
}

bool pg_standard_strings(const PGconn *conn)
{
	return !text_equal(PQparameterStatus(conn, "standard_conforming_strings"), "off");
}

static void release_result(void *result)
{
	PQclear(result);
}

PGresult *pg_own(struct task *t, PGresult *result)
{
	return task_own(t, result, release_result);
}

static bool succeeded(const PGresult *result)
{
	return PQresultStatus(result) == PGRES_COMMAND_OK ||
	       PQresultStatus(result) == PGRES_TUPLES_OK;
}

PGresult *pg_check(struct task *t, const PGconn *conn, PGresult *result)
{
	return succeeded(pg_own(t, result)) || pg_fail(t, conn, result) ? result : NULL;
}

PGresult *pg_result_by(PGconn *conn, int64_t deadline_ms)
{
	PGresult *kept = NULL;

	for (PGresult *next;; kept = next) {
		/* PQconsumeInput() also sends what is still queued. */
		while (PQconsumeInput(conn) && PQisBusy(conn) && now_ms() < deadline_ms)
			fd_readable(PQsocket(conn), now_ms() + 10);
		if (now_ms() >= deadline_ms)
			break;
		if (!(next = PQgetResult(conn)))
			return kept;
		if (kept && !succeeded(kept)) {
			PQclear(next);
			next = kept;
		} else {
			PQclear(kept);
		}
	}
	PQclear(kept);
	shutdown(PQsocket(conn), SHUT_RDWR);
	PQconsumeInput(conn); /* so that libpq sees the connection as lost */
	return NULL;
}

PGresult *pg_execute(PGconn *conn, const char *sql, struct pg_params params)
{
	if (!PQisnonblocking(conn))
		return params.count ? PQexecParams(conn, sql, params.count, NULL, params.values,
						   NULL, NULL, 0)
				    : PQexec(conn, sql);
	const bool sent = params.count ? PQsendQueryParams(conn, sql, params.count, NULL,
							   params.values, NULL, NULL, 0)
				       : PQsendQuery(conn, sql);

	return sent ? pg_result_by(conn, now_ms() + DISTRUSTED_QUERY_MS) : NULL;
}

static PGresult *execute(PGconn *conn, const char *sql, struct pg_params params)
{
	AUTO_FREE char *marked = xasprintf("%s\n" PG_OWN_MARK, sql);

	return pg_execute(conn, marked, params);
}

PGresult *pg_query(struct task *t, PGconn *conn, const char *sql, struct pg_params params)
{
	return pg_check(t, conn, execute(conn, sql, params));
}

PGresult *pg_try(struct task *t, PGconn *conn, const char *sql, struct pg_params params)
{
	PGresult *result = pg_own(t, execute(conn, sql, params));

	return succeeded(result) ? result : NULL;
}

bool pg_command(struct task *t, PGconn *conn, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *sql = xvasprintf(format, args);
	va_end(args);
	return pg_query(t, conn, sql, PG_NO_PARAMS) != NULL;
}

bool pg_await(struct task *t, PGconn *conn, int wait_ms)
{
	for (PGresult *result;;) {
		while (PQconsumeInput(conn) && PQisBusy(conn))
			if (!fd_readable(PQsocket(conn), now_ms() + wait_ms))
				return false;
		if (!(result = PQgetResult(conn)))
			return true;
		if (!succeeded(pg_own(t, result)))
			pg_fail(t, conn, result);
	}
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

json_object *pg_json(struct task *t, const PGresult *rows, int row, const char *column)
{
	const char *text = row < PQntuples(rows) ? pg_text(rows, row, column) : NULL;
	json_object *value = NULL;

	return text && json_parse(text, strlen(text), JSON_REPLY, &value, NULL)
		       ? task_own_json(t, value)
		       : NULL;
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
	task_set_sqlstate(t, sqlstate);
	/* Postgres has no SQLSTATE for a quota that is used up, nor for a full lock table. */
	return fail(t,
		    text_equal(sqlstate, "XX000") || text_equal(sqlstate, "53200")
			    ? error_of_text(buf_str(&message), E_SQL_ERROR)
			    : code_of_sqlstate(sqlstate),
		    "%s", buf_str(&message));
}

bool pg_failed_with(const struct task *t, const char *sqlstate)
{
	return text_equal(t->error.sqlstate, sqlstate);
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$';
}

bool pg_mentions(const char *message, const char *name, char *(*search)(const char *, const char *))
{
	for (const char *at = message; name[0] && (at = search(at, name)); at++)
		if ((at == message || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)]))
			return true;
	return false;
}

json_object *pg_locale_of(struct task *t, PGconn *conn, const char *database)
{
	const PGresult *row = pg_query(t, conn, sql_database_locale, PG_PARAMS(database));

	if (!row)
		return NULL;
	if (PQntuples(row) == 0) {
		task_set_error(t, E_DATABASE_NOT_FOUND, "there is no database %s", database);
		return NULL;
	}
	json_object *locale = task_object(t);

	for (int i = 0; i < PQnfields(row); i++)
		put_string(locale, PQfname(row, i),
			   PQgetisnull(row, 0, i) ? NULL : PQgetvalue(row, 0, i));
	return locale;
}
