/* The supervisor: the process that the user starts. */
#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_LISTEN,			ROLE_FRONT, "as the first request of `serve` alone: binds its socket, fixes --repo-root" },
	{ VERB_START_ENDPOINT,		ROLE_FRONT, "once, under `agent run` alone: forks a second supervisor, which serves the agent" },
	{ VERB_SUSPEND,			ROLE_FRONT, "under `agent run` alone: stops its own process group, since the agent has stopped" },
	{ VERB_START_ADMIN,		ROLE_FRONT, "forks an admin worker; returns a channel to it" },
	{ VERB_READ_SETTINGS,		ROLE_FRONT, "forks an admin worker that only says whether a source allows writes" },
	{ VERB_START_SQL,		ROLE_FRONT, "forks a SQL worker; returns a channel to it" },
	{ VERB_START_REPO,		ROLE_FRONT, "forks a repo worker; under serve, only with --repo-root" },
	{ VERB_START_EXEC,		ROLE_FRONT, "forks an exec worker; under serve, only with --repo-root" },
	{ VERB_START_OBSERVER,		ROLE_FRONT, "forks the observer of a checked command; under serve, only with --repo-root" },
	{ VERB_START_NET,		ROLE_FRONT, "forks a net worker, for telemetry or for PGSANDBOX_URL" },
	{ VERB_START_INSPECT,		ROLE_FRONT, "forks an inspect worker, for doctor" },
	{ VERB_KILL_WORKER,		ROLE_FRONT, "ends a worker that does not answer" },
	{ VERB_GIVE_UP_WORKER,		ROLE_FRONT, "ends a worker, and counts it as having died" },
	{ VERB_READ_TALLY,		ROLE_FRONT, "returns a count of workers' deaths or of the pool's use, for metrics" },
	{ VERB_START_ADMIN,		ROLE_SETUP, "forks an admin worker, to start or stop clusters" },
	{ VERB_START_NET,		ROLE_SETUP, "forks a net worker, for a download or telemetry" },
	{ VERB_KILL_WORKER,		ROLE_SETUP, "ends a worker that does not answer" },
	{ VERB_GIVE_UP_WORKER,		ROLE_SETUP, "ends a worker, and counts it as having died" },
	{ VERB_CLAIM_WORKER,		ROLE_ADMIN, "returns a worker's credential channel, once" },
	{ VERB_CLAIM_LEASES,		ROLE_ADMIN, "returns an exec worker's channel for leases, once" },
	{ VERB_START_LEASE,		ROLE_ADMIN, "forks a lease worker; returns a channel to it" },
	{ VERB_START_DUMP,		ROLE_ADMIN, "forks a dump worker; returns a channel to it" },
	{ VERB_KILL_WORKER,		ROLE_ADMIN, "ends a worker whose copy was cancelled" },
	{ VERB_GIVE_UP_WORKER,		ROLE_ADMIN, "ends a worker, and counts it as having died" },
	{ VERB_START_CLUSTER_HELPER,	ROLE_ADMIN, "forks the helper of one managed cluster" },
	{ VERB_START_DEDICATED_HELPER,	ROLE_ADMIN, "forks the helper of one managed cluster's dedicated clusters; the only verb of a refill" },
	{ VERB_START_INSTALLER,		ROLE_ADMIN, "forks the installer of one Postgres major; never under serve" },
	{ VERB_NOTE_POOL_HIT,		ROLE_ADMIN, "counts a sandbox that was taken from the warm pool" },
	{ VERB_NOTE_POOL_MISS,		ROLE_ADMIN, "counts a sandbox that the warm pool could not supply" },
	{ VERB_REFILL,			ROLE_ADMIN, "forks a detached admin worker, which makes spares and ends" },
	{ 0 }
};
/* clang-format on */

const struct policy supervisor_policy = {
	.comm = "pgsandbox",
	.holds = "the admin secret, sealed, which it never reads",
	.capabilities = "kept",
	.unfiltered = "Postgres would inherit any filter or Landlock domain, and as root it needs "
		      "its capabilities to give Postgres another uid. In exchange it reads only "
		      "fixed structures of integers, the path of --repo-root, and an "
		      "agent's worktree, sandbox and token digest.",
	.verbs = verbs,
};
