#include "supervisor/front/client/admin_pool.h"

#include <pthread.h>
#include <time.h>

#include "ipc/base/timeouts.h"

enum {
	POOL_SIZE = 4,
	RESERVE = 2,   /* so that deletes and cancels do not wait behind slow work */
	MAX_LONG = 32, /* slow requests at once, each with a worker of its own */
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t freed;
	struct link idle[POOL_SIZE + RESERVE];
	size_t idle_count;
	size_t busy_count;
	size_t long_count;
	size_t side_count; /* apart, since whoever waits for one of these holds a long one */
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER, .freed = PTHREAD_COND_INITIALIZER };

/* Waits up to 50 ms for a worker to be released, so that the caller can check for cancellation. */
static void wait_briefly(void)
{
	const long slice_ns = 50000000, second_ns = 1000000000;
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + slice_ns) / second_ns;
	until.tv_nsec = (until.tv_nsec + slice_ns) % second_ns;
	pthread_cond_clockwait(&pool.freed, &pool.lock, CLOCK_MONOTONIC, &until);
}

static void release(struct link *link, size_t *busy)
{
	pthread_mutex_lock(&pool.lock);
	if (link->worker.channel >= 0 && pool.idle_count < COUNT_OF(pool.idle))
		pool.idle[pool.idle_count++] = *link;
	else
		link_close(link);
	--*busy;
	pthread_cond_broadcast(&pool.freed);
	pthread_mutex_unlock(&pool.lock);
}

/* Takes an idle worker, or starts one, once fewer than `max_busy` are counted in *busy. */
static bool acquire(struct task *t, int cancel_fd, size_t *busy, size_t max_busy, struct link *link)
{
	bool cancelled = false;

	*link = (struct link){ ROLE_ADMIN, { .channel = -1 } };
	pthread_mutex_lock(&pool.lock);
	while (!(cancelled = fd_readable(cancel_fd, 0)) && *busy >= max_busy)
		wait_briefly();
	*busy += !cancelled;
	while (!cancelled && link->worker.channel < 0 && pool.idle_count > 0) {
		*link = pool.idle[--pool.idle_count];
		if (fd_readable(link->worker.channel, 0))
			link_close(link); /* it died while it was idle */
	}
	pthread_mutex_unlock(&pool.lock);
	if (cancelled)
		return fail(t, E_CANCELLED, "the call was cancelled");
	if (link->worker.channel >= 0 || link_open(t, ROLE_ADMIN, link))
		return true;
	release(link, busy);
	return false;
}

/*
 * Returns how many workers may be busy for `verb` still to get one. A delete gets a reserve, since
 * the others may be waiting for the connections that its sandbox holds.
 */
static size_t workers_for(enum verb verb)
{
	if (verb == VERB_END_BACKEND)
		return POOL_SIZE + RESERVE;
	return verb == VERB_DELETE ? POOL_SIZE + 1 : POOL_SIZE;
}

static int64_t deadline_of(enum verb verb)
{
	if (verb == VERB_CLEANUP)
		return NO_DEADLINE;
	return now_ms() + (verb == VERB_END_BACKEND ? END_BACKEND_TIMEOUT_MS : ADMIN_TIMEOUT_MS);
}

/*
 * Returns whether a new worker might avoid this error. A worker's Landlock rules are bound to the
 * files as they were when it started, so it cannot see a file that was made or replaced later.
 */
static bool may_be_stale(enum error_code code)
{
	return code == E_STATE_UNAVAILABLE || code == E_AUTH_FAILED ||
	       code == E_CONNECTION_FAILED || code == E_NO_CAPACITY;
}

void admin_retire_idle(void)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.idle_count > 0)
		link_close(&pool.idle[--pool.idle_count]);
	pthread_mutex_unlock(&pool.lock);
}

/*
 * Takes a worker's reply, or NULL if none could be read. A worker that has served before answers
 * VERB_NOT_RUN if its state directory has been replaced. This then sets *resend and no error: it is
 * the only answer after which a request is sent again.
 */
static json_object *take_reply(struct task *t, struct link *link, struct frame *reply,
			       struct buf *blob, bool *resend)
{
	*resend = reply && reply->verb == VERB_NOT_RUN;
	return *resend ? NULL : link_take_reply(t, link, reply, blob);
}

static void retire_if_stale(const struct task *t, const json_object *result, bool resend,
			    struct link *link)
{
	if (resend || (!result && may_be_stale(t->error.code))) {
		link_close(link);
		admin_retire_idle();
	}
}

static json_object *ask_once(struct task *t, int cancel_fd, const struct frame *request,
			     struct buf *blob, bool *resend)
{
	AUTO_FRAME struct frame reply = { 0 };
	const enum verb verb = request->verb;
	json_object *result = NULL;
	struct link link;

	*resend = false;
	if (!acquire(t, cancel_fd, &pool.busy_count, workers_for(verb), &link))
		return NULL;
	link_send(&link, request);
	enum wait wait = link_wait(&link, cancel_fd, deadline_of(verb));

