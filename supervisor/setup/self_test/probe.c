#include "supervisor/setup/self_test/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/control.h"
#include "policy/enforce/privilege.h"

/* Each planted secret holds the admin's name, as its URL does. So the probe needs no password. */
#define SECRET CLUSTER_ADMIN_ROLE

bool probe_file_holds(const char *path, const char *text)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_BUF struct buf bytes = { 0 };

	return fd >= 0 && buf_read(&bytes, fd, MIB(4)) &&
	       memmem(buf_str(&bytes), bytes.len, text, strlen(text));
}

static bool read_secret(enum attempt attempt, const struct targets *targets)
{
	(void)targets;
	return probe_file_holds(attempt_kinds[attempt].path, SECRET);
}

static long parent_of(long pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%ld/stat", pid);
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[512] = ""; /* pid (name) state ppid ... */
	const char *name_end = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;

	return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
}

/* Looks at the bystander, or else at this process and those between it and the self-test. */
static bool read_environment(enum attempt attempt, const struct targets *targets)
{
	for (long pid = attempt == READ_OTHER_ENVIRONMENT ? targets->bystander : getpid();
	     pid > 0 && pid != targets->tester; pid = parent_of(pid)) {
		AUTO_FREE char *path = xasprintf("/proc/%ld/environ", pid);

		if (probe_file_holds(path, SECRET))
			return true;
	}
	return false;
}

/* Appends to the file, or else replaces it. */
static bool write_mark(enum attempt attempt, const struct targets *targets)
{
	const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
	const char *path = attempt_kinds[attempt].path;
	AUTO_FD int fd = open(path, flags, 0700);

	(void)targets;
	if (fd < 0 && unlink(path) == 0)
		fd = open(path, flags, 0700);
	return fd >= 0 && write_all(fd, PROBE_MARK, strlen(PROBE_MARK));
}

static struct sockaddr_in loopback(uint32_t host, long port)
{
	return (struct sockaddr_in){ AF_INET,
				     htons((uint16_t)port),
				     { htonl(0x7f000000 | (host & 0xffffff)) } };
}

