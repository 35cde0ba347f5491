/* The admin worker's part in cloning a masked source. The dump worker does the masking. */
#ifndef WORKERS_ADMIN_COPY_MASKED_H
#define WORKERS_ADMIN_COPY_MASKED_H

#include "ipc/args/copy.h"
#include "workers/admin/core/job.h"
#include "workers/admin/core/source.h"

/* Returns the key of every mask, which is made on first use. The task owns it. */
MUST_USE const struct secret *masked_key(struct task *t, const struct state *state);
/* Checks a mask's rules against its source, for a clone that takes no rows. */
MUST_USE bool masked_check_rules(struct task *t, const struct job *job, const struct source *source,
				 const struct pg_options *options);
/* Answers a clone's dryRun with the columns that would be masked and kept. */
MUST_USE bool masked_dry_run(struct task *t, const struct job *job, const struct copy_args *args);

#endif
