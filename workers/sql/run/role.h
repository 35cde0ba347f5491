/* The `role` of run_sql and explain_query: a caller's statements run after SET ROLE to it. */
#ifndef WORKERS_SQL_RUN_ROLE_H
#define WORKERS_SQL_RUN_ROLE_H

#include "workers/sql/session/session.h"

/*
 * Takes the role, unless it is NULL, until the session is reset. Call it outside a transaction, so
 * that no rollback undoes it.
 */
MUST_USE bool role_take(struct task *t, struct session *s, const char *role);
/* Fails if the last statement has left the role that was taken. */
MUST_USE bool role_verify(struct task *t, const struct session *s);

#endif
