/* The tables in which a server records its sandboxes; see docs/internals/architecture.md. */
#ifndef WORKERS_ADMIN_METADATA_METADATA_H
#define WORKERS_ADMIN_METADATA_METADATA_H

#include "workers/admin/metadata/connection.h"

/*
 * Prepares a new connection: finds or creates the tables, and ends the holds of processes that have
 * died. It may reconnect to another database.
 */
MUST_USE bool metadata_open(struct task *t, struct server *server);
/* Whether a kept connection still works, and the tables still have a format that we know. */
bool metadata_is_usable(const struct server *server);

/*
 * Runs a query as pg_query() does, with ":meta." in `sql` standing for the tables' schema. A query
 * that is used again becomes a prepared statement. It never goes to a dedicated cluster.
 *
 * ":caller" is the name of the caller's token, or NULL for the operator. ":visible" is the
 * condition that the caller may know of a row of pgsandbox_databases. Every query that finds or
 * lists sandboxes for a caller must have it.
 */
MUST_USE PGresult *metadata_query(struct task *t, const struct server *server, const char *sql,
				  struct pg_params params);
/* Prepares a query, and returns its EXECUTE statement, to send with others in one round trip. */
MUST_USE const char *metadata_call(struct task *t, const struct server *server, const char *sql,
				   struct pg_params params);
/* Runs a query whose failure nobody needs to hear of. */
bool metadata_try(const struct server *server, const char *sql, struct pg_params params);
/* Commits the open transaction if its steps `worked`, and otherwise rolls it back and fails. */
MUST_USE bool metadata_finish(struct task *t, const struct server *server, bool worked);

/* Returns a timestamptz column of this connection's result in RFC 3339. */
const char *metadata_time(struct task *t, const PGresult *rows, int row, const char *column);

#endif
