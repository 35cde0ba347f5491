/* Runs one statement, and keeps as much of what it returns as the bounds allow. */
#ifndef WORKERS_SQL_RUN_FETCH_H
#define WORKERS_SQL_RUN_FETCH_H

#include "ipc/sql/split.h"
#include "workers/pg/pg.h"

struct fetch_limits {
	size_t rows;
	size_t cell_bytes;
	size_t bytes;
};

/* Precedes the text of each cell in fetch.cells; a NUL follows the text. */
struct cell_header {
	uint32_t kept_len;
	uint32_t full_len;
	bool is_null;
};

/* Zero is a valid start. */
struct fetch {
	PGresult *shape;   /* describes the columns; NULL unless the statement returns rows */
	Oid copy_type;	   /* of the lines of COPY TO STDOUT, which count as rows; or 0 */
	struct buf cells;  /* row after row */
	size_t cell_bytes; /* a lower bound on their size as JSON */
	size_t rows_kept;
	uint64_t rows_seen;
	char tag[64]; /* empty until the server has said that the statement is complete */
	PGresult *failure;
	json_object *notices;
	size_t notices_dropped;
};

#define AUTO_FETCH __attribute__((cleanup(fetch_free)))

/* Has the server parse `sql`, and returns its description. On failure, sets f->failure. */
MUST_USE const PGresult *bind_describe(struct task *t, PGconn *conn, const char *sql,
				       struct fetch *f);
/* Turns JSON values into the task's `params`. On failure, its error or f->failure is set. */
MUST_USE bool bind_params(struct task *t, PGconn *conn, const char *sql, const json_object *values,
			  struct pg_params *params, struct fetch *f);
/* Sets the error from f->failure, with its position less the `prefix_len` characters of ours. */
bool fetch_fail_at(struct task *t, const PGconn *conn, const struct fetch *f, size_t prefix_len);
/*
 * Runs `sql` and reads all its rows, so that a write is never cut short. On failure it returns
 * false, and the caller sets the task's error from f->failure. `statement` gives the data of a
 * COPY.
 */
MUST_USE bool fetch_run(PGconn *conn, const char *sql, struct pg_params params,
			const struct statement *statement, const struct fetch_limits *limits,
			struct fetch *f);
/* The second half of fetch_run(), for a statement that has been sent. */
MUST_USE bool fetch_receive(PGconn *conn, const struct statement *statement,
			    const struct fetch_limits *limits, struct fetch *f);
/* Has the server's notices added to `f` from now on, or dropped if it is NULL. */
void fetch_keep_notices(PGconn *conn, struct fetch *f);
void fetch_free(struct fetch *f);

#endif
