/*
 * Finds the conditions that a migration has put on rows which were there before it. The copy's rows
 * have met them; production's may not.
 */
#ifndef WORKERS_SQL_MIGRATION_CONDITIONS_H
#define WORKERS_SQL_MIGRATION_CONDITIONS_H

#include "workers/sql/migration/baseline.h"

/* Notes the constraints of the baseline, in temporary tables. */
MUST_USE bool conditions_begin(struct task *t, PGconn *conn);
/*
 * Adds `demands` to the result, with these keys:
 *
 *   conditions  a list. Each has the `table`, `statementIndex` and `name` of its constraint or
 *               column, the start of the `sqlstate` that breaking it gives, and what an offending
 *               row does, in `offence`. If it can be counted, it has `countSql`, and in `request` a
 *               struct condition; otherwise `reason`. `moot` says that the migration changed the
 *               rows first, `notValid` that only a later UPDATE of a row would fail, and
 *               `ifFailed` that it holds only if a run failed on it. One with `sequence` is
 *               about the values that this has yet to give.
 *   changed     as keys, the tables whose rows or types the migration changed
 *   update      as keys, the tables in which it updated a row; and in `delete`, deleted one
 *   dropped     the columns and whole tables that it dropped while they had no rows
 */
MUST_USE bool conditions_find(struct comparison *cmp);
/* Adds that no row has a value which a sequence will give. `rows` are of sequences_ahead.sql. */
MUST_USE bool conditions_add_sequence(struct comparison *cmp, const struct table *old,
				      int64_t statement, const PGresult *rows, int row);

#endif
