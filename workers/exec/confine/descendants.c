#include "workers/exec/confine/descendants.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/base.h"
#include "ipc/base/timeouts.h"

static bool is_our_child(const char *pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%s/stat", pid);
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[512] = ""; /* pid (name) state ppid ... */
	const char *name_end = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;

	return name_end && strlen(name_end) > 4 && strtol(name_end + 4, NULL, 10) == getpid();
}

/*
 * Kills our direct children. Their pids cannot be reused until we reap them, and their orphans
 * become our children for the next round.
 */
static void kill_children(void)
{
	DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0 || !is_our_child(entry->d_name))
			continue;
		/* Kill its group too, which catches a process that forks and exits in a loop. */
		if (getpgid(pid) > 1 && getpgid(pid) != getpgid(0) &&
		    (getsid(pid) != getsid(0) || getsid(0) == getpid()))
			kill(-getpgid(pid), SIGKILL);
		kill(pid, SIGKILL);
	}
	if (processes)
		closedir(processes);
}

void descendants_kill(void)
{
	for (const int64_t deadline_ms = now_ms() + COMMAND_KILL_TIMEOUT_MS; now_ms() < deadline_ms;
	     sleep_ms(1)) {
		pid_t reaped;

		while ((reaped = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
			;
		if (reaped < 0 && errno == ECHILD)
			return;
		if (getpid() == 1)
			kill(-1, SIGKILL);
		else
			kill_children();
	}
}
