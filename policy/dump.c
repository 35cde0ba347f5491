/* The dump worker: one probe, dump or restore, with one role's or one source's credential. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_LAUNCH,	ROLE_ADMIN, "paths of TLS files, sockets and installations, and a caller's dump; read before the policy" },
	{ VERB_PROBE,	ROLE_ADMIN, "reads a source's version and size" },
	{ VERB_DUMP,	ROLE_ADMIN, "runs pg_dump, into a descriptor" },
	{ VERB_READ_ROWS,	ROLE_ADMIN, "runs pg_dump for a source's schema, and writes its rows, masked or a subset, to a pipe" },
	{ VERB_INSPECT,	ROLE_ADMIN, "lists the extensions in an archive; needs no credential" },
	{ VERB_RESTORE,	ROLE_ADMIN, "runs what pg_restore prints of an archive, and any pipe of rows, as a sandbox's role" },
	{ VERB_READ_GLOBALS,	ROLE_ADMIN, "reads a source's roles and settings; passwords only of a dedicated sandbox" },
	{ VERB_MAKE_ROLES,	ROLE_ADMIN, "makes a source's roles in a dedicated sandbox, as that sandbox's role" },
	{ VERB_MAKE_SETTINGS,	ROLE_ADMIN, "makes a source's settings in a dedicated sandbox, as that sandbox's role" },
	{ VERB_SURVEY,	ROLE_ADMIN, "reads a caller's dump through, and keeps a pipe's in a descriptor; needs no credential" },
	{ VERB_LOAD,	ROLE_ADMIN, "runs the SQL of a caller's dump, as a sandbox's role; never psql, or a command of psql's" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "PGSANDBOX_POSTGRES_*",	"where pg_dump and pg_restore are" },
	{ "PATH",			"where else pg_dump and pg_restore may be; they do not inherit it" },
	{ "HOME",			"to tell a repository from the home directory; the dump programs do not inherit it" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE), 0, "a core file would hold the credential" },
	{ 0 }
};

#define ONLY_READS(index) \
	{ "arg" #index " only reads", index, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY }

/* pg_dump and pg_restore inherit this filter, so it also lists what they and their loader call. */
static const struct syscall_rule syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from the admin worker" },
	{ "poll",			ALLOW,	ALWAYS, "waiting for the server" },
	{ "ppoll",			ALLOW,	ALWAYS, "waiting for descriptors, on aarch64, which has no poll" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },

	{ "socket",			ALLOW,	ARG_IS(0, AF_UNIX), "Postgres on a local socket; the no-sockets phase takes it away" },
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
	{ "ioctl",			ALLOW,	ARG_IS(1, TCGETS), "the dump programs ask whether stderr is a terminal" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libpq: non-blocking sockets; stdio: a descriptor's mode" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFL), "making sockets non-blocking; F_SETOWN, which sends signals, is not allowed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFD), "libpq and libc: close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libpq and libc: close-on-exec" },
	{ "uname",			ALLOW,	ALWAYS, "the resolver's default domain" },

	{ "openat",			ALLOW,	ONLY_READS(2), "opening the paths that this phase lists" },
	{ "open",			ALLOW,	ONLY_READS(1), "opening the paths that this phase lists" },
	{ "openat",			REFUSE,	ARG_HAS(2, O_WRONLY), "OpenSSL tries the terminal for a key's passphrase" },
	{ "ftruncate",			ALLOW,	ALWAYS, "emptying its files in memory for the next dump program" },
	{ "read pread64",		ALLOW,	ALWAYS, "archives, libraries and certificates" },
	{ "write",			ALLOW,	ALWAYS, "the archive that it was handed, pipes, and files in memory" },
	{ "lseek",			ALLOW,	ALWAYS, "an archive's table of contents holds offsets" },
	{ "getdents64",			ALLOW,	ALWAYS, "listing a directory of revocation lists" },
	{ "newfstatat fstat stat lstat access faccessat faccessat2",
					ALLOW,	ALWAYS, "libraries probe for optional files" },
	{ "readlink readlinkat getcwd chdir",
					ALLOW,	ALWAYS, "the dump programs and their loader find their own directory" },

	{ "clone",			ALLOW,	ARG_LACKS(0, CLONE_NEWUSER), "a child for each dump program, and for each lane of a parallel load; a new user namespace would give it capabilities" },
	{ "pipe2 dup dup2 dup3",	ALLOW,	ALWAYS, "a dump program's standard streams, and the pipe of rows" },
	{ "prctl",			ALLOW,	ARG_IS(0, PR_SET_PDEATHSIG), "a dump program ends with its worker" },
	{ "getppid",			ALLOW,	ALWAYS, "a child checks that its worker still lives" },
	{ "execve",			ALLOW,	ALWAYS, "running the programs that this phase lists" },
	{ "wait4",			ALLOW,	ALWAYS, "a dump program's exit status" },
	{ "arch_prctl set_tid_address set_robust_list rseq",
					ALLOW,	ALWAYS, "libc, when a process starts" },
	{ "prlimit64",			ALLOW,	ARG_IS(0, 0), "libc reads the stack's limit; never another process's limits" },
	{ "prctl",			REFUSE,	ARG_IS(0, PR_CAPBSET_READ), "libcap, which systemd's name service modules load, counts capabilities" },
	{ "keyctl",			REFUSE,	ALWAYS, "Kerberos looks for tickets" },

	{ "getrandom",			ALLOW,	ALWAYS, "SCRAM and TLS" },
	{ "getpid",			ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "getuid geteuid getgid getegid",
					ALLOW,	ALWAYS, "libraries check for set-uid" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "futex",			ALLOW,	ALWAYS, "libraries initialise once" },
	{ "rt_sigaction rt_sigreturn",	ALLOW,	ALWAYS, "pg_dump cancels its query when it is interrupted" },
	{ "rt_sigprocmask rt_sigpending rt_sigtimedwait",
					ALLOW,	ALWAYS, "libpq holds back SIGPIPE" },
	{ "brk mremap munmap madvise",	ALLOW,	ALWAYS, "memory" },
	{ "mmap mprotect",		ALLOW,	ALWAYS, "memory; the dump programs' libraries" },
	{ "clock_gettime gettimeofday time",
					ALLOW,	ALWAYS, "deadlines and an archive's date, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },

	{ "seccomp",			ALLOW,	ALWAYS, "entering the next phase of this policy" },
	{ 0 }
};

static const struct syscall_rule socket_syscalls[] = {
	{ "socket",			REFUSE,	ARG_IS(0, AF_UNIX), "libc tries nscd and systemd-resolved, and does without them" },
	{ 0 }
};

static const struct syscall_rule offline_syscalls[] = {
	{ "socket connect",		REFUSE,	ALWAYS, "what parses an archive reaches no server; libc tries nscd, and does without" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ "$DUMP_DIRECTORY",		READ,	"a caller's directory archive" },
	{ "$PROGRAMS",			RUN,	"each pg_dump and pg_restore that is installed, and its loader" },
	{ "$LIBRARIES",			READ,	"the lib directory beside each dump program, and its Homebrew, Nix or Guix store" },
	{ "$TLS_FILES",			READ,	"the certificates that this one connection names" },
	{ "$SOCKETS",			CONNECT, "the Unix sockets that this one connection names" },
	{ "/etc/hosts",			READ,	"host names" },
	{ "/etc/host.conf",		READ,	"host names" },
	{ "/etc/resolv.conf",		READ,	"host names" },
	{ "/etc/gai.conf",		READ,	"host names" },
	{ "/etc/nsswitch.conf",		READ,	"host and user names" },
	{ "/etc/passwd",		READ,	"libpq's default user" },
	{ "/etc/ld.so.cache",		READ,	"libraries" },
	{ "/lib",			READ,	"libraries" },
	{ "/lib64",			READ,	"libraries" },
	{ "/usr/lib",			READ,	"libraries" },
	{ "/usr/lib64",			READ,	"libraries" },
	{ "/etc/ssl/openssl.cnf",	READ,	"OpenSSL's settings" },
	{ "/etc/pki/tls/openssl.cnf",	READ,	"OpenSSL's settings" },
	{ "/etc/crypto-policies",	READ,	"OpenSSL's settings" },
	{ "/usr/share/crypto-policies",	READ,	"OpenSSL's settings" },
	{ "/etc/ssl/certs",		READ,	"the system's authorities" },
	{ "/etc/pki/ca-trust",		READ,	"the system's authorities" },
	{ "/usr/share/ca-certificates",	READ,	"the system's authorities" },
	{ "/dev/urandom",		READ,	"SCRAM and TLS" },
	{ 0 }
};

static const struct phase phases[] = {
	{ "work", "before it reads its credential; its programs inherit this", syscalls, paths },
	{ "no-sockets", "at once, unless its connection is by Unix socket", socket_syscalls, NULL, true },
	{ "offline", "in pg_restore, and in a worker that surveys a dump", offline_syscalls, NULL, true },
	{ 0 }
};
/* clang-format on */

const struct policy dump_policy = {
	.comm = "pgsb-dump",
	.holds = "one sandbox's or source's credential, and a mask key",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
