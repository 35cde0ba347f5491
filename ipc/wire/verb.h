/* The roles of our processes, and the verbs that they exchange. policy/ says who may send what. */
#ifndef IPC_WIRE_VERB_H
#define IPC_WIRE_VERB_H

struct params;
struct task;

enum role {
	ROLE_SUPERVISOR,
	ROLE_FRONT,
	ROLE_ADMIN,
	ROLE_SQL,
	ROLE_REPO,
	ROLE_EXEC,
	ROLE_DUMP,
	ROLE_CLUSTER,
	ROLE_SETUP,
	ROLE_INSTALL,
	ROLE_NET,
	ROLE_INSPECT,
	ROLE_RESOLVER,
	ROLE_DEDICATED,
	ROLE_LEASE,
	ROLE_OBSERVER,
	ROLE_COUNT
};

enum verb {
	VERB_NONE,
#define MESSAGE(name) VERB_##name,
#define ADMIN(name, ...) VERB_##name,
#define SQL(name, ...) VERB_##name,
#include "ipc/wire/verbs.def"
	VERB_COUNT
};

extern const char *const role_names[ROLE_COUNT];
/* Returns a verb's name in lower case, such as "extend_ttl". The task owns the string. */
const char *verb_name(struct task *t, enum verb verb);

/* The inputs of each request. The struct that they decode into is in ipc/args or by the handler. */
#define ADMIN(name, inputs, ...) extern const struct params inputs;
#define SQL(name, inputs, ...) extern const struct params inputs;
#include "ipc/wire/verbs.def"

#endif
