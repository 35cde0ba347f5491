/* Reads a subset's `where`, which must be one expression, and on a masked source a harmless one. */
#ifndef WORKERS_DUMP_SUBSET_CONDITION_H
#define WORKERS_DUMP_SUBSET_CONDITION_H

#include "ipc/base/task.h"

/* Refuses a condition that would reach beyond the parentheses in which it is put. */
MUST_USE bool condition_check(struct task *t, const char *where);
/*
 * Returns the condition written anew from only constants, operators, a short list of SQL's words,
 * and the `kept` columns of `table`. `kept` is an array of names. Fails if it has anything else. So
 * the result holds no subquery, and no text that the server could read differently from us.
 */
MUST_USE const char *condition_over_kept(struct task *t, const char *where, const char *table,
					 const json_object *kept);

#endif
