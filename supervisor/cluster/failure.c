#include "supervisor/cluster/failure.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/base/home.h"
#include "ipc/base/text.h"

bool failure_report(struct task *t, const struct cluster_dir *cluster, const char *what,
		    const char *log, size_t room)
{
	AUTO_FD int data = openat(cluster->dir_fd, "data", O_PATH | O_CLOEXEC);

	/*
	 * Check the free space too, since a full disk has no room for the log message. A failed
	 * shmget() has the same errno, and Postgres then adds that it "does *not* mean" the disk.
	 */
	if (home_lacks_room(data, room) ||
	    (error_of_text(log, E_NONE) == E_DISK_FULL && !strstr(log, "does *not* mean")))
		return fail(t, E_DISK_FULL, "%s, as the cluster's disk is full%s%s", what,
			    log[0] ? ":\n" : "", log);
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE, "%s:\n%s", what, log);
}

void failure_describe_end(struct task *t, const struct cluster_dir *cluster,
			  struct cluster_reply *reply)
{
	char *id = cluster_dir_read(t, cluster, "/proc/sys/kernel/random/boot_id");
	struct stat status;

	snprintf(reply->boot_id, sizeof(reply->boot_id), "%s", id ? text_trim(id) : "");
	/* Postgres removes postmaster.pid as the last step of a clean shutdown. */
	reply->left_running = fstatat(cluster->dir_fd, "data/postmaster.pid", &status, 0) == 0;
}