	if (wait == WAIT_CANCELLED) {
		link_send(&link, &(struct frame){ .verb = VERB_STOP });
		wait = link_wait(&link, -1, now_ms() + ADMIN_CANCEL_TIMEOUT_MS);
	}
	if (wait == WAIT_READY) {
		result = take_reply(t, &link, link_read(&link, &reply) ? &reply : NULL, blob,
				    resend);
	} else {
		link_give_up(&link);
		task_set_error(t, E_WORKER_FAILED, "the admin worker did not answer in time");
	}
	retire_if_stale(t, result, *resend, &link);
	release(&link, &pool.busy_count);
	return result;
}

json_object *admin_exchange(struct task *t, int cancel_fd, const struct frame *request,
			    struct buf *blob)
{
	json_object *result;
	bool resend;

	do
		result = ask_once(t, cancel_fd, request, blob, &resend);
	while (resend);
	return result;
}

json_object *admin_ask(struct task *t, int cancel_fd, enum verb verb, json_object *request)
{
	return admin_exchange(t, cancel_fd, &(struct frame){ .verb = verb, .body = request }, NULL);
}

static void report_progress(const struct call *c, const char *message)
{
	if (c->on_progress)
		c->on_progress(c->context, message);
}

/*
 * Reads the frames of a slow request until its reply. The worker enforces the time limit, and is
 * given up only if it ignores a cancellation.
 */
static json_object *await_long_reply(struct call *c, struct link *link, int *lock, bool *resend)
{
	AUTO_FRAME struct frame frame = { 0 };
	int64_t deadline_ms = NO_DEADLINE;

	for (;;) {
		const enum wait wait = link_wait(
			link, deadline_ms == NO_DEADLINE ? c->cancel_fd : -1, deadline_ms);

		if (wait == WAIT_CANCELLED) {
			link_send(link, &(struct frame){ .verb = VERB_STOP });
			deadline_ms = now_ms() + ADMIN_CANCEL_TIMEOUT_MS;
		} else if (wait == WAIT_TIMED_OUT || !link_read(link, &frame)) {
			return take_reply(&c->task, link, NULL, NULL, resend);
		} else if (frame.verb == VERB_PROGRESS && get_string(frame.body, "message")) {
			report_progress(c, get_string(frame.body, "message"));
		} else if (frame.verb == VERB_LOCKED && lock && *lock < 0 && frame.fds.count == 1) {
			*lock = frame.fds.fd[--frame.fds.count];
		} else {
			return take_reply(&c->task, link, &frame, NULL, resend);
		}
	}
}

/* Sends a slow request and returns its result. After a success, the caller releases `link`. */
static json_object *begin_long(struct call *c, enum verb verb, json_object *request, size_t *busy,
			       struct link *link, int *lock)
{
	json_object *result;
	bool resend;

	do {
		if (!acquire(&c->task, c->cancel_fd, busy, MAX_LONG, link))
			return NULL;
		link_send(link, &(struct frame){ .verb = verb,
						 .body = request,
						 .fds = { { c->file }, c->file >= 0 } });
		result = await_long_reply(c, link, lock, &resend);
		report_progress(c, NULL);
		retire_if_stale(&c->task, result, resend, link);
		if (!result)
			release(link, busy);
	} while (resend);
	return result;
}

json_object *admin_ask_for_lock(struct call *c, enum verb verb, json_object *request, int *lock)
{
	struct link link;
	json_object *result = begin_long(c, verb, request, &pool.long_count, &link, lock);

	if (result)
		release(&link, &pool.long_count);
	return result;
}

json_object *admin_ask_long(struct call *c, enum verb verb, json_object *request)
{
	return admin_ask_for_lock(c, verb, request, NULL);
}

json_object *admin_begin_check_copy(struct call *c, json_object *request, bool is_side,
				    struct link *owner)
{
	return begin_long(c, VERB_BEGIN_CHECK_COPY, request,
			  is_side ? &pool.side_count : &pool.long_count, owner, NULL);
}

bool admin_end_check_copy(struct task *t, bool is_side, struct link *owner)
{
	link_send(owner, &(struct frame){ .verb = VERB_END_CHECK_COPY, .body = task_object(t) });
	const bool ended = link_await_reply(t, owner, -1, ADMIN_TIMEOUT_MS) != NULL;

	release(owner, is_side ? &pool.side_count : &pool.long_count);
	return ended;
}

bool admin_forward(struct call *c, enum verb verb)
{
	const json_object *result = admin_ask(&c->task, c->cancel_fd, verb, c->input);

	put_all(c->task.result, result);
	return result != NULL;
}

bool admin_forward_long(struct call *c, enum verb verb)
{
	const json_object *result = admin_ask_long(c, verb, c->input);

	put_all(c->task.result, result);
	return result != NULL;
}

const char *admin_discard_sandbox(struct task *t, const struct selector *sandbox)
{
	AUTO_TASK struct task deletion = task_new();

	if (admin_ask(&deletion, -1, VERB_DELETE, selector_to_json(t, sandbox)) ||
	    deletion.error.code == E_DATABASE_NOT_FOUND)
		return NULL;
	return task_strdup(t, deletion.error.message);
}

struct selector admin_sandbox_selector(const json_object *reply)
{
	return (struct selector){ .target.profile = get_string(reply, "profile"),
				  .database_id = get_string(reply, "databaseId") };
}
