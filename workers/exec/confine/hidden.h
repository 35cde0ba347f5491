/*
 * Works out which paths a command may not see, although they lie in what it may read: pgsandbox's
 * own secrets, and what only root could read. These functions are called in order.
 */
#ifndef WORKERS_EXEC_CONFINE_HIDDEN_H
#define WORKERS_EXEC_CONFINE_HIDDEN_H

#include "workers/exec/confine/plan.h"

/* Returns what root can read in /etc but other users cannot, such as /etc/shadow, if we are root.
 */
json_object *hidden_find_root_only(struct task *t) NEVER_NULL;
/* Hides our own state and configuration, and the credential files that exec_lists.c lists. */
MUST_USE bool hidden_plan(struct task *t, struct plan *plan);
/* Hides what an absolute path leads to, and records the links on the way there. */
void hidden_add(struct task *t, struct plan *plan, const char *path);
/* Hides the configuration files that hold an admin URL: in `folders`, or readable by themselves. */
MUST_USE bool hidden_add_config_files(struct task *t, struct plan *plan,
				      const json_object *folders);
/* Drops the hidden paths that lie beneath others, and the links that cannot be replaced. */
void hidden_finish(struct task *t, struct plan *plan);

#endif
