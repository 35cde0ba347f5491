/*
 * Builds a command's Landlock domain from its plan. Landlock can only grant access, so a secret in
 * a readable directory is hidden by granting everything around it.
 */
#ifndef WORKERS_EXEC_CONFINE_DOMAIN_H
#define WORKERS_EXEC_CONFINE_DOMAIN_H

#include "policy/enforce/landlock.h"
#include "workers/exec/confine/plan.h"

enum {
	LANDLOCK_SCOPES_ABI = 6, /* signals and abstract sockets */
	LANDLOCK_SOCKETS_ABI = 9,
};

/*
 * Restricts this process to the plan; no_new_privs must be set. `masked` says that mounts already
 * protect the hidden and read-only paths that lie in writable directories.
 */
MUST_USE bool domain_enter(struct task *t, const struct plan *plan, bool masked);
/*
 * Enters a further domain, from which the command cannot signal the process that watches it. With
 * `denies_tcp`, it also backs up the filter that leaves every connection to that process.
 */
MUST_USE bool domain_nest(struct task *t, bool denies_tcp);

#endif
