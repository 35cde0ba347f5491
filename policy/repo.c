/* The repo worker: parses a few files of one repository, or hashes files in it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_LAUNCH,		ROLE_FRONT, "the one repository that it will ever read" },
	{ VERB_LAUNCH_TO_WRITE,	ROLE_FRONT, "the one repository, in which it is to replace project.json" },
	{ VERB_LAUNCH_TO_HASH,	ROLE_FRONT, "the one repository, in which it is to hash files or read migrations" },
	{ VERB_LAUNCH_TO_INFER,	ROLE_FRONT, "the one repository, in which it is to find the Postgres version or the migrator" },
	{ VERB_READ_PROJECT,	ROLE_FRONT, "returns the values in project.json" },
	{ VERB_INFER_VERSION,	ROLE_FRONT, "returns the Postgres version of the repository's containers, and no variable's value" },
	{ VERB_DETECT_MIGRATOR,	ROLE_FRONT, "returns values for project.json: paths, and names of variables, scripts, roles and extensions" },
	{ VERB_WRITE_PROJECT,	ROLE_FRONT, "stores values in project.json" },
	{ VERB_HASH_FILES,	ROLE_FRONT, "hashes a template's key files; only hashes go back" },
	{ VERB_LIST_MIGRATIONS,	ROLE_FRONT, "returns the names of the .sql files that a plain folder applies" },
	{ VERB_LIST_INVENTORY,	ROLE_FRONT, "returns the names and hashes of the files in migrationPaths" },
	{ VERB_READ_MIGRATION,	ROLE_FRONT, "returns one file of the repository, whose real name must end in .sql" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "HOME",	"to expand ~, and to recognise the home directory, which is never written" },
	{ "PATH",	"to recognise a directory of programs, which is never written" },
	{ "TMPDIR",	"to recognise the tree of a migration check's base" },
	{ "PGSANDBOX_EXEC_HIDE_PATHS",	"what is hidden from commands is not returned as a migration" },
	{ "COMPOSE_FILE",		"Compose: which files make up the project" },
	{ "COMPOSE_PATH_SEPARATOR",	"Compose: the separator in COMPOSE_FILE" },
	{ "COMPOSE_PROFILES",		"Compose: which services start" },
	{ "PG",		"Compose: may choose an image's version" },
	{ "*VERSION",	"Compose: may choose an image's version" },
	{ "*_VER",	"Compose: may choose an image's version" },
	{ "*MAJOR",	"Compose: may choose an image's version" },
	{ "*TAG",	"Compose: may choose an image's version" },
	{ "*IMAGE",	"Compose: may choose an image" },
	{ "*",		"Compose: such a value is a version, and too short to be a secret",
	  .value = "?(postgres:|pg)[1-9][0-9]?(.[0-9]?([0-9]))?(-alpine|-bookworm|-trixie)" },
	{ "*",		"Compose: an image's default does not apply if its variable is set",
	  .name_only = true },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold the repository's files" },
	{ LIMIT(NPROC),		0,		"this worker starts no process" },
	{ LIMIT(NOFILE),	1024,		"a channel and a few files, whatever their descriptor numbers" },
	{ LIMIT(DATA),		MIB(208),	"the trees of a few files of 1 MiB" },
	{ LIMIT(FSIZE),		MIB(16),	"project.json is small" },
	{ LIMIT(CPU),		20,		"seconds; a stranger may have written the files" },
	{ 0 }
};

#define READS_NO_LINK \
	{ "arg2 is O_RDONLY with O_NOFOLLOW", 2, O_ACCMODE | O_CREAT | O_TRUNC | O_NOFOLLOW, O_NOFOLLOW }

/* Phases only take away, so the first holds what any of the other three needs. */
static const struct syscall_rule start_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "read",			ALLOW,	ALWAYS, "reading the repository's files" },
	{ "lseek",			ALLOW,	ALWAYS, "a Compose or .env file may be read twice" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "getrandom",			ALLOW,	ALWAYS, "json-c seeds its hash; a temporary name" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "malloc near the data limit; nothing becomes executable" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ "openat",			ALLOW,	ARG_HAS(2, O_CREAT | O_EXCL), "creating the draft of project.json; never an existing file" },
	{ "write",			ALLOW,	ALWAYS, "the draft of project.json, and stderr" },
	{ "fsync",			ALLOW,	ALWAYS, "flushing the draft of project.json before it is renamed" },
	{ "renameat renameat2",		ALLOW,	ALWAYS, "renaming the draft to project.json" },
	{ "unlinkat",			ALLOW,	ALWAYS, "removing the draft of project.json after a failure" },
	{ "clock_gettime",		ALLOW,	ALWAYS, "preparedAt, where there is no vDSO" },
	{ "openat",			ALLOW,	READS_NO_LINK, "key files and Compose files; never to write, or through a link" },
	{ "getdents64",			ALLOW,	ALWAYS, "the names in a directory" },
	{ "newfstatat",			ALLOW,	ALWAYS, "whether a name is a file or a directory" },
	{ "readlink readlinkat",	ALLOW,	ALWAYS, "whether a link stays in the repository" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort asks how much memory there is" },
	{ "landlock_create_ruleset landlock_restrict_self seccomp",
					ALLOW,	ALWAYS, "entering the next phase of this policy" },
	{ 0 }
};

