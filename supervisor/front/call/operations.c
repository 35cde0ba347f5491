#include "supervisor/front/call/operations.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "supervisor/front/call/caller.h"
#include "supervisor/front/call/jobs.h"
#include "supervisor/front/call/nonce.h"

enum {
	HALF_ID = sizeof(struct operation_id) / 2
};

struct operation {
	TAILQ_ENTRY(operation) link;
	struct operation_id id;
	char owner[TOKEN_NAME_SIZE];
	struct operation_status status;
	int64_t ended_ms;
	char *envelope; /* NULL while it runs */
	size_t bytes;
};

struct watcher {
	LIST_ENTRY(watcher) link;
	const struct operation *operation;
	int wake_fd;
};

static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, operation) all; /* of those that have ended, the latest comes first */
	LIST_HEAD(, watcher) watchers;
	size_t watcher_count;
	struct nonce key;
} operations = { .lock = PTHREAD_MUTEX_INITIALIZER, .all = TAILQ_HEAD_INITIALIZER(operations.all) };

/*
 * Returns the id that the current caller would be given with this first half. The second half is a
 * keyed digest of the first and the caller, so an expired id is recognised without any record.
 */
static struct operation_id complete_id(const char *half)
{
	struct operation_id id;

	if (!operations.key.text[0])
		operations.key = nonce_new();
	AUTO_FREE char *text =
		xasprintf("%s %.*s %s", operations.key.text, HALF_ID, half, caller_current()->name);
	const struct sha256 digest = sha256_of(text, strlen(text));

	snprintf(id.text, sizeof(id.text), "%.*s%.*s", HALF_ID, half, HALF_ID, digest.hex);
	return id;
}

static bool is_own(const struct operation *op)
{
	return text_equal(op->owner, caller_current()->name);
}

static struct operation *find(const char *id)
{
	for (struct operation *op = TAILQ_FIRST(&operations.all); op; op = TAILQ_NEXT(op, link))
		if (text_equal(op->id.text, id) && is_own(op))
			return op;
	return NULL;
}

static bool refuse_missing(struct task *t, const char *id)
{
	if (strlen(id) == 2 * (size_t)HALF_ID && text_equal(complete_id(id).text, id))
		return fail(t, E_OPERATION_EXPIRED,
			    "the operation has ended, and its result has expired; a caller's last "
			    "%d results, up to %d MiB, are kept for %d minutes",
			    OPERATIONS_KEPT_EACH, OPERATIONS_KEPT_MIB_EACH,
			    OPERATIONS_KEPT_MINUTES);
	return fail(t, E_OPERATION_NOT_FOUND,
		    "there is no such operation; operations end with the server that ran them");
}

static void forget(struct operation *op)
{
	TAILQ_REMOVE(&operations.all, op, link);
	free(op->envelope);
	free(op);
}

/* Forgets the results that are too old, or past the current caller's limits or the total one. */
static void expire(int64_t at_ms)
{
	size_t own_count = 0, own_bytes = 0, bytes = 0;

	for (struct operation *op = TAILQ_FIRST(&operations.all), *next; op; op = next) {
		next = TAILQ_NEXT(op, link);
		if (!op->envelope)
			continue;
		const bool own = is_own(op);

		own_count += own;
		own_bytes += own ? op->bytes : 0;
		if (at_ms - op->ended_ms >= OPERATIONS_KEPT_MINUTES * INT64_C(60000) ||
		    (own && own_count > OPERATIONS_KEPT_EACH) ||
		    (own && own_count > 1 && own_bytes > MIB(OPERATIONS_KEPT_MIB_EACH)) ||
		    (bytes > 0 && bytes + op->bytes > MIB(OPERATIONS_KEPT_MIB)))
			forget(op);
		else
			bytes += op->bytes;
	}
}

static bool check_room(struct task *t)
{
	size_t own = 0, all = 0;

	for (struct operation *op = TAILQ_FIRST(&operations.all); op; op = TAILQ_NEXT(op, link)) {
		all += !op->envelope;
		own += !op->envelope && is_own(op);
	}
	if (own < OPERATIONS_RUNNING_EACH && all < JOBS_IN_BACKGROUND)
		return true;
	task_set_error(t, E_SERVER_BUSY,
		       "a caller may run %d operations at once, and all callers %d; this one did "
		       "not run",
		       OPERATIONS_RUNNING_EACH, JOBS_IN_BACKGROUND);
	return with_hint(t, "Wait for one or cancel one, with wait_operation; or call without "
			    "background.");
}

