/* Which files of a plain folder of migrations are applied, and in which order, by their names. */
#ifndef IPC_SQL_FILE_ORDER_H
#define IPC_SQL_FILE_ORDER_H

#include "ipc/base/base.h"

/*
 * Compares two names in one directory, as strcmp() does. Those that start with a version, such as
 * 9, 010, V1.2 or 2024-01-31, come first and in its order. Any other run of digits is a number too.
 */
int file_order_compare(const char *a, const char *b);
bool file_order_is_sql(const char *name);
/*
 * Returns whether a file or directory holds the way back, not a migration. `siblings` are the names
 * in its directory, and end with NULL.
 */
bool file_order_is_undo(const char *name, const char *const *siblings);

#endif
