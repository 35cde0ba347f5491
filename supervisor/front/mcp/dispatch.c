#include "supervisor/front/mcp/dispatch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "supervisor/front/call/jobs.h"
#include "supervisor/front/client/telemetry.h"
#include "supervisor/front/mcp/elicit.h"

/* The replies to a batch are all held until the last is ready. */
#define MAX_BATCH_REPLY_BYTES MIB(16)
#define MAX_ALL_BATCHES_BYTES MIB(48)

enum {
	MAX_BATCH = 32,
	NODE_BYTES = 200,
	OBJECT_BYTES = 800, /* including the hash table that json-c gives each object */
};

/* Replies that must go out together. Guarded by batch_lock. */
struct batch {
	size_t waiting;
	struct buf replies;
};

struct pending {
	json_object *message;
	struct mcp_work work;
	struct mcp_outlet outlet;
	struct batch *batch;
	uint64_t peer;
	int64_t steps;		     /* progress notifications sent so far */
	json_object *input_required; /* a result that is to replace the call's own */
};

static pthread_mutex_t batch_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t all_batches_bytes;

/* Adds one reply to a batch, and returns whether it was the last. */
static bool add_to_batch(struct batch *batch, json_object *id, struct buf *reply)
{
	pthread_mutex_lock(&batch_lock);
	all_batches_bytes -= batch->replies.len;
	const size_t wanted = batch->replies.len + reply->len;

	if (reply->len > KIB(1) && (wanted > MAX_BATCH_REPLY_BYTES ||
				    all_batches_bytes + wanted > MAX_ALL_BATCHES_BYTES)) {
		buf_resize(reply, 0);
		mcp_add_error(reply, id, RPC_INTERNAL_ERROR,
			      "the request ran, but the replies to a batch may take 16 MiB, and "
			      "those to all batches 48 MiB");
	}
	if (reply->len > 0) {
		buf_add_char(&batch->replies, batch->replies.len > 0 ? ',' : '[');
		buf_add(&batch->replies, reply->data, reply->len);
	}
	const bool complete = --batch->waiting == 0;

	all_batches_bytes += complete ? 0 : batch->replies.len;
	pthread_mutex_unlock(&batch_lock);
	return complete;
}

/* Sends a reply or adds it to its batch. Every message gets one, empty if none is due. */
static void deliver(const struct pending *pending, struct buf *reply)
{
	const struct mcp_outlet *outlet = &pending->outlet;
	struct batch *batch = pending->batch;

	if (!batch) {
		outlet->reply(outlet->context, reply, pending->work.refusal);
	} else if (add_to_batch(batch, pending->work.id, reply)) {
		if (batch->replies.len > 0)
			buf_add_char(&batch->replies, ']');
		outlet->reply(outlet->context, &batch->replies, RPC_NONE);
		buf_free(&batch->replies);
		free(batch);
	}
}

static void send_progress(void *context, const char *message)
{
	struct pending *pending = context;
	AUTO_BUF struct buf line = { 0 };

	if (!message || !pending->outlet.send)
		return;
	mcp_add_progress(&line, &pending->work, ++pending->steps, message);
	pending->outlet.send(pending->outlet.context, &line);
}

static enum approval ask_person(struct call *c, const char *question, int64_t timeout_ms)
{
	struct pending *pending = c->context;

	if (pending->work.modern)
		return elicit_by_retry(&pending->input_required, get(pending->message, "params"),
				       question, timeout_ms);
	return pending->outlet.send ? elicit_by_request(&pending->outlet, pending->peer, question,
							c->cancel_fd, timeout_ms)
				    : APPROVAL_UNAVAILABLE;
}

static void run_pending(void *context, int cancel_fd)
{
	AUTO_FREE struct pending *pending = context;
	struct call c = call_new(cancel_fd);
	AUTO_BUF struct buf reply = { 0 };
	const int64_t start_ms = now_ms();

	c.on_progress = pending->work.progress_token ? send_progress : NULL;
	c.ask_person = pending->work.can_elicit ? ask_person : NULL;
	c.context = pending;
	if (!call_cancelled(&c))
		mcp_call(&pending->work, &c, &reply);
	if (pending->input_required) {
		buf_resize(&reply, 0);
		buf_printf(&reply, "{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}",
			   json_text(pending->work.id), json_text(pending->input_required));
		json_object_put(pending->input_required);
	}
	if (call_cancelled(&c))
		buf_resize(&reply, 0);
	deliver(pending, &reply);
	telemetry_tool_completed(&c, now_ms() - start_ms);
	call_free(&c);
	json_object_put(pending->message);
}

