/*
 * The checks on a caller's SQL that runs on a source, where a read-only transaction is not enough.
 * The SQL worker applies them to statements, and the dump worker to a subset's `where`. See also
 * reach.h.
 */
#ifndef WORKERS_PG_GUARD_H
#define WORKERS_PG_GUARD_H

#include "ipc/sql/split.h"
#include "workers/pg/pg.h"

/* What the checks know of a source. A zeroed one is a sandbox's, and refuses nothing. */
struct source_guard {
	PGconn *conn;
	const char *outlet; /* a means that the source has to act outside a transaction, or NULL */
	const char *outlet_functions; /* an array of oids */
	bool has_row_security;
};

/*
 * Checks a connection's server and role, and fills `guard`. Returns the row of source_login.sql.
 * Its settings last to the end of the transaction, if one is open.
 */
MUST_USE const PGresult *guard_enter(struct task *t, PGconn *conn, const char *source,
				     bool allow_superuser, struct source_guard *guard);
/* Refuses, by its words, a call that writes or acts in spite of a read-only transaction. */
MUST_USE bool guard_admit_calls(struct task *t, const PGconn *conn,
				const struct statement *statement);
/* Checks after a statement that the transaction is still read-only, and has written nothing. */
MUST_USE bool guard_verify_readonly(struct task *t, PGconn *conn);
/*
 * Sets the caller's settings aside until guard_unpin(), for a query of ours inside the caller's
 * transaction. Returns the caller's search path as an SQL array, or NULL on failure.
 */
MUST_USE const char *guard_pin(struct task *t, PGconn *conn);
MUST_USE bool guard_unpin(struct task *t, PGconn *conn);

#endif
