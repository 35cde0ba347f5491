#include "supervisor/cluster/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "policy/enforce/privilege.h"

#define MAX_LOG_BYTES MIB(1)

/* Distributions assign none of these gids, and a rootless container maps them all. */
enum {
	FIRST_PRIVATE_GID = 65520,
	LAST_PRIVATE_GID = 65533,
};

static bool cannot(struct task *t, const char *what, const char *path)
{
	return fail(t, error_of_errno(errno, E_LOCAL_POSTGRES_UNAVAILABLE), "cannot %s %s: %s",
		    what, path, strerror(errno));
}

/* Chooses the user that root runs Postgres as. An existing cluster keeps its owner. */
static bool choose_user(struct task *t, const struct cluster_dir *cluster,
			const struct passwd **user)
{
	const char *setting = getenv("PGSANDBOX_POSTGRES_USER");
	const char *name = setting && !text_blank(setting) ? setting : "nobody";
	struct stat version;

	if (fstatat(cluster->dir_fd, "data/PG_VERSION", &version, AT_SYMLINK_NOFOLLOW) == 0 &&
	    fstatat(cluster->dir_fd, "data", &version, AT_SYMLINK_NOFOLLOW) == 0 &&
	    version.st_uid != 0 && (*user = getpwuid(version.st_uid)))
		return true;
	*user = getpwnam(name);
	if (*user && (*user)->pw_uid != 0)
		return true;
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
		    "Postgres does not run as root, and \"%s\" is no other user; set "
		    "PGSANDBOX_POSTGRES_USER to one",
		    name);
}

/* Postgres truncates paths at 1024 bytes, and writes this path as one line of postmaster.pid. */
static bool postgres_accepts_path(const char *path)
{
	return strlen(path) < 512 && !strpbrk(path, "\r\n");
}

/* Sets the mode of a file, if the file exists and is ours. */
static bool restrict_mode(struct task *t, const char *path, mode_t mode)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	return fd < 0 || fstat(fd, &status) != 0 || status.st_uid != geteuid() ||
	       fchmod(fd, mode) == 0 || cannot(t, "change the mode of", path);
}

/*
 * Closes PGSandbox 0.5.0's files to other users, since that release left modes to the umask. Its
 * clusters are those without run/. This is done here because the admin worker may not change modes.
 * The state directory itself keeps its mode, as it may hold other things.
 */
static bool restrict_old_modes(struct task *t, const struct cluster_dir *cluster, const char *state,
			       const char *path)
{
	if (faccessat(cluster->dir_fd, "run", F_OK, 0) == 0 ||
	    faccessat(cluster->dir_fd, "data", F_OK, 0) != 0)
		return true;
	return restrict_mode(t, task_printf(t, "%s/" STATE_TEMPLATES, state), 0700) &&
	       restrict_mode(t, task_printf(t, "%s/" STATE_SNAPSHOTS, state), 0700) &&
	       restrict_mode(t, task_printf(t, "%s/" STATE_CLUSTER_LOG, path), 0600) &&
	       restrict_mode(t, path, 0711);
}

