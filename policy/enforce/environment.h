/* Wiping the environment of a process that a worker has forked, or that has no more use for it. */
#ifndef POLICY_ENFORCE_ENVIRONMENT_H
#define POLICY_ENFORCE_ENVIRONMENT_H

#include "ipc/wire/verb.h"

/* Removes every variable, and wipes it from memory. */
void environment_wipe(void);
/* Does so for the variables that the role's policy does not keep. */
void environment_keep_only(enum role role);

#endif
