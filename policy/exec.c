/*
 * The exec worker and the command that it runs. The worker's outer process builds a tier; its inner
 * process lives in that tier, and watches the command. docs/reference/confinement.md explains them.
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
	{ VERB_GUARD_PATHS,	ROLE_ADMIN, "paths to hide or to show, and the server's address; read before the tier is built" },
	{ VERB_CREDENTIAL,	ROLE_ADMIN, "the one sandbox that the command may use" },
	{ VERB_TRY_TIER,	ROLE_FRONT, "builds a tier around an empty directory, for doctor, and runs no command" },
	{ VERB_RUN_COMMAND,	ROLE_FRONT, "the command to run" },
	{ VERB_SIGNAL,		ROLE_FRONT, "a signal for the command, or a new window size" },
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

static const struct syscall_rule wait_syscalls[] = {
	{ "wait4",			ALLOW,	ALWAYS, "waiting for the inner process and the resolver" },
	{ "kill getpid getpgid getsid",	ALLOW,	ALWAYS, "ending the processes that the command left" },
	{ "openat",			ALLOW,	ONLY_READS(2), "listing processes, and directories that are to be removed" },
	{ "read getdents64 newfstatat fstat",
					ALLOW,	ALWAYS, "listing processes, and directories that are to be removed" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_GETFL), "libc checks a directory's descriptor" },
	{ "fcntl",			ALLOW,	ARG_IS(1, F_SETFD), "libc marks a directory's descriptor close-on-exec" },
	{ "unlinkat",			ALLOW,	ALWAYS, "removing the temporary directory, and caches that have expired" },
	{ "fchmod fchmodat",		ALLOW,	ALWAYS, "opening directories that the command closed, to remove them" },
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
	{ "wait", "in the outer process, once it has forked the inner one and the resolver, and wiped its environment",
	  wait_syscalls, NULL, false },
	{ "tier", "in the inner process of every tier, before the credential or the command is read",
	  tier_syscalls, NULL, true },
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

const struct list_rule exec_system[] = {
	{ "/usr",			"programs and libraries" },
	{ "/bin",			"programs" },
	{ "/sbin",			"programs" },
	{ "/lib",			"libraries" },
	{ "/lib32",			"libraries" },
	{ "/lib64",			"libraries" },
	{ "/opt",			"add-on programs" },
	{ "/snap",			"Snap's programs" },
	{ "/var/lib/snapd/snap",	"Snap's programs" },
	{ "/nix/store",			"Nix's programs" },
	{ "/run/current-system",	"NixOS's programs" },
	{ "/gnu/store",			"Guix's programs" },
	{ "/var/lib/gems",		"Ruby's libraries, on Debian" },
	{ "/etc",			"settings; for root, only what every user can read" },
	{ "/etc/resolv.conf",		"host names, where the file is a link out of /etc" },
	{ "/var/lib/ca-certificates",	"the system's authorities, on SUSE" },
	{ "/var/cache/fontconfig",	"fonts, for browser tests" },
	{ "/var/lib/sss/mc",		"user names" },
	{ "/sys",			"the number of processors, and the limit on memory" },
	{ 0 }
};

/* Beside each of these, a directory on PATH is readable, and so is an installation that holds one. */
const struct list_rule exec_toolchains[] = {
	{ "~/.nvm",				"nvm" },
	{ "~/.config/nvm",			"nvm; ~/.config also stands for $XDG_CONFIG_HOME" },
	{ "$NVM_DIR",				"nvm" },
	{ "~/.volta",				"Volta" },
	{ "$VOLTA_HOME",			"Volta" },
	{ "~/.local/share/fnm",			"fnm" },
	{ "$FNM_DIR",				"fnm" },
	{ "~/.local/share/pnpm",		"pnpm, and its store" },
	{ "$PNPM_HOME",				"pnpm, and its store" },
	{ "~/.cache/node/corepack",		"the package managers that Corepack has fetched" },
	{ "$COREPACK_HOME",			"the package managers that Corepack has fetched" },
	{ "~/.yarn/berry/cache",		"the packages that Yarn's Plug'n'Play loads" },
	{ "~/.cache/ms-playwright",		"Playwright's browsers" },
	{ "$PLAYWRIGHT_BROWSERS_PATH",		"Playwright's browsers" },
	{ "~/.cache/puppeteer",			"Puppeteer's browsers" },
	{ "~/.cache/Cypress",			"Cypress's browser" },
	{ "~/.pyenv",				"pyenv" },
	{ "$PYENV_ROOT",			"pyenv" },
	{ "$VIRTUAL_ENV",			"the active virtualenv" },
	{ "~/.virtualenvs",			"virtualenvwrapper's environments" },
	{ "~/.local/share/virtualenvs",		"Pipenv's environments" },
	{ "~/.cache/pypoetry/virtualenvs",	"Poetry's environments" },
	{ "~/.local/share/uv/python",		"the Pythons that uv has fetched" },
	{ "~/.local/lib",			"what `pip install --user` and `npm --prefix ~/.local` install" },
	{ "$CONDA_PREFIX",			"the active conda environment" },
	{ "~/.conda/envs",			"conda's environments" },
	{ "~/miniconda3",			"conda, whose Python a virtualenv may use" },
	{ "~/anaconda3",			"conda, whose Python a virtualenv may use" },
	{ "~/miniforge3",			"conda, whose Python a virtualenv may use" },
	{ "~/.rbenv",				"rbenv" },
	{ "$RBENV_ROOT",			"rbenv" },
	{ "~/.rvm",				"RVM" },
	{ "~/.gem/ruby",			"the user's gems; not the key to the registry beside them" },
	{ "~/.local/share/gem/ruby",		"the user's gems; not the key to the registry beside them" },
	{ "$GEM_HOME/gems",			"the user's gems" },
	{ "$GEM_HOME/specifications",		"the user's gems" },
	{ "$GEM_HOME/extensions",		"the user's gems" },
	{ "$GEM_HOME/bundler",			"the user's gems" },
	{ "$BUNDLE_PATH/ruby",			"the gems that Bundler has installed" },
	{ "~/.asdf",				"asdf" },
	{ "$ASDF_DIR",				"asdf" },
	{ "$ASDF_DATA_DIR",			"asdf" },
	{ "~/.local/share/mise",		"mise" },
	{ "$MISE_DATA_DIR",			"mise" },
	{ "~/.config/mise/config.toml",		"the versions that mise's shims choose" },
	{ "~/.local/state/mise/trusted-configs", "the projects that mise's shims accept" },
	{ "~/.rustup",				"rustup" },
	{ "$RUSTUP_HOME",			"rustup" },
	{ "~/.cargo/config.toml",		"Cargo's linker and mirrors; not the credentials beside them" },
	{ "~/.cargo/config",			"Cargo's linker and mirrors; not the credentials beside them" },
	{ "~/.sdkman/candidates",		"SDKMAN" },
	{ "$SDKMAN_DIR/candidates",		"SDKMAN" },
	{ "$JAVA_HOME",				"Java" },
	{ "$MAVEN_HOME",			"Maven" },
	{ "$M2_HOME",				"Maven" },
	{ "$GRADLE_HOME",			"Gradle" },
	{ "$GOROOT",				"Go" },
	{ "$DOTNET_ROOT",			".NET" },
	{ "~/.nuget/packages",			"the packages that .NET has restored" },
	{ "~/.mix/archives",			"Hex, for Elixir" },
	{ "~/.mix/elixir",			"Rebar, for Elixir" },
	{ "$SSL_CERT_FILE",			"authorities, for downloads" },
	{ "$SSL_CERT_DIR",			"authorities, for downloads" },
	{ "$NODE_EXTRA_CA_CERTS",		"authorities, for downloads" },
	{ "$REQUESTS_CA_BUNDLE",		"authorities, for downloads" },
	{ "~/.postgresql/root.crt",		"the authorities of the sandbox's server" },
	{ "~/.postgresql/root.crl",		"the server certificates that have been revoked" },
	{ 0 }
};

