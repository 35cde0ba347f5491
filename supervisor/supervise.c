#include "supervisor/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/log.h"
#include "ipc/base/signals.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/channel.h"
#include "ipc/wire/control.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/policy.h"
#include "supervisor/agent.h"
#include "supervisor/launch.h"
#include "supervisor/listener.h"
#include "workers/exec/confine/tmpdir.h"
#include "workers/pg/libpq.h"

enum {
	MAX_CHILDREN = 256,
	REFILL_DELAY_MS =
		10, /* so that the reply, and the call after it, get the processor first */
};

/* The pools whose spare databases are to be refilled. One refill runs at a time. */
struct refills {
	bool asked[MAX_POOLS];
	size_t count;
	unsigned last; /* the pool that was refilled last */
	int64_t not_before_ms;
	pid_t running;
};

/* A worker that exited by itself. It counts as a death only if its client later gives it up. */
struct exited_worker {
	struct child child;
	int status;
};

struct supervisor {
	const struct intake *intake;
	struct child children[MAX_CHILDREN];
	size_t count;
	uint32_t last_id;
	bool may_listen;	 /* until the first request for anything but an admin worker */
	bool may_start_endpoint; /* until it has */
	pid_t endpoint;		 /* the supervisor of an agent's endpoint, until it is reaped */
	bool front_ended;
	bool killing_all;
	int status;
	int64_t kill_at_ms;
	struct refills refills;
	uint32_t tallies[TALLY_COUNT];
	struct exited_worker exited[MAX_CHILDREN]; /* indexed by id modulo the size */
};

static struct child *find_worker(struct supervisor *s, uint32_t id)
{
	for (size_t i = 0; i < s->count; i++)
		if (s->children[i].id == id && s->children[i].role != s->intake->leader)
			return &s->children[i];
	return NULL;
}

static struct child *start_child(struct supervisor *s, enum role role, unsigned cluster)
{
	errno = EAGAIN;
	if (s->count == MAX_CHILDREN || s->front_ended ||
	    !launch(s->intake, role, cluster, &s->children[s->count]))
		return NULL;
	s->children[s->count].id = ++s->last_id;
	return &s->children[s->count++];
}

static struct control_reply start_worker(struct supervisor *s, enum role role, unsigned cluster,
					 int *channel)
{
	if (!launch_limits_allow(role))
		return (struct control_reply){ CONTROL_BEYOND_LIMITS, role };
	struct child *child = start_child(s, role, cluster);

	if (!child)
		return (struct control_reply){ .error = errno };
	*channel = take_fd(&child->requests);
	return (struct control_reply){ .worker = child->id };
}

static void queue_refill(struct refills *r, uint32_t pool)
{
	if (pool >= MAX_POOLS || r->asked[pool])
		return;
	r->asked[pool] = true;
	if (r->count++ == 0)
		r->not_before_ms = now_ms() + REFILL_DELAY_MS;
}

/* Starts the refill of the next queued pool, in round-robin order. One must be queued. */
static void start_refill(struct refills *r, const struct intake *intake)
{
	do
		r->last = (r->last + 1) % MAX_POOLS;
	while (!r->asked[r->last]);
	r->asked[r->last] = false;
	r->count--;
	r->running = launch_refill(intake, r->last);
}

static void log_death(const struct child *child, int status)
{
	AUTO_JSON json_object *fields = json_new_object();

	put_string(fields, "role", role_names[child->role]);
	put_int(fields, "pid", child->pid);
	if (WIFSIGNALED(status))
		put_int(fields, "signal", WTERMSIG(status));
	else
		put_int(fields, "exitStatus", WEXITSTATUS(status));
	log_write(LEVEL_ERROR, "worker_died", fields);
}

static void report_death(const struct child *child, int status)
{
	if (log_wants(LEVEL_ERROR))
		log_death(child, status);
	else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
		log_plain("%s died: %s", policies[child->role]->comm, strsignal(WTERMSIG(status)));
}