static bool open_directory(struct task *t, struct cluster_dir *cluster)
{
	const char *state = home_state_dir(t);

	if (!state)
		return false;
	const char *path = task_printf(t, "%s/%s", state, state_cluster_dir(t, cluster->major));

	if (!home_make_dirs(AT_FDCWD, path, 0700) ||
	    (cluster->dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return cannot(t, "open", path);
	cluster->log_fd = openat(cluster->dir_fd, STATE_CLUSTER_LOG,
				 O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (cluster->log_fd < 0)
		return cannot(t, "write the log in", path);
	if (cluster_dir_log_size(cluster) > (off_t)MAX_LOG_BYTES &&
	    !cluster_dir_log_clear(t, cluster))
		return false;
	cluster->data_path = geteuid() != 0 && postgres_accepts_path(path)
				     ? task_printf(t, "%s/data", path)
				     : CLUSTER_DIR_PATH "/data";
	return restrict_old_modes(t, cluster, state, path);
}

static bool make_subdirectory(struct task *t, const struct cluster_dir *cluster, const char *name)
{
	return mkdirat(cluster->dir_fd, name, 0700) == 0 || errno == EEXIST ||
	       cannot(t, "create the cluster's directory", name);
}

static bool set_owner(struct task *t, const struct cluster_dir *cluster, const char *name,
		      uid_t uid, gid_t gid, mode_t mode)
{
	AUTO_FD int dir =
		openat(cluster->dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return (dir >= 0 && fchown(dir, uid, gid) == 0 && fchmod(dir, mode) == 0) ||
	       cannot(t, "hand over the cluster's directory", name);
}

/* Chooses a gid that no group has. An existing cluster keeps the gid that it was given. */
static bool choose_private_gid(struct task *t, const struct stat *dir, const struct passwd *user,
			       gid_t *gid)
{
	*gid = dir->st_gid;
	if (*gid >= FIRST_PRIVATE_GID && *gid <= LAST_PRIVATE_GID && *gid != user->pw_gid &&
	    (dir->st_mode & (S_IRWXG | S_IRWXO)) == S_IXGRP)
		return true;
	for (*gid = LAST_PRIVATE_GID; *gid >= FIRST_PRIVATE_GID; --*gid)
		if (*gid != user->pw_gid && !getgrgid(*gid))
			return true;
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
		    "Postgres needs a gid of its own, and groups have all from %d to %d",
		    FIRST_PRIVATE_GID, LAST_PRIVATE_GID);
}

/* Gives the subdirectories to the cluster's user, and sets *gid to the gid that Postgres will have.
 */
static bool give_to_user(struct task *t, struct cluster_dir *cluster, const struct passwd *user,
			 gid_t *gid)
{
	struct stat dir, pid_file;

	if (fstat(cluster->dir_fd, &dir) != 0)
		return cannot(t, "look at", "the cluster's directory");
	/*
	 * A server that an earlier release started has the user's own gid. With a private gid, that
	 * server would be locked out of the directory, and we could not inspect it in /proc.
	 */
	cluster->shares_group =
		(dir.st_mode & S_IXOTH) && fstatat(cluster->dir_fd, "data/postmaster.pid",
						   &pid_file, AT_SYMLINK_NOFOLLOW) == 0;
	/* run/ and dedicated/ stay open to the admin worker, which is root without capabilities. */
	return (cluster->shares_group || (choose_private_gid(t, &dir, user, gid) &&
					  set_owner(t, cluster, ".", 0, *gid, 0710))) &&
	       set_owner(t, cluster, "data", user->pw_uid, *gid, 0700) &&
	       set_owner(t, cluster, "run", user->pw_uid, *gid, 0711) &&
	       set_owner(t, cluster, STATE_DEDICATED, user->pw_uid, *gid, 0755);
}

bool cluster_dir_enter(struct task *t, unsigned major, bool create, struct cluster_dir *cluster)
{
	const struct passwd *user = NULL;

	*cluster = (struct cluster_dir){ major, .dir_fd = -1, .log_fd = -1, .lock_fd = -1 };
	if ((create && !open_directory(t, cluster)) ||
	    (geteuid() == 0 && !choose_user(t, cluster, &user)) ||
	    (create &&
	     !(make_subdirectory(t, cluster, "data") && make_subdirectory(t, cluster, "run") &&
	       make_subdirectory(t, cluster, STATE_DEDICATED))))
		return false;
	if (!user)
		return privilege_forbid_gain(t) && privilege_drop_capabilities(t);
	gid_t gid = user->pw_gid;

	cluster->user = task_strdup(t, user->pw_name);
	/* Keep the user's own group too, which may be needed to read Postgres's programs. */
	return (!create || give_to_user(t, cluster, user, &gid)) && privilege_forbid_gain(t) &&
	       privilege_become_with_group(t, user->pw_uid, gid, user->pw_gid);
}

char *cluster_dir_read(struct task *t, const struct cluster_dir *cluster, const char *path)
{
	AUTO_FD int fd = openat(cluster->dir_fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_BUF struct buf text = { 0 };

	return fd >= 0 && buf_read(&text, fd, MIB(4)) ? task_own(t, buf_take(&text), free) : NULL;
}

bool cluster_dir_write(struct task *t, const struct cluster_dir *cluster, const char *path,
		       const char *text)
{
	if (text_equal(cluster_dir_read(t, cluster, path), text))
		return true;
	const char *draft = task_printf(t, "%s.new", path);

	unlinkat(cluster->dir_fd, draft, 0);
	return file_replace(cluster->dir_fd, path, draft, 0600, text, strlen(text)) ||
	       cannot(t, "write the cluster's", path);
}

int cluster_dir_open_data(const struct cluster_dir *cluster)
{
	return openat(cluster->dir_fd, "data", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool cluster_dir_flush(struct task *t, const struct cluster_dir *cluster)
{
	AUTO_FD int data = cluster_dir_open_data(cluster);

	return (data >= 0 && syncfs(data) == 0) || cannot(t, "flush the cluster's", "data");
}

bool cluster_dir_log_clear(struct task *t, const struct cluster_dir *cluster)
{
	return ftruncate(cluster->log_fd, 0) == 0 ||
	       cannot(t, "empty the cluster's", STATE_CLUSTER_LOG);
}

off_t cluster_dir_log_size(const struct cluster_dir *cluster)
{
	struct stat status;

	return fstat(cluster->log_fd, &status) == 0 ? status.st_size : 0;
}

const char *cluster_dir_log_since(struct task *t, const struct cluster_dir *cluster, off_t offset)
{
	const off_t max_len = 2048, size = cluster_dir_log_size(cluster);
	char *tail = task_alloc(t, (size_t)max_len + 1, 1);

	if (size - offset > max_len)
		offset = size - max_len;
	return pread(cluster->log_fd, tail, (size_t)max_len, offset) > 0 ? text_trim(tail) : "";
}
