/* Sets the foreign keys that close a cycle, once their parents have been filled. */
#ifndef WORKERS_SQL_GENERATE_CYCLES_H
#define WORKERS_SQL_GENERATE_CYCLES_H

#include "workers/sql/generate/values.h"

/*
 * Puts off the checks of the table's late keys that are required, whose columns hold placeholders
 * until cycles_close(). Call it before any row is inserted. Sets table->unfillable if it cannot.
 */
void cycles_defer(struct generator *g, struct gen_table *table);
/*
 * Spares a table that refers to its own integer key the UPDATE, for as long as it keeps every
 * candidate: a row can then compute an earlier row's key. Call it again once it may not.
 */
void cycles_link_inline(const struct writer *w, bool keeps_all);
/* Points the table's new rows at parents. Only a required key can fail: any other stays NULL. */
MUST_USE bool cycles_close(struct generator *g, struct gen_table *table, struct foreign_key *key,
			   struct refusal *refusal);

#endif
