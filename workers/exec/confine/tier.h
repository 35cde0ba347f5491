/* The three tiers of isolation for a command. docs/guides/test-suites.md compares them. */
#ifndef WORKERS_EXEC_CONFINE_TIER_H
#define WORKERS_EXEC_CONFINE_TIER_H

#include <sys/types.h>

#include "workers/exec/confine/plan.h"

/* Strongest first. */
enum tier {
	TIER_NAMESPACES,
	TIER_LANDLOCK,
	TIER_HOST,
};

extern const char *const tier_names[];

/*
 * Forks like fork(), and confines the child in the strongest tier that PGSANDBOX_ISOLATION allows
 * and that works here. The child has no privilege left, and its working directory is the
 * repository. Returns -1, with the error set, if no tier works.
 */
MUST_USE pid_t tier_fork(struct task *t, struct plan *plan, enum tier *tier);

#endif
