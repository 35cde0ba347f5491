/*
 * The home directory of a command in the landlock tier. Landlock cannot make a file absent, and
 * programs such as Git give up on a settings file that exists but cannot be read. So the command
 * gets another HOME, which holds only links to what it may use.
 */
#ifndef WORKERS_EXEC_CONFINE_HOME_H
#define WORKERS_EXEC_CONFINE_HOME_H

#include "workers/exec/confine/plan.h"

/* Builds that home, adds it and the `caches` to the plan, and points the environment at it. */
MUST_USE bool home_build(struct task *t, struct plan *plan, const json_object *caches);
/* Does the same in a directory that exists. An agent has such a home in both tiers. */
void home_link(struct task *t, struct plan *plan, const char *home, const json_object *caches);

#endif
