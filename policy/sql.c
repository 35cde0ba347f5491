/* The SQL worker: one session, in one sandbox as its role or in one source. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_CREDENTIAL,	ROLE_ADMIN, "the one sandbox that it will ever serve" },
	{ VERB_SOURCE_CREDENTIAL, ROLE_ADMIN, "the one source that it will ever serve, and only read" },
	{ VERB_WRITE_CREDENTIAL, ROLE_ADMIN, "the one source on which it will run an approved write" },
	{ VERB_RUN_SQL,		ROLE_FRONT, "a caller's script" },
	{ VERB_EXPLAIN,		ROLE_FRONT, "a caller's statement, always rolled back" },
	{ VERB_DESCRIBE_SCHEMA,	ROLE_FRONT, "reads the catalog, as the session's role, to describe the schema" },
	{ VERB_DESCRIBE_TABLE,	ROLE_FRONT, "reads the catalog, as the session's role, to describe one table" },
	{ VERB_LIST_TABLES,	ROLE_FRONT, "reads the catalog, as the session's role, to list tables" },
	{ VERB_LIST_DATABASES,	ROLE_FRONT, "reads the names and sizes of the databases on a source's server" },
	{ VERB_DIGEST,		ROLE_FRONT, "reads the catalog, as the session's role, to make a digest" },
	{ VERB_CAPTURE,		ROLE_FRONT, "reads the catalog, as the sandbox's role, for a snapshot" },
	{ VERB_DIFF_BY_TABLE,	ROLE_FRONT, "compares the sandbox's catalog with a caller's digest" },
	{ VERB_DIFF_BY_OBJECT,	ROLE_FRONT, "compares the sandbox's catalog with a snapshot" },
	{ VERB_SLOW_QUERIES,	ROLE_FRONT, "reads statements' statistics, as the session's role" },
	{ VERB_TABLE_BLOAT,	ROLE_FRONT, "reads tables' statistics, as the session's role" },
	{ VERB_INDEX_SUGGESTIONS, ROLE_FRONT, "reads statistics and the catalog, as the session's role" },
	{ VERB_READ_STATISTICS,	ROLE_FRONT, "reads counts of rows, NULLs and distinct values, and never a value" },
	{ VERB_READ_SIZES,	ROLE_FRONT, "reads tables' sizes and numbers of rows, and never a value" },
	{ VERB_COUNT_OFFENDERS,	ROLE_FRONT, "counts rows that break a condition; on a masked source, only NULLs and duplicates" },
	{ VERB_GENERATE_ROWS,	ROLE_FRONT, "inserts made-up rows, as the sandbox's role" },
	{ VERB_FILL_TABLES,	ROLE_FRONT, "inserts made-up rows in the empty tables of a check's copy, as its role" },
	{ VERB_MEASURE_RATES,	ROLE_FRONT, "times fixed work on tables that it makes and rolls back, as the sandbox's role" },
	{ VERB_MIGRATE,		ROLE_FRONT, "a caller's script, with a look at its locks after each statement" },
	{ VERB_APPLY_FILE,	ROLE_FRONT, "a repository's .sql file, unless the sandbox's history lists it" },
	{ VERB_PLAN_WRITE,	ROLE_FRONT, "a caller's statement, planned read-only and never run" },
	{ VERB_WRITE,		ROLE_ADMIN, "the one statement that a person approved; it then hears nothing from the front" },
	{ VERB_COMMIT,		ROLE_ADMIN, "commits the approved write" },
	{ VERB_SAVE_ROWS,	ROLE_FRONT, "copies a sandbox's rows to a temporary table, as the sandbox's role" },
	{ VERB_ROW_CHANGES,	ROLE_FRONT, "compares a sandbox's rows with the saved ones, as the sandbox's role" },
	{ VERB_READ_QUERIES,	ROLE_FRONT, "reads the queries in pg_stat_statements, and returns none of their constants or comments" },
	{ VERB_TRY_CODE,	ROLE_FRONT, "prepares queries, plans functions' statements and fires triggers, as the sandbox's role; all rolled back" },
	{ VERB_BASELINE_START,	ROLE_FRONT, "notes the schema and the rows before a migration, as the sandbox's role" },
	{ VERB_BASELINE_UP,	ROLE_FRONT, "compares the schema and the rows with the baseline, after the migration" },
	{ VERB_BASELINE_DOWN,	ROLE_FRONT, "compares the schema and the rows, after the migration's rollback" },
	{ VERB_BASELINE_AGAIN,	ROLE_FRONT, "compares the schema and the rows, after the migration's second run" },
	{ VERB_STOP,		ROLE_FRONT, "stops the script before its next statement" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold the credential" },
	{ LIMIT(NPROC),		0,		"this worker starts no process" },
	{ LIMIT(NOFILE),	1024,		"two channels and one connection, whatever their descriptor numbers" },
	{ LIMIT(DATA),		MIB(208),	"libpq holds a whole row, however large" },
	{ 0 }
};

static const struct syscall_rule connect_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "poll",			ALLOW,	ALWAYS, "waiting for the server" },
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
	{ "sendto",			ALLOW,	ALWAYS, "libpq sends" },
	{ "recvfrom",			ALLOW,	ALWAYS, "libpq receives" },
	{ "sendmmsg",			ALLOW,	ALWAYS, "the resolver's DNS queries" },
	{ "ioctl",			ALLOW,	ARG_IS(1, FIONREAD), "the resolver's DNS queries" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libpq: non-blocking sockets" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFL), "making sockets non-blocking; F_SETOWN, which sends signals, is not allowed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFD), "libpq and libc: close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libpq and libc: close-on-exec" },
	{ "uname",			ALLOW,	ALWAYS, "the resolver's default domain" },

	{ "memfd_create",		ALLOW,	ALWAYS, "libpq wants certificates as files" },
	{ "write",			ALLOW,	ALWAYS, "certificates, into a memfd; and stderr" },
	{ "openat open",		ALLOW,	ALWAYS, "opening the paths that this phase lists" },
	{ "read",			ALLOW,	ALWAYS, "reading open files" },
	{ "pread64 mprotect",		ALLOW,	ALWAYS, "name service modules" },
	{ "lseek",			ALLOW,	ALWAYS, "stdio seeks in files" },
	{ "newfstatat fstat stat access faccessat",
					ALLOW,	ALWAYS, "libraries probe for optional files" },

	{ "getrandom",			ALLOW,	ALWAYS, "SCRAM and TLS" },
	{ "getpid",			ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "getuid geteuid getgid getegid",
					ALLOW,	ALWAYS, "libraries check for set-uid" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "futex",			ALLOW,	ALWAYS, "libraries initialise once" },
	{ "rt_sigprocmask rt_sigpending rt_sigtimedwait",
					ALLOW,	ALWAYS, "libpq holds back SIGPIPE" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ALWAYS, "memory; name service modules" },
	{ "clock_gettime gettimeofday",	ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },

	{ "landlock_create_ruleset landlock_restrict_self seccomp",
					ALLOW,	ALWAYS, "entering the next phase of this policy" },
	{ 0 }
};

static const struct path_rule connect_paths[] = {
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

static const struct syscall_rule session_syscalls[] = {
	{ "sendmsg",			ALLOW,	ARG_LACKS(2, MSG_FASTOPEN), "messages to pgsandbox's other processes; MSG_FASTOPEN would open a connection" },
	{ "recvmsg",			ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "sendto",			ALLOW,	ARG_LACKS(3, MSG_FASTOPEN), "libpq sends, on the one connection" },
	{ "recvfrom",			ALLOW,	ALWAYS, "libpq receives" },
	{ "poll",			ALLOW,	ALWAYS, "waiting for the server and the front" },
	{ "ppoll",			ALLOW,	ALWAYS, "waiting for descriptors, on aarch64, which has no poll" },
	{ "close",			ALLOW,	ALWAYS, "the connection, at the end" },
	{ "write",			ALLOW,	ARG_IS(0, STDERR_FILENO), "a fatal error, on stderr only" },
	{ "getrandom",			ALLOW,	ALWAYS, "TLS" },
	{ "getpid",			ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "futex",			ALLOW,	ALWAYS, "libraries initialise once" },
	{ "openat",			REFUSE,	ALWAYS, "libpq looks for translations of its errors" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "malloc near the data limit; nothing becomes executable" },
	{ "clock_gettime",		ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule session_paths[] = {
	{ 0 }
};

static const struct phase phases[] = {
	{ "connect", "before it reads its credential", connect_syscalls, connect_paths },
	{ "session", "once connected, before it reads any SQL", session_syscalls, session_paths },
	{ 0 }
};
/* clang-format on */

const struct policy sql_policy = {
	.comm = "pgsb-sql",
	.holds = "one sandbox role's or one source's credential",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
