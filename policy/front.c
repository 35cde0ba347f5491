/* The front: parses MCP, HTTP and the command line, and so holds nothing worth taking. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_REPLY, ROLE_ADMIN,	"the outcome of a request" },
	{ VERB_NOT_RUN, ROLE_ADMIN,	"its state directory was replaced, so a new admin worker must run the request" },
	{ VERB_PROGRESS, ROLE_ADMIN,	"how a copy is going" },
	{ VERB_LOCKED, ROLE_ADMIN,	"an empty file, whose lock shows that this process is building or using a template" },
	{ VERB_REPLY, ROLE_SQL,		"the outcome of a request" },
	{ VERB_NOT_RUN, ROLE_SQL,	"its idle session has ended, so a new SQL worker must run the request" },
	{ VERB_REPLY, ROLE_REPO,	"the outcome of a request" },
	{ VERB_REPLY, ROLE_EXEC,	"the outcome of a request" },
	{ VERB_LEASES_WANTED, ROLE_EXEC, "its command wants copies of its database, which takes an admin worker" },
	{ VERB_OBSERVER_LISTENER, ROLE_EXEC, "the socket at which a checked command will connect, to be passed on to its observer" },
	{ VERB_SUSPEND, ROLE_EXEC,	"its agent has stopped, as after Ctrl-Z" },
	{ VERB_REPLY, ROLE_FRONT,	"the port of an agent's endpoint, sent before that has any client" },
	{ VERB_REPLY, ROLE_OBSERVER,	"what a checked command did" },
	{ VERB_POST_DATA, ROLE_NET,	"a piece of an answer from the server at PGSANDBOX_URL" },
	{ VERB_REPLY, ROLE_NET,		"the outcome of a request to that server" },
	{ VERB_REPLY, ROLE_INSPECT,	"the outcome of a request" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "PGSANDBOX_TOOLS",	"which tools MCP clients are offered" },
	{ "NO_COLOR",	"whether to use colour" },
	{ "TERM",	"whether to use colour" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold results" },
	{ LIMIT(NOFILE),	1024,		"HTTP clients, and a few channels for each call in flight; no more than an fd_set holds" },
	{ LIMIT(DATA),		MIB(1024),	"a backstop, larger than the sum of the caps on inputs and replies" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "read",			ALLOW,	ALWAYS, "stdin, files opened for the command line, signals" },
	{ "write",			ALLOW,	ALWAYS, "stdout and stderr; waking a cancelled call" },
	{ "sendmsg",			ALLOW,	ARG_LACKS(2, MSG_FASTOPEN), "requests to workers; MSG_FASTOPEN would open a connection" },
	{ "recvmsg",			ALLOW,	ALWAYS, "replies from workers" },
	{ "poll",			ALLOW,	ALWAYS, "waiting for input, replies and signals" },
	{ "ppoll",			ALLOW,	ALWAYS, "waiting for descriptors, on aarch64, which has no poll" },
	{ "eventfd2",			ALLOW,	ALWAYS, "a descriptor for each call, through which it is cancelled" },
	{ "getrandom",			ALLOW,	ALWAYS, "names for sessions and questions" },
	{ "close",			ALLOW,	ALWAYS, "closing channels to workers" },
	{ "clone",			ALLOW,	ARG_HAS(0, CLONE_THREAD), "a thread for each call; never a process" },
	{ "clone3",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ "futex",			ALLOW,	ALWAYS, "locks between threads" },
	{ "set_robust_list rseq",	ALLOW,	ALWAYS, "libc, when a thread starts" },
	{ "rt_sigaction",		ALLOW,	ALWAYS, "libc, when the first thread starts" },
	{ "rt_sigprocmask",		ALLOW,	ALWAYS, "libc, when a thread starts or ends" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "thread stacks; nothing becomes executable" },
	{ "madvise",			ALLOW,	ALWAYS, "libc returns a thread's stack" },
	{ "clock_gettime",		ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit",			ALLOW,	ALWAYS, "a thread ends" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

/* Under `serve`, the front still cannot make, bind or connect a socket: it is given one that listens. */
static const struct syscall_rule over_http[] = {
	{ "accept4",			ALLOW,	ALWAYS, "accepting HTTP clients" },
	{ "recvfrom",			ALLOW,	ALWAYS, "reading HTTP requests" },
	{ "sendto",			ALLOW,	ARG_LACKS(3, MSG_FASTOPEN), "HTTP responses; MSG_FASTOPEN would open a connection" },
	{ "setsockopt",			ALLOW,	ARG_IS(1, IPPROTO_TCP), "libmicrohttpd turns Nagle's algorithm off" },
	{ "getsockopt",			ALLOW,	ARG_IS(1, SOL_SOCKET), "libmicrohttpd inspects the listening socket" },
	{ "getsockname",		ALLOW,	ALWAYS, "libmicrohttpd inspects the listening socket" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libmicrohttpd checks that the listening socket does not block" },
	{ "shutdown",			ALLOW,	ALWAYS, "disconnecting HTTP clients that are done, or too slow" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ 0 }
};

static const struct phase phases[] = {
	{ "serve", "before it reads any input", syscalls, paths, .over_http = over_http },
	{ 0 }
};
/* clang-format on */

const struct policy front_policy = {
	.comm = "pgsb-front",
	.holds = "only a caller's credentials, and a TLS key",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
