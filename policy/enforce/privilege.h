/* Dropping capabilities and root's identity, irreversibly. */
#ifndef POLICY_ENFORCE_PRIVILEGE_H
#define POLICY_ENFORCE_PRIVILEGE_H

#include <sys/stat.h>
#include <sys/types.h>

#include "policy/enforce/policy.h"

/* Sets no_new_privs, after which set-uid bits and file capabilities grant nothing. */
MUST_USE bool privilege_forbid_gain(struct task *t);
/* Empties every capability set, and the bounding set too if this process is allowed to. */
MUST_USE bool privilege_drop_capabilities(struct task *t);
/* Drops every capability except those in `kept` that this process has. */
MUST_USE bool privilege_keep_only(struct task *t, const struct list_rule *kept);
/* Switches from root to that user, with no supplementary groups and no capabilities. */
MUST_USE bool privilege_become(struct task *t, uid_t uid, gid_t gid);
/* Switches from root to that user, with one supplementary group and no capabilities. */
MUST_USE bool privilege_become_with_group(struct task *t, uid_t uid, gid_t gid, gid_t group);
/* If we are root, switches to the directory's owner, and still ends with the parent. */
MUST_USE bool privilege_become_owner(struct task *t, const struct stat *dir);

#endif
