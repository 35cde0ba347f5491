/* Decides which tables to fill, with how many rows, and in what order. */
#ifndef WORKERS_SQL_GENERATE_ORDER_H
#define WORKERS_SQL_GENERATE_ORDER_H

#include "workers/sql/generate/generator.h"

/* Sets g->order, and turns off the triggers of those tables. */
MUST_USE bool order_tables(struct generator *g);

#endif
