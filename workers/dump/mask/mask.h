/* Masks a source's rows on their way through the row copier. README.md has the method. */
#ifndef WORKERS_DUMP_MASK_MASK_H
#define WORKERS_DUMP_MASK_MASK_H

#include "workers/dump/rows/rows.h"

/*
 * Applies the job's mask to the source's catalog, and lists the columns in the result's `masked`
 * and `kept`. Unless this is a dry run, it also gives each masked column its rewriter, and lists in
 * `relaxedChecks` the CHECKs that a replacement might break.
 */
MUST_USE bool mask_plan(struct task *t, const struct job *job, const struct rows *rows);

#endif
