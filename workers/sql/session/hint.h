/* Better hints for the mistakes that callers often make in SQL. */
#ifndef WORKERS_SQL_SESSION_HINT_H
#define WORKERS_SQL_SESSION_HINT_H

#include "ipc/sql/split.h"
#include "workers/sql/session/session.h"

/* Whether the error's hint is no longer the one that its code comes with. */
bool hint_is_specific(const struct task *t);
/* After pg_fail() with the `error` of a caller's statement, names any input that would cure it. */
void hint_remedy(struct task *t, const struct session *s, const struct statement *statement,
		 const PGresult *error);
/*
 * Improves the hint of the task's error, which a statement of `script` has caused. `params` may be
 * NULL. Looking a name up ends the open transaction, so follow this with session_reset().
 */
void hint_statement(struct task *t, const struct session *s, const char *script,
		    const struct statement *statement, const json_object *params);
/* Improves the hint if the database holds text that cannot be sent as UTF-8. */
void hint_encoding(struct task *t, const struct session *s);

#endif
