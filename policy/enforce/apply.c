#include "ipc/wire/launch_limits.h"
#include "policy/enforce/policy.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "ipc/base/text.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/privilege.h"
#include "policy/enforce/seccomp.h"

const struct policy *const policies[ROLE_COUNT] = {
	[ROLE_SUPERVISOR] = &supervisor_policy,
	[ROLE_FRONT] = &front_policy,
	[ROLE_ADMIN] = &admin_policy,
	[ROLE_SQL] = &sql_policy,
	[ROLE_REPO] = &repo_policy,
	[ROLE_EXEC] = &exec_policy,
	[ROLE_DUMP] = &dump_policy,
	[ROLE_CLUSTER] = &cluster_policy,
	[ROLE_SETUP] = &setup_policy,
	[ROLE_INSTALL] = &install_policy,
	[ROLE_NET] = &net_policy,
	[ROLE_INSPECT] = &inspect_policy,
	[ROLE_RESOLVER] = &resolver_policy,
	[ROLE_DEDICATED] = &dedicated_policy,
	[ROLE_LEASE] = &lease_policy,
	[ROLE_OBSERVER] = &observer_policy,
};

static bool kill_unlisted;

void policy_read_settings(void)
{
	const char *mode = getenv("PGSANDBOX_SECCOMP");

	kill_unlisted = text_equal(mode, "kill");
	if (!kill_unlisted && !text_blank(mode))
		die("PGSANDBOX_SECCOMP must be \"kill\" or unset");
}

bool policy_kills_unlisted(void)
{
	return kill_unlisted;
}

static bool apply_limits(struct task *t, const struct limit_rule *rule)
{
	for (; rule && rule->name; rule++) {
		struct rlimit limit;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
		if (rule->resource == RLIMIT_DATA || rule->resource == RLIMIT_AS)
			continue; /* the shadow memory alone is past any limit */
#endif
		if (getrlimit(rule->resource, &limit) != 0)
			limit.rlim_max = rule->value;
		if (rule->value < limit.rlim_max)
			limit.rlim_max = rule->value;
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(rule->resource, &limit) != 0)
			return fail(t, E_POLICY_FAILED, "cannot set the %s limit: %s", rule->name,
				    strerror(errno));
	}
	return true;
}

/* Landlock cannot grant a single abstract socket, so one that is bound, as @NAME, keeps them all.
 */
static uint64_t denied_sockets(const struct path_rule *rule, const struct path_binding *b)
{
	while (rule->path && rule->access != CONNECT)
		rule++;
	for (; rule->path && b && b->variable; b++)
		if (text_equal(b->variable, rule->path) && b->path && b->path[0] == '@')
			return RIGHT_CONNECT_UNIX | KEEP_ABSTRACT_SOCKETS;
	return rule->path ? RIGHT_CONNECT_UNIX : 0;
}

static bool apply_paths(struct task *t, const struct path_rule *rule,
			const struct path_binding *bindings)
{
	static const uint64_t access_rights[] = { [READ] = RIGHTS_READ,
						  [RUN] = RIGHT_READ_FILE | RIGHT_EXECUTE,
						  [REPLACE] = RIGHT_MAKE_REG | RIGHT_WRITE_FILE |
							      RIGHT_REMOVE_FILE,
						  [READ_WRITE] = RIGHTS_READ_WRITE,
						  [REMOVE_EMPTY] = RIGHT_REMOVE_DIR,
						  [CONNECT] = RIGHT_CONNECT_UNIX };
	AUTO_FD int ruleset = -1;

	if (!rule || landlock_abi() == 0)
		return true; /* `pgsandbox policy` and doctor report a kernel without Landlock */
	if (!landlock_begin(t, RIGHTS_FILES | denied_sockets(rule, bindings), &ruleset))
		return false;
	for (; rule->path; rule++) {
		const uint64_t rights = access_rights[rule->access];

		if (rule->path[0] != '$' && !landlock_allow(t, ruleset, rule->path, rights))
			return false;
		for (const struct path_binding *b = bindings; b && b->variable; b++)
			if (text_equal(b->variable, rule->path) && b->path &&
			    !landlock_allow(t, ruleset, b->path, rights))
				return false;
	}
	return landlock_enforce(t, ruleset);
}

