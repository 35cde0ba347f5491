/*
 * A condition that a migration puts on the rows which a table already has, such as a new NOT NULL.
 * One SQL worker derives it from the copy's catalog, and another counts in production the rows that
 * break it. Tables and columns have the names from before the migration.
 */
#ifndef IPC_ARGS_CONDITION_H
#define IPC_ARGS_CONDITION_H

#include "ipc/wire/param.h"

struct condition {
	/*
	 * Which rows offend, of those for which `where` is true:
	 *   rows        all of them
	 *   duplicates  those that share their `keys` with another
	 *   orphans     those whose `keys` are in no row of `parent`, under `parent_columns`
	 *   errors      those for which one of the `keys` cannot be evaluated
	 */
	const char *kind;
	const char *table; /* as in a finding */
	bool only;	   /* without the tables that inherit from it */
	/*
	 * For each column that is read: its name, or "" if it is new; its name in the SQL below;
	 * and SQL for the value that the migration gives it, or "" if that stays.
	 */
	struct strings_arg columns, aliases, values;
	const char *where;	 /* SQL, or NULL for every row */
	struct strings_arg keys; /* SQL */
	const char *parent;
	struct strings_arg parent_columns;
	int64_t timeout_seconds;
};

extern const struct params condition_params;

#endif
