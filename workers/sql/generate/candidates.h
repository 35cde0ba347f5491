/* Writes the query that makes candidate rows, by the plans of a table's columns and foreign keys.
 */
#ifndef WORKERS_SQL_GENERATE_CANDIDATES_H
#define WORKERS_SQL_GENERATE_CANDIDATES_H

#include "workers/sql/generate/values.h"

struct row_numbers {
	int64_t first, count, step;
};

/*
 * Returns a subquery for a FROM clause, named `candidate`. It has ROW_NUMBER, and the columns that
 * are marked in `wanted`; or, if that is NULL, all that are not generated.
 */
const char *candidates_query(const struct writer *w, struct row_numbers numbers,
			     const bool *wanted) NEVER_NULL;
/* Returns the condition that a row passes the table's CHECKs and partition bounds. */
const char *candidates_check(const struct writer *w) NEVER_NULL;

#endif
