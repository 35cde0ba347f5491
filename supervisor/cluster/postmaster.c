#include "supervisor/cluster/postmaster.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/address.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/control.h"
#include "supervisor/cluster/failure.h"
#include "supervisor/cluster/program.h"
#include "supervisor/cluster/settings.h"

enum {
	POLL_MS = 2,
	LAST_PORT = 65535,
	/* Lines of postmaster.pid */
	PID_LINE = 1,
	PORT_LINE = 4,
	STATUS_LINE = 8,
};

struct postmaster {
	pid_t pid;
	unsigned port;
	bool ready;
};

/*
 * Whether `pid` is a Postgres process that works in our data directory. A pid alone proves nothing,
 * since after a crash or a reboot it may be anyone's.
 */
static bool is_server_process(struct task *t, const struct cluster_dir *cluster, long pid)
{
	const char *comm = cluster_dir_read(t, cluster, task_printf(t, "/proc/%ld/comm", pid));
	struct stat cwd, data;

	return comm && text_starts(comm, "post") &&
	       stat(task_printf(t, "/proc/%ld/cwd", pid), &cwd) == 0 &&
	       fstatat(cluster->dir_fd, "data", &data, 0) == 0 && cwd.st_dev == data.st_dev &&
	       cwd.st_ino == data.st_ino;
}

/* Reads postmaster.pid. Returns all zeros if the file is missing or stale. */
static struct postmaster find_postmaster(const struct cluster_dir *cluster)
{
	AUTO_TASK struct task t = task_new();
	struct postmaster found = { 0 };
	char *rest = cluster_dir_read(&t, cluster, "data/postmaster.pid");
	const char *line = NULL;

	for (int number = 1; (line = strsep(&rest, "\n")); number++) {
		if (number == PID_LINE)
			found.pid = (pid_t)strtol(line, NULL, 10);
		else if (number == PORT_LINE)
			found.port = (unsigned)strtoul(line, NULL, 10);
		else if (number == STATUS_LINE)
			found.ready = text_starts(line, "ready");
	}
	if (found.pid <= 0 || !is_server_process(&t, cluster, found.pid))
		return (struct postmaster){ 0 };
	return found;
}

unsigned postmaster_port(const struct cluster_dir *cluster)
{
	return find_postmaster(cluster).port;
}

/*
 * Locks the cluster's directory, and returns false if a server of ours holds the lock. Every
 * process of a server that we start inherits the descriptor, and the lock with it. So the lock is
 * free only when all are gone, even those in another pid namespace.
 */
static bool try_lock_directory(const struct cluster_dir *cluster)
{
	return flock(cluster->dir_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/*
 * Sends SIGQUIT to the processes of a server whose postmaster was killed, since a busy backend does
 * not notice that. Returns whether there were any.
 */
static bool kill_orphans(const struct cluster_dir *cluster)
{
	AUTO_TASK struct task t = task_new();
	DIR *processes = opendir("/proc");
	bool found = false;

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		const long pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0 && is_server_process(&t, cluster, pid))
			found |= kill((pid_t)pid, SIGQUIT) == 0;
	}
	if (processes)
		closedir(processes);
	return found;
}

/* Waits until a server is ready, which sets *found, or until all its processes are gone. */
static bool wait_ready_or_gone(struct task *t, const struct cluster_dir *cluster,
			       struct postmaster *found)
{
	const int64_t start_ms = now_ms();
	int64_t last_seen_ms = start_ms;

	while (now_ms() - start_ms < POSTMASTER_TIMEOUT_MS) {
		*found = find_postmaster(cluster);
		if (found->ready || (!found->pid && try_lock_directory(cluster)))
			return true;
		if (found->pid) {
			last_seen_ms = now_ms();
		} else if (now_ms() - last_seen_ms > 1000) {
			kill_orphans(cluster);
			last_seen_ms = now_ms();
		}
		sleep_ms(POLL_MS);
	}
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
		    "the cluster is neither ready nor stopped; is it in use from another container?"
		    "\n%s",
		    cluster_dir_log_since(t, cluster, 0));
}

static unsigned choose_port(const struct addresses *addresses, unsigned wanted)
{
	if (wanted > 0 && wanted <= LAST_PORT && addresses_port_is_free(addresses, wanted))
		return wanted;
	for (unsigned port = CLUSTER_FIRST_PORT; port <= LAST_PORT; port++)
		if (addresses_port_is_free(addresses, port))
			return port;
	return 0;
}

