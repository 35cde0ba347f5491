/* Giving up privilege for good. */
#ifndef POLICY_PRIVILEGE_H
#define POLICY_PRIVILEGE_H

#include <sys/types.h>

#include "ipc/task.h"

/* no_new_privs: from here on, set-uid bits and file capabilities grant nothing. */
MUST_USE bool privilege_forbid_gain(struct task *t);
/* Empties every set, and the bounding set too where this process may. */
MUST_USE bool privilege_drop_capabilities(struct task *t);
/* For root: becomes that user, with no other groups and no capabilities. */
MUST_USE bool privilege_become(struct task *t, uid_t uid, gid_t gid);

#endif
