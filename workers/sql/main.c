/* The SQL worker's life: a credential, a connection, a tighter policy, then the front's requests.
 */
#include "ipc/args_insight.h"
#include "ipc/args_migration.h"
#include "ipc/args_schema.h"
#include "policy/policy.h"
#include "workers/sql/idle.h"
#include "workers/sql/schema/model.h"
#include "workers/sql/script.h"
#include "workers/sql/verbs.h"
#include "workers/workers.h"

static bool verb_run_sql(struct task *t, struct request *r)
{
	if (!script_run(t, r->session, r->args, &r->reply_blob))
		return false;
	put_bool(t->result, "kept", r->session->kept);
	return true;
}

static const struct {
	const struct params *params; /* NULL if it takes none */
	verb_handler *run;
} handlers[VERB_COUNT] = {
	[VERB_RUN_SQL] = { &run_sql_params, verb_run_sql },
	[VERB_EXPLAIN] = { &explain_params, verb_explain },
	[VERB_DESCRIBE_SCHEMA] = { &describe_schema_params, verb_describe_schema },
	[VERB_DESCRIBE_TABLE] = { &describe_table_params, verb_describe_table },
	[VERB_LIST_TABLES] = { &list_tables_params, verb_list_tables },
	[VERB_DIGEST] = { NULL, verb_digest },
	[VERB_CAPTURE] = { NULL, verb_capture },
	[VERB_DIFF_BY_TABLE] = { NULL, verb_diff_by_table },
	[VERB_DIFF_BY_OBJECT] = { NULL, verb_diff_by_object },
	[VERB_SLOW_QUERIES] = { &slow_queries_params, verb_slow_queries },
	[VERB_TABLE_BLOAT] = { &table_bloat_params, verb_table_bloat },
	[VERB_INDEX_SUGGESTIONS] = { &index_suggestions_params, verb_index_suggestions },
	[VERB_MIGRATE] = { &migrate_params, verb_migrate },
	[VERB_WITNESS_START] = { &witness_params, verb_witness_start },
	[VERB_WITNESS_UP] = { &witness_params, verb_witness_up },
	[VERB_WITNESS_DOWN] = { &witness_params, verb_witness_down },
	[VERB_WITNESS_AGAIN] = { &witness_params, verb_witness_again },
};

static bool open_session(struct task *t, struct session *session, int admin)
{
	AUTO_FRAME struct frame credential = { 0 };

	if (!policy_enter(t, ROLE_SQL, NULL))
		return false;
	if (!frame_receive(admin, &credential) ||
	    !policy_accepts(ROLE_SQL, ROLE_ADMIN, credential.verb))
		return fail(t, E_WORKER_FAILED, "the SQL worker got no credential");
	model_hash("", 0,
		   (char[MODEL_HASH_SIZE]){ 0 }); /* OpenSSL reads its settings on first use */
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
	struct request r = { session, .blob = &request.blob };

	if (!frame_receive(session->front, &request) ||
	    !policy_accepts(ROLE_SQL, ROLE_FRONT, request.verb) || request.verb == VERB_STOP)
		return false;
	if (handlers[request.verb].params)
		r.args = params_decode(&t, handlers[request.verb].params, request.body);
	if (t.error.code == E_NONE && !handlers[request.verb].run(&t, &r) &&
	    request.verb != VERB_RUN_SQL)
		session_explain_stop(&t, session);
	frame_reply(session->front, &t, &r.reply_blob);
	buf_free(&r.reply_blob);
	return PQstatus(session->conn) == CONNECTION_OK;
}

/* Answers in advance, so that the front knows that its next request has not run. */
static bool outlasts_idleness(struct session *session)
{
	AUTO_TASK struct task t = task_new();
	const bool was_kept = session->kept;

	session->kept = false;
	if (!was_kept || idle_end(session))
		return true;
	put_bool(t.result, "gone", true);
	frame_reply(session->front, &t, NULL);
	return false;
}

int sql_main(int front, int admin)
{
	AUTO_TASK struct task scope = task_new();
	struct session session = { .front = front, .scope = &scope };
	const bool opened = open_session(&scope, &session, admin);

	frame_reply(front, &scope, NULL);
	while (opened && serve_request(&session) && outlasts_idleness(&session))
		;
	/* After a broken connection the backend may still be at work, and is left to the admin. */
	const bool idle = opened && PQstatus(session.conn) == CONNECTION_OK;

	PQfinish(session.conn);
	return idle && frame_send(admin, &(struct frame){ .verb = VERB_BACKEND_CLOSED }) ? 0 : 1;
}
