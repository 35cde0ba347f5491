/* The application's own queries, which a check prepares before and after the migration. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_APP_QUERIES_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_APP_QUERIES_H

#include "supervisor/front/tools/migration/check.h"

/* Collects them from the source and from appCommand, which gets a copy of its own. */
MUST_USE bool migration_collect_queries(struct migration_check *check);
/*
 * Tries them, and the copy's functions and triggers, before a migration. The outcomes take the
 * trace's place, and so reach the baseline.
 */
MUST_USE bool migration_try_code(struct migration_check *check);
/* Adds `appQueries` to the result, and a gap for those that could not be tried. */
MUST_USE bool migration_count_queries(struct migration_check *check);

#endif
