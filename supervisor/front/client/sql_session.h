/* The front's side of the SQL worker. A session is one worker on one sandbox or source. */
#ifndef SUPERVISOR_FRONT_CLIENT_SQL_SESSION_H
#define SUPERVISOR_FRONT_CLIENT_SQL_SESSION_H

#include "ipc/args/common.h"
#include "supervisor/front/client/link.h"

struct sql_session {
	struct link link;
	const char *database_id;
	const char *database_name;
	const char *profile;
	const char *source; /* if this is set, the id and the profile are NULL */
	int64_t backend_pid;
	const char *backend_mark;
	int64_t since_ms; /* when this call opened it, or took it over */
	bool interrupted;
	bool was_idle; /* an earlier call left it */
	bool not_run;  /* it ended while idle, so the request may go to a new worker */
};

/*
 * Runs a tool in the SQL worker: sends the call's input as the request `verb`, to the sandbox or
 * source that the input names, and makes the reply the call's result. The result starts with
 * `databaseId` or `source`, and `databaseName`. The time limit is the input's timeoutSeconds, or
 * else SOURCE_TIMEOUT_S on a source and SCHEMA_TIMEOUT_S on a sandbox.
 */
MUST_USE bool sql_forward(struct call *c, enum verb verb);
/*
 * Works like sql_forward(), for a tool that sends or receives a blob, or has another default time
 * limit on a sandbox. `blob` receives the reply's blob, which the caller frees; it may be NULL.
 */
MUST_USE bool sql_forward_frame(struct call *c, const struct frame *request,
				int64_t default_timeout_s, struct buf *blob);

/*
 * Starts a SQL worker and has the admin worker send it the credential, which never passes through
 * the front. The call owns the session.
 */
MUST_USE struct sql_session *sql_session_open(struct call *c, const struct selector *selector);
/*
 * Sends one request and returns the result, which the call owns. On cancellation, or after
 * `timeout_s`, has the statement cancelled, and the backend terminated if the statement goes on.
 * The caller frees `blob`, which may be NULL.
 */
MUST_USE json_object *sql_session_ask(struct call *c, struct sql_session *session,
				      const struct frame *request, int64_t timeout_s,
				      struct buf *blob);
/* Lets workers stay idle between calls. A server calls this before it starts any thread. */
void sql_sessions_allow_idle(void);
/* Sends the call's input to a SQL worker as VERB_RUN_SQL, and returns the result. */
MUST_USE json_object *sql_session_run_sql(struct call *c, int64_t default_timeout_s,
					  struct buf *blob);

#endif