/*
 * Kills a worker on request. A failure is counted at once, even if the worker has already exited,
 * so that the metrics show it by the time that the call has failed.
 */
static void end_worker(struct supervisor *s, uint32_t id, bool failed)
{
	struct child *worker = find_worker(s, id);
	struct exited_worker *gone = &s->exited[id % MAX_CHILDREN];

	if (worker && worker->kill_reason == KILL_NONE) {
		worker->kill_reason = failed ? KILL_FAILED : KILL_UNNEEDED;
		s->tallies[TALLY_DEATHS + worker->role] += failed;
		kill(worker->pid, SIGKILL);
	} else if (failed && id != 0 && gone->child.id == id) {
		gone->child.id = 0;
		s->tallies[TALLY_DEATHS + gone->child.role]++;
		report_death(&gone->child, gone->status);
	}
}

static struct control_reply run_verb(struct supervisor *s, const struct control_request *request,
				     int *channel)
{
	struct child *worker = find_worker(s, request->worker);

	if (request->cluster != CONTROL_NO_CLUSTER && !launch_is_cluster(request->cluster))
		return (struct control_reply){ .error = EINVAL };
	switch (request->verb) {
	case VERB_START_ADMIN:
		return start_worker(s, ROLE_ADMIN, 0, channel);
	case VERB_READ_SETTINGS:
		return start_worker(s, ROLE_ADMIN, CONTROL_NO_CLUSTER, channel);
	case VERB_START_SQL:
		return start_worker(s, ROLE_SQL, 0, channel);
	case VERB_START_REPO:
		return start_worker(s, ROLE_REPO, 0, channel);
	case VERB_START_EXEC:
		return start_worker(s, ROLE_EXEC, 0, channel);
	case VERB_START_DUMP:
		return start_worker(s, ROLE_DUMP, 0, channel);
	case VERB_START_DEDICATED_HELPER:
		return start_worker(s, ROLE_CLUSTER, request->cluster | LAUNCH_DEDICATED, channel);
	case VERB_START_CLUSTER_HELPER:
		return start_worker(s, ROLE_CLUSTER, request->cluster, channel);
	case VERB_START_INSTALLER:
		return start_worker(s, ROLE_INSTALL, request->cluster, channel);
	case VERB_START_NET:
		return start_worker(s, ROLE_NET, 0, channel);
	case VERB_START_INSPECT:
		return start_worker(s, ROLE_INSPECT, 0, channel);
	case VERB_START_LEASE:
		return start_worker(s, ROLE_LEASE, 0, channel);
	case VERB_START_OBSERVER:
		return start_worker(s, ROLE_OBSERVER, 0, channel);
	case VERB_CLAIM_WORKER:
	case VERB_CLAIM_LEASES:
		if (worker)
			*channel = take_fd(request->verb == VERB_CLAIM_WORKER ? &worker->credential
									      : &worker->leases);
		return (struct control_reply){ *channel < 0 ? ESRCH : 0, request->worker };
	case VERB_KILL_WORKER:
	case VERB_GIVE_UP_WORKER:
		end_worker(s, request->worker, request->verb == VERB_GIVE_UP_WORKER);
		return (struct control_reply){ .worker = request->worker };
	case VERB_SUSPEND:
		if (!launch_limits.agent.may_run)
			return (struct control_reply){ .error = EPERM };
		return (struct control_reply){ .worker = agent_suspend_job() };
	case VERB_NOTE_POOL_HIT:
		return (struct control_reply){ .worker = ++s->tallies[TALLY_POOL_HITS] };
	case VERB_NOTE_POOL_MISS:
		return (struct control_reply){ .worker = ++s->tallies[TALLY_POOL_MISSES] };
	case VERB_READ_TALLY:
		if (request->worker >= TALLY_COUNT)
			return (struct control_reply){ .error = EINVAL };
		return (struct control_reply){ .worker = s->tallies[request->worker] };
	default:
		return (struct control_reply){ .error = EPERM };
	}
}

