/* Sets aside the findings that a migration's author has accepted. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_ACCEPTANCES_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_ACCEPTANCES_H

#include "supervisor/front/tools/migration/check.h"

/* Checks the acceptances of the input and of project.json, before any work is done. */
MUST_USE bool migration_check_acceptances(struct migration_check *check);
/*
 * Gives the findings their `file` and `line`, and those that are accepted `acceptedBy` and
 * `reason`. Adds a finding for each acceptance that matches none. Call it once all are known.
 */
MUST_USE bool migration_accept(struct migration_check *check);

#endif
