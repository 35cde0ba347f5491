/*
 * Takes apart an expression as pg_get_expr() prints it, with parentheses around every operator.
 * What is found only guides the search for values: Postgres judges each row.
 */
#ifndef WORKERS_SQL_GENERATE_EXPRESSION_H
#define WORKERS_SQL_GENERATE_EXPRESSION_H

#include "ipc/base/task.h"

/* Returns the expression without the parentheses that enclose all of it. */
const char *expression_unwrap(struct task *t, const char *sql) NEVER_NULL;
/* Whether it reads a column, whose name is given as quote_ident() gives it. */
bool expression_reads(const char *sql, const char *column);
/* Returns it with `replacement` wherever it reads the column. */
const char *expression_replace(struct task *t, const char *sql, const char *column,
			       const char *replacement) NEVER_NULL;
/* Appends to an array the conditions that AND and OR join in it. */
void expression_conditions(struct task *t, const char *sql, json_object *conditions);
/* Returns SQL for the least number of its conditions that must change for it not to be false. */
const char *expression_distance(struct task *t, const char *sql) NEVER_NULL;
/* Appends to an array its strings and numbers, and the items of its array literals, once each. */
void expression_constants(struct task *t, const char *sql, json_object *constants);
/* If the condition compares the column with something that does not read it, returns that. */
const char *expression_compared_with(struct task *t, const char *condition, const char *column);

#endif