/* Sends a reply without blocking, so that a child that never reads cannot hold up the others. */
static void answer(struct child *peer, const void *reply, size_t size, int fd)
{
	const struct fd_list fds = { { fd }, fd >= 0 };

	if (fcntl(peer->control, F_SETFL, O_NONBLOCK) != 0 ||
	    !channel_send(peer->control, reply, size, &fds))
		close_at(&peer->control);
}

/* Reads and answers one request. A datagram of the wrong size closes the channel. */
static void serve(struct supervisor *s, struct child *peer)
{
	union {
		struct control_request control;
		struct listen_request listen;
		struct endpoint_request endpoint;
	} datagram = { .control.verb = VERB_NONE };
	const struct control_request *request = &datagram.control;
	struct control_reply reply = { .error = EPERM };
	AUTO_FD int channel = -1;
	/* recv() discards any descriptors that were sent along. */
	const ssize_t size = recv(peer->control, &datagram, sizeof(datagram), MSG_TRUNC);
	const bool accepted = request->verb < VERB_COUNT &&
			      policy_accepts(ROLE_SUPERVISOR, peer->role, (enum verb)request->verb);
	const bool listens = s->may_listen && accepted && request->verb == VERB_LISTEN;
	const bool starts_endpoint =
		s->may_start_endpoint && accepted && request->verb == VERB_START_ENDPOINT;

	/* A hang-up is no request. The worker that gave the token's digest may end at any time. */
	s->may_listen = s->may_listen && (size <= 0 || request->verb == VERB_START_ADMIN);
	if (size != (ssize_t)(listens		? sizeof(datagram.listen)
			      : starts_endpoint ? sizeof(datagram.endpoint)
						: sizeof(*request))) {
		close_at(&peer->control);
	} else if (listens) {
		struct listen_reply opened;

		channel = listener_open(&datagram.listen, &opened);
		answer(peer, &opened, sizeof(opened), channel);
	} else if (starts_endpoint) {
		s->may_start_endpoint = false;
		s->endpoint = agent_start_endpoint(s->intake, &datagram.endpoint, &channel);
		reply.error = s->endpoint < 0 ? errno : 0;
		answer(peer, &reply, sizeof(reply), channel);
	} else if (accepted && request->verb == VERB_REFILL) { /* the one verb without a reply */
		queue_refill(&s->refills, request->cluster);
	} else {
		if (accepted)
			reply = run_verb(s, request, &channel);
		answer(peer, &reply, sizeof(reply), channel);
	}
}

static void on_front_end(struct supervisor *s, int status)
{
	s->front_ended = true;
	s->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	s->kill_at_ms = now_ms() + SQL_GRACE_MS;
	if (s->endpoint > 0 && kill(s->endpoint, SIGKILL) == 0)
		waitpid(s->endpoint, NULL, 0);
	/* The others see their channels close, and end; an admin worker tidies up first. */
	for (size_t i = 0; i < s->count; i++)
		close_at(&s->children[i].credential);
}

/* Counts and logs a reaped child's death. A SIGKILL on request or at shutdown is not one. */
static void note_end(struct supervisor *s, const struct child *child, int status)
{
	const bool crashed = WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL;
	const bool killed =
		WIFSIGNALED(status) && child->kill_reason == KILL_NONE && !s->front_ended;

	if (child->kill_reason == KILL_FAILED) {
		report_death(child, status);
	} else if (crashed || killed) {
		s->tallies[TALLY_DEATHS + child->role]++;
		report_death(child, status);
	} else if (child->kill_reason == KILL_NONE) {
		s->exited[child->id % MAX_CHILDREN] = (struct exited_worker){ *child, status };
	}
}