const struct list_rule exec_library_paths[] = {
	{ "LD_LIBRARY_PATH",	"the libraries of a toolchain outside the system's folders" },
	{ "PYTHONPATH",		"Python's libraries" },
	{ "NODE_PATH",		"Node's libraries" },
	{ "CLASSPATH",		"Java's libraries" },
	{ "PERL5LIB",		"Perl's libraries" },
	{ "RUBYLIB",		"Ruby's libraries" },
	{ 0 }
};

const struct list_rule exec_version_files[] = {
	{ ".tool-versions",		"asdf and mise" },
	{ ".nvmrc",			"nvm and fnm" },
	{ ".node-version",		"fnm and mise" },
	{ ".python-version",		"pyenv and uv" },
	{ ".ruby-version",		"rbenv" },
	{ "rust-toolchain.toml",	"rustup" },
	{ 0 }
};

const struct list_rule exec_docker_files[] = {
	{ "~/.docker",		"Docker's contexts, plugins and logins" },
	{ "$DOCKER_CONFIG",	"Docker's contexts, plugins and logins" },
	{ 0 }
};

const struct list_rule exec_hidden[] = {
	{ "~/.pgsandbox",				"the default state directory; the one in use is hidden too" },
	{ "~/.pgpass",					"Postgres passwords" },
	{ "$PGPASSFILE",				"Postgres passwords" },
	{ "~/.pg_service.conf",				"a service file, which may hold Postgres passwords" },
	{ "$PGSERVICEFILE",				"a service file, which may hold Postgres passwords" },
	{ "$PGSYSCONFDIR/pg_service.conf",		"a service file, which may hold Postgres passwords" },
	{ "/etc/postgresql-common/pg_service.conf",	"a service file, which may hold Postgres passwords" },
	{ "~/.postgresql/postgresql.key",		"a Postgres client's key" },
	{ 0 }
};