bool operation_begin(struct task *t, const char *tool, int64_t at_ms, struct operation_id *id)
{
	const struct nonce half = nonce_new();

	pthread_mutex_lock(&operations.lock);
	const bool room = check_room(t);

	if (room) {
		struct operation *op = xcalloc(1, sizeof(*op));

		*id = op->id = complete_id(half.text);
		memcpy(op->owner, caller_current()->name, sizeof(op->owner));
		op->status = (struct operation_status){ OPERATION_RUNNING, tool, at_ms };
		TAILQ_INSERT_HEAD(&operations.all, op, link);
	}
	pthread_mutex_unlock(&operations.lock);
	return room;
}

static void wake_watchers(const struct operation *op)
{
	for (struct watcher *w = LIST_FIRST(&operations.watchers); w; w = LIST_NEXT(w, link))
		if (w->operation == op)
			eventfd_write(w->wake_fd, 1);
}

void operation_note_progress(const char *id, const char *message)
{
	pthread_mutex_lock(&operations.lock);
	struct operation *op = find(id);
	struct operation_status *status = &op->status;
	const size_t len = utf8_valid_len(message, strnlen(message, sizeof(status->progress) - 1));

	memcpy(status->progress, message, len);
	status->progress[len] = '\0';
	status->steps++;
	wake_watchers(op);
	pthread_mutex_unlock(&operations.lock);
}

void operation_end(const char *id, enum operation_state state, char *envelope, int64_t at_ms)
{
	pthread_mutex_lock(&operations.lock);
	struct operation *op = find(id);

	op->status.state = state;
	op->ended_ms = at_ms;
	op->envelope = envelope;
	op->bytes = sizeof(*op) + strlen(envelope);
	TAILQ_REMOVE(&operations.all, op, link);
	TAILQ_INSERT_HEAD(&operations.all, op, link);
	wake_watchers(op);
	expire(at_ms);
	pthread_mutex_unlock(&operations.lock);
}

bool operation_read(struct task *t, const char *id, int64_t at_ms, struct operation_status *status)
{
	pthread_mutex_lock(&operations.lock);
	expire(at_ms);
	const struct operation *op = find(id);
	const bool found = op || refuse_missing(t, id);

	if (op)
		*status = op->status;
	pthread_mutex_unlock(&operations.lock);
	return found;
}

bool operation_relay(struct call *c, const char *id, bool keep)
{
	call_hold_reply(c);
	pthread_mutex_lock(&operations.lock);
	struct operation *op = find(id);
	const bool found = op || refuse_missing(&c->task, id);

	if (op) {
		c->envelope = task_own_json(&c->task, json_new_raw(xstrdup(op->envelope)));
		c->relays_failure = op->status.state != OPERATION_SUCCEEDED;
		if (!keep)
			forget(op);
	}
	pthread_mutex_unlock(&operations.lock);
	return found;
}

bool operation_watch(const char *id, int64_t steps, int cancel_fd, int64_t deadline_ms)
{
	AUTO_FD int wake_fd = jobs_new_eventfd(0);
	struct pollfd fds[] = { { wake_fd, POLLIN, 0 }, { cancel_fd, POLLIN, 0 } };

	pthread_mutex_lock(&operations.lock);
	const struct operation *op = find(id);
	const bool has_news = !op || op->envelope || op->status.steps > steps;
	const bool room = operations.watcher_count < OPERATIONS_WATCHERS;

	if (!has_news && room) {
		struct watcher watcher = { .operation = op, .wake_fd = wake_fd };

		LIST_INSERT_HEAD(&operations.watchers, &watcher, link);
		operations.watcher_count++;
		pthread_mutex_unlock(&operations.lock);
		while (poll(fds, COUNT_OF(fds), ms_until(deadline_ms)) < 0 && errno == EINTR)
			;
		pthread_mutex_lock(&operations.lock);
		operations.watcher_count--;
		LIST_REMOVE(&watcher, link);
	}
	pthread_mutex_unlock(&operations.lock);
	return has_news || room;
}
