#include "supervisor/front/client/sql_session.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/args/sql.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/call/caller.h"
#include "supervisor/front/client/admin_pool.h"

#define CANNOT_CONNECT_NOW "57P03"

enum {
	MAX_IDLE = 4
};

/*
 * A connected worker that is kept so that the next call on its sandbox need not connect again.
 * It ends by itself after SESSION_IDLE_MS.
 */
struct slot {
	char *key, *database_id, *database_name, *profile;
	struct link link;
	int64_t backend_pid;
};

static struct {
	pthread_mutex_t lock;
	struct slot slots[MAX_IDLE]; /* oldest first */
	size_t count;
	bool allowed;
} idle = { .lock = PTHREAD_MUTEX_INITIALIZER };

void sql_sessions_allow_idle(void)
{
	idle.allowed = true;
}

static void remove_slot(struct slot *slot)
{
	link_close(&slot->link);
	free(slot->key);
	free(slot->database_id);
	free(slot->database_name);
	free(slot->profile);
	memmove(slot, slot + 1, (size_t)(idle.slots + --idle.count - slot) * sizeof(*slot));
}

/* Removes and returns a session that was kept under `key`, or NULL. The caller closes its link. */
static struct sql_session *take_idle(struct task *t, const char *key)
{
	struct sql_session *session = NULL;

	pthread_mutex_lock(&idle.lock);
	for (size_t i = idle.count; !session && i-- > 0;) {
		struct slot *slot = &idle.slots[i];

		if (!text_equal(slot->key, key))
			continue;
		if (!fd_readable(slot->link.worker.channel, 0)) {
			session = task_alloc(t, 1, sizeof(*session));
			*session =
				(struct sql_session){ slot->link, task_strdup(t, slot->database_id),
						      task_strdup(t, slot->database_name),
						      task_strdup(t, slot->profile),
						      .backend_pid = slot->backend_pid };
			slot->link.worker.channel = -1;
		}
		remove_slot(slot);
	}
	pthread_mutex_unlock(&idle.lock);
	return session;
}

/* Keeps a session and takes over its link. If there is no room, the oldest is closed. */
static void keep_idle(const char *key, struct sql_session *session)
{
	if (!session->database_id || !session->database_name || !session->profile)
		return;
	pthread_mutex_lock(&idle.lock);
	if (idle.count == MAX_IDLE)
		remove_slot(idle.slots);
	idle.slots[idle.count++] = (struct slot){ xstrdup(key),
						  xstrdup(session->database_id),
						  xstrdup(session->database_name),
						  xstrdup(session->profile),
						  session->link,
						  session->backend_pid };
	session->link.worker.channel = -1;
	pthread_mutex_unlock(&idle.lock);
}

static void close_session(void *session)
{
	link_close(&((struct sql_session *)session)->link);
}

/* Kills a worker that has not answered, sets the error that explains why, and returns false. */
static bool give_up(struct call *c, struct sql_session *session, enum wait why, int64_t timeout_s)
{
	link_kill(&session->link);
	if (why == WAIT_CANCELLED)
		return fail(&c->task, E_CANCELLED, "the call was cancelled");
	if (session->backend_pid == 0)
		return fail(&c->task, E_CONNECTION_FAILED, "the %s's server does not answer",
			    session->source ? "source" : "sandbox");
	return fail(&c->task, E_STATEMENT_TIMEOUT,
		    "the call ran past its %" PRId64
		    " s, and the server did not confirm that it had "
		    "stopped; what was committed is unknown",
		    timeout_s);
}

/*
 * Replaces a connection or login error with its real cause if the sandbox has just been deleted or
 * reset, either of which ends its sessions.
 */
