#include "supervisor/front/client/remote.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/args/remote.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "supervisor/front/client/link.h"
#include "supervisor/front/client/response.h"

#define META "io.modelcontextprotocol/"
#define MAX_REPLY_BYTES MIB(96)
#define SMALL_REPLY_BYTES MIB(1)

enum {
	MAX_IDLE_WORKERS = 4,
};

struct exchange {
	struct call *call;
	json_object *reply;
	bool showed_progress;
};

static const char *working_directory;

/* Workers that are kept, with their connections, for later requests. */
static struct {
	pthread_mutex_t lock;
	struct link links[MAX_IDLE_WORKERS];
	size_t count;
} idle = { .lock = PTHREAD_MUTEX_INITIALIZER };

void remote_prepare(void)
{
	working_directory = getcwd(NULL, 0);
}

static bool take_worker(struct task *t, struct link *link)
{
	bool found = false;

	pthread_mutex_lock(&idle.lock);
	while (!found && idle.count > 0) {
		*link = idle.links[--idle.count];
		found = !fd_readable(link->worker.channel, 0);
		if (!found)
			link_close(link);
	}
	pthread_mutex_unlock(&idle.lock);
	return found || link_open(t, ROLE_NET, link);
}

static void return_worker(struct link *link)
{
	pthread_mutex_lock(&idle.lock);
	if (idle.count < MAX_IDLE_WORKERS)
		idle.links[idle.count++] = *link;
	else
		link_close(link);
	pthread_mutex_unlock(&idle.lock);
}

/*
 * Replaces a relative repoPath in `params` with an absolute one. The server would take it from its
 * --repo-root, and so use another directory than the caller means.
 */
static bool anchor_repo_path(struct task *t, json_object *params)
{
	json_object *arguments = get(params, "arguments");
	const char *path = get_string(arguments, "repoPath"), *from = working_directory;

	if (text_blank(path) || text_equal(path, "null") || *path == '/' ||
	    strlen(path) != (size_t)json_object_get_string_len(get(arguments, "repoPath")))
		return true;
	if (!from || utf8_valid_len(from, strlen(from)) != strlen(from))
		return fail(t, E_REPO_NOT_FOUND,
			    "the working directory is gone, or its path is not UTF-8");
	json_object *copy = task_object(t);

	put_all(copy, arguments);
	put_string(copy, "repoPath", text_equal(path, ".") ? from : path_join(t, from, path));
	put(params, "arguments", json_object_get(copy));
	return true;
}

/* Returns the text of the request, which the call owns. */
static const char *compose(struct call *c, const char *method, const json_object *given,
			   bool can_elicit)
{
	json_object *request = task_object(&c->task);

	put_string(request, "jsonrpc", "2.0");
	put_int(request, "id", 1);
	put_string(request, "method", method);
	json_object *params = put_object(request, "params");

	put_all(params, given);
	json_object *meta = put_object(params, "_meta");

	put_all(meta, get_typed(given, "_meta", json_type_object));
	put_string(meta, META "protocolVersion", REMOTE_MCP_VERSION);
	json_object *capabilities = put_object(meta, META "clientCapabilities");

	if (can_elicit)
		put_object(capabilities, "elicitation");
	if (c->on_progress)
		put_int(meta, "progressToken", 1);
	return anchor_repo_path(&c->task, params) ? json_text(request) : NULL;
}

/* Returns `text` as a header's value, in MCP's base64 wrapping if it needs that. */
static const char *header_value(struct task *t, const char *text)
{
	if (!text || (remote_fits_header(text) && !text_starts(text, "=?")))
		return text;
	unsigned char *base64 = task_alloc(t, strlen(text) / 3 + 2, 4);

	EVP_EncodeBlock(base64, (const unsigned char *)text, (int)strlen(text));
	return task_printf(t, "=?base64?%s?=", base64);
}

