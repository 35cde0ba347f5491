#include "supervisor/cluster/helper.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "ipc/base/file.h"
#include "ipc/wire/channel.h"
#include "ipc/wire/control.h"
#include "policy/enforce/policy.h"
#include "supervisor/cluster/discover.h"
#include "supervisor/cluster/failure.h"
#include "supervisor/cluster/hba.h"
#include "supervisor/cluster/initdb.h"
#include "supervisor/cluster/postmaster.h"
#include "supervisor/cluster/settings.h"

static bool init(struct task *t, const struct cluster_dir *cluster,
		 const struct cluster_request *request, struct cluster_reply *reply)
{
	if (postmaster_port(cluster) != 0)
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE, "a server runs in the data directory");
	reply->install_count = 1;
	return discover_one(t, cluster, cluster->major, "", reply->installs) &&
	       initdb_run(t, cluster, request, reply->installs[0].bin_dir);
}

static bool start(struct task *t, const struct cluster_dir *cluster,
		  const struct cluster_request *request, struct cluster_reply *reply)
{
	const unsigned major = initdb_data_major(t, cluster);
	struct addresses addresses;

	if (major == 0)
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    "the data directory holds no cluster: PG_VERSION: %s",
			    cluster_dir_read(t, cluster, "data/PG_VERSION") ? "it has no number"
									    : strerror(errno));
	if (major < POSTGRES_MIN_MAJOR)
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    "the cluster is of Postgres %u, and %d is the oldest supported; set "
			    "PGSANDBOX_HOME to another directory",
			    major, POSTGRES_MIN_MAJOR);
	reply->install_count = 1;
	if (!addresses_read(t, &addresses) ||
	    !discover_one(t, cluster, major, request->bin_dir, reply->installs))
		return false;
	/* Stop another program's server only once we know that we can start it again. */
	if (request->verb == VERB_CLUSTER_TAKE_OVER &&
	    !(addresses_check_present(t, &addresses) && hba_keep_old_rules(t, cluster) &&
	      postmaster_stop_foreign(t, cluster)))
		return false;
	if ((request->flush && !cluster_dir_flush(t, cluster)) ||
	    !postmaster_start(t, cluster, reply->installs[0].bin_dir, &addresses, request->port))
		return false;
	reply->needs_restart = addresses.count > 1 && !settings_listen_on(t, cluster, &addresses);
	return true;
}

/* Removes a database's directory. The admin worker has made sure that no database owns it. */
static bool remove_orphan(struct task *t, const struct cluster_dir *cluster, unsigned oid)
{
	const char *path = task_printf(t, "data/base/%u", oid);

	return file_remove_tree(cluster->dir_fd, path) ||
	       fail(t, E_LOCAL_POSTGRES_UNAVAILABLE, "cannot remove %s: %s", path, strerror(errno));
}

static bool run_verb(struct task *t, const struct cluster_dir *cluster,
		     const struct cluster_request *request, struct cluster_reply *reply)
{
	if (request->verb >= VERB_COUNT ||
	    !policy_accepts(ROLE_CLUSTER, ROLE_ADMIN, (enum verb)request->verb) ||
	    !memchr(request->bin_dir, '\0', sizeof(request->bin_dir)) ||
	    !memchr(request->verifier, '\0', sizeof(request->verifier)) ||
	    (cluster->dir_fd < 0) != (request->verb == VERB_CLUSTER_DISCOVER))
		return fail(t, E_WORKER_FAILED, "the cluster helper got a malformed request");
	switch (request->verb) {
	case VERB_CLUSTER_DISCOVER:
		discover_all(t, reply);
		return true;
	case VERB_CLUSTER_INIT:
		return init(t, cluster, request, reply);
	case VERB_CLUSTER_START:
	case VERB_CLUSTER_TAKE_OVER:
		return start(t, cluster, request, reply);
	case VERB_CLUSTER_STOP:
		return postmaster_stop(t, cluster);
	case VERB_CLUSTER_WRITE_HBA:
		return hba_update(t, cluster);
	case VERB_CLUSTER_REMOVE_ORPHAN:
		return remove_orphan(t, cluster, request->oid);
	case VERB_CLUSTER_STATUS:
	default:
		return true; /* every reply gives the status */
	}
}

int cluster_helper_main(int admin, unsigned major)
{
	AUTO_TASK struct task t = task_new();
	struct cluster_reply *reply = task_alloc(&t, 1, sizeof(*reply));
	struct cluster_request request;
	struct fd_list fds;
	struct cluster_dir cluster;
	const bool has_cluster = major != CONTROL_NO_CLUSTER;
	const bool entered = policy_enter(&t, ROLE_CLUSTER, NULL) &&
			     cluster_dir_enter(&t, has_cluster ? major : 0, has_cluster, &cluster);

	prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L); /* a change of uid cleared this */
	if (entered && channel_receive(admin, &request, sizeof(request), &fds)) {
		cluster.lock_fd = fds.count > 0 ? fds.fd[0] : -1;
		cluster.durable = request.durable;
		if (run_verb(&t, &cluster, &request, reply) && has_cluster) {
			reply->port = postmaster_port(&cluster);
			reply->shares_group = cluster.shares_group;
			reply->data_is_empty = initdb_data_is_empty(&cluster);
			failure_describe_end(&t, &cluster, reply);
		}
	}
	reply->failed = t.error.code != E_NONE;
	reply->disk_full = t.error.code == E_DISK_FULL;
	if (reply->failed)
		snprintf(reply->message, sizeof(reply->message), "%s", t.error.message);
	return channel_send(admin, reply, sizeof(*reply), NULL) ? 0 : 1;
}
