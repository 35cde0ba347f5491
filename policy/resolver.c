/*
 * A command's resolver. It answers the command's DNS queries, and tells the exec worker which
 * addresses belong to the names that were allowed. It looks up no other name.
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
#define ONLY_READS(index) \
	{ "arg" #index " only reads", index, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY }

static const struct verb_rule verbs[] = {
	{ VERB_SERVE_DNS,	ROLE_EXEC, "a socket on which the command will send DNS queries" },
	{ VERB_CHECK_ADDRESS,	ROLE_EXEC, "an address that the command wants to connect to" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "RES_OPTIONS",	"libc: how to look up names" },
	{ "LOCALDOMAIN",	"libc: the domains to search" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"no core file is left in the repository" },
	{ LIMIT(NOFILE),	1024,		"its channel, and the command's queries" },
	{ LIMIT(DATA),		MIB(64),	"a command cannot make it grow without bound" },
	{ 0 }
};

static const struct syscall_rule serve_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from the exec worker" },
	{ "poll ppoll",			ALLOW,	ALWAYS, "waiting for requests, queries and name servers" },
	{ "sendto recvfrom",		ALLOW,	ALWAYS, "DNS messages" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },

	{ "socket",			ALLOW,	ARG_IS(0, AF_INET), "libc asks the name servers" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET6), "libc asks the name servers" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_UNIX), "libc tries nscd; Postgres and Docker listen so too" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_NETLINK), "getaddrinfo lists interfaces if it can" },
	{ "connect sendmmsg writev setsockopt getsockname getpeername",
					ALLOW,	ALWAYS, "libc asks the name servers" },
	{ "ioctl",			ALLOW,	ARG_IS(1, FIONREAD), "libc sizes a name server's answer" },
	{ "uname",			ALLOW,	ALWAYS, "the machine's own name, and its default domain" },

	{ "openat",			ALLOW,	ONLY_READS(2), "opening the paths that this phase lists" },
	{ "open",			ALLOW,	ONLY_READS(1), "opening the paths that this phase lists" },
	{ "read pread64 lseek",		ALLOW,	ALWAYS, "reading open files" },
	{ "newfstatat fstat stat access faccessat",
					ALLOW,	ALWAYS, "libc probes for optional files" },

	{ "getpid getrandom",		ALLOW,	ALWAYS, "the ids of queries" },
	{ "getuid geteuid getgid getegid",
					ALLOW,	ALWAYS, "name service modules check for set-uid" },
	{ "futex rt_sigprocmask",	ALLOW,	ALWAYS, "name service modules initialise themselves" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap mprotect",		ALLOW,	ALWAYS, "memory; name service modules" },
	{ "clock_gettime gettimeofday",	ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule serve_paths[] = {
	{ "/etc/hosts",			READ,	"host names" },
	{ "/etc/host.conf",		READ,	"host names" },
	{ "/etc/resolv.conf",		READ,	"host names" },
	{ "/etc/gai.conf",		READ,	"host names" },
	{ "/etc/nsswitch.conf",		READ,	"host names" },
	{ "/etc/ld.so.cache",		READ,	"name service modules" },
	{ "/lib",			READ,	"name service modules" },
	{ "/lib64",			READ,	"name service modules" },
	{ "/usr/lib",			READ,	"name service modules" },
	{ "/usr/lib64",			READ,	"name service modules" },
	{ 0 }
};

static const struct phase phases[] = {
	{ "serve", "before it reads a request", serve_syscalls, serve_paths },
	{ 0 }
};
/* clang-format on */

const struct policy resolver_policy = {
	.comm = "pgsb-resolver",
	.holds = "only the names that a command may reach",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