const struct list_rule exec_sockets[] = {
	{ "/run/systemd/userdb",	"user names" },
	{ "/var/lib/sss/pipes/nss",	"user names" },
	{ 0 }
};

const struct list_rule exec_unreported_sockets[] = {
	{ "/run/nscd",			"libc tries it for host names, and does without" },
	{ "/run/systemd",		"libc tries it for host names and for the log, and does without" },
	{ "/run/avahi-daemon",		"libc tries it for host names, and does without" },
	{ "/dev/log",			"libc tries it for the log, and does without" },
	{ "/run/dbus",			"browsers try it, and do without" },
	{ 0 }
};

const struct list_rule exec_protected[] = {
	{ ".pgsandbox/project.json",		"the commands that our tools run by default" },
	{ ".envrc",				"direnv runs it" },
	{ "mise.toml",				"mise runs its hooks when a shell enters the directory" },
	{ "mise.local.toml",			"mise runs its hooks when a shell enters the directory" },
	{ ".mise.toml",				"mise runs its hooks when a shell enters the directory" },
	{ ".mcp.json",				"the servers that Claude Code and VS Code start" },
	{ ".claude/settings.json",		"Claude Code's hooks and permissions" },
	{ ".claude/settings.local.json",	"Claude Code's hooks and permissions" },
	{ ".claude/hooks",			"the scripts that Claude Code's hooks run" },
	{ ".codex/config.toml",			"the servers that Codex starts" },
	{ ".codex/hooks.json",			"Codex's hooks" },
	{ ".cursor/mcp.json",			"the servers that Cursor starts" },
	{ ".cursor/hooks.json",			"Cursor's hooks" },
	{ ".vscode/mcp.json",			"the servers that VS Code starts" },
	{ ".vscode/tasks.json",			"the tasks that VS Code runs when it opens the folder" },
	{ ".vscode/settings.json",		"the programs that VS Code's extensions run" },
	{ ".gemini/settings.json",		"the servers that Gemini CLI starts" },
	{ "opencode.json",			"the servers that OpenCode starts" },
	{ "opencode.jsonc",			"the servers that OpenCode starts" },
	{ ".zed/settings.json",			"the servers that Zed starts" },
	{ ".roo/mcp.json",			"the servers that Roo starts" },
	{ "HEAD",				"Git would take its directory for a bare repository, and obey the config there" },
	{ ".husky",				"Git's hooks, under Husky" },
	{ ".githooks",				"Git's hooks, by custom" },
	{ ".pre-commit-config.yaml",		"Git's hooks, under pre-commit" },
	{ "lefthook.yml",			"Git's hooks, under Lefthook" },
	{ "lefthook.yaml",			"Git's hooks, under Lefthook" },
	{ ".lefthook.yml",			"Git's hooks, under Lefthook" },
	{ "lefthook-local.yml",			"Git's hooks, under Lefthook" },
	{ 0 }
};

