#include "supervisor/dedicated/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/timeouts.h"
#include "ipc/wire/dedicated.h"

/* The inode tells a cluster from its namesake in a copy of the state directory. */
static rlim_t mark_of(int dir, const char *id)
{
	struct stat status = { .st_ino = 0 };

	fstat(dir, &status);
	return (1ULL << 62 | strtoull(id, NULL, 16) << 30) ^ (status.st_ino & INT32_MAX);
}

bool processes_mark(struct task *t, int dir, const char *id)
{
	const rlim_t mark = mark_of(dir, id);

	return setrlimit(RLIMIT_LOCKS, &(struct rlimit){ mark, mark }) == 0 ||
	       fail(t, E_DEDICATED_UNAVAILABLE, "cannot set the limit on file locks: %s",
		    strerror(errno));
}

static bool has_mark(pid_t pid, rlim_t mark)
{
	struct rlimit limit;

	return pid > 0 && prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_max == mark;
}

/* Returns a process's parent, or -1 if the process has ended. */
static pid_t parent_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf text = { 0 }; /* PID (NAME) STATE PARENT ... */
	const char *end =
		fd >= 0 && buf_read(&text, fd, KIB(4)) ? strrchr(buf_str(&text), ')') : NULL;

	return end && strlen(end) > 4 && end[2] != 'Z' ? (pid_t)strtol(end + 3, NULL, 10) : -1;
}

/* Sends a process SIGKILL, or another signal if it is the postmaster. Returns whether it lived. */
static bool signal_if_marked(pid_t pid, rlim_t mark, int number)
{
	if (!has_mark(pid, mark))
		return false;
	const pid_t parent = parent_of(pid);

	if (number == SIGKILL || (parent >= 0 && !has_mark(parent, mark)))
		kill(pid, number);
	return parent >= 0;
}

/* Does so for each process in /proc. Returns whether any marked one was alive. */
static bool send_signal(rlim_t mark, int number)
{
	DIR *processes = opendir("/proc");
	bool found = false;

	for (const struct dirent *entry; processes && (entry = readdir(processes));)
		found |= signal_if_marked((pid_t)strtol(entry->d_name, NULL, 10), mark, number);
	if (processes)
		closedir(processes);
	return found;
}

/* Returns the pid that the kernel gave out last, which ends /proc/loadavg. */
static pid_t newest_pid(void)
{
	AUTO_FD int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf text = { 0 };
	const char *last =
		fd >= 0 && buf_read(&text, fd, KIB(4)) ? strrchr(buf_str(&text), ' ') : NULL;

	return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

/*
 * Kills all the marked processes, and returns true if there were none. One that keeps forking and
 * exiting is gone before a listing reaches it, so the pids given out since are tried too, in order.
 */
static bool kill_all(rlim_t mark)
{
	pid_t tried = newest_pid(), newest = 0;
	bool found = send_signal(mark, SIGKILL);

	while ((newest = newest_pid()) > tried)
		while (tried < newest)
			found |= signal_if_marked(++tried, mark, SIGKILL);
	return !found && newest == tried; /* or else the pids have wrapped around */
}

bool processes_end(struct task *t, int dir, const char *id, bool at_once)
{
	const rlim_t mark = mark_of(dir, id);
	int64_t deadline_ms = now_ms() + (at_once ? IMMEDIATE_SHUTDOWN_MS : FAST_SHUTDOWN_MS);

	/* Killing the postmaster outright would leave its System V segment behind. */
	if (send_signal(mark, at_once ? SIGQUIT : SIGINT))
		while (dedicated_port_of(dir) != 0 && now_ms() < deadline_ms)
			sleep_ms(1);
	for (deadline_ms = now_ms() + COMMAND_KILL_TIMEOUT_MS;
	     !kill_all(mark) || dedicated_port_of(dir) != 0; sleep_ms(1))
		if (now_ms() > deadline_ms)
			return fail(
				t, E_DEDICATED_UNAVAILABLE,
				"the sandbox's Postgres will not end; was it started in another "
				"container?");
	return true;
}

/* Postgres takes the inode of its data directory as the key, and asks for under 100 bytes. */
void processes_free_segment(int dir)
{
	struct stat data;
	struct shmid_ds status;
	const int segment = fstatat(dir, "data", &data, AT_SYMLINK_NOFOLLOW) == 0
				    ? shmget((key_t)data.st_ino, 0, 0)
				    : -1;

	if (segment >= 0 && shmctl(segment, IPC_STAT, &status) == 0 && status.shm_nattch == 0 &&
	    status.shm_perm.cuid == geteuid() && status.shm_segsz < 100)
		shmctl(segment, IPC_RMID, NULL);
}
