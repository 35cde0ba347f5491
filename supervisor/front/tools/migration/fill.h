/*
 * Generated rows for the copy's empty tables. They may break a constraint that production's rows
 * keep, so a check that fails is repeated on a new copy with fewer of them, and at last with none.
 */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_FILL_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_FILL_H

#include "supervisor/front/tools/migration/check.h"

/* Fills the empty tables of a new copy, unless the caller has turned that off. */
MUST_USE bool migration_fill(struct migration_check *check);
/*
 * Call this after the runs on a copy. Returns true if the check must start again on a new copy.
 * Otherwise check->fill.failures are now those that only generated rows caused.
 */
bool migration_refill(struct migration_check *check);
/* Whether a text has a name as a whole word, in any case. Either may be NULL. */
bool name_occurs(const char *text, const char *word);
/* Whether a failure's message or statement has the name of a table, given as schema.name. */
bool failure_names_table(const json_object *failure, const char *table);

#endif
