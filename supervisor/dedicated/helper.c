#include "supervisor/dedicated/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/wire/channel.h"
#include "policy/enforce/policy.h"
#include "supervisor/cluster/initdb.h"
#include "supervisor/dedicated/confine.h"
#include "supervisor/dedicated/files.h"
#include "supervisor/dedicated/processes.h"
#include "supervisor/dedicated/sockets.h"
#include "supervisor/dedicated/start.h"

#define MAX_LOG_BYTES MIB(1)

/* One request. The task owns the descriptors. */
struct work {
	int admin;
	struct cluster_dir managed;
	int parent; /* the directory of all its dedicated clusters */
	struct dedicated_request request;
	struct dedicated_reply reply;
};

static bool cannot(struct task *t, const char *what)
{
	return fail(t, error_of_errno(errno, E_DEDICATED_UNAVAILABLE),
		    "cannot %s the sandbox's cluster: %s", what, strerror(errno));
}

/* Waits for flock(), unless the admin worker gives up. */
static bool lock(const struct work *w, int dir, int how)
{
	while (flock(dir, how | LOCK_NB) != 0)
		if (errno != EWOULDBLOCK || fd_readable(w->admin, now_ms() + 2))
			return false;
	return true;
}

/* Opens and locks a cluster's directory. Returns -1, with errno set, on failure. */
static int open_cluster(struct task *t, const struct work *w, const char *id, int how)
{
	errno = EINVAL;
	if (strlen(id) != DEDICATED_ID_SIZE - 1 || id[strspn(id, DIGITS "abcdef-")])
		return -1;
	const int dir = openat(w->parent, id, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return dir >= 0 && lock(w, task_own_fd(t, dir), how) ? dir : -1;
}

/* Its mode lets an admin worker, which may be root without capabilities, test the locks. */
static int make_cluster(struct task *t, const struct work *w)
{
	const int dir = !strchr(w->request.id, '/') && mkdirat(w->parent, w->request.id, 0755) == 0
				? open_cluster(t, w, w->request.id, LOCK_EX)
				: -1;

	return dir >= 0 && fchmod(dir, 0755) == 0 ? dir : -1;
}

/* Describes the cluster in `dir` for the code that managed clusters use too, and opens its log. */
static bool describe(struct task *t, const struct work *w, int dir, struct cluster_dir *cluster)
{
	*cluster = w->managed;
	cluster->dir_fd = dir;
	cluster->data_path = CLUSTER_DIR_PATH "/data";
	cluster->is_dedicated = true;
	if (dir < 0)
		return cannot(t, "open");
	if (w->request.shares_log && !w->request.hostile)
		return true;
	cluster->log_fd =
		openat(dir, STATE_CLUSTER_LOG, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (cluster->log_fd < 0)
		return cannot(t, "write the log of");
	return cluster_dir_log_size(cluster) <= (off_t)MAX_LOG_BYTES ||
	       cluster_dir_log_clear(t, cluster);
}

/* Nothing of a caller's is in this cluster yet, so initdb runs as it does for a managed one. */
static bool init(struct task *t, struct work *w)
{
	struct cluster_request request = { .verb = VERB_CLUSTER_INIT };
	struct cluster_dir cluster;

	if (!describe(t, w, make_cluster(t, w), &cluster))
		return false;
	cluster.lock_fd = cluster.dir_fd;
	memcpy(request.verifier, w->request.verifier, sizeof(request.verifier));
	return (mkdirat(cluster.dir_fd, "data", 0700) == 0 || cannot(t, "create")) &&
	       initdb_run(t, &cluster, &request, w->request.bin_dir);
}

static bool was_shut_down(int dir)
{
	return faccessat(dir, "data/postmaster.pid", F_OK, AT_SYMLINK_NOFOLLOW) != 0;
}

/* Only a cluster that was shut down is copied: a recovery would empty its UNLOGGED tables. */
static bool copy(struct task *t, struct work *w)
{
	const int source = open_cluster(t, w, w->request.other, LOCK_SH);

	if (source < 0)
		return cannot(t, "open the source of");
	if (dedicated_port_of(source) != 0) {
		if (!lock(w, source, LOCK_EX))
			return cannot(t, "lock the source of");
		if ((w->reply.in_use = dedicated_is_in_use(source)))
			return true;
		if (!processes_end(t, source, w->request.other, false))
			return false;
	}
	if ((w->reply.in_use = !was_shut_down(source)))
		return true;
	const int own = make_cluster(t, w);

	return (own >= 0 || cannot(t, "create")) &&
	       confine_helper(t, (struct helper_dirs){ own, -1, source, -1 }) &&
	       files_copy_data(t, own, source, w->admin, &w->reply.bytes);
}

static bool start(struct task *t, struct work *w)
{
	struct cluster_dir cluster;

	return describe(t, w, open_cluster(t, w, w->request.id, LOCK_EX), &cluster) &&
	       start_postgres(t, &cluster, &w->request, &w->reply);
}

/* Stops a cluster that is to be copied or kept. */
static bool shut_down(struct task *t, const struct work *w, int dir, const char *id)
{
	return processes_end(t, dir, id, false) &&
	       (was_shut_down(dir) ||
		fail(t, E_DEDICATED_UNAVAILABLE, "the sandbox's Postgres did not shut down")) &&
	       (!w->request.flush || syncfs(dir) == 0 || cannot(t, "flush"));
}

static bool stop(struct task *t, struct work *w)
{
	const int dir = open_cluster(t, w, w->request.id, LOCK_EX);

	if (dir < 0)
		return errno == ENOENT || cannot(t, "open");
	if (!processes_end(t, dir, w->request.id, w->request.at_once))
		return false;
	w->reply.crashed = !was_shut_down(dir);
	return !w->request.flush || syncfs(dir) == 0 || cannot(t, "flush");
}

/* Gives the cluster the other's data, in one step. Both are left stopped. */
static bool swap(struct task *t, struct work *w)
{
	const int other = open_cluster(t, w, w->request.other, LOCK_EX);

	if (!(other >= 0 || cannot(t, "open")) || !shut_down(t, w, other, w->request.other))
		return false;
	const int own = open_cluster(t, w, w->request.id, LOCK_EX);

	/* A fast shutdown would be slower, but leaves the old data whole if the swap fails. */
	return (own >= 0 || cannot(t, "open")) && processes_end(t, own, w->request.id, false) &&
	       confine_helper(t, (struct helper_dirs){ own, other, -1, -1 }) &&
	       ((renameat2(own, "data", other, "data", RENAME_EXCHANGE) == 0 &&
		 (!w->request.flush || (fsync(own) == 0 && fsync(other) == 0))) ||
		cannot(t, "replace the data of"));
}

static bool remove_cluster(struct task *t, struct work *w)
{
	const int dir = open_cluster(t, w, w->request.id, LOCK_EX);

	if (dir < 0)
		return errno == ENOENT || cannot(t, "open");
	if (!processes_end(t, dir, w->request.id, true))
		return false;
	processes_free_segment(dir);
	return confine_helper(t, (struct helper_dirs){ dir, -1, -1, w->parent }) &&
	       ((file_remove_contents(dir, ".") &&
		 (unlinkat(w->parent, w->request.id, AT_REMOVEDIR) == 0 || errno == ENOENT)) ||
		cannot(t, "remove"));
}

/* Fails if no Postgres could be given its sockets here. */
static bool probe(struct task *t, struct work *w)
{
	int questions = -1;

	w->reply.reflinks = files_can_reflink(w->parent);
	return policy_tighten_ordered(t, ROLE_DEDICATED, (const char *const[]){ "sockets", NULL },
				      &questions);
}

static bool (*const handlers[VERB_COUNT])(struct task *, struct work *) = {
	[VERB_DEDICATED_PROBE] = probe,
	[VERB_DEDICATED_INIT] = init,
	[VERB_DEDICATED_COPY] = copy,
	[VERB_DEDICATED_START] = start,
	[VERB_DEDICATED_STOP] = stop,
	[VERB_DEDICATED_SWAP] = swap,
	[VERB_DEDICATED_REMOVE] = remove_cluster,
};

#define ENDS_IN_NUL(array) (!(array)[sizeof(array) - 1])

static bool serve(struct task *t, struct work *w)
{
	const struct dedicated_request *r = &w->request;

	if (!channel_receive(w->admin, &w->request, sizeof(w->request), NULL) ||
	    r->verb >= VERB_COUNT || !handlers[r->verb] ||
	    !policy_accepts(ROLE_CLUSTER, ROLE_ADMIN, (enum verb)r->verb) || !ENDS_IN_NUL(r->id) ||
	    !ENDS_IN_NUL(r->other) || !ENDS_IN_NUL(r->bin_dir) || !ENDS_IN_NUL(r->verifier) ||
	    !ENDS_IN_NUL(r->addresses) || !ENDS_IN_NUL(r->settings))
		return fail(t, E_WORKER_FAILED, "the cluster helper got a malformed request");
	/* Its gid is about to change, and its processes could then not be found. */
	if (w->managed.shares_group && r->verb != VERB_DEDICATED_REMOVE)
		return fail(t, E_DEDICATED_UNAVAILABLE,
			    "an earlier release started the managed cluster; run `pgsandbox local "
			    "stop` first");
	w->parent = openat(w->managed.dir_fd, STATE_DEDICATED, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return (w->parent >= 0 || cannot(t, "open")) && handlers[r->verb](t, w);
}

int dedicated_helper_main(int admin, unsigned major)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FREE struct work *w = xcalloc(1, sizeof(*w));
	const bool entered = policy_enter(&t, ROLE_CLUSTER, NULL) &&
			     cluster_dir_enter(&t, major, true, &w->managed);

	prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L); /* a change of uid cleared this */
	w->admin = admin;
	if (!entered || !serve(&t, w))
		snprintf(w->reply.message, sizeof(w->reply.message), "%s", t.error.message);
	w->reply.code = t.error.code;
	/* Let go of the locks and the listeners before the admin worker goes on. */
	task_free(&t);
	t = task_new();
	return channel_send(admin, &w->reply, sizeof(w->reply), NULL) ? 0 : 1;
}
