#include "ipc/wire/verb.h"

#include <ctype.h>

#include "ipc/base/task.h"

const char *const role_names[ROLE_COUNT] = {
	[ROLE_SUPERVISOR] = "supervisor",
	[ROLE_FRONT] = "front",
	[ROLE_ADMIN] = "admin",
	[ROLE_SQL] = "sql",
	[ROLE_REPO] = "repo",
	[ROLE_EXEC] = "exec",
	[ROLE_DUMP] = "dump",
	[ROLE_CLUSTER] = "cluster",
	[ROLE_SETUP] = "setup",
	[ROLE_INSTALL] = "install",
	[ROLE_NET] = "net",
	[ROLE_INSPECT] = "inspect",
	[ROLE_RESOLVER] = "resolver",
	[ROLE_DEDICATED] = "dedicated",
	[ROLE_LEASE] = "lease",
	[ROLE_OBSERVER] = "observer",
};

static const char *const verb_names[VERB_COUNT] = {
	[VERB_NONE] = "NONE",
#define MESSAGE(name) #name,
#define ADMIN(name, ...) #name,
#define SQL(name, ...) #name,
#include "ipc/wire/verbs.def"
};

const char *verb_name(struct task *t, enum verb verb)
{
	char *name = task_strdup(t, verb_names[verb]);

	for (char *c = name; *c; c++)
		*c = (char)tolower(*c);
	return name;
}
