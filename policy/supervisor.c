/* The supervisor: the process that the user starts. */
#include "policy/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_START_ADMIN,		ROLE_FRONT, "forks an admin worker; returns a channel to it" },
	{ VERB_START_SQL,		ROLE_FRONT, "forks a SQL worker; returns a channel to it" },
	{ VERB_START_REPO,		ROLE_FRONT, "forks a repo worker; returns a channel to it" },
	{ VERB_START_EXEC,		ROLE_FRONT, "forks an exec worker; returns a channel to it" },
	{ VERB_KILL_WORKER,		ROLE_FRONT, "ends a worker that does not answer" },
	{ VERB_CLAIM_WORKER,		ROLE_ADMIN, "returns a worker's credential channel, once" },
	{ VERB_START_DUMP,		ROLE_ADMIN, "forks a dump worker; returns a channel to it" },
	{ VERB_KILL_WORKER,		ROLE_ADMIN, "ends one whose copy was cancelled" },
	{ VERB_START_CLUSTER_HELPER,	ROLE_ADMIN, "forks the helper of one managed cluster" },
	{ 0 }
};
/* clang-format on */

const struct policy supervisor_policy = {
	.comm = "pgsandbox",
	.holds = "the admin secret, in a sealed descriptor that it never reads",
	.capabilities = "kept",
	.unfiltered = "Postgres would inherit any filter or Landlock domain, and as root it needs "
		      "its capabilities to give Postgres another uid. In exchange it reads only "
		      "fixed structures of integers.",
	.verbs = verbs,
};
