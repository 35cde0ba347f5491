/* The input `base`: finds a branch's own migrations, and builds the starting point without them. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_BASE_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_BASE_H

#include "supervisor/front/tools/migration/check.h"

/*
 * Reads the project and its base, and fills check->branch, base_project and new_files. Adds a
 * finding for each merged migration that has changed. Does nothing without the input.
 */
MUST_USE bool migration_open_base(struct migration_check *check);
/* Returns the id of the template of the base's migrations and seed, built if need be. */
MUST_USE const char *migration_base_template(struct migration_check *check);

#endif
