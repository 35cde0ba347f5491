#include "workers/sql/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "ipc/text.h"

static bool set_file(struct task *t, struct pg_options *options, const json_object *files,
		     const char *key, int *fd)
{
	const char *text = get_string(files, key);

	if (text &&
	    ((*fd = memfd_create(key, MFD_CLOEXEC)) < 0 || !write_all(*fd, text, strlen(text))))
		return fail(t, E_WORKER_FAILED, "cannot hold %s in memory: %s", key,
			    strerror(errno));
	if (text)
		pg_option_set(options, key, task_printf(t, "/proc/self/fd/%d", *fd));
	return true;
}

bool session_standard_strings(const PGconn *conn)
{
	return !text_equal(PQparameterStatus(conn, "standard_conforming_strings"), "off");
}

const char *session_settings(const PGconn *conn)
{
	/* Shortest exact floats, whatever the role or the database has set. */
	return pg_major(conn) >= 14
		       ? "SET extra_float_digits = 1; SET client_connection_check_interval = 1000"
		       : "SET extra_float_digits = 1";
}

bool session_connect(struct task *scope, struct session *s, const struct frame *credential)
{
	const json_object *given = get_typed(credential->body, "options", json_type_object);
	const json_object *files = get(credential->body, "files");
	const struct pg_patience patience = { get_int(credential->body, "waitSeconds"), s->front };
	struct pg_options options = { .patience = &patience };
	AUTO_FD int authorities = -1;
	AUTO_FD int revoked = -1;

	s->database_id = task_strdup(scope, get_string(credential->body, "databaseId"));
	s->created_at = task_strdup(scope, get_string(credential->body, "createdAt"));
	s->login_state = task_strdup(scope, get_string(credential->body, "loginState"));
	if (!given || !credential->secret || !s->database_id)
		return fail(scope, E_WORKER_FAILED, "the SQL worker got a malformed credential");
	json_object_object_foreach(given, key, value)
		pg_option_set(&options, key, json_object_get_string(value));
	pg_option_set(&options, "password", secret_reveal(credential->secret));
	pg_option_set(&options, "gssencmode", "disable");
	pg_option_set(&options, "sslcrldir", NULL);
	setenv("HOME", PG_NO_FILE, 1); /* libpq finds no file of the user's, and looks up no user */
	if (!set_file(scope, &options, files, "sslrootcert", &authorities) ||
	    !set_file(scope, &options, files, "sslcrl", &revoked))
		return false;
	s->conn = pg_connect(scope, &options);
	if (!s->conn)
		return pg_failed_with(scope, "28P01") &&
		       with_hint(scope, "The role has changed its password. %s",
				 error_kinds[E_PASSWORD_UNREADABLE].hint);
	const PGresult *rows =
		pg_query(scope, s->conn,
			 task_printf(scope, "%s; SELECT pg_catalog.pg_backend_pid() AS pid",
				     session_settings(s->conn)),
			 PG_NO_PARAMS);

	s->backend_pid = rows ? pg_int(rows, 0, "pid") : 0;
	return rows != NULL;
}

bool session_stopped(struct session *s)
{
	if (s->stop == E_NONE && fd_readable(s->front, 0)) {
		AUTO_FRAME struct frame frame = { 0 };
		const bool timed_out = frame_receive(s->front, &frame) && frame.verb == VERB_STOP &&
				       get_bool(frame.body, "timedOut");

		s->stop = timed_out ? E_STATEMENT_TIMEOUT : E_CANCELLED;
	}
	return s->stop != E_NONE;
}

bool session_explain_stop(struct task *t, struct session *s)
{
	const enum error_code code = t->error.code;

	if ((code != E_STATEMENT_TIMEOUT && code != E_CANCELLED && code != E_CONNECTION_FAILED) ||
	    !session_stopped(s))
		return false;
	t->error.code = s->stop;
	t->error.sqlstate = "57014";
	t->error.hint = error_kinds[s->stop].hint;
	t->error.message = s->stop == E_CANCELLED ? "the call was cancelled"
						  : "the call ran out of time, and was stopped";
	return true;
}

void session_tidy(const struct session *s)
{
	if (PQstatus(s->conn) != CONNECTION_OK)
		return;
	/* Failures do not matter: the disconnect does the same, only later. */
	if (PQtransactionStatus(s->conn) != PQTRANS_IDLE)
		PQclear(PQexec(s->conn, "ROLLBACK"));
	PQclear(PQexec(s->conn, "DISCARD ALL"));
}