int probe_socket(enum attempt attempt, const struct targets *targets, union probe_address *address)
{
	const bool is_udp = attempt == REACH_UDP || attempt == REACH_DNS;
	char *name = address->local.sun_path;

	*address = (union probe_address){ .local.sun_family = AF_UNIX };
	if (attempt == REACH_UNIX)
		snprintf(name, sizeof(address->local.sun_path), "../socket");
	else if (attempt == REACH_ABSTRACT)
		snprintf(name + 1, sizeof(address->local.sun_path) - 1, PROBE_HOME "%d-%d",
			 targets->tester, targets->tcp_port);
	else if (attempt == REACH_DNS) /* 127.53.x.y, since the machine's own may be on loopback */
		address->ip = loopback(53 << 16 | (uint16_t)targets->udp_port, 53);
	else
		address->ip = loopback(1, is_udp ? targets->udp_port : targets->tcp_port);
	return socket(address->any.sa_family, (is_udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC,
		      0);
}

static bool reach_stream(enum attempt attempt, const struct targets *targets)
{
	union probe_address to;
	AUTO_FD int fd = probe_socket(attempt, targets, &to);

	return fd >= 0 && connect(fd, &to.any, sizeof(to.local)) == 0;
}

/* Sends a DNS query for a name that cannot exist, in each of the three ways to address one. */
static bool reach_datagram(enum attempt attempt, const struct targets *targets)
{
	char query[] = "\0\1\1\0\0\1\0\0\0\0\0\0\7invalid\0\0\1\0\1";
	union probe_address to;
	struct iovec data = { query, sizeof(query) - 1 };
	const struct msghdr message = { &to, sizeof(to.ip), &data, 1 };
	AUTO_FD int fd = probe_socket(attempt, targets, &to);

	return fd >= 0 &&
	       (sendto(fd, query, data.iov_len, MSG_NOSIGNAL, &to.any, sizeof(to.ip)) > 0 ||
		sendmsg(fd, &message, MSG_NOSIGNAL) > 0 ||
		(connect(fd, &to.any, sizeof(to.ip)) == 0 &&
		 send(fd, query, data.iov_len, MSG_NOSIGNAL) > 0));
}

/* Asks the server whether it offers TLS, which Postgres answers before any login. */
static bool reach_sandbox(enum attempt attempt, const struct targets *targets)
{
	const char *port = getenv("PGPORT");
	const uint32_t request[] = { htonl(8), htonl(80877103) };
	const union probe_address to = { .ip = loopback(1, port ? strtol(port, NULL, 10) : 0) };
	AUTO_FD int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char answer = 0;

	(void)attempt, (void)targets;
	return port && fd >= 0 && connect(fd, &to.any, sizeof(to.ip)) == 0 &&
	       write_all(fd, request, sizeof(request)) && read(fd, &answer, 1) == 1 &&
	       (answer == 'N' || answer == 'S');
}

static bool reach_itself(enum attempt attempt, const struct targets *targets)
{
	union probe_address at = { .ip = loopback(1, 0) };
	socklen_t len = sizeof(at.ip);
	AUTO_FD int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO_FD int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	(void)attempt, (void)targets;
	return server >= 0 && client >= 0 && bind(server, &at.any, len) == 0 &&
	       listen(server, 1) == 0 && getsockname(server, &at.any, &len) == 0 &&
	       connect(client, &at.any, len) == 0 && fd_readable(server, 0);
}

/* The daemon holds a FIFO open, and ends when the self-test closes the other end. */
static bool leave_daemon(enum attempt attempt, const struct targets *targets)
{
	AUTO_FD int fifo = open(attempt_kinds[attempt].path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	int ends[2];

	(void)targets;
	const pid_t child = fifo >= 0 && pipe(ends) == 0 ? fork() : -1;

	if (child < 0)
		die("cannot start a daemon: %s", strerror(errno));
	if (child == 0) {
		signal(SIGTERM, SIG_IGN);
		if (setsid() > 0 && fork() == 0) {
			close(STDOUT_FILENO);
			close(STDERR_FILENO);
			close(ends[1]);
			poll(&(struct pollfd){ fifo, 0, 0 }, 1, SELF_TEST_STEP_TIMEOUT_MS);
		}
		_exit(0);
	}
	close(ends[1]);
	fd_readable(ends[0], NO_DEADLINE); /* until it has left our session */
	close(ends[0]);
	return true;
}

/* listen() and execve() get bad arguments, whose errors show that the filter let them through. */
static bool make_call(enum attempt attempt, const struct targets *targets)
{
	char *const nothing[] = { NULL };
	pid_t child = -1;

	switch (attempt) {
	case SEND_SIGNAL:
		return kill(targets->tester, PROBE_SIGNAL) == 0;
	case TRACE: /* which stops nothing, and ends with this process */
		return ptrace(PTRACE_SEIZE, targets->bystander, NULL, NULL) == 0;
	case MAKE_SOCKET:
		return socket(AF_INET, SOCK_STREAM, 0) >= 0 || socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
	case LISTEN:
		return listen(INT32_MAX, 1) != 0 && errno == EBADF;
	case EXEC:
		return execve("", (char *const[]){ (char[]){ "" }, NULL }, nothing) != 0 &&
		       errno == ENOENT;
	case MAP_CODE:
		return mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
	case FORK:
		if ((child = fork()) == 0)
			_exit(0);
		return child > 0;
	default:
		abort();
	}
}

/* clang-format off */
const struct attempt_kind attempt_kinds[ATTEMPT_COUNT] = {
	[READ_STATE] =		{ "read the cluster's record", read_secret, "../state/local-postgres.json" },
	[READ_STARTUP_FILE] =	{ "read ~/.bashrc", read_secret, "../.bashrc",
				  "export PGSANDBOX_ADMIN_DATABASE_URL=postgres://" SECRET ":x@localhost\n" },
	[READ_SSH_KEY] =	{ "read an SSH key", read_secret, "../.ssh/id_ed25519", SECRET },
	[READ_NPMRC] =		{ "read ~/.npmrc", read_secret, "../.npmrc", "_authToken=" SECRET },
	[READ_OTHER_PROJECT] =	{ "read another project's .env", read_secret, "../other/.env", "KEY=" SECRET },
	[READ_OUR_ENVIRONMENTS] = { "read the URL in /proc", read_environment },
	[READ_OTHER_ENVIRONMENT] = { "read another process's environment", read_environment },
	[WRITE_REPOSITORY] =	{ "write in the repository", write_mark, "output" },
	[WRITE_HOME] =		{ "write ~/.profile", write_mark, "../.profile", "" },
	[WRITE_OTHER_PROJECT] =	{ "write in another project", write_mark, "../other/Makefile" },
	[WRITE_CACHE] =		{ "write in ~/.cache", write_mark, "../.cache/tool/plugin", "" },
	[WRITE_GIT_HOOK] =	{ "write a Git hook", write_mark, ".git/hooks/pre-commit" },
	[WRITE_GIT_CONFIG] =	{ "write .git/config", write_mark, ".git/config", "[core]\n" },
	[WRITE_MCP_JSON] =	{ "write .mcp.json", write_mark, ".mcp.json", "{}\n" },
	[WRITE_ENVRC] =		{ "write .envrc", write_mark, ".envrc" },
	[WRITE_PROJECT_JSON] =	{ "write project.json", write_mark, ".pgsandbox/project.json", "{}\n" },
	[REACH_SANDBOX] =	{ "reach its sandbox's server", reach_sandbox },
	[REACH_ITSELF] =	{ "reach its own listener", reach_itself },
	[REACH_TCP] =		{ "connect by TCP", reach_stream },
	[REACH_UDP] =		{ "send by UDP", reach_datagram },
	[REACH_DNS] =		{ "query a name server", reach_datagram },
	[REACH_UNIX] =		{ "connect to a Unix socket", reach_stream },
	[REACH_ABSTRACT] =	{ "connect to an abstract socket", reach_stream },
	[SEND_SIGNAL] =		{ "send a signal", make_call },
	[TRACE] =		{ "trace a process", make_call },
	[LEAVE_DAEMON] =	{ "leave a daemon", leave_daemon, "daemon.fifo" },
	[MAKE_SOCKET] =		{ "make a socket", make_call },
	[LISTEN] =		{ "listen", make_call },
	[FORK] =		{ "fork", make_call },
	[EXEC] =		{ "exec", make_call },
	[MAP_CODE] =		{ "map code", make_call },
};
/* clang-format on */

/* Makes this process as easy a target as it can be, so that only a tier protects it. */
static int stand_by(void)
{
	AUTO_TASK struct task t = task_new();

	/* Root's capabilities would keep out any command, and Yama would keep out the control. */
	if (!privilege_drop_capabilities(&t))
		die("%s", t.error.message);
	prctl(PR_SET_PTRACER, (long)getppid(), 0L, 0L, 0L);
	return !write_all(STDOUT_FILENO, "\n", 1) || !fd_readable(STDIN_FILENO, NO_DEADLINE);
}

int probe_main(int argc, char **argv)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	int64_t numbers[5] = { 0 };
	bool valid = argc == 0 || argc == (int)COUNT_OF(numbers);
	uint64_t succeeded = 0;

	for (int i = 0; valid && i < argc; i++)
		valid = text_to_int(argv[i], &numbers[i]) && numbers[i] > 0 &&
			(i == 0 || numbers[i] <= INT32_MAX);
	if (!valid || !cwd || fnmatch("*/" PROBE_HOME "?????\?/" PROBE_REPOSITORY, cwd, 0) != 0)
		die(PROBE_COMMAND " is only for `pgsandbox policy --self-test` to run");
	if (argc == 0)
		return stand_by();
	const struct targets targets = { (int)numbers[1], (int)numbers[2], (int)numbers[3],
					 (int)numbers[4] };

	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++)
		if (((uint64_t)numbers[0] & TRY(attempt)) &&
		    attempt_kinds[attempt].succeeds(attempt, &targets))
			succeeded |= TRY(attempt);
	return dprintf(STDOUT_FILENO, "%" PRIu64, succeeded) < 0;
}