/* So are the files that a configuration includes, its core.hooksPath, and a submodule's .git. */
const struct list_rule exec_protected_in_git[] = {
	{ "config",		"Git runs the programs that it names, such as core.fsmonitor" },
	{ "config.worktree",	"Git runs the programs that it names, such as core.fsmonitor" },
	{ "commondir",		"says where Git finds its configuration and hooks" },
	{ "hooks",		"Git runs them" },
	{ 0 }
};

const struct list_rule exec_setting_files[] = {
	{ ".env",			"may set our variables" },
	{ ".env.local",			"may set our variables" },
	{ "pgsandbox.json",		"a usual name for PGSANDBOX_CONFIG" },
	{ "pgsandbox.config.json",	"a usual name for PGSANDBOX_CONFIG" },
	{ 0 }
};

const struct list_rule exec_caches[] = {
	{ "~/.cache",			"pip, uv, Go, Yarn, Prisma and most others" },
	{ "~/.npm",			"npm and npx" },
	{ "~/.bun/install/cache",	"Bun" },
	{ "~/.cargo",			"Cargo" },
	{ "~/go/pkg",			"Go" },
	{ "~/.m2",			"Maven" },
	{ "~/.gradle",			"Gradle" },
	{ "~/.ivy2",			"sbt" },
	{ "~/.bundle/cache",		"Bundler" },
	{ 0 }
};

const struct list_rule exec_cache_variables[] = {
	{ "XDG_CACHE_HOME",	"would lead most tools away from the repository's cache" },
	{ "npm_config_cache",	"would lead npm away from the repository's cache" },
	{ "NPM_CONFIG_CACHE",	"would lead npm away from the repository's cache" },
	{ "PIP_CACHE_DIR",	"would lead pip away from the repository's cache" },
	{ "UV_CACHE_DIR",	"would lead uv away from the repository's cache" },
	{ "CARGO_HOME",		"would lead Cargo away from the repository's cache" },
	{ "GOPATH",		"would lead Go away from the repository's cache" },
	{ "GOCACHE",		"would lead Go away from the repository's cache" },
	{ "GOMODCACHE",		"would lead Go away from the repository's cache" },
	{ "GRADLE_USER_HOME",	"would lead Gradle away from the repository's cache" },
	{ 0 }
};

/*
 * These tools keep a project's libraries outside it. So that they need not download them again, the
 * user's own are readable, and the repository's cache starts from them.
 */