/* Starts postgres, and returns whether it comes to accept connections. */
static bool try_start(struct task *t, const struct cluster_dir *cluster, const char *bin_dir,
		      unsigned port)
{
	const char *const argv[] = { task_printf(t, "%s/postgres", bin_dir),
				     "-D",
				     cluster->data_path,
				     "-p",
				     task_printf(t, "%u", port),
				     NULL };
	const int64_t deadline_ms = now_ms() + POSTMASTER_TIMEOUT_MS;

	/* These lock files are stale, but Postgres would trust any live pid that they name. */
	unlinkat(cluster->dir_fd, "data/postmaster.pid", 0);
	unlinkat(cluster->dir_fd, task_printf(t, "run/" POSTGRES_SOCKET_PREFIX "%u.lock", port), 0);
	const pid_t pid = program_start(
		&(struct program){ argv, NULL, cluster->log_fd, cluster->dir_fd, -1, true });

	while (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0 && now_ms() < deadline_ms) {
		if (find_postmaster(cluster).ready)
			return true;
		sleep_ms(POLL_MS);
	}
	return false;
}

static void end_logging(const struct cluster_dir *cluster)
{
	const pid_t pid = find_postmaster(cluster).pid;

	settings_end_logging(cluster);
	if (pid > 0)
		kill(pid, SIGHUP);
}

bool postmaster_start(struct task *t, const struct cluster_dir *cluster, const char *bin_dir,
		      const struct addresses *addresses, unsigned port)
{
	struct postmaster running;
	bool preload = true;

	if (!wait_ready_or_gone(t, cluster, &running) || !settings_drop_old_log(t, cluster))
		return false;
	/* It may still be logging, if an earlier release or a helper that was killed started it. */
	if (running.ready) {
		if (cluster->durable && !settings_enable_fsync(t, cluster))
			return false;
		end_logging(cluster); /* which has the server reload its settings */
		return true;
	}
	if (!addresses_check_present(t, addresses))
		return false;
	for (int attempts_left = 20;; attempts_left--) {
		const off_t log_start = cluster_dir_log_size(cluster);

		port = choose_port(addresses, port);
		if (port == 0)
			return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
				    "no port from %d to %d is free", CLUSTER_FIRST_PORT, LAST_PORT);
		if (!settings_write(t, cluster, addresses, port, preload))
			return false;
		const bool started = try_start(t, cluster, bin_dir, port);
		const char *log = cluster_dir_log_since(t, cluster, log_start);
		const bool lost_port = strstr(log, "Address already in use");

		/* Of several addresses, Postgres is content to listen on any one. */
		if (started && lost_port && !postmaster_stop(t, cluster))
			return false;
		if (started && !lost_port) {
			AUTO_FD int data = cluster_dir_open_data(cluster);

			end_logging(cluster);
			/* After a power failure, postmaster.pid must show that a server was
			 * running. */
			fsync(data);
			return true;
		}
		/* Only a failed start shows on every distribution that the module is missing. */
		if (!started && preload && strstr(log, "pg_stat_statements"))
			preload = false;
		else if (attempts_left == 0 || !lost_port)
			return failure_report(t, cluster, "Postgres did not start", log,
					      CLUSTER_ROOM_TO_RUN);
	}
}

/* Signals the postmaster, and returns whether all the server's processes end in time. */
static bool signal_and_wait(const struct cluster_dir *cluster, pid_t pid, int signo, int timeout_ms)
{
	kill(pid, signo);
	for (const int64_t deadline_ms = now_ms() + timeout_ms; now_ms() < deadline_ms;) {
		if (!find_postmaster(cluster).pid && try_lock_directory(cluster))
			return true;
		sleep_ms(POLL_MS);
	}
	return false;
}

bool postmaster_stop(struct task *t, const struct cluster_dir *cluster)
{
	struct postmaster running = find_postmaster(cluster);

	if (running.pid == 0 && !wait_ready_or_gone(t, cluster, &running))
		return false;
	if (running.pid == 0 || signal_and_wait(cluster, running.pid, SIGINT, FAST_SHUTDOWN_MS))
		return true;
	/*
	 * A fast shutdown never ends if it is asked for just as Postgres restarts after a backend's
	 * crash. An immediate one loses nothing: the next start replays the WAL.
	 */
	return signal_and_wait(cluster, running.pid,
			       find_postmaster(cluster).pid == running.pid ? SIGQUIT : 0,
			       POSTMASTER_TIMEOUT_MS - FAST_SHUTDOWN_MS) ||
	       fail(t, E_LOCAL_POSTGRES_UNAVAILABLE, "Postgres did not stop:\n%s",
		    cluster_dir_log_since(t, cluster, 0));
}

bool postmaster_stop_foreign(struct task *t, const struct cluster_dir *cluster)
{
	if (!try_lock_directory(cluster))
		return true;
	if (!postmaster_stop(t, cluster))
		return false;
	/* Its backends hold no lock to wait for, and may have outlived a killed postmaster. */
	for (const int64_t deadline_ms = now_ms() + POSTMASTER_TIMEOUT_MS; kill_orphans(cluster);) {
		if (now_ms() > deadline_ms)
			return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
				    "processes of the cluster's last server will not end");
		sleep_ms(POLL_MS);
	}
	return true;
}