/* Estimates a parsed message's memory, which for `[{},{},...]` far exceeds its text. */
static size_t tree_bytes(json_object *node)
{
	size_t bytes = NODE_BYTES;

	for (size_t i = 0; i < json_count(node); i++)
		bytes += tree_bytes(json_at(node, i));
	if (json_object_is_type(node, json_type_object)) {
		bytes = OBJECT_BYTES;
		json_object_object_foreach(node, key, member) {
			bytes += strlen(key) + tree_bytes(member);
		}
	} else if (json_object_is_type(node, json_type_string)) {
		const char *text = json_object_get_string(node);

		bytes += (size_t)json_object_get_string_len(node);
		/* An array or an object that was sent as a string becomes a tree too. */
		text += strspn(text, WHITESPACE);
		if (*text == '[' || *text == '{')
			for (; (text = strpbrk(text, "{[,")); text++)
				bytes += *text == '{' ? OBJECT_BYTES : NODE_BYTES;
	} else if (json_object_is_type(node, json_type_double)) {
		bytes += strlen(json_text(node)); /* json-c keeps the number's text */
	}
	return bytes;
}

/* Returns a request's job key, or with a NULL id the prefix of all that peer's keys. */
static char *job_key(uint64_t peer, json_object *id)
{
	return xasprintf("%" PRIu64 " %s%s", peer, id ? json_text(id) : "", id ? "\n" : "");
}

static void cancel(uint64_t peer, json_object *id)
{
	AUTO_FREE char *key = job_key(peer, id);

	jobs_cancel(key);
}

void mcp_cancel_all(uint64_t peer)
{
	cancel(peer, NULL);
}

/* Answers one message, or queues a job for it. Takes over `message`. */
static void on_message(struct mcp_peer *peer, const struct mcp_outlet *outlet, json_object *message,
		       struct batch *batch)
{
	AUTO_BUF struct buf reply = { 0 };
	const struct mcp_work work = mcp_handle(peer, message, &reply);
	const struct pending pending = { message, work, *outlet, batch, peer->number };
	const bool needs_job = work.tool || work.resource || work.forwarded;
	const size_t bytes = needs_job ? tree_bytes(message) : 0;

	/* A full server refuses the call but keeps reading, since a cancellation may come next. */
	if (needs_job && !jobs_have_room(bytes)) {
		mcp_refuse_busy(&work, &reply);
	} else if (needs_job) {
		struct pending *kept = xcalloc(1, sizeof(*kept));
		AUTO_FREE char *key = job_key(peer->number, work.id);

		*kept = pending;
		jobs_add(key, outlet->context, bytes, run_pending, kept);
		return;
	}
	if (work.cancel)
		cancel(peer->number, work.cancel);
	if (work.is_response)
		elicit_take_answer(peer->number, message);
	deliver(&pending, &reply);
	json_object_put(message);
}

/* Handles each message of a batch. Takes over `array`. */
static void on_batch(struct mcp_peer *peer, const struct mcp_outlet *outlet, json_object *array)
{
	const size_t count = json_count(array);
	json_object *messages[MAX_BATCH];
	struct batch *batch = xcalloc(1, sizeof(*batch));

	/* Free the array before any job starts: json-c's reference counts are not atomic. */
	for (size_t i = 0; i < count; i++)
		messages[i] = json_object_get(json_at(array, i));
	json_object_put(array);
	batch->waiting = count;
	for (size_t i = 0; i < count; i++)
		on_message(peer, outlet, messages[i], batch);
}

void mcp_dispatch(struct mcp_peer *peer, const struct mcp_outlet *outlet, json_object *message)
{
	AUTO_BUF struct buf reply = { 0 };

	if (json_count(message) == 0) {
		on_message(peer, outlet, message, NULL);
	} else if (peer->may_batch && json_count(message) <= MAX_BATCH) {
		on_batch(peer, outlet, message);
	} else {
		json_object_put(message);
		mcp_add_error(&reply, NULL, RPC_INVALID_REQUEST, "%s",
			      peer->may_batch ? "a batch may hold 32 messages"
					      : "this version of the protocol has no batches");
		outlet->reply(outlet->context, &reply, RPC_INVALID_REQUEST);
	}
}

bool mcp_parse(const char *text, size_t len, json_object **message, struct buf *reply)
{
	struct json_problem problem;

	if (json_parse(text, len, JSON_STRICT, message, &problem))
		return true;
	AUTO_FREE char *why = xasprintf("column %zu: %s", problem.column, problem.what);
	struct outline outline = { .len = 0 };

	outline_feed(&outline, text, len);
	outline_refuse(&outline, problem.malformed ? RPC_PARSE_ERROR : RPC_INVALID_REQUEST, why,
		       reply);
	return false;
}