const struct list_rule exec_seeds[] = {
	{ "~/.cargo/registry/cache",	"Cargo's downloads", "Cargo.toml", "$CARGO_HOME/registry/cache" },
	{ "~/.cargo/registry/index",	"Cargo's downloads", "Cargo.toml", "$CARGO_HOME/registry/index" },
	{ "~/.cargo/git/db",		"Cargo's downloads", "Cargo.toml", "$CARGO_HOME/git/db" },
	{ "~/go/pkg/mod/cache/download", "Go's downloads", "go.mod go.work",
	  "$GOMODCACHE/cache/download $GOPATH/pkg/mod/cache/download" },
	{ "~/.m2/repository",		"Maven's downloads", "pom.xml" },
	{ "~/.m2/wrapper/dists",	"the Maven that mvnw has fetched", "mvnw" },
	{ "~/.gradle/caches/modules-2",	"Gradle's downloads", GRADLE_FILES,
	  "$GRADLE_USER_HOME/caches/modules-2" },
	{ "~/.gradle/wrapper/dists",	"the Gradle that gradlew has fetched", "gradlew",
	  "$GRADLE_USER_HOME/wrapper/dists" },
	{ 0 }
};

const struct list_rule exec_devices[] = {
	{ "/dev/null",		"a harmless device; through an unlisted one, root could read a disk" },
	{ "/dev/zero",		"a harmless device" },
	{ "/dev/full",		"a harmless device" },
	{ "/dev/random",	"a harmless device" },
	{ "/dev/urandom",	"a harmless device" },
	{ "/dev/tty",		"the command's own terminal, if it was given one" },
	{ "/dev/ptmx",		"new terminals" },
	{ "/dev/pts",		"new terminals; private in the namespaces tier" },
	{ "/dev/shm",		"Python's multiprocessing; private in the namespaces tier" },
	{ 0 }
};

const struct list_rule exec_system_trees[] = {
	{ "/usr",	"programs" },
	{ "/bin",	"programs" },
	{ "/sbin",	"programs" },
	{ "/lib",	"libraries" },
	{ "/lib32",	"libraries" },
	{ "/lib64",	"libraries" },
	{ "/snap",	"programs" },
	{ "/nix",	"programs" },
	{ "/etc",	"settings" },
	{ "/boot",	"the kernel" },
	{ "/dev",	"the kernel" },
	{ "/proc",	"the kernel" },
	{ "/sys",	"the kernel" },
	{ "/run",	"running services" },
	{ "/var/spool",	"jobs that run later" },
	{ "/var/cache",	"packages that root installs" },
	{ "/var/log",	"logs" },
	{ 0 }
};

const struct list_rule exec_shared_folders[] = {
	{ "/",			"holds everything" },
	{ "/home",		"holds more than one project" },
	{ "/opt",		"holds more than one project" },
	{ "/srv",		"holds more than one project" },
	{ "/mnt",		"holds more than one project" },
	{ "/media",		"holds more than one project" },
	{ "/run/media",		"holds more than one project" },
	{ "/tmp",		"holds more than one project" },
	{ "/dev/shm",		"holds more than one project" },
	{ "/var",		"holds more than one project" },
	{ "/var/lib",		"holds more than one project" },
	{ "/var/tmp",		"holds more than one project" },
	{ "/usr/src",		"holds more than one project; containers often work in /usr/src/app" },
	{ "/usr/local/src",	"holds more than one project; containers often work in /usr/src/app" },
	{ 0 }
};

const struct list_rule exec_project_marks[] = {
	{ ".git",			"Git" },
	{ ".pgsandbox/project.json",	"pgsandbox" },
	{ "package.json",		"Node" },
	{ "pyproject.toml",		"Python" },
	{ "manage.py",			"Django" },
	{ "alembic.ini",		"Alembic" },
	{ "Gemfile",			"Ruby" },
	{ "go.mod",			"Go" },
	{ "Cargo.toml",			"Rust" },
	{ "pom.xml",			"Maven" },
	{ "build.gradle",		"Gradle" },
	{ "build.gradle.kts",		"Gradle" },
	{ "composer.json",		"PHP" },
	{ "mix.exs",			"Elixir" },
	{ 0 }
};

