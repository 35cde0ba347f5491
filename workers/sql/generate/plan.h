/* Decides where each column's values come from, so that a table's keys and foreign keys hold. */
#ifndef WORKERS_SQL_GENERATE_PLAN_H
#define WORKERS_SQL_GENERATE_PLAN_H

#include "workers/sql/generate/values.h"

/* Sets the plans of the columns and foreign keys. If it cannot, says why in table->shortfall. */
MUST_USE bool plan_table(const struct writer *w);
/* Has later tables that share a sequence with this one, which is filled, go on after its values. */
void plan_note_sequences(const struct writer *w);
/* Makes the parts of each unique key that has few values go through all their combinations. */
void plan_combinations(struct gen_table *table);

#endif
