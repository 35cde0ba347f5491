/* Joins a table's saved rows, `s`, with its rows now, `t`, by the primary key, in one pass. */
#ifndef WORKERS_SQL_MIGRATION_MATCHING_H
#define WORKERS_SQL_MIGRATION_MATCHING_H

#include "workers/sql/migration/pairing.h"

/* Whether the columns of the old primary key are still the primary key, and so still unique. */
bool matching_keeps_key(const struct table_change *change);
/* Returns the join, for a FROM clause, or NULL if the table has not kept a key. */
const char *matching_join(const struct table_change *change);
/* Whether the two columns' values can be compared as they are, and not as text. */
bool matching_is_direct(const struct column *column, const struct column *later);
/* Returns the SQL condition that a saved value differs from that of `later`, which may be NULL. */
const char *matching_differs(const struct table_change *change, const struct column *column,
			     const struct column *later) NEVER_NULL;
/*
 * Counts the matched rows for which each of the SQL conditions holds. Returns the counts, followed
 * by that of the saved rows with no match, or NULL if there is no key or the query failed.
 */
const int64_t *matching_count(const struct table_change *change, const json_object *conditions);

#endif