static void on_message(void *context, const struct buf *text)
{
	struct exchange *x = context;
	struct call *c = x->call;
	AUTO_JSON json_object *message = NULL;

	if (x->reply || !json_parse(text->data, text->len, JSON_REPLY, &message, NULL))
		return;
	const char *progress = get_string(get(message, "params"), "message");

	if (get_typed(message, "result", json_type_object) ||
	    get_string(get(message, "error"), "message")) {
		x->reply = task_own_json(&c->task, json_object_get(message));
	} else if (progress && c->on_progress &&
		   text_equal(get_string(message, "method"), "notifications/progress")) {
		c->on_progress(c->context, progress);
		x->showed_progress = true;
	}
}

/* Reads the response, and returns the worker's result. Killing the worker cancels the request. */
static const json_object *receive(struct exchange *x, struct link *link)
{
	struct task *t = &x->call->task;
	AUTO_RESPONSE struct response body = { on_message, x };
	AUTO_FRAME struct frame frame = { 0 };

	while (link_wait(link, x->call->cancel_fd, NO_DEADLINE) == WAIT_READY) {
		if (!link_read(link, &frame))
			return link_take_reply(t, link, NULL, NULL);
		if (frame.verb != VERB_POST_DATA) {
			response_end(&body);
			return link_take_reply(t, link, &frame, NULL);
		}
		response_feed(&body, buf_str(&frame.blob), frame.blob.len);
		if (response_held(&body) > SMALL_REPLY_BYTES)
			call_hold_reply(x->call);
		if (response_held(&body) > MAX_REPLY_BYTES)
			task_set_error(t, E_RESULT_TOO_LARGE, "the server's answer is over 96 MiB");
		if (t->error.code != E_NONE || call_cancelled(x->call))
			break;
	}
	link_kill(link);
	task_set_error(t, E_CANCELLED, "the call was cancelled");
	return NULL;
}

/* Sets the error for a response that holds no reply to the request. `why` may be NULL. */
static bool refuse_response(struct task *t, const char *server, int64_t status, const char *why)
{
	if (status == 401)
		return fail(t, E_TOKEN_REFUSED, "%s does not accept the token", server);
	if (status / 100 == 3)
		return fail(t, E_REMOTE_FAILED, "%s answered with a redirect", server) ||
		       with_hint(t, "No redirect is followed, since the token would go with it. "
				    "Set " REMOTE_URL " to the server's own URL.");
	if (why)
		return fail(t, E_REMOTE_FAILED, "%s answered with status %" PRId64 ": %.300s",
			    server, status, why);
	return fail(t, E_REMOTE_FAILED, "%s answered with status %" PRId64 ", and no MCP reply",
		    server, status) ||
	       with_hint(t, "Check " REMOTE_URL ", and the timeouts of any proxy in between. The "
			    "call may have run.");
}

json_object *remote_request(struct call *c, const char *method, const json_object *params,
			    bool can_elicit)
{
	struct task *t = &c->task;
	const char *text = compose(c, method, params, can_elicit);
	const char *name = get_string(params, text_starts(method, "resources/") ? "uri" : "name");
	json_object *post = task_object(t);
	struct exchange x = { c };
	struct link link;

	if (text && strlen(text) > REMOTE_MAX_REQUEST_BYTES)
		task_set_error(t, E_INVALID_ARGUMENTS, "the request is longer than 28 MiB");
	if (!text || t->error.code != E_NONE || !take_worker(t, &link))
		return NULL;
	put_string(post, "method", header_value(t, method));
	put_string(post, "name", header_value(t, name));
	put_int(post, "length", (int64_t)strlen(text));
	link_send(&link, &(struct frame){ .verb = VERB_POST, .body = post });
	/* A worker that cannot take the text has sent its reason, which receive() reads. */
	const bool sent = channel_send(link.worker.channel, text, strlen(text), NULL);
	const json_object *outcome = receive(&x, &link);

	if (x.showed_progress)
		c->on_progress(c->context, NULL);
	if (sent && outcome)
		return_worker(&link);
	else
		link_close(&link);
	/* A refusal of the HTTP request itself has no id. */
	if (outcome && !get(x.reply, "id"))
		refuse_response(t, get_string(outcome, "server"), get_int(outcome, "status"),
				get_string(get(x.reply, "error"), "message"));
	return t->error.code == E_NONE ? x.reply : NULL;
}
