/*
 * The observer stands between a command that check_migration runs and the copy. It parses the
 * command's messages to Postgres, and makes a connection to the server for each of the command's.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_CREDENTIAL,	ROLE_ADMIN, "the one sandbox that it will ever serve, whose password the command has too" },
	{ VERB_OBSERVE,		ROLE_FRONT, "the trace, in which it records the command's statements" },
	{ VERB_OBSERVER_LISTENER, ROLE_FRONT, "the socket on which the command's connections arrive" },
	{ VERB_STOP,		ROLE_FRONT, "the command has ended" },
	{ 0 }
};

static const struct environment_rule no_variables[] = {
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold the credential" },
	{ LIMIT(NOFILE),	1024,		"two sockets for each of the command's connections" },
	{ LIMIT(DATA),		MIB(3072),	"a stack for each connection, and a few copies of the largest message" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "accept4",			ALLOW,	ALWAYS, "the command's connections, on the socket that it was given" },
	{ "sendto recvfrom",		ALLOW,	ALWAYS, "talking to the command and the server" },
	{ "poll ppoll restart_syscall",	ALLOW,	ALWAYS, "waiting for the command, the server and the front" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },

	{ "socket",			ALLOW,	ARG_IS(0, AF_UNIX), "Postgres on a local socket" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET), "Postgres and DNS" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET6), "Postgres and DNS" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_NETLINK), "getaddrinfo lists interfaces if it can" },
	{ "connect",			ALLOW,	ALWAYS, "Postgres, for each connection and cancel request of the command's; and DNS" },
	{ "shutdown",			ALLOW,	ALWAYS, "giving up on an address that does not answer" },
	{ "getsockopt setsockopt getsockname",
					ALLOW,	ALWAYS, "a connection's outcome, keepalives and local address" },
	{ "sendmmsg",			ALLOW,	ALWAYS, "the resolver's DNS queries" },
	{ "ioctl",			ALLOW,	ARG_IS(1, FIONREAD), "the resolver's DNS queries" },
	{ "uname",			ALLOW,	ALWAYS, "the resolver's default domain" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libpq: non-blocking sockets" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFL), "making sockets non-blocking; F_SETOWN, which sends signals, is not allowed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFD), "libpq and libc: close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libpq and libc: close-on-exec" },

	{ "memfd_create",		ALLOW,	ALWAYS, "libpq wants certificates as files" },
	{ "write",			ALLOW,	ALWAYS, "TLS records; certificates, into a memfd; and stderr" },
	{ "openat open read lseek",	ALLOW,	ALWAYS, "TLS records, and the paths that this phase lists" },
	{ "pread64",			ALLOW,	ALWAYS, "name service modules" },
	{ "newfstatat fstat stat access faccessat",
					ALLOW,	ALWAYS, "libraries probe for optional files" },

	{ "clone",			ALLOW,	ARG_HAS(0, CLONE_THREAD), "a thread for each connection; never a process" },
	{ "clone3",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ "set_robust_list rseq rt_sigaction madvise exit",
					ALLOW,	ALWAYS, "libc, when a thread starts or ends" },
	{ "sched_getaffinity",		ALLOW,	ALWAYS, "malloc counts the processors once there are many threads" },
	{ "futex",			ALLOW,	ALWAYS, "locks between threads" },
	{ "rt_sigprocmask rt_sigpending rt_sigtimedwait",
					ALLOW,	ALWAYS, "libpq holds back SIGPIPE" },

	{ "getrandom",			ALLOW,	ALWAYS, "SCRAM, TLS and the keys for cancel requests" },
	{ "getpid",			ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "getuid geteuid getgid getegid",
					ALLOW,	ALWAYS, "libraries check for set-uid" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "brk mmap mprotect mremap munmap",
					ALLOW,	ALWAYS, "memory, thread stacks and name service modules" },
	{ "clock_gettime gettimeofday",	ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ "/etc/hosts",			READ,	"host names" },
	{ "/etc/host.conf",		READ,	"host names" },
	{ "/etc/resolv.conf",		READ,	"host names" },
	{ "/etc/gai.conf",		READ,	"host names" },
	{ "/etc/nsswitch.conf",		READ,	"host names" },
	{ "/etc/ld.so.cache",		READ,	"name service modules" },
	{ "/lib",			READ,	"name service modules" },
	{ "/lib64",			READ,	"name service modules" },
	{ "/usr/lib",			READ,	"name service and OpenSSL modules" },
	{ "/usr/lib64",			READ,	"name service and OpenSSL modules" },
	{ "/etc/ssl/openssl.cnf",	READ,	"OpenSSL's settings" },
	{ "/etc/pki/tls/openssl.cnf",	READ,	"OpenSSL's settings" },
	{ "/etc/crypto-policies",	READ,	"OpenSSL's settings" },
	{ "/usr/share/crypto-policies",	READ,	"OpenSSL's settings" },
	{ "/etc/ssl/certs",		READ,	"the system's authorities" },
	{ "/etc/pki/ca-trust",		READ,	"the system's authorities" },
	{ "/usr/share/ca-certificates",	READ,	"the system's authorities" },
	{ 0 }
};

static const struct phase phases[] = {
	{ "serve", "before it reads its credential", syscalls, paths },
	{ 0 }
};
/* clang-format on */

const struct policy observer_policy = {
	.comm = "pgsb-observer",
	.holds = "a checked command's credential and statements",
	.verbs = verbs,
	.environment = no_variables,
	.limits = limits,
	.phases = phases,
};
