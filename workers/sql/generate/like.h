/* Reads a source's statistics, and makes the generated rows follow them. */
#ifndef WORKERS_SQL_GENERATE_LIKE_H
#define WORKERS_SQL_GENERATE_LIKE_H

#include "workers/sql/generate/generator.h"

/* Returns the rows that `like` and `scale` ask of a table, or -1 if the source does not say. */
int64_t like_rows(const struct generator *g, const struct gen_table *table);
/* Sets the plans' shares of NULLs and numbers of distinct values, where the source has them. */
void like_plan(const struct generator *g, struct gen_table *table);

#endif
