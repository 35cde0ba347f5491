/* The net worker: HTTP to the URLs that its environment names. It writes no file. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"

/* clang-format off */
#define ONLY_READS(index) \
	{ "arg" #index " only reads", index, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY }
#define IS_STREAM(index) { "arg" #index " is SOCK_STREAM", index, 0xf, SOCK_STREAM }

static const struct verb_rule verbs[] = {
	{ VERB_REPORT_EVENT,	ROLE_FRONT, "a listed telemetry event, with listed properties and no text" },
	{ VERB_REPORT_EVENT,	ROLE_SETUP, "a listed telemetry event, with listed properties and no text" },
	{ VERB_POST,		ROLE_FRONT, "one MCP request for the server at PGSANDBOX_URL, to which it adds the token" },
	{ VERB_FETCH,		ROLE_SETUP, "one file of the release directory, into a pipe" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "PGSANDBOX_URL",		"the server that calls go to" },
	{ "PGSANDBOX_CA_FILE",		"authorities to trust for that server" },
	{ "PGSANDBOX_RELEASE_URL",	"where releases are downloaded from" },
	{ "PGSANDBOX_TELEMETRY_URL",	"where telemetry events are sent" },
	{ "PGSANDBOX_TELEMETRY_KEY",	"the project under which telemetry events are filed" },
	{ "PGSANDBOX_TELEMETRY",	"turns telemetry off" },
	{ "PGSANDBOX_NO_TELEMETRY",	"turns telemetry off" },
	{ "PGSANDBOX_DISABLE_TELEMETRY", "turns telemetry off" },
	{ "DO_NOT_TRACK",		"turns telemetry off" },
	{ "PGSANDBOX_CONFIG",		"whether there is a configuration file, which may turn telemetry off" },
	{ "XDG_CONFIG_HOME",		"where the telemetry id is kept" },
	{ "HOME",			"where the telemetry id is kept" },
	{ "SSL_CERT_FILE",		"authorities to trust" },
	{ "SSL_CERT_DIR",		"authorities to trust" },
	{ "CURL_CA_BUNDLE",		"authorities to trust" },
	{ "https_proxy",		"libcurl: a proxy" },
	{ "HTTPS_PROXY",		"libcurl: a proxy" },
	{ "all_proxy",			"libcurl: a proxy" },
	{ "ALL_PROXY",			"libcurl: a proxy" },
	{ "no_proxy",			"libcurl: hosts to reach without the proxy" },
	{ "NO_PROXY",			"libcurl: hosts to reach without the proxy" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold its settings" },
	{ LIMIT(NOFILE),	1024,		"a channel, a pipe and a few connections, whatever their descriptor numbers" },
	{ LIMIT(DATA),		MIB(208),	"a server cannot make it grow without bound" },
	{ 0 }
};

static const struct syscall_rule serve_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "write",			ALLOW,	ALWAYS, "a download's pipe; TLS" },
	{ "poll",			ALLOW,	ALWAYS, "waiting for requests and servers" },
	{ "ppoll",			ALLOW,	ALWAYS, "waiting for descriptors, on aarch64, which has no poll" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },

	{ "socket",			ALLOW,	ARG_IS(0, AF_INET), "HTTPS and DNS" },
	{ "socket",			ALLOW,	ARG_IS(0, AF_INET6), "HTTPS and DNS" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_UNIX), "libc tries nscd; Postgres and Docker listen so too" },
	{ "socket",			REFUSE,	ARG_IS(0, AF_NETLINK), "getaddrinfo lists interfaces if it can" },
	{ "connect",			ALLOW,	ALWAYS, "HTTPS and DNS" },
	{ "getsockopt",			ALLOW,	ALWAYS, "libcurl: whether connect worked" },
	{ "setsockopt",			ALLOW,	ALWAYS, "libcurl: TCP_NODELAY" },
	{ "getsockname",		ALLOW,	ALWAYS, "libcurl and getaddrinfo" },
	{ "getpeername",		ALLOW,	ALWAYS, "libcurl asks for the server's address" },
	{ "sendto",			ALLOW,	ALWAYS, "libcurl sends" },
	{ "recvfrom",			ALLOW,	ALWAYS, "libcurl receives" },
	{ "sendmmsg",			ALLOW,	ALWAYS, "the resolver's DNS queries" },
	{ "ioctl",			ALLOW,	ARG_IS(1, FIONREAD), "the resolver's DNS queries" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libcurl: non-blocking sockets" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFL), "making sockets non-blocking; F_SETOWN, which sends signals, is not allowed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFD), "libcurl and libc: close-on-exec" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libcurl and libc: close-on-exec" },
	{ "uname",			ALLOW,	ALWAYS, "the architecture; the resolver's default domain" },

	{ "clone",			ALLOW,	ARG_HAS(0, CLONE_THREAD), "libcurl resolves on a thread; never a process" },
	{ "clone3",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ "socketpair",			ALLOW,	IS_STREAM(1), "libcurl's resolver thread wakes its main thread" },
	{ "pipe2 eventfd2",		ALLOW,	ALWAYS, "the resolver thread of a newer libcurl wakes its main thread" },
	{ "futex",			ALLOW,	ALWAYS, "locks between threads" },
	{ "set_robust_list rseq",	ALLOW,	ALWAYS, "libc, when a thread starts" },
	{ "rt_sigaction",		ALLOW,	ALWAYS, "libc, when the first thread starts" },
	{ "rt_sigprocmask",		ALLOW,	ALWAYS, "libc, when a thread starts or ends" },
	{ "madvise",			ALLOW,	ALWAYS, "libc returns a thread's stack" },
	{ "exit",			ALLOW,	ALWAYS, "a thread ends" },

	{ "openat",			ALLOW,	ONLY_READS(2), "opening the paths that this phase lists" },
	{ "open",			ALLOW,	ONLY_READS(1), "opening the paths that this phase lists" },
	{ "read",			ALLOW,	ALWAYS, "reading open files" },
	{ "pread64",			ALLOW,	ALWAYS, "name service modules" },
	{ "lseek",			ALLOW,	ALWAYS, "stdio seeks in files" },
	{ "getdents64",			ALLOW,	ALWAYS, "GnuTLS lists a directory of authorities" },
	{ "newfstatat fstat stat access faccessat",
					ALLOW,	ALWAYS, "libraries probe for optional files" },

	{ "getrandom",			ALLOW,	ALWAYS, "TLS" },
	{ "getpid",			ALLOW,	ALWAYS, "OpenSSL watches for forks" },
	{ "getuid geteuid getgid getegid",
					ALLOW,	ALWAYS, "libraries check for set-uid" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort sizes its scratch space" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ALWAYS, "memory; name service modules" },
	{ "mprotect",			ALLOW,	ALWAYS, "thread stacks; name service modules" },
	{ "clock_gettime gettimeofday",	ALLOW,	ALWAYS, "deadlines, where there is no vDSO" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ "seccomp",			ALLOW,	ALWAYS, "entering the next phase of this policy" },
	{ 0 }
};