static void reap(struct supervisor *s)
{
	int status = 0;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == s->endpoint)
			s->endpoint = 0;
		if (pid == s->refills.running) {
			note_end(s, &(struct child){ .pid = pid, .role = ROLE_ADMIN }, status);
			s->refills.running = 0;
		}
		for (size_t i = 0; i < s->count; i++) {
			struct child *child = &s->children[i];

			if (child->pid != pid)
				continue;
			note_end(s, child, status);
			/* An admin worker's last act may have been to ask for a refill. */
			if (child->role == ROLE_ADMIN && fd_readable(child->control, 0))
				serve(s, child);
			if (child->role == ROLE_EXEC && WIFSIGNALED(status))
				tmpdir_remove_orphaned(pid);
			if (child->role == s->intake->leader)
				on_front_end(s, status);
			launch_close_channels(child);
			*child = s->children[--s->count];
			break;
		}
	}
}

static void on_signal(struct supervisor *s, int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		reap(s);
		return;
	}
	for (size_t i = 0; i < s->count; i++)
		if (s->children[i].role == s->intake->leader)
			kill(s->children[i].pid, (int)info.ssi_signo);
	if (now_ms() + FRONT_GRACE_MS < s->kill_at_ms)
		s->kill_at_ms = now_ms() + FRONT_GRACE_MS;
}

/* Takes the next step of a forced shutdown: the front, then SQL workers, then the rest. */
static void kill_stragglers(struct supervisor *s)
{
	for (size_t i = 0; i < s->count; i++) {
		const enum role role = s->children[i].role;

		if (role == s->intake->leader || (s->front_ended && role == ROLE_SQL) ||
		    s->killing_all)
			kill(s->children[i].pid, SIGKILL);
	}
	s->killing_all = s->front_ended;
	s->kill_at_ms = now_ms() + WORKER_GRACE_MS;
}

static void run_once(struct supervisor *s, int signals)
{
	struct pollfd watch[MAX_CHILDREN + 1];
	const size_t count = s->count;
	const int64_t refill_ms = s->refills.count == 0 || s->refills.running > 0
					  ? NO_DEADLINE
					  : s->refills.not_before_ms;
	const int64_t wake_ms = refill_ms < s->kill_at_ms ? refill_ms : s->kill_at_ms;

	for (size_t i = 0; i < count; i++)
		watch[i] = (struct pollfd){ .fd = s->children[i].control, .events = POLLIN };
	watch[count] = (struct pollfd){ .fd = signals, .events = POLLIN };
	if (poll(watch, count + 1, ms_until(wake_ms)) < 0 && errno != EINTR)
		die("cannot wait for the workers: %s", strerror(errno));
	for (size_t i = 0; i < count; i++)
		if (watch[i].revents)
			serve(s, &s->children[i]);
	if (watch[count].revents)
		on_signal(s, signals);
	if (now_ms() >= s->kill_at_ms)
		kill_stragglers(s);
	if (now_ms() >= refill_ms)
		start_refill(&s->refills, s->intake);
}

/* Points stdin and stdout at /dev/null, so that only the front holds the client's pipes. */
static void release_stdio(void)
{
	AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
		die("cannot open /dev/null: %s", strerror(errno));
}

int supervise(const struct intake *intake)
{
	struct supervisor s = { .intake = intake,
				.may_listen = launch_limits.over_http,
				.may_start_endpoint = launch_limits.agent.may_run,
				.kill_at_ms = NO_DEADLINE };
	sigset_t handled;

	signals_fill_stop_set(&handled);
	sigaddset(&handled, SIGCHLD);
	sigprocmask(SIG_BLOCK, &handled, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	AUTO_FD int signals = signalfd(-1, &handled, SFD_CLOEXEC);

	if (signals < 0 || !start_child(&s, intake->leader, 0))
		die("cannot start: %s", strerror(errno));
	release_stdio();
	/* Loaded after the front is forked, so that the front neither maps it nor waits for it. */
	if (!launch_limits.is_client)
		libpq_load();
	while (s.count > 0)
		run_once(&s, signals);
	while (s.refills.count > 0)
		start_refill(&s.refills, intake);
	return s.status;
}
