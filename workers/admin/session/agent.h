/* The admin worker's part in `agent run`: it alone reads profiles, which widen a confinement. */
#ifndef WORKERS_ADMIN_SESSION_AGENT_H
#define WORKERS_ADMIN_SESSION_AGENT_H

#include "workers/admin/core/admin.h"

/* Adds the profile that the command line names to an exec worker's guards. */
MUST_USE bool agent_add_guards(struct task *t, const struct admin *a, struct buf *guards);
/*
 * Adds only what protects the profile's settings, for the other commands of a run: those of its
 * tools and of --migrated, which the agent can choose. Adds nothing outside a run.
 */
MUST_USE bool agent_guard_settings(struct task *t, const struct admin *a, struct buf *guards);

#endif
