/* The admin worker: the only process that reads the admin credential. It runs no caller's SQL. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "policy/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_LIST_PROFILES,		ROLE_FRONT, "the profiles, with their URLs redacted" },
	{ VERB_LOCAL,			ROLE_FRONT, "init, start, stop or status of a managed cluster" },
	{ VERB_TOKEN_DIGEST,		ROLE_FRONT, "the SHA-256 of the bearer token, which it may first generate" },
	{ VERB_ENSURE_POSTGRES,		ROLE_FRONT, "starts one, having the installer provide its major" },
	{ VERB_DIAGNOSE,		ROLE_FRONT, "tries each profile's server, also without the password" },
	{ VERB_CENSUS,			ROLE_FRONT, "whether a profile's server answers, and its count of sandboxes" },
	{ VERB_CREATE,			ROLE_FRONT, "a new role and database, under names of our making" },
	{ VERB_DELETE,			ROLE_FRONT, "drops what one metadata row names" },
	{ VERB_CONNECTION_STRING,	ROLE_FRONT, "one sandbox's URL; may reset its password" },
	{ VERB_EXTEND_TTL,		ROLE_FRONT, "moves one sandbox's expiry" },
	{ VERB_LIST,			ROLE_FRONT, "metadata rows, without passwords" },
	{ VERB_CLEANUP,			ROLE_FRONT, "drops expired and half-made sandboxes" },
	{ VERB_LIST_EXTENSIONS,		ROLE_FRONT, "what a server has, or a sandbox" },
	{ VERB_CLONE,			ROLE_FRONT, "a new sandbox, which dump workers fill from a source" },
	{ VERB_FORK,			ROLE_FRONT, "a new sandbox, as a copy of one" },
	{ VERB_RESET,			ROLE_FRONT, "swaps new contents into one sandbox" },
	{ VERB_CREATE_TEMPLATE,		ROLE_FRONT, "saves one sandbox, under a checked name" },
	{ VERB_FROM_TEMPLATE,		ROLE_FRONT, "a new sandbox, as a copy of a template" },
	{ VERB_LIST_TEMPLATES,		ROLE_FRONT, "their metadata" },
	{ VERB_DELETE_TEMPLATE,		ROLE_FRONT, "removes one's files and its cache" },
	{ VERB_LOCK_TEMPLATE,		ROLE_FRONT, "lets one process at a time build one" },
	{ VERB_BEGIN_TRIAL,		ROLE_FRONT, "a copy to check a migration on, perhaps with observer.sql in it" },
	{ VERB_END_TRIAL,		ROLE_FRONT, "drops that copy" },
	{ VERB_STORE_SNAPSHOT,		ROLE_FRONT, "writes a digest, under a checked name in one sandbox's folder" },
	{ VERB_LOAD_SNAPSHOT,		ROLE_FRONT, "reads one back" },
	{ VERB_LIST_SNAPSHOTS,		ROLE_FRONT, "lists that folder" },
	{ VERB_DELETE_SNAPSHOT,		ROLE_FRONT, "removes one file from it" },
	{ VERB_GRANT_SESSION,		ROLE_FRONT, "sends one sandbox's or source's credential to a new worker" },
	{ VERB_GRANT_COMMAND,		ROLE_FRONT, "the same for an exec worker, with paths to guard" },
	{ VERB_END_BACKEND,		ROLE_FRONT, "cancels or ends one backend of that sandbox's or source's role" },
	{ VERB_STOP,			ROLE_FRONT, "ends a long request early" },
	{ VERB_REPLY,			ROLE_DUMP,  "the outcome of its one request" },
	{ VERB_REPLY,			ROLE_INSTALL, "the same" },
	{ VERB_PROGRESS,		ROLE_INSTALL, "what it is running" },
	{ VERB_BACKEND_OPENED,		ROLE_SQL,   "which backend to end, should that worker die" },
	{ VERB_BACKEND_CLOSED,		ROLE_SQL,   "that there is no need to" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "PGSANDBOX_*",	"settings; the secrets among them are in the sealed descriptor" },
	{ "HOME",		"the default state directory, and libpq's files" },
	{ "PATH",		"to see whether the installations of Postgres have changed" },
	{ "PGPASSFILE",		"libpq: the admin's password file" },
	{ "PGSERVICEFILE",	"libpq: for an admin URL with service=" },
	{ "PGSYSCONFDIR",	"libpq: the same" },
	{ "PGSSL*",		"libpq: TLS settings, which must not be dropped silently" },
	{ "PGCHANNELBINDING",	"libpq: the same" },
	{ "PGREQUIRE*",		"libpq: the same" },
	{ "PGGSSENCMODE",	"libpq: the same" },
	{ "SSL_CERT_*",		"OpenSSL: the system's authorities" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold the credential" },
	{ LIMIT(NPROC),		0,		"it starts nothing" },
	{ LIMIT(NOFILE),	1024,		"a connection for each profile, a channel for each session" },
	{ LIMIT(DATA),		MIB(224),	"a server cannot make it grow without bound" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "sendmsg",		ALLOW,	ALWAYS, "frames" },
	{ "recvmsg",		ALLOW,	ALWAYS, "frames" },
	{ "poll",		ALLOW,	ALWAYS, "waiting for requests and servers" },
	{ "ppoll",		ALLOW,	ALWAYS, "poll, on aarch64" },
	{ "close",		ALLOW,	ALWAYS, "descriptors that are done" },

	{ "socket",		ALLOW,	ARG_IS(0, AF_UNIX),	"Postgres on a local socket" },
	{ "socket",		ALLOW,	ARG_IS(0, AF_INET),	"Postgres and DNS" },
	{ "socket",		ALLOW,	ARG_IS(0, AF_INET6),	"Postgres and DNS" },
	{ "socket",		REFUSE,	ARG_IS(0, AF_NETLINK),	"getaddrinfo lists interfaces if it can" },
	{ "connect",		ALLOW,	ALWAYS, "Postgres and DNS" },
	{ "getsockopt",		ALLOW,	ALWAYS, "libpq: whether connect worked" },
	{ "setsockopt",		ALLOW,	ALWAYS, "libpq: keepalives" },
	{ "getsockname",	ALLOW,	ALWAYS, "libpq and getaddrinfo" },
	{ "sendto",		ALLOW,	ALWAYS, "libpq sends" },
	{ "recvfrom",		ALLOW,	ALWAYS, "libpq receives" },
	{ "sendmmsg",		ALLOW,	ALWAYS, "DNS" },
	{ "ioctl",		ALLOW,	ARG_IS(1, FIONREAD),	"DNS" },
	{ "ioctl",		REFUSE,	ARG_IS(1, TCGETS),	"stdio asks whether a file is a terminal" },
	{ "fcntl",		ALLOW,	ARG_IS(1, F_GETFL), "libpq: non-blocking sockets" },
	{ "fcntl",		ALLOW,	ARG_IS(1, F_SETFL), "the same; F_SETOWN would send signals" },
	{ "fcntl",		ALLOW,	ARG_IS(1, F_GETFD), "libpq and libc: close-on-exec" },
	{ "fcntl",		ALLOW,	ARG_IS(1, F_SETFD), "the same" },
	{ "uname",		ALLOW,	ALWAYS, "the resolver's default domain" },

	{ "openat",		ALLOW,	ALWAYS, "the files below" },
	{ "open",		ALLOW,	ALWAYS, "the same, from older libraries" },
	{ "read",		ALLOW,	ALWAYS, "those files" },
	{ "pread64",		ALLOW,	ALWAYS, "dumps; name service modules" },
	{ "write",		ALLOW,	ALWAYS, "state files and stderr" },
	{ "lseek",		ALLOW,	ALWAYS, "stdio" },
	{ "getdents64",		ALLOW,	ALWAYS, "listing the state directory" },
	{ "newfstatat",		ALLOW,	ALWAYS, "libraries probe for optional files" },
	{ "fstat",		ALLOW,	ALWAYS, "the same" },
	{ "stat",		ALLOW,	ALWAYS, "the same" },
	{ "access",		ALLOW,	ALWAYS, "the same" },
	{ "faccessat",		ALLOW,	ALWAYS, "the same" },
	{ "faccessat2",		ALLOW,	ALWAYS, "whether the installations of Postgres have changed" },
	{ "readlink",		ALLOW,	ALWAYS, "the same" },
	{ "readlinkat",		ALLOW,	ALWAYS, "the same" },
	{ "getxattr",		ALLOW,	ALWAYS, "the same, for their access lists" },
	{ "fstatfs",		ALLOW,	ALWAYS, "whether there is room for a spare, or was none for a cluster" },
	{ "flock",		ALLOW,	ALWAYS, "one process at a time changes a cluster" },
	{ "fsync",		ALLOW,	ALWAYS, "state files are replaced atomically" },
	{ "renameat",		ALLOW,	ALWAYS, "the same" },
	{ "renameat2",		ALLOW,	ALWAYS, "the same" },
	{ "mkdirat",		ALLOW,	ALWAYS, "folders for snapshots and templates" },
	{ "unlinkat",		ALLOW,	ALWAYS, "those, and temporary files" },

	{ "getrandom",		ALLOW,	ALWAYS, "ids, passwords and nonces" },
	{ "getpid",		ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "getuid",		ALLOW,	ALWAYS, "libraries check for set-uid" },
	{ "geteuid",		ALLOW,	ALWAYS, "the same; libpq's default user" },
	{ "getgid",		ALLOW,	ALWAYS, "the same" },
	{ "getegid",		ALLOW,	ALWAYS, "the same" },
	{ "keyctl",		REFUSE,	ALWAYS, "Kerberos looks for tickets" },
	{ "sysinfo",		ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "futex",		ALLOW,	ALWAYS, "libraries initialise once" },
	{ "rt_sigprocmask",	ALLOW,	ALWAYS, "libpq holds back SIGPIPE" },
	{ "rt_sigpending",	ALLOW,	ALWAYS, "the same" },
	{ "rt_sigtimedwait",	ALLOW,	ALWAYS, "the same" },
	{ "rt_sigreturn",	ALLOW,	ALWAYS, "after the signal that the supervisor is gone" },
	{ "alarm",		ALLOW,	ALWAYS, "bounds the time that it then takes to tidy up" },
	{ "setitimer",		ALLOW,	ALWAYS, "alarm, on aarch64" },
	{ "brk",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",		ALLOW,	ALWAYS, "memory; name service modules" },
	{ "mprotect",		ALLOW,	ALWAYS, "name service modules" },
	{ "mremap",		ALLOW,	ALWAYS, "memory" },
	{ "munmap",		ALLOW,	ALWAYS, "memory" },
	{ "clock_gettime",	ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "gettimeofday",	ALLOW,	ALWAYS, "the same" },
	{ "restart_syscall",	ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",		ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ "$STATE_DIRECTORY",		READ_WRITE,	"PGSANDBOX_HOME" },
	{ "$STATE_FOR_REFILL",		READ,	"the same, in its place, for a worker that makes spares" },
	{ "$LIBPQ_FILES",		READ,	"~/.pgpass, ~/.postgresql, service files, and the "
						"certificates that the admin URLs and the sources name" },
	{ "/etc/hosts",			READ,	"host names" },
	{ "/etc/host.conf",		READ,	"host names" },
	{ "/etc/resolv.conf",		READ,	"host names" },
	{ "/etc/gai.conf",		READ,	"host names" },
	{ "/etc/nsswitch.conf",		READ,	"host and user names" },
	{ "/etc/passwd",		READ,	"libpq's default user" },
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
	{ "serve", "once it has read its settings, before it reads a request", syscalls, paths },
	{ 0 }
};
/* clang-format on */

const struct policy admin_policy = {
	.comm = "pgsb-admin",
	.holds = "the admin URLs and the configuration",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
