/* Tells an UPDATE that destroys a column's values from one that fills or converts them. */
#ifndef WORKERS_SQL_MIGRATION_OVERWRITTEN_H
#define WORKERS_SQL_MIGRATION_OVERWRITTEN_H

#include "workers/sql/migration/pairing.h"

/*
 * Counts the values that were erased, replaced by a constant or cut off, or returns -1. `by_key`
 * says that the primary key still finds each row. Sets *statement to the UPDATE's number, or 0.
 */
int64_t overwritten_count(const struct table_change *change, const struct column *column,
			  bool by_key, int64_t *statement);

#endif