/*
 * Besides the two lists above, repoPath is no repository if it is or holds a home directory, or is
 * in a program's own folder: ~/.NAME, /var/lib/NAME, or one of these, relative to a directory on
 * PATH. A Git checkout inside such a folder is a repository, except in ~/.config.
 */
const struct list_rule exec_beside_path[] = {
	{ "../lib",	"a program on PATH is often a link into it, as npm is" },
	{ "../libexec",	"helpers of the programs on PATH" },
	{ "../share",	"scripts and data of the programs on PATH" },
	{ 0 }
};

/*
 * A command could plant a program for a later, unconfined process to run. So no directory on PATH
 * is searched for Postgres or a package manager if it has one of these in its path, or is in a
 * repository.
 */
const struct list_rule exec_distrusted_folders[] = {
	{ "/node_modules/",	"a repository's dependencies" },
	{ "/.cache/",		"any user's caches" },
	{ 0 }
};

const struct list_rule exec_repository_marks[] = {
	{ ".git",			"a Git checkout" },
	{ ".pgsandbox/project.json",	"a directory that prepare_for_repo has written to" },
	{ 0 }
};

const struct list_rule exec_outer_capabilities[] = {
	{ "cap_dac_override",	"removing temporary files that the command gave to another user" },
	{ "cap_fowner",		"removing temporary files that the command gave to another user" },
	{ 0 }
};

const struct list_rule exec_root_capabilities[] = {
	{ "cap_dac_override",	"writing in a repository that another user owns" },
	{ "cap_fowner",		"writing in a repository that another user owns" },
	{ "cap_chown",		"writing in a repository that another user owns" },
	{ 0 }
};

const struct list_rule exec_root_capabilities_landlock[] = {
	{ "cap_dac_override",	"writing in another user's repository; Landlock restrains it, unlike cap_chown" },
	{ 0 }
};

const struct list_rule exec_passed_variables[] = {
	{ "PATH",			"finding programs" },
	{ "HOME",			"tools' settings and caches" },
	{ "USER",			"the user's name" },
	{ "LOGNAME",			"the user's name" },
	{ "SHELL",			"npm scripts and make" },
	{ "LANG",			"the locale" },
	{ "LANGUAGE",			"the locale" },
	{ "LC_*",			"the locale" },
	{ "TZ",				"the time zone" },
	{ "XDG_CACHE_HOME",		"tools' folders" },
	{ "XDG_CONFIG_HOME",		"tools' folders" },
	{ "XDG_DATA_HOME",		"tools' folders" },
	{ "LD_LIBRARY_PATH",		"toolchains outside the system's folders" },
	{ "SSL_CERT_FILE",		"authorities, for downloads" },
	{ "SSL_CERT_DIR",		"authorities, for downloads" },
	{ "NODE_EXTRA_CA_CERTS",	"authorities, for downloads" },
	{ "REQUESTS_CA_BUNDLE",		"authorities, for downloads" },
	{ "VIRTUAL_ENV",		"Python" },
	{ "PYTHONPATH",			"Python" },
	{ "PYTHONHOME",			"Python" },
	{ "PYENV_*",			"Python" },
	{ "CONDA_PREFIX",		"Python" },
	{ "CONDA_DEFAULT_ENV",		"Python" },
	{ "PIP_CACHE_DIR",		"Python" },
	{ "UV_CACHE_DIR",		"Python" },
	{ "NVM_DIR",			"Node" },
	{ "NVM_BIN",			"Node" },
	{ "NVM_INC",			"Node" },
	{ "NODE_PATH",			"Node" },
	{ "VOLTA_HOME",			"Node" },
	{ "FNM_DIR",			"Node" },
	{ "PNPM_HOME",			"Node" },
	{ "COREPACK_HOME",		"Node" },
	{ "BUN_INSTALL",		"Bun" },
	{ "npm_config_cache",		"npm" },
	{ "NPM_CONFIG_CACHE",		"npm" },
	{ "JAVA_HOME",			"Java" },
	{ "CLASSPATH",			"Java" },
	{ "MAVEN_HOME",			"Java" },
	{ "M2_HOME",			"Java" },
	{ "GRADLE_HOME",		"Java" },
	{ "GRADLE_USER_HOME",		"Java" },
	{ "GOROOT",			"Go" },
	{ "GOPATH",			"Go" },
	{ "GOCACHE",			"Go" },
	{ "GOMODCACHE",			"Go" },
	{ "GOFLAGS",			"Go" },
	{ "GOTOOLCHAIN",		"Go" },
	{ "CARGO_HOME",			"Rust" },
	{ "RUSTUP_HOME",		"Rust" },
	{ "RUSTUP_TOOLCHAIN",		"Rust" },
	{ "GEM_HOME",			"Ruby" },
	{ "GEM_PATH",			"Ruby" },
	{ "RBENV_*",			"Ruby" },
	{ "BUNDLE_PATH",		"Ruby" },
	{ "DOTNET_ROOT",		".NET" },
	{ "MIX_HOME",			"Elixir" },
	{ "SDKMAN_DIR",			"Java" },
	{ "PLAYWRIGHT_BROWSERS_PATH",	"Playwright" },
	{ "ASDF_*",			"version managers" },
	{ "MISE_DATA_DIR",		"version managers" },
	{ "DOCKER_HOST",		"Docker, once its socket is allowed" },
	{ "DOCKER_CONTEXT",		"Docker, once its socket is allowed" },
	{ 0 }
};

