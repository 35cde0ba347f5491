/* Read-only mode: one read-only transaction that no statement can leave, always rolled back. */
#ifndef WORKERS_SQL_RUN_READONLY_H
#define WORKERS_SQL_RUN_READONLY_H

#include "workers/sql/run/fetch.h"

MUST_USE bool readonly_begin(struct task *t, PGconn *conn);
/* Whether a statement begins, ends or alters a transaction, or is about a savepoint. */
bool controls_transaction(const struct statement *statement);
/* Refuses, before it runs, a statement that would end or loosen the transaction. */
MUST_USE bool readonly_admit(struct task *t, const struct statement *statement);
/* Works as fetch_run() does, but runs a query through a cursor, to stop at the row limit. */
MUST_USE bool readonly_fetch(PGconn *conn, const char *sql, struct pg_params params,
			     const struct statement *statement, const struct fetch_limits *limits,
			     struct fetch *f);
/* Changes the code to readonly_violation if only this mode caused the server's error. */
void readonly_classify(struct task *t);

#endif
