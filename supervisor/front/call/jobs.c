#include "supervisor/front/call/jobs.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "ipc/base/text.h"

#define MAX_PENDING_BYTES MIB(52)
#define SMALL_JOB_BYTES KIB(8) /* a job this small is admitted whatever the others hold */
#define STACK_BYTES MIB(1)

enum {
	MAX_RUNNING = 64,
	MAX_THREADS = MAX_RUNNING + JOBS_IN_BACKGROUND + 2, /* two for the probes */
	MAX_JOBS = 4096
};

struct job {
	TAILQ_ENTRY(job) link;
	char *key;
	const void *origin;
	size_t bytes;
	job_function *run;
	void *context;
	struct caller caller;
	int cancel_fd; /* -1 until the job starts */
	bool cancelled;
	bool refused; /* cancelled, since its token is no longer valid */
	bool abandoned;
	bool urgent;
	bool in_background; /* such a job is urgent too */
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t added;
	TAILQ_HEAD(, job) all; /* the running jobs, then the queued ones */
	struct job *next;      /* the first queued job */
	size_t count;
	size_t bytes;
	size_t threads;
	size_t running; /* not counting urgent jobs */
	int ended_fd;
} jobs = { .lock = PTHREAD_MUTEX_INITIALIZER,
	   .added = PTHREAD_COND_INITIALIZER,
	   .all = TAILQ_HEAD_INITIALIZER(jobs.all),
	   .ended_fd = -1 };

static _Thread_local size_t current_job_bytes;

int jobs_new_eventfd(unsigned count)
{
	const int fd = eventfd(count, EFD_CLOEXEC);

	if (fd < 0)
		die("cannot create an eventfd: %s", strerror(errno));
	return fd;
}

static _Thread_local const struct job *own_job;

int jobs_begin(void)
{
	jobs.ended_fd = jobs_new_eventfd(0);
	return jobs.ended_fd;
}

bool jobs_have_begun(void)
{
	return jobs.ended_fd >= 0;
}

static _Noreturn void *thread_main(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&jobs.lock);
	for (;;) {
		while (!jobs.next || (!jobs.next->urgent && jobs.running == MAX_RUNNING))
			pthread_cond_wait(&jobs.added, &jobs.lock);
		struct job *job = jobs.next;

		jobs.next = TAILQ_NEXT(job, link);
		jobs.running += !job->urgent;
		job->cancel_fd = jobs_new_eventfd(job->cancelled);
		pthread_mutex_unlock(&jobs.lock);
		own_job = job;
		caller_become(&job->caller);
		current_job_bytes = job->bytes;
		job->run(job->context, job->cancel_fd);
		pthread_mutex_lock(&jobs.lock);
		TAILQ_REMOVE(&jobs.all, job, link);
		jobs.count--;
		jobs.running -= !job->urgent;
		jobs.bytes -= job->bytes;
		close_at(&job->cancel_fd);
		free(job->key);
		free(job);
		eventfd_write(jobs.ended_fd, 1);
	}
}

static void add_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	const int error = pthread_create(&thread, &attributes, thread_main, NULL);

	pthread_attr_destroy(&attributes);
	if (error != 0 && jobs.threads == 0)
		die("cannot start a thread: %s", strerror(error));
	jobs.threads += error == 0;
}

static void enqueue(struct job *job)
{
	struct job *before = job->urgent ? jobs.next : NULL;

	while (before && before->urgent)
		before = TAILQ_NEXT(before, link);
	if (before)
		TAILQ_INSERT_BEFORE(before, job, link);
	else
		TAILQ_INSERT_TAIL(&jobs.all, job, link);
	if (jobs.next == before)
		jobs.next = job;
}

static void cancel(struct job *job)
{
	job->cancelled = true;
	if (job->cancel_fd >= 0)
		eventfd_write(job->cancel_fd, 1);
}

/* Returns whether the job counts against MAX_RUNNING. */
static bool needs_slot(const struct job *job)
{
	return !job->urgent && !job->cancelled;
}

/* Cancels abandoned jobs, oldest first, as far as they keep another job waiting. */
static void evict(bool running_too)
{
	size_t slot = 0, last_wanted = 0;

	for (const struct job *job = TAILQ_FIRST(&jobs.all); job; job = TAILQ_NEXT(job, link)) {
		slot += needs_slot(job);
		if (needs_slot(job) && !job->abandoned)
			last_wanted = slot;
	}
	slot = 0;
	for (struct job *job = TAILQ_FIRST(&jobs.all);
	     job && last_wanted > MAX_RUNNING && slot < last_wanted; job = TAILQ_NEXT(job, link)) {
		if (needs_slot(job) && job->abandoned && (running_too || job->cancel_fd < 0)) {
			cancel(job);
			last_wanted--;
		}
		slot += needs_slot(job);
	}
}

