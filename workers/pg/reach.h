/*
 * Finds what a statement on a source reaches through views, functions, operators, casts and
 * policies, as far as the catalog shows. Call these inside the statement's transaction. They do
 * nothing in a sandbox, or on a source without row security or outlets (see source_outlets.sql).
 */
#ifndef WORKERS_PG_REACH_H
#define WORKERS_PG_REACH_H

#include "workers/pg/guard.h"

/*
 * Refuses, before it runs, a statement that reaches a function which might use one of the source's
 * outlets. If `runs` is false, only the functions that the planner may call count.
 */
MUST_USE bool reach_admit(struct task *t, const struct source_guard *g,
			  const struct statement *statement, bool runs);
/* Refuses a statement that reaches any function of the source's own, which could read any table. */
MUST_USE bool reach_admit_masked(struct task *t, const struct source_guard *g,
				 const struct statement *statement);
/* Adds to `tables`, after a statement, those in which row security may have hidden rows. */
MUST_USE bool reach_find_filtered(struct task *t, const struct source_guard *g,
				  const struct statement *statement, json_object *tables);
/* Sorts the array from reach_find_filtered(), and warns of its tables. */
void reach_warn_filtered(struct task *t, json_object *tables);

#endif
