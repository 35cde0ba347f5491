/*
 * Connecting to Postgres. libpq gives the SQLSTATE of a refused login only in a verbose message,
 * and verbosity can be set only on a connection that has been started. So this file polls the
 * connection itself, and does not use PQconnectdbParams().
 */
#include <errno.h>
#include <inttypes.h>
#include <openssl/rand.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "workers/pg/pg.h"
#include "workers/pg/revocation.h"

enum {
	FIRST_PAUSE_MS = 20,
	LONGEST_PAUSE_MS = 1500, /* each try costs the server a process and a login */
};

#define TIMED_OUT "timeout expired"

/* One connection attempt. `message` is libpq's verbose error, or NULL on success. */
struct attempt {
	PGconn *conn;
	const char *message;
};

static void drop_notice(void *context, const PGresult *notice)
{
	(void)context;
	(void)notice;
}

/*
 * Finds the next SQLSTATE in a verbose message. In any language, lines read "FATAL:  28P01: ...".
 */
static const char *next_sqlstate(const char *text)
{
	for (; (text = strstr(text, ":  ")); text++)
		if (strspn(text + 3, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 &&
		    text_starts(text + 8, ": "))
			return text + 3;
	return NULL;
}

static const char *last_sqlstate(const char *message)
{
	const char *last = NULL;

	for (const char *at = message; (at = next_sqlstate(at));)
		last = at;
	return last;
}

/* Returns a verbose message without its SQLSTATEs and LOCATION lines. */
static const char *plain_message(struct task *t, const char *verbose)
{
	AUTO_BUF struct buf plain = { 0 };

	for (char *rest = task_strdup(t, verbose), *line; (line = strsep(&rest, "\n"));) {
		const char *code = next_sqlstate(line);

		if (code)
			buf_printf(&plain, "%.*s%s\n", (int)(code - line), line,
				   code + strlen("28P01: "));
		else if (!text_starts(line, "LOCATION:  "))
			buf_printf(&plain, "%s\n", line);
	}
	return text_trim(task_strdup(t, buf_str(&plain)));
}

/*
 * Returns true if the login failed for lack of a free connection. A database's own connection limit
 * does not count, since it is the owner's choice and waiting would not lift it.
 */
static bool server_is_full(const char *verbose)
{
	return strstr(verbose, ":  " PG_TOO_MANY_CONNECTIONS ":") &&
	       !strstr(verbose, "CheckMyDatabase");
}

/* Waits until the socket is ready for libpq's next step. False if the deadline came first. */
static bool await_socket(const PGconn *conn, PostgresPollingStatusType step, int64_t deadline_ms)
{
	struct pollfd watch = { PQsocket(conn), step == PGRES_POLLING_READING ? POLLIN : POLLOUT };

	/* Initialise OpenSSL for SCRAM while the server forks, since each takes 2 ms. */
	if (step == PGRES_POLLING_READING)
		RAND_status();
	const long ready = TEMP_FAILURE_RETRY(poll(&watch, 1, ms_until(deadline_ms)));

	if (ready < 0)
		die("cannot wait for the server: %s", strerror(errno));
	return ready > 0;
}

/* Returns true for a failed authentication. PgBouncer reports all its errors as 08P01. */
static bool refuses_login(const char *code)
{
	return code && (text_starts(code, "28") ||
			(text_starts(code, "08P01") && strstr(code, "authentication failed")));
}

/* Calls PQconnectPoll(), but stops libpq from retrying a refused password with or without TLS. */
static PostgresPollingStatusType advance(PGconn *conn)
{
	const bool sent_password = PQconnectionUsedPassword(conn);
	const size_t known = strlen(PQerrorMessage(conn));
	const PostgresPollingStatusType step = PQconnectPoll(conn);
	const char *message = PQerrorMessage(conn);
	const char *code = strlen(message) > known ? next_sqlstate(message + known) : NULL;

	return sent_password && refuses_login(code) ? PGRES_POLLING_FAILED : step;
}

/*
 * Whether the server's next message asks for a million rounds of SCRAM or more. libpq would compute
 * them all, for up to half an hour, in one call that no deadline interrupts.
 */
static bool asks_for_endless_rounds(const PGconn *conn)
{
	char next[KIB(16) + 1] = "";
	const ssize_t len = recv(PQsocket(conn), next, sizeof(next) - 1, MSG_PEEK | MSG_DONTWAIT);
	const char *rounds = len > 0 && next[0] == 'R' ? memmem(next, (size_t)len, ",i=", 3) : NULL;

	return rounds && strspn(rounds + 3, DIGITS) > 6;
}

/* Rewrites libpq's "connection reset" as a timeout, for addresses on which we gave up. */
static const char *name_timeouts(struct task *t, const char *message)
{
	const char *reset = strerror(ECONNRESET);

	for (const char *at; (at = strstr(message, reset));)
		message = task_printf(t, "%.*s" TIMED_OUT "%s", (int)(at - message), message,
				      at + strlen(reset));
	return message;
}

static bool has_several_hosts(const struct pg_options *options)
{
	const char *host = pg_option(options, pg_option(options, "host") ? "host" : "hostaddr");

	return host && strchr(host, ',');
}

/* Returns the deadline for one address. As in libpq, a timeout of 0 or less means none. */
static int64_t new_deadline(int64_t timeout_s)
{
	return timeout_s > 0 ? now_ms() + (timeout_s < 2 ? 2 : timeout_s) * 1000 : NO_DEADLINE;
}

PGconn *pg_connect_start(const struct pg_options *options)
{
	const char *keys[PG_MAX_OPTIONS + PG_SECRET_COUNT + 1] = { 0 };
	const char *values[COUNT_OF(keys)] = { 0 };
	size_t count = options->count;

	memcpy(keys, options->keys, count * sizeof(*keys));
	memcpy(values, options->values, count * sizeof(*values));
	for (size_t i = 0; i < PG_SECRET_COUNT; i++) {
		if (options->secrets[i]) {
			keys[count] = pg_secret_keys[i];
			values[count++] = secret_reveal(options->secrets[i]);
		}
	}
	PGconn *conn = PQconnectStartParams(keys, values, 0);

	if (!conn)
		die("out of memory");
	return conn;
}

static struct attempt try_login(struct task *t, const struct pg_options *options, int64_t timeout_s)
{
	PGconn *conn = pg_connect_start(options);
	int64_t deadline_ms = new_deadline(timeout_s);
	bool gave_up_address = false;

	PQsetNoticeReceiver(conn, drop_notice, NULL);
	PQsetErrorVerbosity(conn, PQERRORS_VERBOSE);
	for (PostgresPollingStatusType step = PGRES_POLLING_WRITING;
	     PQstatus(conn) != CONNECTION_BAD &&
	     (step == PGRES_POLLING_READING || step == PGRES_POLLING_WRITING);) {
		const bool connecting = PQstatus(conn) == CONNECTION_STARTED;

		if (connecting)
			deadline_ms = new_deadline(timeout_s);
		if (await_socket(conn, step, deadline_ms)) {
			if (options->distrusted && !connecting && asks_for_endless_rounds(conn))
				return (struct attempt){
					conn, "the server asks for too many rounds of SCRAM"
				};
			step = advance(conn);
		} else if (connecting) {
			/* This fails the connect(), so libpq goes on to the next address. */
			shutdown(PQsocket(conn), SHUT_RDWR);
			gave_up_address = true;
			deadline_ms = new_deadline(timeout_s);
			step = advance(conn);
		} else if (has_several_hosts(options)) {
			/* Only libpq's blocking connect can skip a host that has gone silent. */
			PQreset(conn);
			break;
		} else {
			return (struct attempt){ conn, task_printf(t, "%s" TIMED_OUT,
								   PQerrorMessage(conn)) };
		}
	}
	PQsetErrorVerbosity(conn, PQERRORS_DEFAULT);
	if (PQstatus(conn) == CONNECTION_OK)
		return (struct attempt){ conn, NULL };
	char *message = task_strdup(t, PQerrorMessage(conn)), *last_break = strrchr(message, '\n');

	if (last_break)
		*last_break = '\0'; /* the last line begins an attempt that was not made */
	return (struct attempt){ conn, gave_up_address ? name_timeouts(t, message) : message };
}

/* Logs in, and retries with backoff for as long as the server has no connection free. */
static struct attempt try_until_free(struct task *t, const struct pg_options *options,
				     int64_t timeout_s)
{
	struct pg_backoff backoff = pg_backoff_new(options->timeout);
	struct attempt last = try_login(t, options, timeout_s);

	while (last.message && server_is_full(last.message) && pg_backoff_wait(t, &backoff) &&
	       pg_revocation_check(t, options)) {
		const char *refusal = last.message;

		PQfinish(last.conn);
		last = try_login(t, options, timeout_s);
		/* A server that is full may also be too busy to answer in time. */
		if (last.message && strstr(last.message, TIMED_OUT))
			last.message = refusal;
	}
	return last;
}

static void explain_refusal(struct task *t, const struct attempt *failed,
			    const struct pg_options *options, bool may_be_down)
{
	if (t->error.code != E_NONE)
		return;
	const char *sqlstate = last_sqlstate(failed->message);
	const char *message = plain_message(t, failed->message);
	const bool refused = PQconnectionNeedsPassword(failed->conn) || refuses_login(sqlstate);
	const enum error_code code =
		refused ? E_AUTH_FAILED : error_of_text(message, E_CONNECTION_FAILED);

	if (may_be_down && !refused && code != E_LOCK_TABLE_FULL &&
	    !(sqlstate && text_starts(sqlstate, PG_TOO_MANY_CONNECTIONS)))
		return;
	task_set_error(t, code, "%s", message);
	task_set_sqlstate(t, sqlstate);
	if (!server_is_full(failed->message))
		return;
	if (options->timeout)
		task_extend_error(t, "No connection came free in %" PRId64 " s.",
				  options->timeout->seconds);
	task_set_hint(t, "Close some of the server's sessions, or raise its max_connections, and "
			 "call again.");
}

/*
 * Refuses a login through a caller's URL that needed no password. The server then trusts this
 * machine or its user, and the caller must not borrow that trust.
 */
static bool check_password_use(struct task *t, const PGconn *conn, const struct pg_options *options)
{
	if (options->origin != PG_CALLERS_URL || PQconnectionUsedPassword(conn))
		return true;
	task_set_error(t, E_AUTH_FAILED,
		       "the server asked for no password, and sourceDatabaseUrl may only log in "
		       "with one");
	return with_hint(t, "Have the user configure it as a named source, such as "
			    "PGSANDBOX_SOURCE_APP_URL, and pass that name as source.");
}

static PGconn *log_in(struct task *t, const struct pg_options *options, bool may_be_down)
{
	struct pg_options all = *options;
	int64_t timeout_s = 0;

	if (!pg_revocation_check(t, options))
		return NULL;
	pg_option_set(&all, "client_encoding", "UTF8");
	pg_option_default(&all, "connect_timeout", "10");
	pg_option_default(&all, "keepalives_idle", "30");
	pg_option_default(&all, "fallback_application_name", PG_APPLICATION_NAME);
	if (!text_to_int(pg_option(&all, "connect_timeout"), &timeout_s) || timeout_s > INT32_MAX) {
		task_set_error(t, E_CONNECTION_FAILED,
			       "connect_timeout is not a number of seconds");
		return NULL;
	}
	const struct attempt last = try_until_free(t, &all, timeout_s);

	if (last.message)
		explain_refusal(t, &last, options, may_be_down);
	else if (check_password_use(t, last.conn, options) &&
		 PQsetnonblocking(last.conn, options->distrusted) == 0) /* see pg_execute() */
		return last.conn;
	PQfinish(last.conn);
	return NULL;
}

PGconn *pg_connect(struct task *t, const struct pg_options *options)
{
	return log_in(t, options, false);
}

PGconn *pg_connect_if_up(struct task *t, const struct pg_options *options)
{
	return log_in(t, options, true);
}

static void finish(void *conn)
{
	PQfinish(conn);
}

PGconn *pg_connect_for(struct task *t, const struct pg_options *options)
{
	return task_own(t, pg_connect(t, options), finish);
}

/* Postgres keeps no queue for a free connection, so clients retry, ever less often. */
struct pg_backoff pg_backoff_new(const struct pg_timeout *timeout)
{
	return timeout ? (struct pg_backoff){ now_ms() + timeout->seconds * 1000,
					      timeout->cancel_fd, FIRST_PAUSE_MS }
		       : (struct pg_backoff){ 0, -1, FIRST_PAUSE_MS };
}

/* Returns 0.5 to 1.5 times the pause, so that clients which failed together retry apart. */
static int64_t jitter(int pause_ms)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return pause_ms / 2 + now.tv_nsec / 1000 % pause_ms;
}

bool pg_backoff_wait(struct task *t, struct pg_backoff *backoff)
{
	const int64_t next_ms = now_ms() + jitter(backoff->pause_ms);

	if (now_ms() >= backoff->deadline_ms)
		return false;
	backoff->pause_ms =
		backoff->pause_ms < LONGEST_PAUSE_MS / 2 ? backoff->pause_ms * 2 : LONGEST_PAUSE_MS;
	return !fd_readable(backoff->cancel_fd,
			    next_ms < backoff->deadline_ms ? next_ms : backoff->deadline_ms) ||
	       fail(t, E_CANCELLED, "the call was cancelled while it waited for a connection");
}
