#include "workers/sql/session/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "ipc/base/text.h"
#include "workers/sql/session/source.h"

#define QUERY_CANCELED "57014"

/* Gives libpq the TLS files, as memory files that the task owns. */
static bool set_files(struct task *t, struct pg_options *options, const json_object *files)
{
	static const char *const keys[] = { "sslrootcert", "sslcrl", "sslcert" };

	pg_option_set(options, "sslcrl", NULL); /* every list is among the files */
	pg_option_set(options, "sslcrldir", NULL);
	setenv("HOME", PG_NO_FILE, 1); /* libpq finds no file of the user's, and looks up no user */
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *text = get_string(files, keys[i]);

		if (!text)
			continue;
		const int fd = memfd_create(keys[i], MFD_CLOEXEC);

		if (fd < 0 || !write_all(task_own_fd(t, fd), text, strlen(text)))
			return fail(t, E_WORKER_FAILED, "cannot hold %s in memory: %s", keys[i],
				    strerror(errno));
		pg_option_set(options, keys[i], task_printf(t, "/proc/self/fd/%d", fd));
	}
	return true;
}

const char *session_settings(const PGconn *conn)
{
	/* Shortest exact floats, whatever the role or the database has set. */
	return pg_major(conn) >= 14
		       ? "SET extra_float_digits = 1; SET client_connection_check_interval = 1000"
		       : "SET extra_float_digits = 1";
}

int session_key_file(void)
{
	int fd = memfd_create("sslkey", MFD_CLOEXEC);

	if (fd >= 0 && fchmod(fd, S_IRUSR | S_IWUSR) != 0)
		close_at(&fd);
	return fd;
}

static bool refuse_credential(struct task *t)
{
	return fail(t, E_WORKER_FAILED, "the SQL worker got a malformed credential");
}

static bool sandbox_options(struct task *t, const json_object *given, const struct secret *password,
			    struct pg_options *options)
{
	if (!password)
		return refuse_credential(t);
	json_object_object_foreach(given, key, value)
		pg_option_set(options, key, json_object_get_string(value));
	options->secrets[PG_PASSWORD] = password;
	pg_option_set(options, "gssencmode", "disable");
	return true;
}

/* workers/admin/session/session.h describes the secret. */
static bool source_options(struct task *t, const struct secret *secret, int key_file,
			   struct pg_options *options)
{
	size_t offset = 0;

	if (!secret || !pg_options_unpack(t, secret, &offset, options))
		return refuse_credential(t);
	if (offset == secret_len(secret))
		return true;
	if (key_file < 0 ||
	    !write_all(key_file, secret_reveal(secret) + offset, secret_len(secret) - offset))
		return fail(t, E_WORKER_FAILED, "cannot hold sslkey in memory");
	pg_option_set(options, "sslkey", task_printf(t, "/proc/self/fd/%d", key_file));
	return true;
}

bool session_sandbox_options(struct task *t, const struct frame *credential,
			     struct pg_options *options)
{
	const struct sandbox_credential *sandbox =
		params_decode(t, &sandbox_credential_params, credential->body);

	return sandbox &&
	       sandbox_options(t, sandbox->options.object, credential->secret, options) &&
	       set_files(t, options, sandbox->files.object);
}

bool session_connect(struct task *scope, struct session *s, const struct frame *credential,
		     int key_file)
{
	const struct sandbox_credential *sandbox = NULL;
	const struct source_credential *source = NULL;

	if (credential->verb == VERB_CREDENTIAL)
		sandbox = params_decode(scope, &sandbox_credential_params, credential->body);
	else
		source = params_decode(scope, &source_credential_params, credential->body);
	if (!sandbox && !source)
		return false;
	const json_object *files = source ? source->files.object : sandbox->files.object;
	const struct pg_timeout timeout = { source ? 0 : sandbox->wait_s, s->front };
	struct pg_options options = { .timeout = &timeout };
	AUTO_TASK struct task login = task_new();

	if (source) {
		s->source = source->name;
		s->masked = source->masked;
		s->search_path = source->search_path;
	} else {
		s->database_id = sandbox->database_id;
		s->created_at = sandbox->created_at;
		s->login_state = sandbox->login_state;
		s->rights = sandbox->rights;
	}
	if (!(source ? source_options(scope, credential->secret, key_file, &options)
		     : sandbox_options(scope, sandbox->options.object, credential->secret,
				       &options)))
		return false;
	if (!set_files(&login, &options, files))
		return task_inherit(scope, &login);
	s->conn = pg_connect(scope, &options);
	if (source)
		return s->conn && source_enter(scope, s, source->allow_superuser);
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
	if (s->stop == E_NONE && s->source && now_ms() >= s->deadline_ms)
		s->stop = E_STATEMENT_TIMEOUT;
	return s->stop != E_NONE;
}

bool session_fail_stopped(struct task *t, const struct session *s)
{
	if (t->error.code != E_NONE)
		return false;
	task_set_sqlstate(t, QUERY_CANCELED);
	if (s->stop == E_CANCELLED)
		return fail(t, s->stop, "the call was cancelled");
	if (s->script_timeout_s == 0)
		return fail(t, s->stop, "the call ran out of time, and was stopped");
	return fail(t, s->stop, "the call ran past its %" PRId64 " s, and was stopped",
		    s->script_timeout_s) ||
	       with_hint(t, "Do less in one call, or raise timeoutSeconds, up to 600.");
}

bool session_inherit(struct task *t, struct session *s, const struct task *work)
{
	const enum error_code code = work->error.code;

	if ((code == E_STATEMENT_TIMEOUT || code == E_CANCELLED || code == E_CONNECTION_FAILED) &&
	    session_stopped(s)) {
		session_fail_stopped(t, s);
		put_all(task_details(t), work->error.details);
	}
	return task_inherit(t, work);
}

void session_reset(const struct session *s)
{
	if (PQstatus(s->conn) != CONNECTION_OK)
		return;
	/* Failures do not matter: the disconnect does the same, only later. */
	if (PQtransactionStatus(s->conn) != PQTRANS_IDLE)
		PQclear(PQexec(s->conn, "ROLLBACK"));
	if (!s->pooled)
		PQclear(PQexec(s->conn, "DISCARD ALL"));
}
