/*
 * Saves every row of the baseline, and counts how a table differs from its saved rows. A
 * count of -1 means that the query failed; the task has an error too only if the call must end.
 * `old` is a table of the baseline, and `now` one of the copy as it is.
 */
#ifndef WORKERS_SQL_MIGRATION_ROWS_H
#define WORKERS_SQL_MIGRATION_ROWS_H

#include "workers/sql/migration/baseline.h"

/* Two lists of SQL expressions that should be equal: over the saved cells, and over the table. */
struct pairing {
	const char *saved;
	const char *now;
};

/* An empty pairing, to add to. In its arrays, the first pair that is added has the index 2. */
#define NO_PAIRS ((struct pairing){ "NULL", "NULL" })

/* Fixes how the session prints values, and makes pg_temp.saved_rows. */
MUST_USE bool rows_begin(struct task *t, PGconn *conn);
/* Copies a table's rows into pg_temp.saved_rows, and sets its `saved` and `rows`. */
void rows_save(struct comparison *cmp, struct table *table);
/* Saves the rows of every table but the bookkeeping, and which large objects there are. */
MUST_USE bool rows_save_all(struct comparison *cmp, struct tables *tables);
/* Whether a column's type is built in and has an equality, so that no migration can affect it. */
bool rows_keep_type(const struct column *column);
/* Returns the SQL expression for a column's saved value, as text. */
const char *rows_cell(struct task *t, const struct table *old, const struct column *column);
/* Returns the same in the column's own type, if rows_keep_type(), and otherwise as text. */
const char *rows_value(struct task *t, const struct table *old, const struct column *column);
/* These return an item for FROM: the saved rows, with the alias `s`; and the table. */
const char *rows_saved_from(struct task *t, const struct table *old);
const char *rows_from(struct task *t, const struct table *table);
/* Runs a query that joins saved rows with `now`. The task owns the result, which may be NULL. */
const PGresult *rows_query(struct comparison *cmp, const struct table *now, const char *sql);

/* Whether row security hides rows from the migration, which runs as the table's owner. */
bool rows_are_hidden(struct comparison *cmp, const struct table *old);
int64_t rows_count(struct comparison *cmp, const struct table *now);
/* Counts the rows for which the SQL condition holds. */
int64_t rows_count_where(struct comparison *cmp, const struct table *now, const char *condition);
/* Counts the rows, and in *written those inserted or updated since the baseline was taken. */
int64_t rows_count_written(struct comparison *cmp, const struct table *now, int64_t *written);
/* Counts the baseline's large objects that are gone. A failure is the task's error. */
int64_t rows_unlinked(struct comparison *cmp);
/* Counts the saved rows for which the SQL condition holds. */
int64_t rows_saved_where(struct comparison *cmp, const struct table *old, const char *condition);
/* Counts the saved rows for which the condition holds and `now` has no equal row. */
int64_t rows_missing(struct comparison *cmp, const struct table *old, const char *condition,
		     const struct table *now, struct pairing pairs);
/*
 * Matches what rows_save() saved with the table's rows by `key`, and compares them in `values`.
 * Returns the result of row_changes.sql, which the task owns, or NULL as a count gives -1. Either
 * table may be NULL.
 */
const PGresult *rows_compare(struct comparison *cmp, const struct table *old,
			     const struct table *now, struct pairing key, struct pairing values);
/* Counts the rows that the first run has "deleted" or "updated", also where it rolled back. */
int64_t rows_statistic(struct comparison *cmp, const struct table *old, const char *counter);
/* These count a column's distinct values: in the saved rows, and in the table. */
int64_t rows_saved_distinct(struct comparison *cmp, const struct table *old,
			    const struct column *column);
int64_t rows_distinct(struct comparison *cmp, const struct table *now, const struct column *column);
/* Reports in notChecked why the last count of a table was -1. */
void rows_report_unknown(struct comparison *cmp, const struct table *old);

#endif
