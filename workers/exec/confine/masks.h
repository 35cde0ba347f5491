/* Applies the plan's exceptions in the namespaces tier, by mounting over each of them. */
#ifndef WORKERS_EXEC_CONFINE_MASKS_H
#define WORKERS_EXEC_CONFINE_MASKS_H

#include "workers/exec/confine/plan.h"

/* Makes the plan's programs, frozen paths and links to secrets read-only, and hides the secrets. */
MUST_USE bool masks_apply(struct task *t, const struct plan *plan);

#endif
