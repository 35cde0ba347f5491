/*
 * Saves every row of the baseline as text, and counts how a table differs from its saved rows. A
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
/* Returns the SQL expression for a column's saved value. */
const char *rows_cell(struct task *t, const struct table *old, const struct column *column);

/* Whether row security hides rows from the migration, which runs as the table's owner. */
bool rows_are_hidden(struct comparison *cmp, const struct table *old);
int64_t rows_count(struct comparison *cmp, const struct table *now);
/* Counts the rows that were inserted or updated since the baseline was taken. */
int64_t rows_written(struct comparison *cmp, const struct table *now);
/* Counts the saved rows for which the SQL condition holds. */
int64_t rows_saved_where(struct comparison *cmp, const struct table *old, const char *condition);
/* Counts the saved rows for which the condition holds and `now` has no equal row. */
int64_t rows_missing(struct comparison *cmp, const struct table *old, const char *condition,
		     const struct table *now, struct pairing pairs);
/*
 * Matches saved rows with the table's by `key`, and compares them in `values`. Returns the result
 * of row_changes.sql, which the task owns, or NULL as a count gives -1. Either table may be NULL.
 */
const PGresult *rows_compare(struct comparison *cmp, const struct table *old,
			     const struct table *now, struct pairing key, struct pairing values);
/* Counts the rows "deleted" or "updated", by the server's statistics, which include rollbacks. */
int64_t rows_statistic(struct comparison *cmp, const struct table *old, const char *counter);
/* These count a column's distinct values: in the saved rows, and in the table. */
int64_t rows_saved_distinct(struct comparison *cmp, const struct table *old,
			    const struct column *column);
int64_t rows_distinct(struct comparison *cmp, const struct table *now, const struct column *column);
/* Reports in notChecked why the last count of a table was -1. */
void rows_report_unknown(struct comparison *cmp, const struct table *old);

#endif