static void explain_lost_session(struct task *t, const struct sql_session *session)
{
	if (!session->database_id ||
	    (t->error.code != E_AUTH_FAILED && t->error.code != E_CONNECTION_FAILED))
		return;
	AUTO_TASK struct task check = task_new();
	const struct selector selector = { { session->profile, NULL }, session->database_id };
	json_object *request = selector_to_json(&check, &selector);

	put_int(request, "sinceMs", session->since_ms);
	if (admin_ask(&check, -1, VERB_CHECK_SANDBOX, request) ||
	    (check.error.code != E_DATABASE_NOT_FOUND && check.error.code != E_DATABASE_RESET))
		return;
	task_clear_error(t);
	task_set_error(t, check.error.code, "%s", check.error.message);
}

/* Reads the worker's reply, which the task owns. Sets no error if it sets session->not_run. */
static json_object *receive(struct task *t, struct sql_session *session, struct buf *blob)
{
	AUTO_FRAME struct frame frame = { 0 };
	const bool read = link_read(&session->link, &frame);

	session->not_run = read && session->was_idle && frame.verb == VERB_NOT_RUN;
	if (session->not_run)
		return NULL;
	json_object *reply = link_take_reply(t, &session->link, read ? &frame : NULL, blob);

	if (!reply)
		explain_lost_session(t, session);
	return reply;
}

/*
 * Starts a SQL worker and has it connected. `request` holds the selector, and gains the worker's
 * id. Sets *refused if the server is starting up or shutting down.
 */
static struct sql_session *try_session(struct call *c, json_object *request, bool *refused)
{
	struct task *t = &c->task;
	struct sql_session *session = task_alloc(t, 1, sizeof(*session));

	if (!link_open(t, ROLE_SQL, &session->link))
		return NULL;
	task_own(t, session, close_session);
	session->since_ms = now_ms();
	put_int(request, "worker", session->link.worker.id);
	const json_object *grant = admin_ask(t, c->cancel_fd, VERB_GRANT_SESSION, request);

	if (!grant) {
		link_kill(&session->link);
		return NULL;
	}
	session->database_id = get_string(grant, "databaseId");
	session->source = get_string(grant, "source");
	session->profile = get_string(grant, "profile");
	const enum wait wait =
		link_wait(&session->link, c->cancel_fd, now_ms() + SESSION_TIMEOUT_MS);
	const json_object *hello = wait == WAIT_READY || give_up(c, session, wait, 0)
					   ? receive(t, session, NULL)
					   : NULL;

	/* A new admin worker can read a certificate or a password file that has been replaced. */
	if (!hello && session->source &&
	    (t->error.code == E_AUTH_FAILED || t->error.code == E_CONNECTION_FAILED))
		admin_retire_idle();
	*refused = !hello && text_equal(t->error.sqlstate, CANNOT_CONNECT_NOW);
	session->database_name = get_string(hello, "databaseName");
	session->backend_pid = get_int(hello, "pid");
	session->backend_mark = get_string(hello, "mark");
	return hello ? session : NULL;
}

/*
 * Opens a session, and tries once more with a new admin worker if the server refuses logins. An
 * idle admin worker's connection holds up a smart shutdown, whereas a new one waits for the managed
 * cluster or starts it.
 */
static struct sql_session *open_session(struct call *c, json_object *request, bool may_idle)
{
	bool refused = false;

	put_bool(request, "mayIdle", may_idle);
	struct sql_session *session = try_session(c, request, &refused);

	if (!refused)
		return session;
	task_clear_error(&c->task);
	admin_retire_idle();
	return try_session(c, request, &refused);
}

struct sql_session *sql_session_open(struct call *c, const struct selector *selector)
{
	return open_session(c, selector_to_json(&c->task, selector), false);
}

/* Has the session's backend cancelled or terminated. Returns whether the worker then replies. */
static bool end_backend(const struct sql_session *session, bool terminate)
{
	AUTO_TASK struct task t = task_new();
	json_object *request = selector_to_json(&t, &(struct selector){ { session->profile, NULL },
									session->database_id,
									NULL,
									session->source });

	put_int(request, "pid", session->backend_pid);
	put_string(request, "mark", session->backend_mark);
	put_bool(request, "terminate", terminate);
	const bool asked = admin_ask(&t, -1, VERB_END_BACKEND, request) != NULL;
	const int timeout_ms = asked && terminate ? TERMINATE_TIMEOUT_MS : CANCEL_TIMEOUT_MS;

	return link_wait(&session->link, -1, now_ms() + timeout_ms) == WAIT_READY;
}

