/* Writes the query that counts the rows which break a condition. */
#ifndef WORKERS_SQL_PRODUCTION_COUNT_QUERY_H
#define WORKERS_SQL_PRODUCTION_COUNT_QUERY_H

#include "ipc/args/condition.h"
#include "workers/pg/pg.h"

/*
 * `table` and `parent` are the condition's tables, as SQL for a FROM clause. The query gives one
 * number. For the kind "errors" that is 0, and an offending row makes the query fail.
 */
const char *count_query(struct task *t, PGconn *conn, const struct condition *c, const char *table,
			const char *parent) NEVER_NULL;

#endif