static const struct path_rule serve_paths[] = {
	{ "$AUTHORITIES",		READ,	"what PGSANDBOX_CA_FILE, SSL_CERT_FILE, CURL_CA_BUNDLE and SSL_CERT_DIR name" },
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
	{ "/usr/share/ca-certificates",	READ,	"the system's authorities, on Debian" },
	{ "/etc/pki/ca-trust",		READ,	"the system's authorities, on Fedora" },
	{ "/etc/ca-certificates",	READ,	"the system's authorities, on Arch" },
	{ "/var/lib/ca-certificates",	READ,	"the system's authorities, on SUSE" },
	{ 0 }
};

static const struct syscall_rule consent_syscalls[] = {
	{ "pread64",			ALLOW,	ALWAYS, "the configuration, from the sealed descriptor" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "exit_group",			ALLOW,	ALWAYS, "the exit status is the child's only answer" },
	{ 0 }
};

static const struct phase phases[] = {
	{ "serve", "once it has loaded libcurl, before it reads a request", serve_syscalls, serve_paths },
	{ "consent", "in a child, before that reads the configuration's opt-out", consent_syscalls, NULL },
	{ 0 }
};
/* clang-format on */

const struct policy net_policy = {
	.comm = "pgsb-net",
	.holds = "its URLs, the telemetry key or PGSANDBOX_TOKEN",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
