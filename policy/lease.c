/*
 * The lease worker parses the HTTP requests in which a command asks for copies of its database. It
 * passes each client's socket on to an admin worker, and so never sees the answer or its password.
 */
#include <sys/mman.h>

#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_LEASE_ENDPOINT,	ROLE_ADMIN, "the socket on which one command's requests arrive" },
	{ 0 }
};

static const struct environment_rule no_variables[] = {
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE),		0,		"no core file is left in the repository" },
	{ LIMIT(NOFILE),	1024,		"its channel, and the clients that it is still reading" },
	{ LIMIT(DATA),		MIB(64),	"a command cannot make it grow without bound" },
	{ 0 }
};

static const struct syscall_rule syscalls[] = {
	{ "sendmsg recvmsg",		ALLOW,	ALWAYS, "messages to and from the admin worker" },
	{ "poll ppoll restart_syscall",	ALLOW,	ALWAYS, "waiting for clients" },
	{ "accept4",			ALLOW,	ALWAYS, "clients, on the socket that it was given" },
	{ "recvfrom sendto",		ALLOW,	ALWAYS, "reading a request, and refusing a malformed one" },
	{ "close",			ALLOW,	ALWAYS, "closing descriptors" },
	{ "brk mremap munmap",		ALLOW,	ALWAYS, "memory" },
	{ "mmap",			ALLOW,	ARG_LACKS(2, PROT_EXEC), "memory that is not executable" },
	{ "exit_group",			ALLOW,	ALWAYS, "the process ends" },
	{ 0 }
};

static const struct path_rule no_paths[] = {
	{ 0 }
};

static const struct phase phases[] = {
	{ "serve", "before it is given its socket", syscalls, no_paths },
	{ 0 }
};
/* clang-format on */

const struct policy lease_policy = {
	.comm = "pgsb-lease",
	.holds = "a command's requests for copies, and no credential",
	.verbs = verbs,
	.environment = no_variables,
	.limits = limits,
	.phases = phases,
};
