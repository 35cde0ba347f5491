/*
 * Sets aside the CHECKs on masked columns while the rows are loaded. No replacement can meet every
 * CHECK, and one that is broken should cost the clone that constraint's validity, not its rows.
 */
#ifndef WORKERS_DUMP_RELAX_H
#define WORKERS_DUMP_RELAX_H

#include "workers/dump/job.h"

/*
 * Drops the job's relaxed checks on `conn`, loads the row copier's script, and adds them again. One
 * that the rows break is added as NOT VALID, and listed in `skipped`.
 */
MUST_USE bool relax_load_rows(struct task *t, const struct job *job, PGconn *conn);
/* Whether the restore is of masked rows, and a replacement may be the cause of such an error. */
bool relax_blames_mask(const struct job *job, const char *sqlstate);

#endif
