/* One step of a migration, while the timeline records it. */
#ifndef WORKERS_SQL_MIGRATION_ANALYSIS_H
#define WORKERS_SQL_MIGRATION_ANALYSIS_H

#include "workers/sql/migration/activity.h"

struct analysis {
	struct task *t;
	struct timeline *timeline;
	const struct step *step;
	const json_object *probe; /* the one after the step, or NULL */
	struct activity *activities;
	size_t count, described;
	int64_t index;
	json_object *changes; /* to all tables */
	bool is_referenced;   /* by a finding, or in changedBy */
};

/* Whether the step released its locks before they could be probed. */
bool step_locks_are_gone(const struct step *step);
/* Adds to the trace what the step's locks, and its work under them, would do to production. */
void lock_findings_add(struct analysis *an);

#endif
