/* Makes the list of an application's queries, from entries of pg_stat_statements. */
#ifndef IPC_SQL_QUERY_LIST_H
#define IPC_SQL_QUERY_LIST_H

#include "ipc/base/task.h"

#define QUERY_LIST_MAX_BYTES MIB(4)

enum {
	QUERY_LIST_MAX_QUERIES = 10000
};

struct query_list {
	json_object *out;
	json_object *by_text; /* so that texts of one shape are one query */
	size_t bytes;
};

/*
 * Starts a list in `out`: `queries[{sql, path, calls, rows}]`, and counts of those that are left
 * out, because their text is `hidden`, or is `skipped` as unreadable or past the limits.
 */
struct query_list query_list_new(struct task *t, json_object *out);
/* Adds the shape of a statement, if it is a query. A NULL `sql` is hidden. `path` may be NULL. */
void query_list_add(struct query_list *list, const char *sql, const char *path, int64_t calls,
		    int64_t rows);

#endif
