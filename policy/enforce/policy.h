/*
 * What each process may do, as data. One file for each role holds its whole policy; apply.c
 * enforces those tables and `pgsandbox policy` prints them.
 */
#ifndef POLICY_ENFORCE_POLICY_H
#define POLICY_ENFORCE_POLICY_H

#include <sys/resource.h>

#include "ipc/base/task.h"
#include "ipc/wire/verb.h"

/* Every table ends with a zero row. */

/* Under `serve`, on whose behalf the front may send a verb to the admin worker. */
enum callers {
	OPERATOR,
	WRITERS, /* also a named token that has the group `writes` */
	TOKENS,	 /* also any named token; see workers/admin/core/identity.h */
	ANYONE,	 /* no proof is asked for */
};

struct verb_rule {
	enum verb verb;
	enum role from;
	const char *reason;
	enum callers callers;
};

/* A variable that survives the fork; the rest of the environment is wiped from memory. */
struct environment_rule {
	const char *name; /* a pattern, as for fnmatch() */
	const char *reason;
	const char *value; /* if not NULL, a pattern for FNM_EXTMATCH that the value must match */
	bool name_only;	   /* the entry is cut at its =, so getenv() does not find it */
};

struct limit_rule {
	const char *name;
	unsigned resource;
	rlim_t value;
	const char *reason;
};

#define LIMIT(resource) #resource, RLIMIT_##resource

enum syscall_action {
	ALLOW,
	REFUSE,	 /* EACCES, for a call that libraries try and can do without */
	DENY,	 /* EPERM, in a deny-list */
	ABSENT,	 /* ENOSYS, so that libc falls back to a call whose arguments a filter can see */
	PRETEND, /* succeeds, and does nothing */
	ASK,	 /* the process that watches a command answers for it; only in an ordered phase */
};

/* A condition that holds when (argument & mask) == value. With a zero mask it always holds. */
struct argument_test {
	const char *text;
	unsigned index;
	uint64_t mask; /* an ordered phase tests only its low 32 bits */
	uint32_t value;
	/* Conditions that must hold as well; only in an ordered phase. */
	struct {
		unsigned index;
		uint32_t mask;
		uint32_t value;
	} also[2];
};

/* clang-format off */
#define ALWAYS { NULL, 0, 0, 0 }
#define ARG_IS(index, value) { "arg" #index " is " #value, index, UINT32_MAX, value }
#define ARG_NULL(index) { "arg" #index " is NULL", index, UINT64_MAX, 0 }
#define ARG_HAS(index, flag) { "arg" #index " has " #flag, index, flag, flag }
#define ARG_LACKS(index, flag) { "arg" #index " lacks " #flag, index, flag, 0 }
/* clang-format on */

/* A call that is not listed fails with ENOSYS. A name that this architecture lacks is skipped. */
struct syscall_rule {
	const char *names; /* one or more calls, separated by single spaces */
	enum syscall_action action;
	struct argument_test when;
	const char *reason;
};

enum path_access {
	READ,
	RUN,	      /* one program */
	REPLACE,      /* make, write and rename files in it; read none */
	READ_WRITE,   /* files and directories; never devices, links or execution */
	REMOVE_EMPTY, /* remove empty directories, and nothing else */
	CONNECT,      /* one Unix socket; a table with such a row denies all others, from ABI 9 */
};

/* Grants access to a path and all that is beneath it. A path that does not exist grants nothing. */
struct path_rule {
	const char *path; /* or a $VARIABLE, which the process binds */
	enum path_access access;
	const char *reason;
};

/* A stage in a process's confinement. Phases stack, so a later one can only take rights away. */
struct phase {
	const char *name;
	const char *when;
	const struct syscall_rule *syscalls;
	const struct path_rule *paths;	      /* NULL where the role builds a domain of its own */
	bool deny_list;			      /* a call that is not listed is allowed */
	const struct syscall_rule *over_http; /* further calls, under `serve` alone; or NULL */
	bool ordered; /* a deny-list in which the first row that matches decides */
};

/* Any other list that a role's confinement is built from. */
struct list_rule {
	const char *name;
	const char *reason;
	const char *when;     /* files, one of which the repository must have; or NULL */
	const char *moved_to; /* patterns that are tried before `name`; or NULL */
};

struct rule_list {
	const char *title;
	const struct list_rule *rules;
};

struct policy {
	const char *comm;
	const char *holds;
	const char *capabilities; /* describes the capabilities that it keeps, or NULL */
	const char *unfiltered;	  /* why it has no phases and keeps its privileges, or NULL */
	const struct verb_rule *verbs;
	const struct environment_rule *environment; /* NULL keeps every variable */
	const struct limit_rule *limits;
	const struct phase *phases;
	const struct rule_list *lists; /* may be NULL */
};

extern const struct policy supervisor_policy, front_policy, admin_policy, sql_policy, repo_policy,
	exec_policy, dump_policy, cluster_policy, setup_policy, install_policy, net_policy,
	inspect_policy, resolver_policy, dedicated_policy, lease_policy, observer_policy;
extern const struct policy *const policies[ROLE_COUNT];

/* Calls that the sanitizers' runtime makes. Empty in any other build. */
extern const struct syscall_rule sanitizer_syscalls[];

/* Gives a $VARIABLE in a path_rule one value; it may have several. Lists end with a zero row. */
struct path_binding {
	const char *variable;
	const char *path;
};

/* Reads PGSANDBOX_SECCOMP. The tests set it to "kill", which makes an unlisted call fatal. */
void policy_read_settings(void);
bool policy_kills_unlisted(void);

/*
 * Confines this process, which must have one thread: no new privileges, no tracing, no
 * capabilities, the limits, and then the role's first phase. `bindings` may be NULL.
 */
MUST_USE bool policy_enter(struct task *t, enum role role, const struct path_binding *bindings);
/* Enters a later phase, on top of those that are in force. */
MUST_USE bool policy_tighten(struct task *t, enum role role, const char *phase);
/* Does the same for a phase whose paths have variables. */
MUST_USE bool policy_tighten_for(struct task *t, enum role role, const char *phase,
				 const struct path_binding *bindings);
/*
 * Enters ordered phases together, since the kernel lets a process have only one filter that asks.
 * `names` ends with NULL. If they have ASK rows, *asked becomes the descriptor on which to answer
 * them; otherwise it is -1.
 */
MUST_USE bool policy_tighten_ordered(struct task *t, enum role role, const char *const *names,
				     int *asked);

/* Returns true if `role` takes this verb from a process of role `from`. */
bool policy_accepts(enum role role, enum role from, enum verb verb);
/* Returns for whom the admin worker takes this verb from the front of `serve`. */
enum callers policy_callers(enum verb verb);
/* Returns true if `role` keeps this NAME=VALUE entry of the environment. */
bool policy_keeps_variable(enum role role, const char *entry);
/* Whether the role may know that a variable is set, though it does not keep it. */
bool policy_keeps_name(enum role role, const char *entry);

#endif