static const struct path_rule start_paths[] = {
	{ "$PROJECT_DIRECTORY",	REPLACE, "the repository's .pgsandbox, if launched to write" },
	{ "$REPOSITORY",	READ,	 "the repository, if launched to hash or to infer" },
	{ 0 }
};

static const struct syscall_rule write_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "read",			ALLOW,	ALWAYS, "reading the repository's files" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "getrandom",			ALLOW,	ALWAYS, "json-c seeds its hash; a temporary name" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "malloc near the data limit; nothing becomes executable" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ "openat",			ALLOW,	ARG_HAS(2, O_CREAT | O_EXCL), "creating the draft of project.json; never an existing file" },
	{ "write",			ALLOW,	ALWAYS, "the draft of project.json, and stderr" },
	{ "fsync",			ALLOW,	ALWAYS, "flushing the draft of project.json before it is renamed" },
	{ "renameat renameat2",		ALLOW,	ALWAYS, "renaming the draft to project.json" },
	{ "unlinkat",			ALLOW,	ALWAYS, "removing the draft of project.json after a failure" },
	{ "clock_gettime",		ALLOW,	ALWAYS, "preparedAt, where there is no vDSO" },
	{ 0 }
};

static const struct syscall_rule hash_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "read",			ALLOW,	ALWAYS, "reading the repository's files" },
	{ "lseek",			ALLOW,	ALWAYS, "a Compose or .env file may be read twice" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "getrandom",			ALLOW,	ALWAYS, "json-c seeds its hash; a temporary name" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "malloc near the data limit; nothing becomes executable" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ "openat",			ALLOW,	READS_NO_LINK, "key files and Compose files; never to write, or through a link" },
	{ "getdents64",			ALLOW,	ALWAYS, "the names in a directory" },
	{ "newfstatat",			ALLOW,	ALWAYS, "whether a name is a file or a directory" },
	{ "readlink readlinkat",	ALLOW,	ALWAYS, "whether a link stays in the repository" },
	{ "sysinfo",			ALLOW,	ALWAYS, "qsort asks how much memory there is" },
	{ "write",			ALLOW,	ARG_IS(0, STDERR_FILENO), "a fatal error, on stderr only" },
	{ 0 }
};

static const struct syscall_rule read_syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from pgsandbox's other processes" },
	{ "read",			ALLOW,	ALWAYS, "reading the repository's files" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "getrandom",			ALLOW,	ALWAYS, "json-c seeds its hash; a temporary name" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "malloc near the data limit; nothing becomes executable" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ "write",			ALLOW,	ARG_IS(0, STDERR_FILENO), "a fatal error, on stderr only" },
	{ 0 }
};

static const struct path_rule read_paths[] = {
	{ 0 }
};

static const struct phase phases[] = {
	{ "start", "before it reads any file; the write, hash or read phase follows at once", start_syscalls,
	  start_paths },
	{ "write", "if it was launched to write", write_syscalls, NULL },
	{ "hash", "if it was launched to hash or to infer", hash_syscalls, NULL },
	{ "read", "if it was launched only to read project.json", read_syscalls, read_paths },
	{ 0 }
};
/* clang-format on */

const struct policy repo_policy = {
	.comm = "pgsb-repo",
	.holds = "files of one repository, and no credential",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
