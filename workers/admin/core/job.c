#include "workers/admin/core/job.h"

#include <inttypes.h>

#include "ipc/wire/frame.h"

struct job job_new(struct admin *a, int64_t timeout_s)
{
	return (struct job){ a, timeout_s, now_ms() + timeout_s * 1000 };
}

bool job_check(struct task *t, const struct job *job)
{
	/* While a request runs, all that the front can send is a stop, or its end. */
	if (fd_readable(job->admin->front, 0))
		return fail(t, E_CANCELLED, "the call was cancelled");
	if (now_ms() < job->deadline_ms)
		return true;
	task_set_error(t, E_COMMAND_TIMEOUT, "the copy ran past its %" PRId64 " s", job->timeout_s);
	return with_hint(t, "Raise timeoutSeconds, up to 600, or copy less.");
}

bool job_is_over(const struct job *job)
{
	return fd_readable(job->admin->front, 0) || now_ms() >= job->deadline_ms;
}

bool job_was_ended(const struct task *t)
{
	return t->error.code == E_CANCELLED || t->error.code == E_COMMAND_TIMEOUT;
}

void job_progress(const struct job *job, const char *message)
{
	AUTO_FRAME struct frame frame = { .verb = VERB_PROGRESS, .body = json_new_object() };

	put_string(frame.body, "message", message);
	if (!job->admin->is_unwatched && !frame_send(job->admin->front, &frame))
		return; /* the next job_check() sees that it has gone */
}
