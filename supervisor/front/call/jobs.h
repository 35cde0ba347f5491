/*
 * A pool of threads that runs MCP calls concurrently, so that a tool can block while it waits for a
 * worker. Jobs beyond the pool's size wait in a queue.
 */
#ifndef SUPERVISOR_FRONT_CALL_JOBS_H
#define SUPERVISOR_FRONT_CALL_JOBS_H

#include "ipc/base/base.h"
#include "supervisor/front/call/caller.h"

enum {
	JOBS_IN_BACKGROUND = 32 /* the threads that are set aside for jobs_add_background() */
};

/*
 * The body of a job. `cancel_fd` becomes readable when the job is cancelled. A job that is
 * cancelled while it is queued still runs, so that it can free its context.
 */
typedef void job_function(void *context, int cancel_fd);

/* Initialises the pool, and returns an eventfd that becomes readable when a job ends. */
int jobs_begin(void);
/* Returns whether there is a pool, as there is in a server but not for a shell's command. */
bool jobs_have_begun(void);
/* Returns an eventfd, with which one thread wakes another. */
int jobs_new_eventfd(unsigned count);
/*
 * Queues a job. `key` identifies the job to jobs_cancel(), and `origin` to jobs_abandon(). `bytes`
 * is the memory that the job holds.
 */
void jobs_add(const char *key, const void *origin, size_t bytes, job_function *run, void *context);
/* Queues a short job ahead of all ordinary jobs. Its key is empty. */
void jobs_add_urgent(job_function *run, void *context);
/*
 * Starts a job that no request waits for, ahead of all ordinary jobs. Only a job may call this, and
 * the new job is taken to hold as much memory as that one.
 */
void jobs_add_background(const char *key, job_function *run, void *context);
/* Cancels the jobs whose keys start with `prefix`. */
void jobs_cancel(const char *prefix);
/* Cancels the jobs of each named token that `is_refused`, which is asked once for each token. */
void jobs_cancel_refused(bool (*is_refused)(const struct caller *caller));
/* Returns whether jobs_cancel_refused() has any job to ask about, also in the background. */
bool jobs_any_for_named_token(void);
/* Returns whether this thread runs a job that jobs_cancel_refused() has cancelled. */
bool jobs_own_was_refused(void);
/*
 * Records that nobody waits for the jobs from `origin` any more. They keep running, and are
 * cancelled only if another job needs their thread.
 */
void jobs_abandon(const void *origin);
/*
 * Returns whether no job is running or queued. One in the background counts only once it is
 * cancelled: a server that is ending does not wait for its result, only for it to clean up.
 */
bool jobs_idle(void);
/* Returns whether the limits on number and memory allow another job of `bytes`. */
bool jobs_have_room(size_t bytes);

#endif