static const struct rule_list lists[] = {
	{ "Readable: the system", exec_system },
	{ "Readable: toolchains, with what PATH, --allow-read and PGSANDBOX_EXEC_READ_PATHS name", exec_toolchains },
	{ "Variables whose directories are readable", exec_library_paths },
	{ "Readable in the repository's parent directories", exec_version_files },
	{ "Readable once PGSANDBOX_EXEC_SOCKETS names Docker's socket", exec_docker_files },
	{ "Hidden even in a readable place, with the state directory, PGSANDBOX_CONFIG, and the admin's URL and key files", exec_hidden },
	{ "Writable, with the repository and a private TMPDIR; each repository has its own", exec_caches },
	{ "Readable, as the start of the repository's caches, if the repository uses the tool", exec_seeds },
	{ "Variables that are unset, unless they lead to a writable place", exec_cache_variables },
	{ "Protected in the repository, and hidden if they hold an admin URL", exec_protected },
	{ "Protected in Git's directories; the namespaces tier makes all of .git read-only", exec_protected_in_git },
	{ "Hidden in the repository if they hold an admin URL", exec_setting_files },
	{ "Devices", exec_devices },
	{ "Unix sockets that it may use, with those in writable places and in PGSANDBOX_EXEC_SOCKETS", exec_sockets },
	{ "Unix sockets that are refused without a word in the result", exec_unreported_sockets },
	{ "No repository, nor is anything beneath", exec_system_trees },
	{ "No repository, though what is beneath may be one", exec_shared_folders },
	{ "Marks of a project, whose directories on PATH are writable", exec_project_marks },
	{ "Capabilities that root keeps in the outer process", exec_outer_capabilities },
	{ "Capabilities that root keeps where another user owns the repository", exec_root_capabilities },
	{ "Capabilities that root keeps in the landlock tier, where another user owns the repository", exec_root_capabilities_landlock },
	{ "Variables that the tools pass on, with those in PGSANDBOX_EXEC_PASS_ENV", exec_passed_variables },
	{ 0 }
};
/* clang-format on */

const struct policy exec_policy = {
	.comm = "pgsb-exec",
	.holds = "one sandbox role's credential",
	.capabilities = "kept until the tier is built; then none, but for those listed below",
	.verbs = verbs,
	.phases = phases,
	.lists = lists,
};
