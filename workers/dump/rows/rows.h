/*
 * The row copier, for a clone that pg_dump cannot make: a subset, or a masked one. It reads a
 * source's tables in one read-only snapshot, and writes a script of COPY statements to a pipe.
 * Another dump worker, which has the sandbox's credential and not the source's, runs that script.
 */
#ifndef WORKERS_DUMP_ROWS_ROWS_H
#define WORKERS_DUMP_ROWS_ROWS_H

#include "workers/dump/job.h"

/*
 * Appends to `out` the replacement of one value. Both are the type's text, without COPY's escapes,
 * and `value` ends with a NUL. It is never called for SQL's NULL, and sets *is_null to give one.
 */
typedef bool rows_rewriter(struct task *t, void *context, const char *value, size_t len,
			   struct buf *out, bool *is_null);

struct rows_column {
	const char *name;
	const char *quoted;
	int number;	/* attnum, which may differ between a table and its partitions */
	bool generated; /* so it is not copied: the sandbox computes it */
	/* Set by a mask. NULL if the values are kept. */
	rows_rewriter *rewrite;
	void *context;
	bool nulled; /* the rewriter gives only NULL */
};

/* A table of the source. Each partition is one, and so is the table that they make up. */
struct rows_table {
	Oid oid;
	const char *schema, *name;
	const char *quoted;	 /* with its schema */
	struct rows_table *root; /* the top of its partition tree, or else itself */
	bool partitioned;	 /* so it has no rows of its own */
	bool excluded;		 /* by excludeTableData */
	struct rows_column *columns;
	size_t column_count;
	/* Set by a subset: only the rows with these ctids are copied, in this order. */
	bool filtered;
	const uint64_t *tids; /* block << 16 | offset */
	size_t tid_count;
	/* Set by rows_write() */
	int64_t copied;
};

/* The task owns the members. */
struct rows {
	PGconn *conn;	      /* in the snapshot's transaction, with only pg_catalog on its path */
	const char *snapshot; /* for pg_dump's --snapshot */
	const char *search_path;   /* that the session began with */
	struct rows_table *tables; /* sorted by oid; none is an extension's, or foreign */
	size_t table_count;
	const char *oids;      /* of those tables, as an SQL array */
	json_object *excluded; /* its keys are the oids that excludeTableData matches */
};

/* Begins the transaction on `conn`, exports its snapshot, and lists the tables. It locks none. */
MUST_USE bool rows_open(struct task *t, const struct job *job, PGconn *conn, struct rows *rows);
/* Returns the table with that oid, or NULL if it is not among those that are copied. */
struct rows_table *rows_find(const struct rows *rows, Oid oid);
/* Returns the table's column of that name, or NULL. */
const struct rows_column *rows_column(const struct rows_table *table, const char *name);
/*
 * Locks the tables against changes of their definition, and fails if one was rewritten since the
 * snapshot. Call it only after pg_dump has ended: pg_dump would queue behind an ALTER TABLE that
 * waits for these locks, and the server could not see that deadlock.
 */
MUST_USE bool rows_lock(struct task *t, const struct rows *rows);
/* Lists in the result's `skipped` what the source has and rows_write() leaves out. */
MUST_USE bool rows_report_left_out(struct task *t, const struct rows *rows);
/* Writes the script, with every table's rows and every sequence's value. It ends with COMMIT. */
MUST_USE bool rows_write(struct task *t, const struct rows *rows, int output);

/* Appends ctids as the text of an SQL array. */
void rows_add_tids(struct buf *out, const uint64_t *tids, size_t count);

/* The output of rows_rewrite_line(), and the space that it reuses. Start with a zeroed one. */
struct rows_line {
	struct buf out;
	struct buf value, replacement;
};

/* Appends to line->out a line of COPY's text format, with each column's rewriter applied. */
MUST_USE bool rows_rewrite_line(struct task *t, const struct rows_table *table, const char *text,
				size_t len, struct rows_line *line);
void rows_line_free(struct rows_line *line);

#endif
