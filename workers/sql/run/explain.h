/* Gets a statement's plan as JSON. The caller provides the transaction. */
#ifndef WORKERS_SQL_RUN_EXPLAIN_H
#define WORKERS_SQL_RUN_EXPLAIN_H

#include "ipc/sql/split.h"
#include "workers/sql/session/session.h"

/* Runs EXPLAIN with the parameters in `values`, which may be NULL. The task owns the result. */
MUST_USE const PGresult *explain_fetch(struct task *t, const struct session *s,
				       const struct statement *statement, const json_object *values,
				       bool analyze);
/* Appends the minified plan to `text`, and returns it as a tree that the task owns. */
MUST_USE const json_object *explain_parse(struct task *t, const PGresult *rows, struct buf *text);

#endif
