/*
 * The program with a front that checks nothing, so that tests reach the workers' own guards.
 * It reads {verb, body, source} from stdin, sends that one request to the worker that takes it, and
 * prints the envelope. With a source, that is a SQL worker. Only the supervisor looks at the
 * arguments, so `raw_front mcp` is a server whose front has been taken over. Under `serve`, the
 * request comes from the operator, or else from the holder of `token`; "" sends no proof.
 */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/policy.h"
#include "supervisor/front/call/caller.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/project.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/front.h"
#include "supervisor/front/view/console.h"

static enum verb verb_named(const char *name)
{
	AUTO_TASK struct task t = task_new();

	for (enum verb verb = 0; verb < VERB_COUNT; verb++)
		if (text_equal(verb_name(&t, verb), name))
			return verb;
	die("there is no verb %s", name);
}

static json_object *ask_source(struct call *c, const char *source, const struct frame *request)
{
	AUTO_BUF struct buf blob = { 0 };
	struct sql_session *session = sql_session_open(c, &(struct selector){ .source = source });

	return session ? sql_session_ask(c, session, request, MAX_TIMEOUT_S, &blob) : NULL;
}

/* A request that has the key `worker` is given a new SQL worker. */
static json_object *ask_admin(struct call *c, const struct frame *request)
{
	struct link worker;
	AUTO_FD int lock = -1;

	if (request->verb == VERB_LOCK_TEMPLATE)
		return admin_ask_for_lock(c, request->verb, request->body, &lock);
	if (get(request->body, "worker")) {
		if (!link_open(&c->task, ROLE_SQL, &worker))
			return NULL;
		link_close(&worker);
		put_int(request->body, "worker", worker.worker.id);
	}
	return admin_ask_long(c, request->verb, request->body);
}

static json_object *ask_for_hash(struct call *c, const json_object *body)
{
	struct link *files = project_open_files(c, get_string(body, "repoPath"));
	json_object *request = task_object(&c->task);

	push_all(put_array(request, "paths"), get(body, "paths"));
	return files ? project_ask_files(c, files, VERB_HASH_FILES, request) : NULL;
}

/* Starts as `serve` does, on a port that nobody uses, and takes on the caller of the request. */
static void begin_serving(struct task *t, const char *token)
{
	static const char own_token[] = "operator";
	struct caller caller = { .proof = token_proof(own_token, strlen(own_token)) };
	const struct listen_request request = { VERB_LISTEN,
						{ .family = AF_INET, .bytes = { 127, 0, 0, 1 } },
						.token_digest = token_digest(caller.proof.hex) };
	struct listen_reply reply;
	AUTO_FD int listener = -1;
	struct link first;

	/* The worker that gives `serve` the token's digest may have ended before it listens. */
	if (!link_open(t, ROLE_ADMIN, &first) || shutdown(first.worker.channel, SHUT_WR) != 0)
		die("cannot start and end an admin worker");
	link_wait(&first, -1, NO_DEADLINE);
	link_close(&first);
	if (!link_listen(t, &request, &reply, &listener))
		die("the supervisor does not listen");
	if (token)
		caller.proof = token_proof(token, strlen(token));
	caller_become(token && !*token ? NULL : &caller);
}

int front_main(enum role role, int argc, char **argv, int control, int sealed)
{
	struct console console;
	AUTO_BUF struct buf text = { 0 };
	AUTO_JSON json_object *input = NULL;

	console_open(&console, argc, argv, control, sealed);
	link_use_supervisor(role, control);
	AUTO_CALL struct call c = call_new(console.signals);

	if (!policy_enter(&c.task, role, NULL) || !buf_read(&text, STDIN_FILENO, MIB(1)) ||
	    !json_parse(buf_str(&text), text.len, JSON_REPLY, &input, NULL))
		die("raw_front reads {verb, body, source} from stdin");
	if (launch_limits.over_http)
		begin_serving(&c.task, get_string(input, "token"));
	const char *source = get_string(input, "source");
	const struct frame request = { .verb = verb_named(get_string(input, "verb")),
				       .body = get(input, "body") };
	const json_object *result = source ? ask_source(&c, source, &request)
				    : request.verb == VERB_HASH_FILES
					    ? ask_for_hash(&c, request.body)
					    : ask_admin(&c, &request);

	put_all(c.task.result, result);
	c.summary = "Answered.";
	console_print_json(&console, call_envelope(&c));
	return result == NULL;
}
