/*
 * A managed cluster's directory, which holds data/, run/ for the socket, dedicated/ and
 * postgres.log. The directory and the log belong to the user who runs pgsandbox. The other three
 * belong to the uid that Postgres runs as, so root never has to follow a path that Postgres could
 * have changed.
 *
 * Under root, Postgres runs as a uid such as nobody, which other processes may have too. A gid that
 * only the cluster has keeps those out: it is needed to enter the directory, and the kernel opens
 * /proc/PID/cwd and the like only to a process with the same uid and gid.
 */
#ifndef SUPERVISOR_CLUSTER_DIRECTORY_H
#define SUPERVISOR_CLUSTER_DIRECTORY_H

#include <sys/types.h>

#include "ipc/base/task.h"

/*
 * Postgres's programs inherit the directory as this descriptor. The path through /proc reaches it
 * even under a home directory that their uid cannot enter.
 */
#define CLUSTER_DIR_FD 9
#define CLUSTER_DIR_PATH "/proc/self/fd/9"

struct cluster_dir {
	unsigned major;	       /* 0 for the default cluster */
	int dir_fd;	       /* -1 if the request concerns no cluster */
	int log_fd;	       /* postgres.log, open for reading and appending */
	int lock_fd;	       /* the cluster's lock, which the admin worker took */
	const char *data_path; /* the argument of Postgres's -D */
	const char *user;      /* the user that root switched to, or NULL */
	bool shares_group;     /* the gid is that user's own, since a running server may have it */
	bool is_dedicated;     /* it is one sandbox's own; see supervisor/dedicated */
	bool durable;	       /* Postgres is to use fsync */
};

/*
 * Opens the directory, creating it if need be, and then gives up all privilege: root becomes the
 * cluster's user. Without `create`, it opens nothing and only gives up privilege.
 */
MUST_USE bool cluster_dir_enter(struct task *t, unsigned major, bool create,
				struct cluster_dir *cluster);

/*
 * Returns the text of a file of up to 4 MiB, which the task owns, or NULL with errno set. A
 * relative path starts at the cluster's directory.
 */
char *cluster_dir_read(struct task *t, const struct cluster_dir *cluster, const char *path);
/* Replaces a file under the directory atomically, unless the file already holds `text`. */
MUST_USE bool cluster_dir_write(struct task *t, const struct cluster_dir *cluster, const char *path,
				const char *text);

/* Returns a descriptor of data/, or -1. */
int cluster_dir_open_data(const struct cluster_dir *cluster);
/* Flushes the file system of the data directory to disk. */
MUST_USE bool cluster_dir_flush(struct task *t, const struct cluster_dir *cluster);

MUST_USE bool cluster_dir_log_clear(struct task *t, const struct cluster_dir *cluster);
off_t cluster_dir_log_size(const struct cluster_dir *cluster);
/* Returns what was logged after `offset`, or the last 2 KiB of that. */
const char *cluster_dir_log_since(struct task *t, const struct cluster_dir *cluster,
				  off_t offset) NEVER_NULL;

#endif
