#include "supervisor/front/client/link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>

#include "ipc/wire/param.h"
#include "policy/enforce/policy.h"
#include "supervisor/front/call/caller.h"

static pthread_mutex_t supervisor_lock = PTHREAD_MUTEX_INITIALIZER;
static int supervisor = -1;
static enum role self;

void link_use_supervisor(enum role own_role, int control)
{
	self = own_role;
	supervisor = control;
}

static bool ask_supervisor(struct task *t, struct control_request request, struct worker *worker)
{
	pthread_mutex_lock(&supervisor_lock);
	const bool granted = control_call(t, supervisor, request, worker);

	pthread_mutex_unlock(&supervisor_lock);
	return granted;
}

bool link_listen(struct task *t, const struct listen_request *request, struct listen_reply *reply,
		 int *listener)
{
	struct fd_list fds;

	if (!channel_send(supervisor, request, sizeof(*request), NULL) ||
	    !channel_receive(supervisor, reply, sizeof(*reply), &fds))
		return fail(t, E_WORKER_FAILED, "the supervisor does not answer");
	*listener = fds.count > 0 ? fds.fd[0] : -1;
	return true;
}

bool link_open_endpoint(struct task *t, const struct endpoint_request *request, struct link *link)
{
	struct control_reply reply;
	struct fd_list fds;

	if (!channel_send(supervisor, request, sizeof(*request), NULL) ||
	    !channel_receive(supervisor, &reply, sizeof(reply), &fds) || reply.error != 0)
		return fail(t, E_WORKER_FAILED, "the supervisor could not start the endpoint");
	*link = (struct link){ .role = ROLE_FRONT, .worker.channel = fds.fd[0] };
	return true;
}

bool link_suspend(void)
{
	AUTO_TASK struct task t = task_new();
	struct worker reply;

	return ask_supervisor(&t, (struct control_request){ .verb = VERB_SUSPEND }, &reply) &&
	       reply.id != 0;
}

bool link_open(struct task *t, enum role role, struct link *link)
{
	static const enum verb starts[ROLE_COUNT] = {
		[ROLE_ADMIN] = VERB_START_ADMIN,       [ROLE_SQL] = VERB_START_SQL,
		[ROLE_REPO] = VERB_START_REPO,	       [ROLE_EXEC] = VERB_START_EXEC,
		[ROLE_NET] = VERB_START_NET,	       [ROLE_INSPECT] = VERB_START_INSPECT,
		[ROLE_OBSERVER] = VERB_START_OBSERVER,
	};

	link->role = role;
	return ask_supervisor(t, (struct control_request){ .verb = starts[role] }, &link->worker);
}

bool link_open_settings(struct task *t, struct link *link)
{
	link->role = ROLE_ADMIN;
	return ask_supervisor(t, (struct control_request){ .verb = VERB_READ_SETTINGS },
			      &link->worker);
}

void link_send(const struct link *link, const struct frame *frame)
{
	const char *proof = link->role == ROLE_ADMIN ? caller_current()->proof.hex : "";
	AUTO_SECRET struct secret *secret = *proof ? secret_from_str(proof) : NULL;
	struct frame sent = *frame;

	if (secret)
		sent.secret = secret;
	if (!frame_send(link->worker.channel, &sent))
		return;
}

enum wait link_wait(const struct link *link, int cancel_fd, int64_t deadline_ms)
{
	struct pollfd fds[] = { { link->worker.channel, POLLIN, 0 }, { cancel_fd, POLLIN, 0 } };

	while (poll(fds, COUNT_OF(fds), ms_until(deadline_ms)) < 0 && errno == EINTR)
		;
	return fds[0].revents ? WAIT_READY : fds[1].revents ? WAIT_CANCELLED : WAIT_TIMED_OUT;
}

json_object *link_receive(struct task *t, struct link *link, struct buf *blob)
{
	AUTO_FRAME struct frame reply = { 0 };

	return link_take_reply(t, link, link_read(link, &reply) ? &reply : NULL, blob);
}

json_object *link_await_reply(struct task *t, struct link *link, int cancel_fd, int timeout_ms)
{
	if (link_wait(link, cancel_fd, now_ms() + timeout_ms) == WAIT_READY)
		return link_receive(t, link, NULL);
	return link_take_reply(t, link, NULL, NULL);
}

bool link_read(const struct link *link, struct frame *frame)
{
	return frame_receive(link->worker.channel, frame) &&
	       policy_accepts(self, link->role, frame->verb);
}

json_object *link_take_reply(struct task *t, struct link *link, struct frame *reply,
			     struct buf *blob)
{
	if (!reply || reply->verb != VERB_REPLY ||
	    !(get(reply->body, "error") || get_typed(reply->body, "result", json_type_object))) {
		link_give_up(link);
		task_set_error(t, E_WORKER_FAILED, "the %s worker died", role_names[link->role]);
		return NULL;
	}
	if (!task_absorb(t, reply->body))
		return NULL;
	if (blob) {
		*blob = reply->blob;
		reply->blob = (struct buf){ 0 };
	}
	return task_own_json(t, json_object_get(get(reply->body, "result")));
}

void *link_decode(struct task *t, const struct params *params, json_object *result)
{
	void *decoded = result ? params_decode(t, params, result) : NULL;

	if (result && !decoded)
		task_reclassify(t, E_WORKER_FAILED);
	return decoded;
}

void link_close(struct link *link)
{
	close_at(&link->worker.channel);
}

static void end_worker(struct link *link, enum verb verb)
{
	AUTO_TASK struct task t = task_new();
	struct worker none;

	link_close(link);
	/* Without a supervisor, the worker is being killed anyway. */
	if (!ask_supervisor(&t, (struct control_request){ verb, link->worker.id, 0 }, &none))
		return;
}

void link_kill(struct link *link)
{
	end_worker(link, VERB_KILL_WORKER);
}

void link_give_up(struct link *link)
{
	end_worker(link, VERB_GIVE_UP_WORKER);
}

bool link_read_tally(struct task *t, enum tally tally, uint32_t *count)
{
	struct worker reply;

	if (!ask_supervisor(t, (struct control_request){ VERB_READ_TALLY, tally, 0 }, &reply))
		return false;
	*count = reply.id;
	return true;
}
