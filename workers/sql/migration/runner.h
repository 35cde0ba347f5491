/* Runs a migration that is given as SQL. Given a trace, it probes after each statement. */
#ifndef WORKERS_SQL_MIGRATION_RUNNER_H
#define WORKERS_SQL_MIGRATION_RUNNER_H

#include "workers/sql/session/session.h"

/*
 * Runs a script, or its Up half, with no probes, and then `epilogue` before the last commit. If a
 * statement fails, the task's result has `failure`, with `message`, `sqlstate` and perhaps `line`.
 */
void runner_apply(struct task *t, struct session *session, const char *script,
		  const char *epilogue);

#endif
