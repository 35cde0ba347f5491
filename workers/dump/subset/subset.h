/*
 * A subset of a source: the rows that a caller chose, those that hang from them, the small tables
 * that no key links to them, and every parent that any of these needs.
 */
#ifndef WORKERS_DUMP_SUBSET_SUBSET_H
#define WORKERS_DUMP_SUBSET_SUBSET_H

#include "workers/dump/rows/rows.h"

/* Checks the job's subset against the source's catalog. Call it after any mask is planned. */
MUST_USE struct subset *subset_plan(struct task *t, const struct job *job, const struct rows *rows);
/* Finds the rows, and sets each table's filter. Call it after rows_lock(). */
MUST_USE bool subset_choose(struct task *t, struct subset *subset);
/* Puts `tables` in the result. */
void subset_report(struct task *t, const struct subset *subset);

#endif
