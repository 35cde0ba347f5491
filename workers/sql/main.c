/* The SQL worker: connects with the admin's credential, tightens its policy, serves requests. */
#include "workers/sql/main.h"
#include "ipc/args/migration.h"
#include "ipc/args/schema.h"
#include "ipc/args/sql.h"
#include "policy/enforce/policy.h"
#include "workers/sql/session/hint.h"
#include "workers/sql/session/idle.h"
#include "workers/sql/session/source.h"
#include "workers/sql/session/verbs.h"
#include "workers/sql/write/write.h"

static const struct {
	const struct params *params;
	verb_handler *run;
	bool on_source;
} handlers[VERB_COUNT] = {
#define SQL(name, params, handler, on_source) [VERB_##name] = { &(params), handler, on_source },
#include "ipc/wire/verbs.def"
};

static bool open_session(struct task *t, struct session *session, int admin)
{
	AUTO_FRAME struct frame credential = { 0 };
	AUTO_FD int key_file = session_key_file();

	if (!policy_enter(t, ROLE_SQL, NULL))
		return false;
	if (!frame_receive(admin, &credential) ||
	    (credential.verb != VERB_CREDENTIAL && credential.verb != VERB_SOURCE_CREDENTIAL &&
	     credential.verb != VERB_WRITE_CREDENTIAL) ||
	    !policy_accepts(ROLE_SQL, ROLE_ADMIN, credential.verb))
		return fail(t, E_WORKER_FAILED, "the SQL worker got no credential");
	if (credential.verb == VERB_WRITE_CREDENTIAL)
		session->front = admin; /* the front has no say in what it runs */
	if (!session_connect(t, session, &credential, key_file) ||
	    !policy_tighten(t, ROLE_SQL, "session"))
		return false;
	put_int(t->result, "pid", session->backend_pid);
	put_string(t->result, "mark", session->mark);
	put_string(t->result, "databaseName", PQdb(session->conn));
	return frame_send(admin,
			  &(struct frame){ .verb = VERB_BACKEND_OPENED, .body = t->result }) ||
	       fail(t, E_WORKER_FAILED, "the admin worker died");
}

/* Serves one request. Returns false once the front or the server has gone. */
static bool serve_request(struct session *session)
{
	AUTO_FRAME struct frame request = { 0 };
	AUTO_TASK struct task t = task_new();
	struct request r = { session, .blob = &request.blob };

	if (!frame_receive(session->front, &request) ||
	    !policy_accepts(ROLE_SQL, ROLE_FRONT, request.verb) || request.verb == VERB_STOP)
		return false;
	/* run_sql sees to a kept session by itself, as it can often do so within its round trip. */
	const bool is_script = request.verb == VERB_RUN_SQL;

	if (session->asleep && !is_script && !idle_wake(session)) {
		frame_reply_not_run(session->front);
		return false;
	}
	if (session->source && !handlers[request.verb].on_source)
		task_set_error(&t, E_READONLY_VIOLATION, "%s cannot run on a source",
			       verb_name(&t, request.verb));
	else if (source_admit_verb(&t, session, request.verb) &&
		 handlers[request.verb].params != &no_params)
		r.args = params_decode(&t, handlers[request.verb].params, request.body);
	source_start_clock(session, request.body);
	session->script_timeout_s = 0;
	session->role = NULL;
	if (t.error.code == E_NONE) {
		AUTO_TASK struct task work = task_new();

		if (handlers[request.verb].run(&work, &r))
			put_all(t.result, work.result);
		session_inherit(&t, session, &work);
	}
	if (session->asleep) {
		frame_reply_not_run(session->front);
		return false;
	}
	if (!is_script && t.error.code == E_NONE && verb_keeps_session(request.verb))
		session->kept = idle_begin(session, false);
	if (session->kept)
		put_bool(t.result, "kept", true);
	source_explain_error(&t, session);
	hint_encoding(&t, session);
	frame_reply(session->front, &t, &r.reply_blob);
	buf_free(&r.reply_blob);
	return PQstatus(session->conn) == CONNECTION_OK;
}

/*
 * Waits for the next request, if the session was kept. A worker that gives up replies in advance,
 * so that the front knows that its next request has not run.
 */
static bool wait_while_idle(struct session *session)
{
	const bool was_kept = session->kept;

	session->kept = false;
	if (!was_kept || idle_wait(session))
		return true;
	frame_reply_not_run(session->front);
	return false;
}

int sql_main(int front, int admin)
{
	AUTO_TASK struct task scope = task_new();
	struct session session = { .front = front, .scope = &scope };
	const bool opened = open_session(&scope, &session, admin);

	source_explain_error(&scope, &session);
	const bool for_write = session.front == admin;

	if (!for_write || !opened)
		frame_reply(session.front, &scope, NULL);
	if (for_write && opened)
		write_serve(&session, admin);
	while (opened && !for_write && serve_request(&session) && wait_while_idle(&session))
		;
	/* After a broken connection the backend may still be at work, and is left to the admin. */
	const bool idle = opened && PQstatus(session.conn) == CONNECTION_OK;

	PQfinish(session.conn);
	return idle && frame_send(admin, &(struct frame){ .verb = VERB_BACKEND_CLOSED }) ? 0 : 1;
}
