/* The SQL worker's life: a credential, a connection, a tighter policy, then one call's requests. */
#include "policy/policy.h"
#include "workers/sql/script.h"
#include "workers/workers.h"

static bool open_session(struct task *t, struct session *session, int admin)
{
	AUTO_FRAME struct frame credential = { 0 };

	if (!policy_enter(t, ROLE_SQL, NULL))
		return false;
	if (!frame_receive(admin, &credential) ||
	    !policy_accepts(ROLE_SQL, ROLE_ADMIN, credential.verb))
		return fail(t, E_WORKER_FAILED, "the SQL worker got no credential");
	if (!session_connect(t, session, &credential) || !policy_tighten(t, ROLE_SQL, "session"))
		return false;
	put_int(t->result, "pid", session->backend_pid);
	return frame_send(admin,
			  &(struct frame){ .verb = VERB_BACKEND_OPENED, .body = t->result }) ||
	       fail(t, E_WORKER_FAILED, "the admin worker died");
}

/* False once the front has closed the channel. */
static bool serve_request(struct session *session)
{
	AUTO_FRAME struct frame request = { 0 };
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf result = { 0 };

	if (!frame_receive(session->front, &request) ||
	    !policy_accepts(ROLE_SQL, ROLE_FRONT, request.verb) || request.verb == VERB_STOP)
		return false;
	const struct run_sql_args *args = params_decode(&t, &run_sql_params, request.body);
	const bool ran = args && script_run(&t, session, args, &result);

	frame_reply(session->front, &t, ran ? &result : NULL);
	return PQstatus(session->conn) == CONNECTION_OK;
}

int sql_main(int front, int admin)
{
	AUTO_TASK struct task scope = task_new();
	struct session session = { .front = front };
	const bool opened = open_session(&scope, &session, admin);

	frame_reply(front, &scope, NULL);
	while (opened && serve_request(&session))
		;
	/* After a broken connection the backend may still be at work, and is left to the admin. */
	const bool idle = opened && PQstatus(session.conn) == CONNECTION_OK;

	PQfinish(session.conn);
	return idle && frame_send(admin, &(struct frame){ .verb = VERB_BACKEND_CLOSED }) ? 0 : 1;
}
