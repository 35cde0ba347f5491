/* Searches for choices of values that pass a table's CHECKs. See README.md. */
#ifndef WORKERS_SQL_GENERATE_SEARCH_H
#define WORKERS_SQL_GENERATE_SEARCH_H

#include "workers/sql/generate/values.h"

/* Sets plan.choices of the columns that CHECKs read, to the best that it finds, good or not. */
void search_choices(const struct writer *w);

#endif
