/* Checks check_migration's inputs, before anything is copied. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_INPUTS_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_INPUTS_H

#include "supervisor/front/tools/migration/check.h"

/* Checks that the inputs fit together. */
MUST_USE bool migration_check_inputs(struct task *t, struct migration_args *args);
/* Checks both scripts. The Down half of a migrator's file is the rollback, unless one is given. */
MUST_USE bool migration_read_scripts(struct migration_check *check);
/* Checks both commands, and reads the project if there is one to run. */
MUST_USE bool migration_prepare_commands(struct migration_check *check);

#endif
