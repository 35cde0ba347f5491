/* Finds an agent's profile by its name. */
#ifndef WORKERS_ADMIN_SESSION_AGENT_PROFILES_H
#define WORKERS_ADMIN_SESSION_AGENT_PROFILES_H

#include "policy/enforce/agent_profile.h"
#include "workers/admin/core/admin.h"

/* Returns the profile, or NULL with the error set. */
MUST_USE const struct agent_profile *agent_profile_find(struct task *t, const struct admin *a,
							const char *name);

#endif
