/* Reads an UPDATE or DELETE, as far as it takes to run it in batches. */
#ifndef WORKERS_SQL_MIGRATION_BATCHES_H
#define WORKERS_SQL_MIGRATION_BATCHES_H

#include "ipc/base/task.h"

/* A plain UPDATE or DELETE, in pieces. */
struct bulk_write {
	const char *schema; /* or NULL */
	const char *table;
	const char *qualifier; /* the table's alias or name, as SQL */
	const char *command;   /* up to WHERE */
	const char *condition; /* in parentheses, or NULL */
	json_object *assigned; /* the names that it may set */
};

/*
 * Whether a statement sets a limit to its rows, by LIMIT, or by a range or list that an index
 * serves. `read_whole` says that it scanned its table.
 */
bool batch_is_bounded(const char *sql, size_t len, bool read_whole);
/*
 * Takes a statement apart. Returns false if it is of another form, or if it reads its table a
 * second time, so that a later batch would see what an earlier one wrote. The task owns the pieces.
 */
MUST_USE bool batch_read(struct task *t, const char *sql, struct bulk_write *write);

#endif
