/* Runs one migration on the copy, then perhaps its rollback and the migration again. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_RUNS_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_RUNS_H

#include "supervisor/front/tools/migration/check.h"

/*
 * Takes the baseline, does the runs that check->args asks for, and fills check->evidence. A run
 * that fails is a finding, and no error.
 */
MUST_USE bool migration_run_all(struct migration_check *check);
/* Only runs check->args.sql, with no baseline. It reports nothing but a failure. */
MUST_USE bool migration_apply(struct migration_check *check);

#endif
