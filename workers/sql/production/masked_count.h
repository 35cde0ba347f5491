/*
 * What may be counted on a masked source: NULLs and duplicates. A count over any other condition
 * would let its author search for a value. This worker does not know which columns the mask keeps,
 * so it takes them all for masked.
 */
#ifndef WORKERS_SQL_PRODUCTION_MASKED_COUNT_H
#define WORKERS_SQL_PRODUCTION_MASKED_COUNT_H

#include "ipc/args/condition.h"

/*
 * Replaces the condition's SQL by text that is written here, from its columns' names, IS NULL, NOT,
 * AND and OR. Returns false if it needs anything else. The task owns the new text.
 */
MUST_USE bool masked_count_rewrite(struct task *t, struct condition *c);

#endif
