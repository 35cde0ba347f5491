/* The setupSql of explain_query: a script that runs before the plan is made, and is rolled back. */
#ifndef WORKERS_SQL_RUN_EXPLAIN_SETUP_H
#define WORKERS_SQL_RUN_EXPLAIN_SETUP_H

#include "workers/sql/session/session.h"

/* Runs the script, unless it is NULL, inside the caller's transaction, which it cannot end. */
MUST_USE bool explain_setup(struct task *t, struct session *s, const char *script);

#endif
