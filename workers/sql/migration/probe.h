/* The probe: a query that shows what a transaction has locked and done so far. See README.md. */
#ifndef WORKERS_SQL_MIGRATION_PROBE_H
#define WORKERS_SQL_MIGRATION_PROBE_H

#include "workers/sql/migration/timeline.h"

/*
 * Returns the probe's SQL, which gives one JSON value, and sets its parameters, which the task
 * owns. `just_run` is the step since the timeline's last probe, or NULL. The SQL needs the search
 * path pinned to pg_catalog.
 */
const char *probe_query(struct task *t, const struct timeline *timeline,
			const struct step *just_run, bool all_tables,
			struct pg_params *params) NEVER_NULL;
/*
 * Takes a probe in the migration's session, and leaves its settings and transaction as they were.
 * The task owns the result.
 */
MUST_USE json_object *probe_take(struct task *t, PGconn *conn, const struct timeline *timeline,
				 const struct step *just_run);

#endif
