/* The inspect worker: looks, for doctor, at the clients' files and at the machine. */
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_INSPECT_MACHINE,	ROLE_FRONT, "disk space, programs, and whether each policy can be entered" },
	{ VERB_INSPECT_CLIENTS,	ROLE_FRONT, "the program that each client's entry names; never its variables" },
	{ 0 }
};

static const struct environment_rule environment[] = {
	{ "HOME",		"where the clients' files and the state are" },
	{ "PGSANDBOX_HOME",	"where the clients' files and the state are" },
	{ "XDG_CONFIG_HOME",	"where the clients' files and the state are" },
	{ "CODEX_HOME",		"where the clients' files and the state are" },
	{ "CLAUDE_CONFIG_DIR",	"where the clients' files and the state are" },
	{ "GEMINI_CLI_HOME",	"where the clients' files and the state are" },
	{ "PATH",		"where an entry's program and pg_dump are" },
	{ "PGSANDBOX_POSTGRES_*", "where pg_dump may be installed" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"a core file would hold the clients' files" },
	{ LIMIT(NPROC),		0,		"this worker starts no process" },
	{ LIMIT(DATA),		MIB(512),	"a client's file may be large" },
	{ LIMIT(CPU),		20,		"seconds; a stranger may have written a project's files" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "sendmsg",			ALLOW,	ARG_LACKS(2, MSG_FASTOPEN), "the reply to the front; MSG_FASTOPEN would open a connection" },
	{ "read close",			ALLOW,	ALWAYS, "the clients' files, which were opened before this phase" },
	{ "newfstatat",			ALLOW,	ALWAYS, "whether an entry's program is there, and is this one" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "mprotect",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "malloc near the data limit; nothing becomes executable" },
	{ "restart_syscall",		ALLOW,	ALWAYS, "a wait goes on after the process was suspended" },
	{ "write",			ALLOW,	ARG_IS(0, STDERR_FILENO), "a fatal error, on stderr only" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule paths[] = {
	{ 0 }
};

static const struct phase phases[] = {
	{ "read", "before it reads any file; a look at the machine reads none, and stays outside",
	  syscalls, paths },
	{ 0 }
};
/* clang-format on */

const struct policy inspect_policy = {
	.comm = "pgsb-inspect",
	.holds = "clients' configuration files, with their secrets",
	.verbs = verbs,
	.environment = environment,
	.limits = limits,
	.phases = phases,
};