/* Makes room for waiting jobs, cancelling queued jobs first: they leave nothing half done. */
static void evict_abandoned(void)
{
	evict(false);
	evict(true);
}

static void add(const char *key, struct job wanted)
{
	struct job *job = xcalloc(1, sizeof(*job));

	*job = wanted;
	job->key = xstrdup(key);
	job->caller = *caller_current();
	job->cancel_fd = -1;
	pthread_mutex_lock(&jobs.lock);
	enqueue(job);
	jobs.bytes += job->bytes;
	if (++jobs.count > jobs.threads && jobs.threads < MAX_THREADS)
		add_thread();
	evict_abandoned();
	pthread_mutex_unlock(&jobs.lock);
	pthread_cond_signal(&jobs.added);
}

void jobs_add(const char *key, const void *origin, size_t bytes, job_function *run, void *context)
{
	add(key, (struct job){ .origin = origin, .bytes = bytes, .run = run, .context = context });
}

void jobs_add_urgent(job_function *run, void *context)
{
	add("", (struct job){ .urgent = true, .run = run, .context = context });
}

void jobs_add_background(const char *key, job_function *run, void *context)
{
	add(key, (struct job){ .urgent = true,
			       .in_background = true,
			       .bytes = current_job_bytes,
			       .run = run,
			       .context = context });
}

void jobs_cancel(const char *prefix)
{
	pthread_mutex_lock(&jobs.lock);
	for (struct job *job = TAILQ_FIRST(&jobs.all); job; job = TAILQ_NEXT(job, link))
		if (text_starts(job->key, prefix))
			cancel(job);
	pthread_mutex_unlock(&jobs.lock);
}

/* Finds the named token with the lowest proof above that of *caller, among the live jobs. */
static bool next_caller(struct caller *caller)
{
	const struct caller *next = NULL;

	pthread_mutex_lock(&jobs.lock);
	for (const struct job *job = TAILQ_FIRST(&jobs.all); job; job = TAILQ_NEXT(job, link))
		if (job->caller.name[0] && !job->cancelled &&
		    strcmp(job->caller.proof.hex, caller->proof.hex) > 0 &&
		    (!next || strcmp(job->caller.proof.hex, next->proof.hex) < 0))
			next = &job->caller;
	if (next)
		*caller = *next;
	pthread_mutex_unlock(&jobs.lock);
	return next != NULL;
}

bool jobs_any_for_named_token(void)
{
	return next_caller(&(struct caller){ 0 });
}

void jobs_cancel_refused(bool (*is_refused)(const struct caller *caller))
{
	for (struct caller caller = { 0 }; next_caller(&caller);) {
		if (!is_refused(&caller))
			continue;
		pthread_mutex_lock(&jobs.lock);
		for (struct job *job = TAILQ_FIRST(&jobs.all); job; job = TAILQ_NEXT(job, link)) {
			if (text_equal(job->caller.proof.hex, caller.proof.hex)) {
				job->refused = true;
				cancel(job);
			}
		}
		pthread_mutex_unlock(&jobs.lock);
	}
}

bool jobs_own_was_refused(void)
{
	pthread_mutex_lock(&jobs.lock);
	const bool refused = own_job && own_job->refused;

	pthread_mutex_unlock(&jobs.lock);
	return refused;
}

void jobs_abandon(const void *origin)
{
	pthread_mutex_lock(&jobs.lock);
	for (struct job *job = TAILQ_FIRST(&jobs.all); job; job = TAILQ_NEXT(job, link))
		job->abandoned = job->abandoned || job->origin == origin;
	evict_abandoned();
	pthread_mutex_unlock(&jobs.lock);
}

bool jobs_idle(void)
{
	bool idle = true;

	pthread_mutex_lock(&jobs.lock);
	for (struct job *job = TAILQ_FIRST(&jobs.all); job && idle; job = TAILQ_NEXT(job, link))
		idle = job->in_background && !job->cancelled;
	pthread_mutex_unlock(&jobs.lock);
	return idle;
}

bool jobs_have_room(size_t bytes)
{
	pthread_mutex_lock(&jobs.lock);
	const bool room = jobs.count < MAX_JOBS && (jobs.count == 0 || bytes <= SMALL_JOB_BYTES ||
						    jobs.bytes + bytes <= MAX_PENDING_BYTES);

	pthread_mutex_unlock(&jobs.lock);
	return room;
}
