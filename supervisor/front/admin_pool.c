#include "supervisor/front/admin_pool.h"

#include <pthread.h>
#include <time.h>

#include "supervisor/front/link.h"

enum {
	POOL_SIZE = 4,
	RESERVE = 2, /* for ending backends, which must not wait behind slow work */
	PATIENCE_MS = 180000,
	PATIENCE_ONCE_CANCELLED_MS = 15000,
	PATIENCE_TO_END_BACKEND_MS = 5000,
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t freed;
	struct link idle[POOL_SIZE + RESERVE];
	size_t idle_count;
	size_t busy_count;
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER, .freed = PTHREAD_COND_INITIALIZER };

static void wait_briefly(void)
{
	const long slice_ns = 50000000, second_ns = 1000000000;
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + slice_ns) / second_ns;
	until.tv_nsec = (until.tv_nsec + slice_ns) % second_ns;
	pthread_cond_clockwait(&pool.freed, &pool.lock, CLOCK_MONOTONIC, &until);
}

static void release(const struct link *link)
{
	pthread_mutex_lock(&pool.lock);
	if (link->worker.channel >= 0)
		pool.idle[pool.idle_count++] = *link;
	pool.busy_count--;
	pthread_cond_broadcast(&pool.freed);
	pthread_mutex_unlock(&pool.lock);
}

static bool acquire(struct task *t, int cancel_fd, size_t max_busy, struct link *link)
{
	bool cancelled = false;

	*link = (struct link){ ROLE_ADMIN, { .channel = -1 } };
	pthread_mutex_lock(&pool.lock);
	while (!(cancelled = fd_readable(cancel_fd, 0)) && pool.busy_count >= max_busy)
		wait_briefly();
	pool.busy_count += !cancelled;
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
	release(link);
	return false;
}

static int64_t deadline_of(enum verb verb)
{
	if (verb == VERB_CLEANUP)
		return NO_DEADLINE;
	return now_ms() + (verb == VERB_END_BACKEND ? PATIENCE_TO_END_BACKEND_MS : PATIENCE_MS);
}

/*
 * A worker's Landlock rules and its state directory are bound to the files as they were when it
 * started. After these errors, a new one may see a file that has been made or replaced since.
 */
static bool may_be_stale(enum error_code code)
{
	return code == E_STATE_UNAVAILABLE || code == E_AUTH_FAILED || code == E_CONNECTION_FAILED;
}

static void retire_idle(void)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.idle_count > 0)
		link_close(&pool.idle[--pool.idle_count]);
	pthread_mutex_unlock(&pool.lock);
}

static json_object *ask_once(struct task *t, int cancel_fd, const struct frame *request,
			     struct buf *blob)
{
	const enum verb verb = request->verb;
	json_object *result = NULL;
	struct link link;

	if (!acquire(t, cancel_fd, POOL_SIZE + (verb == VERB_END_BACKEND ? RESERVE : 0), &link))
		return NULL;
	link_send(&link, request);
	enum wait wait = link_wait(&link, cancel_fd, deadline_of(verb));

	if (wait == WAIT_CANCELLED) {
		link_send(&link, &(struct frame){ .verb = VERB_STOP });
		wait = link_wait(&link, -1, now_ms() + PATIENCE_ONCE_CANCELLED_MS);
	}
	if (wait == WAIT_READY) {
		result = link_receive(t, &link, blob);
	} else {
		link_kill(&link);
		task_set_error(t, E_WORKER_FAILED, "the admin worker did not answer in time");
	}
	if (!result && may_be_stale(t->error.code)) {
		link_close(&link);
		retire_idle();
	}
	release(&link);
	return result;
}

json_object *admin_exchange(struct task *t, int cancel_fd, const struct frame *request,
			    struct buf *blob)
{
	const enum verb verb = request->verb;
	const bool had_failed = t->error.code != E_NONE;
	json_object *result = ask_once(t, cancel_fd, request, blob);

	/* Nothing has been done by then; a session's worker, though, can be claimed only once. */
	if (result || had_failed || t->error.code != E_STATE_UNAVAILABLE ||
	    verb == VERB_GRANT_SESSION || verb == VERB_GRANT_COMMAND)
		return result;
	task_forgive(t);
	return ask_once(t, cancel_fd, request, blob);
}

json_object *admin_ask(struct task *t, int cancel_fd, enum verb verb, json_object *request)
{
	return admin_exchange(t, cancel_fd, &(struct frame){ .verb = verb, .body = request }, NULL);
}

bool admin_forward(struct call *c, enum verb verb)
{
	const json_object *result = admin_ask(&c->task, c->cancel_fd, verb, c->input);

	put_all(c->task.result, result);
	return result != NULL;
}
