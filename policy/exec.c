/*
 * The exec worker and the command that it runs. The worker's outer process builds a tier; its inner
 * process lives in that tier, and watches the command. docs/reference/confinement.md explains them.
 * This file has their verbs and system calls; exec_lists.c has their paths and variables.
 */
#include "policy/enforce/exec_lists.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* clang-format off */
#define ONLY_READS(index) \
	{ "arg" #index " only reads", index, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY }
#define SOCKET_IS(family, type, protocol) \
	{ #family ", " #type ", " #protocol, 0, UINT32_MAX, family, \
	  { { 1, 0xf, type }, { 2, UINT32_MAX, protocol } } }
#define KIND_IS(family, type) { #family ", " #type, 0, UINT32_MAX, family, { { 1, 0xf, type } } }
#define OPTION_IS(level, name) { #name, 1, UINT32_MAX, level, { { 2, UINT32_MAX, name } } }

static const struct verb_rule verbs[] = {
	{ VERB_LAUNCH,		ROLE_FRONT, "the repository's path; read before the tier is built" },
	{ VERB_LAUNCH_TO_CHECK,	ROLE_FRONT, "the path of a repository that the command is to leave as it was" },
	{ VERB_LAUNCH_TO_OPEN,	ROLE_FRONT, "a dump's path, to be opened if a command in that repository could read it; runs no command" },
	{ VERB_LAUNCH_TO_EXPORT,	ROLE_FRONT, "the path of a checkout that Git is to read; it gets no credential, and cannot write there" },
	{ VERB_EXPORT_BASE,	ROLE_FRONT, "a Git ref, whose migrations are written to a temporary directory" },
	{ VERB_EXPORT_REST,	ROLE_FRONT, "has the other files of that commit written too" },
	{ VERB_GUARD_PATHS,	ROLE_ADMIN, "paths to hide or to show, the server's address and an agent's profile; read before the tier is built" },
	{ VERB_CREDENTIAL,	ROLE_ADMIN, "the one sandbox that the command may use" },
	{ VERB_LEASES_COPIED,	ROLE_ADMIN, "the port of the dedicated cluster that has the command's leases, which it may then reach" },
	{ VERB_TRY_TIER,	ROLE_FRONT, "builds a tier around an empty directory, for doctor, and runs no command" },
	{ VERB_RUN_COMMAND,	ROLE_FRONT, "the command to run" },
	{ VERB_SIGNAL,		ROLE_FRONT, "a signal for the command, or a new window size" },
	{ VERB_RESUME,		ROLE_FRONT, "a stopped agent is to go on" },
	{ 0 }
};

static const struct syscall_rule scan_syscalls[] = {
	{ "read",			ALLOW,	ALWAYS, "configuration files, which the parent has opened" },
	{ "write",			ALLOW,	ALWAYS, "telling the parent which files hold an admin URL" },
	{ "brk mmap mremap munmap",	ALLOW,	ALWAYS, "memory" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule no_paths[] = {
	{ 0 }
};

static const struct syscall_rule open_syscalls[] = {
	{ "newfstatat lstat",		ALLOW,	ALWAYS, "whether the dump is a file or a directory" },
	{ "openat2",			ALLOW,	ALWAYS, "opening the dump through no link; it is never read here" },
	{ "openat",			ALLOW,	ONLY_READS(2), "opening the dump, where there is no openat2" },
	{ "readlink readlinkat",	ALLOW,	ALWAYS, "seeing that no link was followed, where there is no openat2" },
	{ "sendmsg",			ALLOW,	ALWAYS, "giving the dump's descriptor to the front" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule open_paths[] = {
	{ "$DUMP_ROOT",			READ,	"the repository, or the allowed path, that holds the dump" },
	{ 0 }
};

static const struct syscall_rule wait_syscalls[] = {
	{ "wait4",			ALLOW,	ALWAYS, "waiting for the inner process and the resolver" },
	{ "kill getpid getpgid getsid",	ALLOW,	ALWAYS, "ending the processes that the command left" },
	{ "openat",			ALLOW,	ONLY_READS(2), "listing processes, and directories that are to be removed" },
	{ "read getdents64 newfstatat fstat",
					ALLOW,	ALWAYS, "listing processes, and directories that are to be removed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libc checks a directory's descriptor" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libc marks a directory's descriptor close-on-exec" },
	{ "unlinkat",			ALLOW,	ALWAYS, "removing the temporary directory, and caches and copies that have expired" },
	{ "renameat renameat2",		REFUSE,	ALWAYS, "removal tries to move a very deep directory up" },
	{ "fchmod fchmodat",		ALLOW,	ALWAYS, "opening directories that the command closed, to remove them" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "clock_gettime clock_nanosleep poll ppoll restart_syscall",
					ALLOW,	ALWAYS, "waiting for killed processes to end" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct syscall_rule agent_wait_syscalls[] = {
	{ "wait4 rt_sigprocmask rt_sigtimedwait",
					ALLOW,	ALWAYS, "waiting for the inner process and the resolver" },
	{ "kill getpid getpgid getsid",	ALLOW,	ALWAYS, "ending the processes that the agent left" },
	{ "openat openat2 readlink readlinkat read getdents64 newfstatat fstat",
					ALLOW,	ALWAYS, "reading the agent's login, through no link; listing processes and directories" },
	{ "write fsync mkdirat renameat renameat2",
					ALLOW,	ALWAYS, "replacing the files of the agent's login" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libc checks a directory's descriptor" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libc marks a directory's descriptor close-on-exec" },
	{ "unlinkat fchmod fchmodat",	ALLOW,	ALWAYS, "removing the temporary directory, and caches that have expired" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "clock_gettime clock_nanosleep poll ppoll restart_syscall",
					ALLOW,	ALWAYS, "waiting for killed processes to end" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct syscall_rule tier_syscalls[] = {
	{ "ptrace process_vm_readv process_vm_writev",
					DENY,	ALWAYS, "other processes' memory" },
	{ "kcmp",			DENY,	ALWAYS, "other processes' descriptors" },
	{ "bpf perf_event_open",	DENY,	ALWAYS, "watches the whole machine" },
	{ "userfaultfd",		DENY,	ALWAYS, "a tool for kernel exploits" },
	{ "keyctl add_key request_key",	DENY,	ALWAYS, "the user's keyrings" },
	{ "mount umount2 pivot_root chroot open_tree open_tree_attr move_mount "
	  "mount_setattr fsopen fsconfig fsmount fspick",
					DENY,	ALWAYS, "changing mounts would uncover a hidden path" },
	{ "open_by_handle_at",		DENY,	ALWAYS, "opens a file without its path" },
	{ "setns",			DENY,	ALWAYS, "would leave the namespaces" },
	{ "unshare clone",		DENY,	ARG_HAS(0, CLONE_NEWUSER), "a new user namespace would give the command capabilities" },
	{ "clone3",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ "io_uring_setup io_uring_enter io_uring_register",
					ABSENT,	ALWAYS, "io_uring makes calls that seccomp cannot see" },
	{ "init_module finit_module delete_module kexec_load kexec_file_load",
					DENY,	ALWAYS, "code for the kernel" },
	{ "ioctl",			DENY,	ARG_IS(1, TIOCSTI), "types into the user's terminal" },
	{ "ioctl",			DENY,	ARG_IS(1, TIOCLINUX), "types into the user's terminal" },
	{ "chmod fchmod",		DENY,	ARG_HAS(1, S_ISUID), "Landlock would let root make any program set-uid" },
	{ "fchmodat",			DENY,	ARG_HAS(2, S_ISUID), "Landlock would let root make any program set-uid" },
	{ "fchmodat2",			ABSENT,	ALWAYS, "libc falls back to fchmodat, which cannot set the set-uid bit here" },
	{ 0 }
};

static const struct syscall_rule git_syscalls[] = {
	{ "socket",			DENY,	ALWAYS, "reading a commit takes no connection" },
	{ "socketpair",			REFUSE,	KIND_IS(AF_UNIX, SOCK_DGRAM), "it could send to any program's socket, without connect()" },
	{ "socketpair",			REFUSE,	KIND_IS(AF_UNIX, SOCK_RAW), "Linux takes it for SOCK_DGRAM, which needs no connect()" },
	{ "pidfd_getfd",		DENY,	ALWAYS, "other processes' descriptors" },
	{ 0 }
};

static const struct syscall_rule command_syscalls[] = {
	{ "pidfd_getfd",		DENY,	ALWAYS, "other processes' descriptors" },
	{ "prlimit64",			ALLOW,	ARG_IS(0, 0), "its own limits" },
	{ "prlimit64",			DENY,	ALWAYS, "a low limit would keep the inner process from undoing a change" },
	{ "seccomp",			DENY,	ARG_HAS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER), "it could answer its own questions, once the inner process had gone" },
	{ 0 }
};

static const struct syscall_rule datagram_syscalls[] = {
	{ "socket socketpair",		REFUSE,	KIND_IS(AF_UNIX, SOCK_DGRAM), "it could send to any program's socket, without connect()" },
	{ "socket socketpair",		REFUSE,	KIND_IS(AF_UNIX, SOCK_RAW), "Linux takes it for SOCK_DGRAM, which needs no connect()" },
	{ 0 }
};

static const struct syscall_rule substitute_syscalls[] = {
	{ "socket",			ASK,	KIND_IS(AF_INET, SOCK_STREAM), "it is given a TCP socket on which no other machine can reach it" },
	{ "socket",			ASK,	KIND_IS(AF_INET6, SOCK_STREAM), "it is given a TCP socket on which no other machine can reach it" },
	{ "bind",			ASK,	ALWAYS, "always allowed; for an allowed 0.0.0.0:PORT it is given a socket that others can reach" },
	{ 0 }
};

/*
 * The command never executes connect(). The inner process reads the address once, checks that copy,
 * and makes the call for it. So no other thread can change what was checked.
 */
static const struct syscall_rule network_syscalls[] = {
	{ "socket socketpair",		ALLOW,	ARG_IS(0, AF_UNIX), "its own processes talk to each other" },
	{ "socket",			ALLOW,	SOCKET_IS(AF_INET, SOCK_STREAM, 0), "TCP" },
	{ "socket",			ALLOW,	SOCKET_IS(AF_INET, SOCK_STREAM, IPPROTO_TCP), "TCP" },
	{ "socket",			ALLOW,	SOCKET_IS(AF_INET6, SOCK_STREAM, 0), "TCP" },
	{ "socket",			ALLOW,	SOCKET_IS(AF_INET6, SOCK_STREAM, IPPROTO_TCP), "TCP" },
	{ "socket",			ALLOW,	SOCKET_IS(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), "listing the machine's interfaces" },
	{ "socket",			ALLOW,	SOCKET_IS(AF_NETLINK, SOCK_DGRAM, NETLINK_ROUTE), "listing the machine's interfaces" },
	{ "socket",			ASK,	{ "arg1 is SOCK_DGRAM", 1, 0xf, SOCK_DGRAM }, "it is given a UDP socket that cannot send; Java lists interfaces with one" },
	{ "socket socketpair",		REFUSE,	ALWAYS, "any other kind of socket is a way around the checks" },
	{ "connect",			ASK,	ALWAYS, "made only to its sandbox's server, its own listeners, and what was allowed" },
	{ "listen",			ASK,	ALWAYS, "made for this machine alone, and noted as the command's own" },
	{ "sendto sendmmsg",		DENY,	ARG_HAS(3, MSG_FASTOPEN), "TCP Fast Open connects without connect()" },
	{ "sendmsg",			DENY,	ARG_HAS(2, MSG_FASTOPEN), "TCP Fast Open connects without connect()" },
	{ "setsockopt",			DENY,	OPTION_IS(IPPROTO_TCP, TCP_FASTOPEN_CONNECT), "TCP Fast Open connects without connect()" },
	{ "sendto",			ALLOW,	ARG_IS(4, 0), "sending on a connection" },
	{ "sendto",			ASK,	ALWAYS, "so that the result can name where UDP was meant to go" },
	{ "setsockopt",			DENY,	OPTION_IS(IPPROTO_IP, IP_OPTIONS), "a source route sends packets by way of another host" },
	{ "setsockopt",			DENY,	OPTION_IS(IPPROTO_IPV6, IPV6_RTHDR), "a source route sends packets by way of another host" },
	{ "setsockopt",			DENY,	OPTION_IS(IPPROTO_IPV6, IPV6_2292PKTOPTIONS), "a source route sends packets by way of another host" },
	{ 0 }
};

static const struct syscall_rule any_network_syscalls[] = {
	{ "connect",			ASK,	ALWAYS, "always allowed; the result says whether it reached its sandbox" },
	{ 0 }
};

static const struct syscall_rule journal_syscalls[] = {
	{ "open",			ALLOW,	ONLY_READS(1), "reading changes nothing" },
	{ "openat",			ALLOW,	ONLY_READS(2), "reading changes nothing" },
	{ "open openat creat truncate mkdir mkdirat mknod mknodat rmdir unlink unlinkat rename "
	  "renameat renameat2 link linkat symlink symlinkat chmod fchmod fchmodat utimensat",
					ASK,	ALWAYS, "always allowed, once the file has been saved, to be put back" },
	{ "openat2",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ 0 }
};

static const struct syscall_rule socket_syscalls[] = {
	{ "socket",			DENY,	ARG_IS(0, AF_UNIX), "the Docker socket and the user bus" },
	{ 0 }
};

#define TRUNCATES_UNWRITTEN(index) \
	{ "arg" #index " has O_TRUNC with O_RDONLY", index, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC }

static const struct syscall_rule truncate_syscalls[] = {
	{ "truncate truncate64",	DENY,	ALWAYS, "would empty a file that the command may not write" },
	{ "open",			DENY,	TRUNCATES_UNWRITTEN(1), "would empty a file that the command may not write" },
	{ "openat",			DENY,	TRUNCATES_UNWRITTEN(2), "would empty a file that the command may not write" },
	{ "open",			DENY,	ARG_HAS(1, O_ACCMODE | O_TRUNC), "would empty a file that the command may not write" },
	{ "openat",			DENY,	ARG_HAS(2, O_ACCMODE | O_TRUNC), "would empty a file that the command may not write" },
	{ "openat2",			ABSENT,	ALWAYS, "seccomp cannot see its flags, so callers must use the older call" },
	{ 0 }
};

static const struct phase phases[] = {
	{ "scan", "in a child that looks for admin URLs in configuration files",
	  scan_syscalls, no_paths, false },
	{ "open-dump", "if it was launched to open a dump, before it does so",
	  open_syscalls, open_paths, false },
	{ "wait", "in the outer process, once it has forked the inner one and the resolver, and wiped its environment",
	  wait_syscalls, NULL, false },
	{ "agent-wait", "in place of \"wait\", if the command is an agent",
	  agent_wait_syscalls, NULL, false },
	{ "tier", "in the inner process of every tier, before the credential or the command is read",
	  tier_syscalls, NULL, true },
	{ "git", "in Git, and in any program that its configuration names, while it writes a check's base or lists its settings for an agent",
	  git_syscalls, NULL, true },
	{ "command", "in the command, in every tier",
	  command_syscalls, NULL, true, .ordered = true },
	{ "no-datagrams", "with \"network\", in the landlock tier below ABI 9, and the namespaces tier below ABI 6",
	  datagram_syscalls, NULL, true, .ordered = true },
	{ "substitutes", "with \"network\", where pidfd_getfd is refused, as in Docker",
	  substitute_syscalls, NULL, true, .ordered = true },
	{ "network", "in the command, in both confined tiers",
	  network_syscalls, NULL, true, .ordered = true },
	{ "any-network", "in the command, in place of \"network\", if the network is `any` or the tier is host",
	  any_network_syscalls, NULL, true, .ordered = true },
	{ "journal", "in a command of check_migration, where no overlay can take its changes",
	  journal_syscalls, NULL, true, .ordered = true },
	{ "no-sockets", "in the landlock tier below ABI 9, if the network is `any` and PGSANDBOX_EXEC_SOCKETS is unset",
	  socket_syscalls, NULL, true },
	{ "no-truncate", "in the landlock tier below ABI 3",
	  truncate_syscalls, NULL, true },
	{ 0 }
};
/* clang-format on */

const struct policy exec_policy = {
	.comm = "pgsb-exec",
	.holds = "one sandbox role's credential",
	.capabilities = "kept until the tier is built; then none, but for those listed below",
	.verbs = verbs,
	.phases = phases,
	.lists = exec_lists,
};
