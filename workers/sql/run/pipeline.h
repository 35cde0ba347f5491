/*
 * Runs a query on a kept session in one round trip. The check that the session is as new, the query
 * and the reset go to the server together, and it skips whatever follows a step that fails.
 */
#ifndef WORKERS_SQL_RUN_PIPELINE_H
#define WORKERS_SQL_RUN_PIPELINE_H

#include "ipc/args/sql.h"
#include "workers/sql/run/fetch.h"
#include "workers/sql/session/session.h"

/* Whether the script is one plain query, for which nothing need be asked of the server first. */
bool pipeline_admits(const struct session *s, const struct run_sql_args *args);
/*
 * Sends the statement on a session that is asleep. Returns false if the server has said that it
 * did not run. Otherwise the session is awake, and pipeline_fetch() must follow with the same `f`.
 */
bool pipeline_send(struct session *s, const struct statement *statement, struct fetch *f);
/* Works like fetch_run(). Sets s->kept if the session has been reset for another call. */
MUST_USE bool pipeline_fetch(struct session *s, const struct statement *statement,
			     const struct fetch_limits *limits, struct fetch *f);

#endif
