/* Runs a migration that is given as SQL. Given a trace, it probes after each statement. */
#ifndef WORKERS_SQL_MIGRATION_RUNNER_H
#define WORKERS_SQL_MIGRATION_RUNNER_H

#include "ipc/sql/split.h"
#include "workers/sql/migration/timeline.h"
#include "workers/sql/session/session.h"

/* Whether a statement needs no probe. A probe before SET TRANSACTION would make that fail. */
bool runner_touches_no_table(const struct statement *statement);
/* Describes a statement for the timeline. The step borrows its text. */
struct step runner_step(enum step_kind kind, const struct statement *statement);

/*
 * Runs a script, or its Up half, with no probes, and then `epilogue` before the last commit. If a
 * statement fails, the task's result has `failure`, with `message`, `sqlstate` and perhaps `line`.
 */
void runner_apply(struct task *t, struct session *session, const char *script,
		  const char *epilogue);

#endif
