#include "supervisor/front/mcp_stdio.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ipc/json_parse.h"
#include "ipc/text.h"
#include "supervisor/front/jobs.h"
#include "supervisor/front/mcp.h"
#include "supervisor/front/outline.h"
#include "supervisor/front/telemetry.h"

/* The largest script, with room for JSON to escape all of its characters that are not ASCII. */
#define MAX_LINE_BYTES MIB(28)
/* The replies to a batch are all held until the last is ready. */
#define MAX_BATCH_REPLY_BYTES MIB(16)

enum {
	MAX_BATCH = 32,
	NODE_BYTES = 200,
	OBJECT_BYTES = 800,  /* with the hash table that json-c gives each */
	WIND_DOWN_MS = 3000, /* for cancelled calls to stop their queries and undo their work */
};

struct server {
	struct mcp_peer peer;
	struct buf line;
	struct outline *overflow; /* of the line, once it is too long to keep */
};

/* Replies that must go out together. Guarded by output_lock. */
struct batch {
	size_t waiting;
	struct buf replies;
};

struct pending {
	json_object *message;
	struct mcp_work work;
	struct batch *batch;
	int64_t steps; /* of progress */
};

static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

/* A client that is gone shows in the poll of stdout. */
static void write_line(struct buf *line)
{
	buf_add_char(line, '\n');
	if (!write_all(STDOUT_FILENO, line->data, line->len) && errno != EPIPE &&
	    errno != ECONNRESET)
		die("cannot write to stdout: %s", strerror(errno));
}

/* Once for each message, with an empty reply if it gets none. */
static void deliver(struct batch *batch, json_object *id, struct buf *reply)
{
	if (!batch && reply->len == 0)
		return;
	pthread_mutex_lock(&output_lock);
	if (!batch) {
		write_line(reply);
	} else {
		if (reply->len > KIB(1) &&
		    batch->replies.len + reply->len > MAX_BATCH_REPLY_BYTES) {
			buf_resize(reply, 0);
			mcp_add_error(
				reply, id, RPC_INTERNAL_ERROR,
				"the request ran, but the replies to a batch may take 16 MiB");
		}
		if (reply->len > 0) {
			buf_add_char(&batch->replies, batch->replies.len > 0 ? ',' : '[');
			buf_add(&batch->replies, reply->data, reply->len);
		}
		if (--batch->waiting == 0) {
			if (batch->replies.len > 0) {
				buf_add_char(&batch->replies, ']');
				write_line(&batch->replies);
			}
			buf_free(&batch->replies);
			free(batch);
		}
	}
	pthread_mutex_unlock(&output_lock);
}

static void send_progress(void *context, const char *message)
{
	struct pending *pending = context;
	AUTO_BUF struct buf line = { 0 };

	if (!message)
		return;
	mcp_add_progress(&line, &pending->work, ++pending->steps, message);
	deliver(NULL, NULL, &line);
}

static void run_pending(void *context, int cancel_fd)
{
	AUTO_FREE struct pending *pending = context;
	struct call c = call_new(cancel_fd);
	AUTO_BUF struct buf reply = { 0 };
	const int64_t start_ms = now_ms();

	c.on_progress = pending->work.progress_token ? send_progress : NULL;
	c.progress_context = pending;
	if (!call_cancelled(&c))
		mcp_call(&pending->work, &c, &reply);
	if (call_cancelled(&c))
		buf_resize(&reply, 0);
	deliver(pending->batch, pending->work.id, &reply);
	telemetry_tool_completed(&c, now_ms() - start_ms);
	call_free(&c);
	json_object_put(pending->message);
}

/* About the memory that a tree takes, which for `[{},{},...]` is far more than its text does. */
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
		bytes += strlen(json_text(node)); /* it keeps every digit */
	}
	return bytes;
}

/* Takes over `message`. */
static void on_message(struct server *s, json_object *message, struct batch *batch)
{
	AUTO_BUF struct buf reply = { 0 };
	const struct mcp_work work = mcp_handle(&s->peer, message, &reply);

	const size_t bytes = mcp_needs_job(&work) ? tree_bytes(message) : 0;

	/* Turned away, not left unread: a cancellation may be the next line. */
	if (mcp_needs_job(&work) && !jobs_have_room(bytes)) {
		mcp_refuse_busy(&work, &reply);
	} else if (mcp_needs_job(&work)) {
		struct pending *pending = xcalloc(1, sizeof(*pending));

		*pending = (struct pending){ message, work, batch };
		jobs_add(json_text(work.id), bytes, run_pending, pending);
		return;
	}
	if (work.cancel)
		jobs_cancel(json_text(work.cancel));
	deliver(batch, work.id, &reply);
	json_object_put(message);
}

