/* Inserts one table's rows, in batches. */
#ifndef WORKERS_SQL_GENERATE_FILL_H
#define WORKERS_SQL_GENERATE_FILL_H

#include "workers/sql/generate/generator.h"

/* Sets table->inserted and, if that is too few, table->shortfall. Check generator_failed(). */
void fill_table(struct generator *g, struct gen_table *table);
/* Moves the table's sequences past its values. Unlike setval() alone, a rollback undoes this. */
MUST_USE bool fill_sequences(struct generator *g, const struct gen_table *table);

#endif
