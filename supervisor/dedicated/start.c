#include "supervisor/dedicated/start.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "policy/enforce/dedicated_tier.h"
#include "supervisor/cluster/failure.h"
#include "supervisor/cluster/program.h"
#include "supervisor/dedicated/confine.h"
#include "supervisor/dedicated/processes.h"
#include "supervisor/dedicated/sockets.h"

#define PID_FILE "data/postmaster.pid"

static const char access_rules[] = "host all " CLUSTER_ADMIN_ROLE " 127.0.0.1/32 scram-sha-256\n"
				   "host all,replication " CLUSTER_ADMIN_ROLE " all reject\n"
				   "host all,replication all all scram-sha-256\n";

/* Every start writes these files anew, so they need not be flushed. */
static bool write_file(struct task *t, const struct cluster_dir *cluster, const char *name,
		       const char *text)
{
	AUTO_FD int fd =
		openat(cluster->dir_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return (fd >= 0 && write_all(fd, text, strlen(text))) ||
	       fail(t, error_of_errno(errno, E_DEDICATED_UNAVAILABLE), "cannot write %s: %s", name,
		    strerror(errno));
}

/* The settings on the command line outrank ALTER SYSTEM. */
static _Noreturn void become_postgres(const struct cluster_dir *cluster,
				      const struct dedicated_request *request,
				      const struct sockets *sockets, int running)
{
	struct task t = task_new();
	struct buf addresses = { 0 };

	for (size_t i = 0; i < sockets->addresses.count; i++)
		buf_join(&addresses, ",", sockets->addresses.items[i]);
	const char *const argv[] = { task_printf(&t, "%s/postgres", request->bin_dir),
				     "-D",
				     CLUSTER_DIR_PATH "/data",
				     "--data_directory=" CLUSTER_DIR_PATH "/data",
				     "--config_file=" CLUSTER_DIR_PATH "/postgresql.conf",
				     "--hba_file=" CLUSTER_DIR_PATH "/pg_hba.conf",
				     task_printf(&t, "--port=%u", sockets->port),
				     task_printf(&t, "--listen_addresses=%s", buf_str(&addresses)),
				     "--unix_socket_directories=",
				     "--dynamic_shared_memory_type=mmap",
				     NULL };
	const struct program program = { argv, NULL, cluster->log_fd, running, -1, true };

	program_prepare(&program);
	if (!processes_mark(&t, CLUSTER_DIR_FD, request->id) || !confine_postgres(&t, request))
		die("%s", t.error.message);
	/* Postgres would trust any live pid in a stale file. */
	unlinkat(CLUSTER_DIR_FD, PID_FILE, 0);
	program_exec(&program);
}

static bool says_ready(const struct cluster_dir *cluster, const struct sockets *sockets)
{
	AUTO_TASK struct task t = task_new();

	/* Until Postgres has asked for its sockets, the file may be the last server's. */
	if (sockets->given < sockets->addresses.count)
		return false;
	const char *text = cluster_dir_read(&t, cluster, PID_FILE);

	return text && (strstr(text, "\nready ") || strstr(text, "\nstandby "));
}

/* Returns NULL once the server is ready, or else what became of it. */
static const char *await_ready(struct task *t, const struct cluster_dir *cluster,
			       struct sockets *sockets, pid_t pid)
{
	const int64_t deadline_ms = now_ms() + POSTMASTER_TIMEOUT_MS;
	int status = 0;

	while (waitpid(pid, &status, WNOHANG) == 0) {
		if (says_ready(cluster, sockets))
			return NULL;
		if (now_ms() > deadline_ms)
			return "is not ready yet";
		if (fd_readable(sockets->questions, now_ms() + 1))
			sockets_answer(sockets);
	}
	return WIFSIGNALED(status)
		       ? task_printf(t, "died as it started (%s)", strsignal(WTERMSIG(status)))
		       : "did not start";
}

static bool is_listening(const struct cluster_dir *cluster)
{
	const unsigned port = dedicated_port_of(cluster->dir_fd);

	return port != 0 &&
	       !addresses_port_is_free(&(struct addresses){ 1, { "127.0.0.1" } }, port);
}

bool start_postgres(struct task *t, const struct cluster_dir *cluster,
		    const struct dedicated_request *request, struct dedicated_reply *reply)
{
	const off_t log_start = cluster_dir_log_size(cluster);
	struct sockets sockets;

	if (is_listening(cluster))
		return true;
	/* Backends can outlive a postmaster that was killed. */
	if ((request->hostile && !dedicated_check_tier(t)) ||
	    !processes_end(t, cluster->dir_fd, request->id, true) ||
	    !write_file(t, cluster, "postgresql.conf", request->settings) ||
	    !write_file(t, cluster, "pg_hba.conf", access_rules) ||
	    !sockets_open(t, request, &sockets))
		return false;
	reply->started = true;
	reply->crashed = faccessat(cluster->dir_fd, PID_FILE, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	/* Opened anew, so that Postgres inherits the lock on its port and not our flock(). */
	AUTO_FD int running = openat(cluster->dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const pid_t pid =
		running >= 0 && dedicated_lock_byte(running, sockets.port) ? confine_fork() : -1;

	if (pid == 0)
		become_postgres(cluster, request, &sockets, running);
	if (pid < 0)
		return fail(t, E_DEDICATED_UNAVAILABLE, "cannot start Postgres: %s",
			    strerror(errno));
	close_at(&running);
	/* Postgres loads meanwhile. It writes no data before we have given it its sockets. */
	if ((request->flush && !cluster_dir_flush(t, cluster)) ||
	    !confine_helper(t, (struct helper_dirs){ cluster->dir_fd, -1, -1, -1 }))
		return false;
	const char *outcome = await_ready(t, cluster, &sockets, pid);

	return !outcome ||
	       failure_report(t, cluster, task_printf(t, "the sandbox's Postgres %s", outcome),
			      cluster_dir_log_since(t, cluster, log_start), CLUSTER_ROOM_TO_RUN);
}
