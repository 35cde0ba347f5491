#include "workers/admin/dedicated/helper.h"

#include <fcntl.h>
#include <stdio.h>

#include "ipc/base/state_layout.h"
#include "ipc/wire/channel.h"
#include "workers/admin/cluster/record.h"

enum {
	CHECK_MS = 100,	    /* between checks of the job */
	PROGRESS_MS = 1000, /* between signs of life for the front */
};

struct dedicated_request *dedicated_request(struct task *t, enum verb verb, const char *id)
{
	struct dedicated_request *request = task_alloc(t, 1, sizeof(*request));

	request->verb = verb;
	snprintf(request->id, sizeof(request->id), "%s", id);
	return request;
}

bool dedicated_add_programs(struct task *t, const struct server *shared,
			    struct dedicated_request *request)
{
	struct cluster c;

	if (!cluster_read(t, shared->admin, shared->profile->major, &c))
		return false;
	const char *bin_dir = get_string(c.record, "postgresBinDir");

	request->major = pg_major(shared->conn);
	snprintf(request->bin_dir, sizeof(request->bin_dir), "%s", bin_dir ? bin_dir : "");
	return true;
}

/* The helper gives up when its channel closes. */
static bool await(struct task *t, const struct job *job, int channel)
{
	for (int waited_ms = CHECK_MS; job && !fd_readable(channel, now_ms() + CHECK_MS);
	     waited_ms += CHECK_MS) {
		if (!job_check(t, job))
			return false;
		if (waited_ms % PROGRESS_MS == 0)
			job_progress(job, "Copying");
	}
	return true;
}

const struct dedicated_reply *dedicated_ask(struct task *t, const struct admin *a, unsigned major,
					    const struct job *job,
					    const struct dedicated_request *request)
{
	struct dedicated_reply *reply = task_alloc(t, 1, sizeof(*reply));
	struct worker helper;

	if (!control_call(t, a->launcher,
			  (struct control_request){ VERB_START_DEDICATED_HELPER, .cluster = major },
			  &helper))
		return NULL;
	AUTO_FD int channel = helper.channel;
	/* A helper that could not start has answered already, so a failed send decides nothing. */
	const bool sent = channel_send(channel, request, sizeof(*request), NULL);

	if (!await(t, job, channel))
		return NULL;
	if (!channel_receive(channel, reply, sizeof(*reply), NULL) ||
	    (!sent && reply->code == E_NONE))
		task_set_error(t, E_WORKER_FAILED, "the cluster helper died");
	else if (reply->code != E_NONE)
		task_set_error(t,
			       reply->code == E_DISK_FULL ? E_DISK_FULL : E_DEDICATED_UNAVAILABLE,
			       "%.*s", (int)sizeof(reply->message), reply->message);
	else
		return reply;
	return NULL;
}

json_object *dedicated_list(struct task *t, const struct admin *a, unsigned major)
{
	return state_list(t, &a->state, state_dedicated_dir(t, major), "");
}

int dedicated_open(const struct admin *a, unsigned major, const char *id)
{
	AUTO_TASK struct task t = task_new();

	return openat(a->state.dir, task_printf(&t, "%s/%s", state_dedicated_dir(&t, major), id),
		      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}