json_object *sql_session_ask(struct call *c, struct sql_session *session,
			     const struct frame *request, int64_t timeout_s, struct buf *blob)
{
	link_send(&session->link, request);
	const enum wait wait =
		link_wait(&session->link, c->cancel_fd,
			  now_ms() + timeout_s * 1000 + (session->source ? SOURCE_GRACE_MS : 0));

	if (wait != WAIT_READY) {
		json_object *stop = task_object(&c->task);

		session->interrupted = true;
		put_bool(stop, "timedOut", wait == WAIT_TIMED_OUT);
		link_send(&session->link, &(struct frame){ .verb = VERB_STOP, .body = stop });
		if (!end_backend(session, false) && !end_backend(session, true) &&
		    !give_up(c, session, wait, timeout_s))
			return NULL;
	}
	call_hold_reply(c);
	return receive(&c->task, session, blob);
}

/* Returns the call's time limit. A source's default is added to the input, for the worker. */
static int64_t choose_timeout(struct call *c, int64_t default_s)
{
	if (get(c->input, "source") && !get(c->input, "timeoutSeconds"))
		put_int(c->input, "timeoutSeconds", SOURCE_TIMEOUT_S);
	return get(c->input, "timeoutSeconds") ? get_int(c->input, "timeoutSeconds") : default_s;
}

/*
 * Sends one request to the sandbox or source that the call names, on a kept session if the verb
 * allows that. The session, which is returned in *used, is then kept or closed.
 */
static json_object *ask_once(struct call *c, const struct frame *request, int64_t default_timeout_s,
			     struct buf *blob, struct sql_session **used)
{
	const struct selector selector = call_selector(c);
	const int64_t timeout_s = choose_timeout(c, default_timeout_s);
	const bool may_idle = idle.allowed && !selector.source && verb_keeps_session(request->verb);
	json_object *target = selector_to_json(&c->task, &selector);
	const char *key = task_printf(&c->task, "%s %s", caller_current()->name, json_text(target));
	struct sql_session *session = may_idle ? take_idle(&c->task, key) : NULL;
	json_object *result = NULL;

	if (session) {
		task_own(&c->task, session, close_session);
		session->was_idle = true;
		session->since_ms = now_ms();
		result = sql_session_ask(c, session, request, timeout_s, blob);
	}
	if (!session || session->not_run) {
		call_release_reply(c);
		if (!(session = open_session(c, target, may_idle)))
			return NULL;
		result = sql_session_ask(c, session, request, timeout_s, blob);
	}
	if (get_bool(result, "kept") && !session->interrupted)
		keep_idle(key, session);
	link_close(&session->link);
	if (result)
		json_object_object_del(result, "kept");
	*used = session;
	return result;
}

bool sql_forward_frame(struct call *c, const struct frame *request, int64_t default_timeout_s,
		       struct buf *blob)
{
	struct sql_session *session = NULL;
	const json_object *result = ask_once(c, request, default_timeout_s, blob, &session);

	if (!result)
		return false;
	if (session->source)
		put_string(c->task.result, "source", session->source);
	else
		put_string(c->task.result, "databaseId", session->database_id);
	put_string(c->task.result, "databaseName", session->database_name);
	put_all(c->task.result, result);
	return true;
}

bool sql_forward(struct call *c, enum verb verb)
{
	return sql_forward_frame(c, &(struct frame){ .verb = verb, .body = c->input },
				 SCHEMA_TIMEOUT_S, NULL);
}

json_object *sql_session_run_sql(struct call *c, int64_t default_timeout_s, struct buf *blob)
{
	return ask_once(c, &(struct frame){ .verb = VERB_RUN_SQL, .body = c->input },
			default_timeout_s, blob, &(struct sql_session *){ NULL });
}
