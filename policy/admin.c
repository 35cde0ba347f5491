/* The admin worker: the only process that reads the admin credential. It runs no caller's SQL. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_LIST_PROFILES,		ROLE_FRONT, "lists the profiles, with their URLs redacted" },
	{ VERB_LOCAL,			ROLE_FRONT, "creates, starts, stops or describes a managed cluster; only under `local`, `setup` or `uninstall`" },
	{ VERB_TOKEN_DIGEST,		ROLE_FRONT, "returns the SHA-256 of the bearer token, which it generates if there is none" },
	{ VERB_ENSURE_POSTGRES,		ROLE_FRONT, "starts a managed cluster, after the installer has provided its major" },
	{ VERB_DIAGNOSE,		ROLE_FRONT, "tries each profile's server, also without the password" },
	{ VERB_SERVER_STATUS,		ROLE_FRONT, "says whether a profile's server answers, and counts its sandboxes" },
	{ VERB_CREATE,			ROLE_FRONT, "creates a role and a database, under names that it chooses" },
	{ VERB_CREATE_FOR_COMMAND,	ROLE_FRONT, "creates a sandbox, empty or from a template, that need not survive a power cut" },
	{ VERB_KEEP,			ROLE_FRONT, "makes such a sandbox durable" },
	{ VERB_DELETE,			ROLE_FRONT, "drops the database and role that one metadata row names" },
	{ VERB_CONNECTION_STRING,	ROLE_FRONT, "returns one sandbox's URL; may reset its password" },
	{ VERB_EXTEND_TTL,		ROLE_FRONT, "moves one sandbox's expiry" },
	{ VERB_HOLD,			ROLE_FRONT, "keeps cleanup from one sandbox; the front gets a lock on an empty file" },
	{ VERB_CHECK_SANDBOX,		ROLE_FRONT, "says whether a sandbox has been deleted or reset" },
	{ VERB_LOCK_HOLDERS,		ROLE_FRONT, "lists the sessions that fill the lock table of one sandbox's server" },
	{ VERB_LIST,			ROLE_FRONT, "lists sandboxes' metadata rows, without passwords" },
	{ VERB_CLEANUP,			ROLE_FRONT, "drops expired and half-made sandboxes" },
	{ VERB_LIST_EXTENSIONS,		ROLE_FRONT, "lists the extensions of a server or of a sandbox" },
	{ VERB_CLONE,			ROLE_FRONT, "creates a sandbox, which dump workers fill from a source, or from a descriptor that we pass on unread" },
	{ VERB_FORK,			ROLE_FRONT, "creates a sandbox as a copy of another sandbox" },
	{ VERB_RESET,			ROLE_FRONT, "replaces one sandbox's contents" },
	{ VERB_CREATE_TEMPLATE,		ROLE_FRONT, "saves one sandbox as a template, under a checked name" },
	{ VERB_FROM_TEMPLATE,		ROLE_FRONT, "creates a sandbox as a copy of a template" },
	{ VERB_LIST_TEMPLATES,		ROLE_FRONT, "lists a profile's templates" },
	{ VERB_DELETE_TEMPLATE,		ROLE_FRONT, "removes a template's files and its cached database" },
	{ VERB_LOCK_TEMPLATE,		ROLE_FRONT, "lets one process at a time build a template; only under `with-database`" },
	{ VERB_BEGIN_CHECK_COPY,		ROLE_FRONT, "makes a copy to check a migration on, perhaps with observer.sql in it" },
	{ VERB_END_CHECK_COPY,		ROLE_FRONT, "drops the copy on which a migration was checked" },
	{ VERB_STORE_SNAPSHOT,		ROLE_FRONT, "writes a schema snapshot, under a checked name in one sandbox's folder" },
	{ VERB_LOAD_SNAPSHOT,		ROLE_FRONT, "reads one of a sandbox's schema snapshots" },
	{ VERB_LIST_SNAPSHOTS,		ROLE_FRONT, "lists a sandbox's schema snapshots" },
	{ VERB_DELETE_SNAPSHOT,		ROLE_FRONT, "removes one of a sandbox's schema snapshots" },
	{ VERB_ADMIT_WRITE,		ROLE_FRONT, "says whether a source has allowWrites" },
	{ VERB_PROPOSE_WRITE,		ROLE_FRONT, "stores a pending write for a source with allowWrites, under an id that it chooses" },
	{ VERB_CHECK_WRITE,		ROLE_FRONT, "returns a pending write, if its source would still take it" },
	{ VERB_NOTE_UNAPPROVED,		ROLE_FRONT, "audits that a pending write was confirmed with no approval" },
	{ VERB_NOTE_DECLINED,		ROLE_FRONT, "audits that the user, asked by the MCP client, did not approve a write" },
	{ VERB_CANCEL_WRITE,		ROLE_FRONT, "discards a pending write" },
	{ VERB_SHOW_WRITE,		ROLE_FRONT, "returns a pending write; only under `approve`, at a terminal" },
	{ VERB_APPROVE_WRITE,		ROLE_FRONT, "approves a pending write; only under `approve`, at a terminal" },
	{ VERB_REJECT_WRITE,		ROLE_FRONT, "discards a pending write; only under `approve`, at a terminal" },
	{ VERB_RUN_WRITE,		ROLE_FRONT, "sends an approved write, and its source's credential, to a new SQL worker" },
	{ VERB_GRANT_SESSION,		ROLE_FRONT, "sends one sandbox's or source's credential to a new SQL worker" },
	{ VERB_GRANT_COMMAND,		ROLE_FRONT, "sends one sandbox's credential, and the paths to guard, to a new exec worker; makes its extra databases" },
	{ VERB_SERVE_LEASES,		ROLE_FRONT, "makes and drops copies of one sandbox, for as long as one command runs" },
	{ VERB_END_BACKEND,		ROLE_FRONT, "cancels or ends one backend of a given sandbox's or source's role" },
	{ VERB_STOP,			ROLE_FRONT, "ends a long request early" },
	{ VERB_REPLY,			ROLE_DUMP,  "the outcome of the worker's one request" },
	{ VERB_REPLY,			ROLE_INSTALL, "the outcome of the worker's one request" },
	{ VERB_PROGRESS,		ROLE_DUMP,  "how many bytes of a caller's dump it has read" },
	{ VERB_PROGRESS,		ROLE_INSTALL, "the command that the installer is running" },
	{ VERB_REPLY,			ROLE_SQL,   "the outcome of an approved write, and of its commit" },
	{ VERB_LEASE_ENDPOINT,		ROLE_EXEC,  "the socket and the token of one command's leases" },
	{ VERB_REPLY,			ROLE_EXEC,  "whether the command has connected to its sandbox" },
	{ VERB_TAKE_LEASE,		ROLE_LEASE, "a client's socket, on which it writes the URL of a new copy if the token is right" },
	{ VERB_RETURN_LEASE,		ROLE_LEASE, "a client's socket, and the number of a copy to drop if the token is right" },
	{ VERB_BACKEND_OPENED,		ROLE_SQL,   "names the backend to end if the SQL worker dies" },
	{ VERB_BACKEND_CLOSED,		ROLE_SQL,   "says that the SQL worker has closed its backend" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "PGSANDBOX_*",	"settings; the secrets among them are in the sealed descriptor" },
	{ "HOME",		"the default state directory, and libpq's files" },
	{ "PGPASSFILE",		"libpq: the admin's password file" },
	{ "PGSERVICEFILE",	"libpq: for an admin URL with service=" },
	{ "PGSYSCONFDIR",	"libpq: where the system's service file is" },
	{ "PGSSL*",		"libpq: TLS settings, which must not be dropped silently" },
	{ "PGCHANNELBINDING",	"libpq: a demand for channel binding, which must not be dropped silently" },
	{ "PGREQUIRE*",		"libpq: demands on the server, which must not be dropped silently" },
	{ "PGGSSENCMODE",	"libpq: GSSAPI encryption, which must not be dropped silently" },
	{ "SSL_CERT_*",		"OpenSSL: the system's authorities" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold the credential" },
	{ LIMIT(NPROC),		0,		"this worker starts no process" },
	{ LIMIT(NOFILE),	1024,		"a connection for each profile, a channel for each session" },
	{ LIMIT(DATA),		MIB(224),	"a server cannot make it grow without bound" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "poll",			ALLOW,	ALWAYS, "waiting for requests and servers" },
	{ "ppoll",			ALLOW,	ALWAYS, "waiting for descriptors, on aarch64, which has no poll" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },

	{ "socket",			ALLOW,	ARG_IS(0, AF_UNIX), "Postgres on a local socket" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET), "Postgres and DNS" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET6), "Postgres and DNS" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_NETLINK), "getaddrinfo lists interfaces if it can" },
	{ "connect",			ALLOW,	ALWAYS, "Postgres and DNS" },
	{ "shutdown",			ALLOW,	ALWAYS, "giving up on an address that does not answer" },
	{ "getsockopt",			ALLOW,	ALWAYS, "libpq: whether connect worked" },
	{ "setsockopt",			ALLOW,	ALWAYS, "libpq: keepalives" },
	{ "getsockname",		ALLOW,	ALWAYS, "libpq and getaddrinfo" },
	{ "sendto",			ALLOW,	ALWAYS, "libpq sends; the answer to a request for a lease" },
	{ "recvfrom",			ALLOW,	ALWAYS, "libpq receives" },
	{ "sendmmsg",			ALLOW,	ALWAYS, "the resolver's DNS queries" },
	{ "ioctl",			ALLOW,	ARG_IS(1, FIONREAD), "the resolver's DNS queries" },
	{ "ioctl",			REFUSE,	ARG_IS(1, TCGETS), "stdio asks whether a file is a terminal" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libpq: non-blocking sockets" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFL), "making sockets non-blocking; F_SETOWN, which sends signals, is not allowed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFD), "libpq and libc: close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libpq and libc: close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_OFD_SETLK), "the locks that show that a sandbox's holder lives, and that a call uses its cluster" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_OFD_GETLK), "whether a sandbox's holder lives, and whether its cluster runs" },
	{ "uname",			ALLOW,	ALWAYS, "the resolver's default domain" },

	{ "openat open",		ALLOW,	ALWAYS, "opening the paths that this phase lists" },
	{ "read",			ALLOW,	ALWAYS, "reading open files" },
	{ "pread64",			ALLOW,	ALWAYS, "dumps; name service modules" },
	{ "write",			ALLOW,	ALWAYS, "state files and stderr" },
	{ "lseek",			ALLOW,	ALWAYS, "stdio seeks in files" },
	{ "getdents64",			ALLOW,	ALWAYS, "listing the state directory" },
	{ "newfstatat fstat stat access faccessat",
					ALLOW,	ALWAYS, "libraries probe for optional files" },
	{ "faccessat2 readlink readlinkat",
					ALLOW,	ALWAYS, "realpath, to see that no repository holds the client programs for a command" },
	{ "fstatfs",			ALLOW,	ALWAYS, "whether there is room for a spare, or was none for a cluster" },
	{ "flock",			ALLOW,	ALWAYS, "one process at a time changes a cluster" },
	{ "fsync renameat renameat2",	ALLOW,	ALWAYS, "state files are replaced atomically" },
	{ "mkdirat",			ALLOW,	ALWAYS, "folders for snapshots and templates" },
	{ "unlinkat",			ALLOW,	ALWAYS, "removing snapshots, templates and temporary files" },

	{ "getrandom",			ALLOW,	ALWAYS, "ids, passwords and nonces" },
	{ "getpid",			ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "getuid getgid getegid",	ALLOW,	ALWAYS, "libraries check for set-uid" },
	{ "geteuid",			ALLOW,	ALWAYS, "libraries check for set-uid; libpq looks up its default user" },
	{ "keyctl",			REFUSE,	ALWAYS, "Kerberos looks for tickets" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "futex",			ALLOW,	ALWAYS, "libraries initialise once" },
	{ "rt_sigprocmask rt_sigpending rt_sigtimedwait",
					ALLOW,	ALWAYS, "libpq holds back SIGPIPE" },
	{ "rt_sigreturn",		ALLOW,	ALWAYS, "returning from the signal that says that the supervisor has died" },
	{ "alarm",			ALLOW,	ALWAYS, "a time limit on tidying up after the supervisor has died" },
	{ "setitimer",			ALLOW,	ALWAYS, "a time limit on tidying up, on aarch64, which has no alarm" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ALWAYS, "memory; name service modules" },
	{ "mprotect",			ALLOW,	ALWAYS, "name service modules" },
	{ "clock_gettime gettimeofday",	ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ "$STATE_DIRECTORY",		READ_WRITE,	"PGSANDBOX_HOME" },
	{ "$STATE_FOR_REFILL",		READ,	"PGSANDBOX_HOME, read-only in a worker that makes spares" },
	{ "$SNAPSHOTS_FOR_REFILL",	READ_WRITE,	"a worker that makes spares removes the snapshots of the sandboxes that it reclaims" },
	{ "/proc/sys/kernel/random/boot_id", READ,	"whether a sandbox's holder ran under this kernel" },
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
