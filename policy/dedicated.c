/*
 * The Postgres of a dedicated sandbox. Its superuser can run any code, so all of this holds against
 * a C function as it does against SQL. supervisor/dedicated/README.md explains how it is run.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule no_verbs[] = {
	{ 0 }
};

static const struct environment_rule no_variables[] = {
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file could be handed to a program outside" },
	{ LIMIT(AS),		MIB(4096),	"the memory of each process, shared buffers included" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "execve",			ALLOW,	ALWAYS, "becoming postgres, the one program that this phase lists" },
	{ "arch_prctl set_tid_address set_robust_list rseq",
					ALLOW,	ALWAYS, "libc starts a process or a thread" },
	{ "clone",			ALLOW,	ARG_LACKS(0, CLONE_NEWUSER), "backends; a user namespace would give them capabilities" },
	{ "clone3",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ "wait4 waitid",		ALLOW,	ALWAYS, "the postmaster reaps backends" },
	{ "setsid",			ALLOW,	ALWAYS, "each backend leads a process group" },
	{ "kill tgkill",		ALLOW,	ALWAYS, "its processes signal each other; a pid namespace, or Landlock from ABI 6, protects the rest" },
	{ "prctl",			ALLOW,	ARG_IS(0, PR_SET_PDEATHSIG), "backends notice the postmaster's death" },
	{ "prctl",			ALLOW,	ARG_IS(0, PR_SET_NAME), "libraries name their threads" },
	{ "prctl",			REFUSE,	ARG_IS(0, PR_CAPBSET_READ), "libcap and libcap-ng probe the kernel when they are loaded" },
	{ "prctl",			REFUSE,	ARG_IS(0, PR_GET_SECUREBITS), "libcap-ng probes the kernel when it is loaded" },
	{ "prctl",			REFUSE,	ARG_IS(0, PR_GET_NO_NEW_PRIVS), "libcap-ng probes the kernel when it is loaded" },
	{ "prctl",			REFUSE,	ARG_IS(0, PR_CAP_AMBIENT), "libcap-ng probes the kernel when it is loaded" },
	{ "prlimit64",			ALLOW,	ARG_NULL(2), "reading limits; it may set none, as a limit marks the processes that are to be ended" },
	{ "exit exit_group",		ALLOW,	ALWAYS, "a thread or a process ends" },

	{ "socket",			ALLOW,	ARG_IS(0, AF_INET), "answered by the phase \"sockets\", and never run" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET6), "answered by the phase \"sockets\", and never run" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_UNIX), "no other program's socket; libc tries nscd's" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_NETLINK), "getaddrinfo lists interfaces if it can" },
	{ "bind listen connect",	PRETEND, ALWAYS, "the sockets that it is given are ready, and it cannot point them elsewhere" },
	{ "accept accept4",		ALLOW,	ALWAYS, "clients, on the sockets that it was given" },
	{ "recvfrom",			ALLOW,	ALWAYS, "reading from a client" },
	{ "sendto",			ALLOW,	ARG_NULL(4), "writing to a client, and never to an address" },
	{ "getsockname getpeername getsockopt",
					ALLOW,	ALWAYS, "describing a client's connection" },
	{ "setsockopt",			ALLOW,	ARG_IS(1, SOL_SOCKET), "keepalives and buffer sizes" },
	{ "setsockopt",			ALLOW,	ARG_IS(1, IPPROTO_TCP), "keepalives, and sending without delay" },
	{ "setsockopt",			PRETEND, ARG_IS(1, IPPROTO_IPV6), "Postgres sets IPV6_V6ONLY on a socket that is bound already" },

	{ "openat open",		ALLOW,	ALWAYS, "opening the paths that this phase lists" },
	{ "read readv pread64 preadv write writev pwrite64 pwritev lseek getdents64 close",
					ALLOW,	ALWAYS, "using open files" },
	{ "fsync fdatasync syncfs sync_file_range fadvise64 fallocate ftruncate copy_file_range",
					ALLOW,	ALWAYS, "flushing, sizing and copying open files" },
	{ "mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat truncate",
					ALLOW,	ALWAYS, "files in the data directory; Landlock refuses any other" },
	{ "newfstatat fstat stat lstat statx access faccessat faccessat2 readlink readlinkat statfs fstatfs",
					ALLOW,	ALWAYS, "attributes of files, which Landlock does not hide" },
	{ "chmod fchmod fchmodat symlink symlinkat",
					REFUSE,	ALWAYS, "a tablespace, which would lie outside; Landlock does not guard modes" },
	{ "chdir getcwd umask",		ALLOW,	ALWAYS, "Postgres works in its data directory" },
	{ "utime utimensat",		PRETEND, ALWAYS, "Postgres touches its lock files; Landlock does not guard times" },
	{ "dup dup2 dup3 pipe pipe2",	ALLOW,	ALWAYS, "counting descriptors; pipes between its processes" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "non-blocking descriptors" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFL), "non-blocking descriptors; F_SETOWN, which sends signals, is not allowed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFD), "close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETLK), "SQLite, which PostGIS reads its projections with" },
	{ "fcntl",			PRETEND, ARG_IS(1, F_SETLK), "SQLite again; a real lock on its directory could misstate its port" },
	{ "ioctl",			REFUSE,	ALWAYS, "stdio asks whether a file is a terminal" },

	{ "brk mmap mremap munmap mprotect madvise msync membarrier",
					ALLOW,	ALWAYS, "memory, extensions and JIT" },
	{ "shmget shmat shmdt shmctl",	ALLOW,	ALWAYS, "the segment by which Postgres detects an older server; an IPC namespace hides the others" },
	{ "futex",			ALLOW,	ALWAYS, "semaphores" },
	{ "epoll_create1 epoll_ctl epoll_wait epoll_pwait poll ppoll select pselect6 signalfd4",
					ALLOW,	ALWAYS, "waiting for clients and signals" },
	{ "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigtimedwait sigaltstack restart_syscall",
					ALLOW,	ALWAYS, "handling signals" },
	{ "setitimer getitimer alarm nanosleep clock_nanosleep sched_yield",
					ALLOW,	ALWAYS, "timeouts and pauses" },
	{ "clock_gettime clock_getres gettimeofday time getrusage times",
					ALLOW,	ALWAYS, "clocks" },
	{ "getpid getppid gettid getpgrp getuid geteuid getgid getegid",
					ALLOW,	ALWAYS, "its own identity" },
	{ "getrandom uname sysinfo sched_getaffinity getcpu",
					ALLOW,	ALWAYS, "random numbers, and the size of the machine" },
	{ "get_mempolicy set_mempolicy mbind keyctl",
					ABSENT,	ALWAYS, "libraries probe for NUMA and for Kerberos tickets" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ "$DATA_DIRECTORY",		READ_WRITE,	"its own data; it can make no symbolic link, device or socket there" },
	{ "$CONFIGURATION",		READ,	"its postgresql.conf and pg_hba.conf, which lie beside the data" },
	{ "$POSTGRES",			RUN,	"the server and its loader" },
	{ "$INSTALLATION",		READ,	"the libraries and shared files beside the server" },
	{ "$HOST_NAMES",		READ,	"/etc/hosts and /etc/nsswitch.conf, since Postgres 13 and 14 look up localhost" },
	{ "/etc/ld.so.cache",		READ,	"libraries" },
	{ "/lib",			READ,	"libraries" },
	{ "/lib64",			READ,	"libraries" },
	{ "/usr/lib",			READ,	"libraries and locales" },
	{ "/usr/lib64",			READ,	"libraries" },
	{ "/usr/local/lib",		READ,	"libraries that extensions need" },
	{ "/usr/share",			READ,	"extensions' scripts, time zones and projections" },
	{ "/var/cache/postgresql/dicts", READ,	"Debian's dictionaries for text search" },
	{ "/etc/ssl/openssl.cnf",	READ,	"OpenSSL's settings" },
	{ "/etc/pki/tls/openssl.cnf",	READ,	"OpenSSL's settings" },
	{ "/etc/crypto-policies",	READ,	"OpenSSL's settings" },
	{ "/dev/urandom",		READ,	"random numbers" },
	{ "/dev/null",			READ_WRITE,	"discarded output" },
	{ 0 }
};

static const struct syscall_rule socket_syscalls[] = {
	{ "socket",			ASK,	ALWAYS, "while it starts, the helper hands it the listeners; afterwards it can have no socket" },
	{ 0 }
};

#define TRUNCATES_UNWRITTEN(index) \
	{ "arg" #index " has O_TRUNC with O_RDONLY", index, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC }

static const struct syscall_rule truncate_syscalls[] = {
	{ "truncate",			PRETEND, ALWAYS, "would empty any file; Postgres only does so to one that it will soon remove" },
	{ "open",			DENY,	TRUNCATES_UNWRITTEN(1), "would empty a file that it may only read" },
	{ "openat",			DENY,	TRUNCATES_UNWRITTEN(2), "would empty a file that it may only read" },
	{ "open",			DENY,	ARG_HAS(1, O_ACCMODE | O_TRUNC), "would empty a file that it may not write" },
	{ "openat",			DENY,	ARG_HAS(2, O_ACCMODE | O_TRUNC), "would empty a file that it may not write" },
	{ 0 }
};

static const struct syscall_rule no_syscalls[] = {
	{ 0 }
};

static const struct path_rule helper_paths[] = {
	{ "$CLUSTER",			READ_WRITE,	"the directory of the cluster that it copies to, watches, swaps or removes" },
	{ "$SOURCE",			READ,	"the directory of the cluster that it copies" },
	{ "$PARENT",			REMOVE_EMPTY,	"removing the cluster's own directory, once that is empty" },
	{ 0 }
};

static const struct phase phases[] = {
	{ "postgres", "before postgres runs, in namespaces of its own (user, pid and IPC) where the kernel allows them",
	  syscalls, paths },
	{ "sockets", "in the helper, once it has made the listeners; postgres inherits it",
	  socket_syscalls, NULL, true, .ordered = true },
	{ "no-truncate", "before postgres runs, below Landlock ABI 3",
	  truncate_syscalls, NULL, true },
	{ "helper", "in the cluster helper, before it touches a file that postgres could have written",
	  no_syscalls, helper_paths, true },
	{ 0 }
};
/* clang-format on */

const struct policy dedicated_policy = {
	.comm = "postgres",
	.holds = "one sandbox's data, and its own cluster's passwords",
	.verbs = no_verbs,
	.environment = no_variables,
	.limits = limits,
	.phases = phases,
};
