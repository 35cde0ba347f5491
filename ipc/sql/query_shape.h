/*
 * The shape of a query from pg_stat_statements: its text without any value. Postgres replaces most
 * constants with $1, $2 and so on, but leaves comments, and all of a text that it did not
 * normalize.
 */
#ifndef IPC_SQL_QUERY_SHAPE_H
#define IPC_SQL_QUERY_SHAPE_H

#include "ipc/base/buf.h"

enum query_shape {
	SHAPE_QUERY,
	SHAPE_OTHER,	 /* no query: DDL, a setting, transaction control */
	SHAPE_UNREADABLE /* COPY, or a text in which values cannot be told from the rest */
};

/*
 * Appends a query on one line, without comments and types' modifiers, and with $1, $2 and so on for
 * its parameters and constants. For any other result it appends nothing.
 */
enum query_shape query_shape(struct buf *out, const char *sql);
/*
 * Appends a shape as SQL that can be prepared. Each parameter becomes NULL, which like a constant
 * takes its type from its place, and `interval $1` becomes a cast.
 */
void query_shape_to_sql(struct buf *out, const char *shape);

#endif
