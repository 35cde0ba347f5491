/* Whether policy/dedicated.c can be enforced here. */
#ifndef POLICY_ENFORCE_DEDICATED_TIER_H
#define POLICY_ENFORCE_DEDICATED_TIER_H

#include "ipc/base/task.h"

/* Fails unless this kernel, and PGSANDBOX_ISOLATION, let a Postgres be kept in its directory. */
MUST_USE bool dedicated_check_tier(struct task *t);

#endif
