/* Reads the tables, their types and their constraints from the catalog. */
#ifndef WORKERS_SQL_GENERATE_TABLES_H
#define WORKERS_SQL_GENERATE_TABLES_H

#include "workers/sql/generate/generator.h"

/* Sets g->tables. */
MUST_USE bool generator_read_tables(struct generator *g);
/* Returns the column with that quoted name, or NULL. */
struct gen_column *generator_column(const struct gen_table *table, const char *quoted);

#endif