/*
 * In a confined command, the exec worker makes the connections, and reads each address from the
 * caller's memory. A client's net worker holds only a token that came from that command.
 */
static bool must_be_readable(enum role role)
{
	return role == ROLE_NET && launch_limits.is_client &&
	       prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L) > 0;
}

bool policy_enter(struct task *t, enum role role, const struct path_binding *bindings)
{
	const struct policy *policy = policies[role];

	if (prctl(PR_SET_DUMPABLE, (long)must_be_readable(role), 0L, 0L, 0L) != 0)
		return fail(t, E_POLICY_FAILED, "cannot forbid tracing: %s", strerror(errno));
	if (!apply_limits(t, policy->limits))
		return false;
	if (policy->unfiltered)
		return true;
	/* Paths first: root needs its capabilities to open them. */
	return privilege_forbid_gain(t) && apply_paths(t, policy->phases[0].paths, bindings) &&
	       privilege_drop_capabilities(t) && filter_load(t, policy->phases, kill_unlisted);
}

static const struct phase *find_phase(struct task *t, enum role role, const char *name)
{
	for (const struct phase *phase = policies[role]->phases; phase && phase->name; phase++)
		if (text_equal(phase->name, name))
			return phase;
	task_set_error(t, E_POLICY_FAILED, "the %s policy has no phase %s", role_names[role], name);
	return NULL;
}

bool policy_tighten_for(struct task *t, enum role role, const char *name,
			const struct path_binding *bindings)
{
	const struct phase *phase = find_phase(t, role, name);

	return phase && apply_paths(t, phase->paths, bindings) &&
	       ((phase->deny_list && !phase->syscalls->names) ||
		filter_load(t, phase, kill_unlisted));
}

bool policy_tighten(struct task *t, enum role role, const char *name)
{
	return policy_tighten_for(t, role, name, NULL);
}

bool policy_tighten_ordered(struct task *t, enum role role, const char *const *names, int *asked)
{
	AUTO_BUF struct buf program = { 0 };
	bool asks = false;

	for (; *names; names++) {
		const struct phase *phase = find_phase(t, role, *names);

		if (!phase || !filter_compile_ordered(t, phase, &program))
			return false;
		for (const struct syscall_rule *rule = phase->syscalls; rule->names; rule++)
			asks |= rule->action == ASK;
	}
	*asked = -1;
	return filter_load_ordered(t, &program, asks ? asked : NULL);
}

bool policy_accepts(enum role role, enum role from, enum verb verb)
{
	for (const struct verb_rule *rule = policies[role]->verbs; rule->verb != VERB_NONE; rule++)
		if (rule->verb == verb && rule->from == from)
			return true;
	return false;
}

enum callers policy_callers(enum verb verb)
{
	for (const struct verb_rule *rule = admin_policy.verbs; rule->verb != VERB_NONE; rule++)
		if (rule->verb == verb && rule->from == ROLE_FRONT)
			return rule->callers;
	return OPERATOR;
}

static bool has_rule(const struct environment_rule *rule, const char *entry, bool name_only)
{
	const char *equals = strchrnul(entry, '=');
	AUTO_FREE char *name = xstrndup(entry, (size_t)(equals - entry));

	for (; rule && rule->name; rule++)
		if (rule->name_only == name_only && fnmatch(rule->name, name, 0) == 0 &&
		    (!rule->value ||
		     (*equals && fnmatch(rule->value, equals + 1, FNM_EXTMATCH) == 0)))
			return true;
	return false;
}

bool policy_keeps_variable(enum role role, const char *entry)
{
	return !policies[role]->environment || has_rule(policies[role]->environment, entry, false);
}

bool policy_keeps_name(enum role role, const char *entry)
{
	return has_rule(policies[role]->environment, entry, true);
}
