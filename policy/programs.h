/* Where Postgres's programs may be taken from: never a relative path, a repository or a cache. */
#ifndef POLICY_PROGRAMS_H
#define POLICY_PROGRAMS_H

#include "ipc/task.h"

#define ANY_BIN_DIR "PGSANDBOX_POSTGRES_BIN_DIR"

/* Directories that may hold `program`, best first for `major`, which may be 0. The task owns all
 * results. */
json_object *programs_directories(struct task *t, const char *program, unsigned major) NEVER_NULL;
const char *programs_major_variable(struct task *t, unsigned major) NEVER_NULL;
/* The directory that a variable names, or NULL. */
const char *programs_setting(struct task *t, const char *name);
/* The major in the output of --version; 0 if it has none that we support. */
unsigned programs_parse_major(const char *output);

#endif
