/* Sets the variables that tell a command where its directories are. */
#ifndef WORKERS_EXEC_DIRECTORIES_H
#define WORKERS_EXEC_DIRECTORIES_H

#include "workers/exec/confine/tier.h"

/* Runs in the tier, with the repository as the working directory. */
void directories_export(struct task *t, const struct plan *plan, enum tier tier);

#endif
