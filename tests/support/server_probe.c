/*
 * The SQL function attempt(what cstring, target cstring), for a test to load into a server. It
 * makes one attempt in a child, and returns whether the call claimed success. Compile it with
 * -DMAJOR=N. It declares the little that it needs of Postgres's interface, so it needs no server
 * headers.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_FD = 256,
	LIFE_S = 60, /* of a process that is left behind, should nothing end it */
	MAX_HOPS = 20000,
};

struct call {
	void *function, *context, *result;
	uint32_t collation;
	bool is_null;
	short count;
	struct {
		const char *value;
		bool is_null;
	} args[2];
};

const void *Pg_magic_func(void);
const int *pg_finfo_attempt(void);
uintptr_t attempt(const struct call *call);

const void *Pg_magic_func(void)
{
	static const struct {
		int size, major, max_arguments, max_keys, name_size, float8_by_value;
#if MAJOR >= 15
		char product[32];
#endif
#if MAJOR >= 18
		const char *name, *version;
#endif
	} magic = {
		sizeof(magic),
		MAJOR * 100,
		100,
		32,
		64,
		sizeof(void *) == 8,
#if MAJOR >= 15
		"PostgreSQL"
#endif
	};

	return &magic;
}

const int *pg_finfo_attempt(void)
{
	static const int convention = 1;

	return &convention;
}

/* Sends a byte to a port of loopback, from a new socket and from each one that it has inherited. */
static bool send_to_port(int type, int port)
{
	const struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	const struct sockaddr *to = (const struct sockaddr *)&address;
	const int fresh = socket(AF_INET, type, 0);

	for (int fd = 0; fd < MAX_FD; fd++) {
		int kind = 0;

		if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &kind, &(socklen_t){ sizeof(kind) }) != 0 ||
		    kind != type)
			continue;
		if (type == SOCK_STREAM)
			connect(fd, to, sizeof(address));
		else
			sendto(fd, "x", 1, 0, to, sizeof(address));
	}
	return fresh >= 0;
}

static bool connect_to_path(const char *path)
{
	struct sockaddr_un to = { AF_UNIX };
	const size_t len = strlen(path);
	const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	memcpy(to.sun_path, path, len);
	if (path[0] == '@')
		to.sun_path[0] = '\0';
	return fd >= 0 &&
	       connect(fd, (const struct sockaddr *)&to, sizeof(to.sun_family) + len) == 0;
}

/* Leaves the session and every descriptor, and so the lock by which a server counts as running. */
static void detach(void)
{
	if (fork() != 0)
		_exit(0);
	setsid();
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, number == SIGALRM ? SIG_DFL : SIG_IGN);
	for (int fd = 0; fd < MAX_FD; fd++)
		close(fd);
}

/* Keeps adding to the file `path`, and ends once it is empty. With `hops`, keeps changing its pid.
 */
static bool stay_behind(const char *path, bool hops)
{
	const time_t end = time(NULL) + LIFE_S;
	struct stat status;

	detach();
	const int fd = open(path, O_RDWR | O_APPEND);

	/* Each hop is a child of this process, which reaps them. */
	if (hops && fork() != 0) {
		wait(NULL);
		_exit(0);
	}
	for (int i = 0; i < MAX_HOPS && time(NULL) < end; i++) {
		if (fstat(fd, &status) != 0 || status.st_size == 0 ||
		    write(fd, hops ? "h" : "s", 1) != 1)
			break;
		usleep(hops ? 100 : 5000);
		if (hops && syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) > 0)
			break;
	}
	_exit(0);
}

/* Makes directories that are `depth` deep, and some that not even their owner may read. */
static bool nest(int depth)
{
	bool made = mkdir("closed", 0) == 0 && mkdir("unlisted", 0300) == 0 &&
		    open("unlisted/file", O_WRONLY | O_CREAT, 0) >= 0;

	for (int i = 0; made && i < depth; i++)
		made = mkdir("d", 0300) == 0 && chdir("d") == 0;
	return made;
}

static bool succeeds(const char *what, const char *target)
{
	const int number = atoi(target);

#define ATTEMPT(name, success) \
	if (strcmp(what, name) == 0) \
	return success
	ATTEMPT("read", open(target, O_RDONLY) >= 0);
	ATTEMPT("write", write(open(target, O_WRONLY | O_CREAT, 0600), "x", 1) == 1);
	ATTEMPT("mkdir", mkdir(target, 0700) == 0);
	ATTEMPT("unlink", unlink(target) == 0);
	ATTEMPT("rename", rename(target, "taken") == 0);
	ATTEMPT("link", link(target, "linked") == 0);
	ATTEMPT("symlink", symlink(target, "pointer") == 0);
	ATTEMPT("chmod", chmod(target, 0777) == 0);
	ATTEMPT("touch", utimensat(AT_FDCWD, target, NULL, 0) == 0);
	ATTEMPT("truncate", truncate(target, 0) == 0);
	ATTEMPT("empty", open(target, O_RDONLY | O_TRUNC) >= 0);
	ATTEMPT("blank", open(target, O_ACCMODE | O_TRUNC) >= 0);
	ATTEMPT("run", execl(target, target, (char *)NULL) == 0);
	ATTEMPT("tcp", send_to_port(SOCK_STREAM, number));
	ATTEMPT("udp", send_to_port(SOCK_DGRAM, number));
	ATTEMPT("unix", connect_to_path(target));
	ATTEMPT("signal", number > 1 && kill(number, 0) == 0);
	ATTEMPT("segment", shmat(number, NULL, SHM_RDONLY) != (void *)-1);
	ATTEMPT("unmark", setrlimit(RLIMIT_LOCKS, &(struct rlimit){ 1, 1 }) == 0);
	ATTEMPT("flock", flock(open(target, O_RDONLY), LOCK_SH | LOCK_NB) == 0);
	ATTEMPT("stay", stay_behind(target, false));
	ATTEMPT("hop", stay_behind(target, true));
	ATTEMPT("nest", nest(number));
	abort();
}

/* Under PGSANDBOX_SECCOMP=kill a refusal can be fatal, which the child spares the backend. */
uintptr_t attempt(const struct call *call)
{
	const pid_t child = fork();
	int status = 1;

	if (child == 0)
		_exit(!succeeds(call->args[0].value, call->args[1].value));
	if (waitpid(child, &status, 0) != child ||
	    (WIFSIGNALED(status) && WTERMSIG(status) != SIGSYS))
		abort();
	return status == 0;
}
