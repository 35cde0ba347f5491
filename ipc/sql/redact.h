/* Masks the parts of a statement that could hold a secret. */
#ifndef IPC_SQL_REDACT_H
#define IPC_SQL_REDACT_H

#include "ipc/base/buf.h"

/* Appends `sql` with "****" for the contents of each string, quoted body and comment. */
void redact_statement(struct buf *out, const char *sql);

#endif