/* Takes over `array`. */
static void on_batch(struct server *s, json_object *array)
{
	const size_t count = json_count(array);
	json_object *messages[MAX_BATCH];
	struct batch *batch = xcalloc(1, sizeof(*batch));

	/* Parted from the array first, since reference counts are not shared between threads. */
	for (size_t i = 0; i < count; i++)
		messages[i] = json_object_get(json_at(array, i));
	json_object_put(array);
	batch->waiting = count;
	for (size_t i = 0; i < count; i++)
		on_message(s, messages[i], batch);
}

static void refuse_line(const struct outline *outline, enum rpc_error code, const char *why)
{
	AUTO_JSON json_object *top = outline_parse(outline);
	AUTO_BUF struct buf reply = { 0 };

	mcp_add_error(&reply, mcp_id(top), code, "%s", why);
	deliver(NULL, NULL, &reply);
}

static void on_line(struct server *s, const char *text, size_t len)
{
	struct json_problem problem;
	struct outline outline = { .len = 0 };
	json_object *message = NULL;

	if (text_starts(text, "\xef\xbb\xbf")) {
		text += 3;
		len -= 3;
	}
	if (strspn(text, WHITESPACE) == len)
		return;
	if (!json_parse(text, len, JSON_STRICT, &message, &problem)) {
		AUTO_FREE char *why = xasprintf("column %zu: %s", problem.column, problem.what);

		outline_feed(&outline, text, len);
		refuse_line(&outline, problem.malformed ? RPC_PARSE_ERROR : RPC_INVALID_REQUEST,
			    why);
	} else if (json_count(message) == 0) {
		on_message(s, message, NULL);
	} else if (s->peer.may_batch && json_count(message) <= MAX_BATCH) {
		on_batch(s, message);
	} else {
		json_object_put(message);
		refuse_line(&outline, RPC_INVALID_REQUEST,
			    s->peer.may_batch ? "a batch may hold 32 messages"
					      : "this version of the protocol has no batches");
	}
}

static void extend_line(struct server *s, const char *text, size_t len)
{
	if (!s->overflow && s->line.len + len > MAX_LINE_BYTES) {
		s->overflow = xcalloc(1, sizeof(*s->overflow));
		outline_feed(s->overflow, s->line.data, s->line.len);
		buf_free(&s->line);
	}
	if (s->overflow)
		outline_feed(s->overflow, text, len);
	else
		buf_add(&s->line, text, len);
}

static void end_line(struct server *s)
{
	if (s->overflow)
		refuse_line(s->overflow, RPC_INVALID_REQUEST, "the message is longer than 28 MiB");
	else
		on_line(s, buf_str(&s->line), s->line.len);
	free(s->overflow);
	s->overflow = NULL;
	buf_free(&s->line);
}

/* False at the end of the input. */
static bool read_input(struct server *s)
{
	char chunk[KIB(64)];
	const ssize_t got = read(STDIN_FILENO, chunk, sizeof(chunk));

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return true;
	if (got <= 0) {
		end_line(s);
		return false;
	}
	const char *next = chunk, *end = chunk + got;

	for (const char *newline; (newline = memchr(next, '\n', (size_t)(end - next)));
	     next = newline + 1) {
		extend_line(s, next, (size_t)(newline - next));
		end_line(s);
	}
	extend_line(s, next, (size_t)(end - next));
	return true;
}

void mcp_stdio_serve(int signals)
{
	struct server s = { .overflow = NULL };
	const int job_ended = jobs_begin();
	bool reading = true;
	eventfd_t ended = 0;

	telemetry_server_started();
	while (reading || !jobs_idle()) {
		/* The end of the input only means that no more will come; that of the output, that
		 * nobody listens. */
		struct pollfd fds[] = {
			{ reading ? STDIN_FILENO : -1, POLLIN, 0 },
			{ reading ? -1 : job_ended, POLLIN, 0 }, /* till then a needless wake-up */
			{ STDOUT_FILENO, 0, 0 },
			{ signals, POLLIN, 0 },
		};

		if (poll(fds, COUNT_OF(fds), -1) < 0 && errno != EINTR)
			die("cannot wait for input: %s", strerror(errno));
		if (fds[2].revents || fds[3].revents)
			break;
		if (fds[1].revents)
			eventfd_read(job_ended, &ended);
		if (fds[0].revents)
			reading = read_input(&s);
	}
	jobs_cancel(NULL);
	for (const int64_t deadline_ms = now_ms() + WIND_DOWN_MS;
	     !jobs_idle() && fd_readable(job_ended, deadline_ms);)
		eventfd_read(job_ended, &ended);
	buf_free(&s.line);
	free(s.overflow);
}
