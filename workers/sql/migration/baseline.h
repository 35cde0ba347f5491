/*
 * A migration check's baseline: the copy's schema and rows from before the first run, held by a
 * session that stays open and compares them after each run. See README.md.
 */
#ifndef WORKERS_SQL_MIGRATION_BASELINE_H
#define WORKERS_SQL_MIGRATION_BASELINE_H

#include "ipc/args/migration.h"
#include "workers/sql/migration/tables.h"
#include "workers/sql/schema/model.h"
#include "workers/sql/session/session.h"

/* The session's scope owns all of this. */
struct baseline {
	PGconn *conn;
	json_object *bookkeeping; /* further bookkeeping tables that the caller named */
	bool zone_given;
	struct tables start;
	struct model before, after;
	const char *other_state; /* baseline_hash_other_state(), at the start */
	const struct breaks_start *breaks;
	json_object *trace;
	json_object *new_objects; /* as keys, those that earlier files made, tables apart */
};

/* One comparison of the copy with the baseline. */
struct comparison {
	struct task *t;
	struct session *session;
	const struct baseline *base;
	struct tables now;
	json_object *findings, *gaps; /* of the result */
	json_object *trace;	      /* of the first run */
	bool changed;		      /* the run changed rows or files */
	bool statistics_settled;
	const char *unknown_reason; /* why the last rows_*() call returned -1 */
};

/* Ends the role's other sessions, and waits until they have handed in their statistics. */
MUST_USE bool baseline_end_other_sessions(struct task *t, struct session *session);
/* Hashes what can change besides schema and rows: sequences, settings and large objects. */
MUST_USE const char *baseline_hash_other_state(struct task *t, const struct baseline *base,
					       const struct tables *tables);

/* Waits, once in a comparison, until the server's statistics are up to date. */
void statistics_settle(struct comparison *cmp);

/* Marks the tables and columns that `names` lists, so that their loss is no finding. */
void new_tables_pass_over(struct tables *start, const json_object *names);
/* Adds `newTables` to the result: the names that the next file's baseline is to pass over. */
void new_tables_put(const struct comparison *cmp);

/* Adds data_loss findings: rows and values that are in the baseline, and no longer in the copy. */
MUST_USE bool loss_find(struct comparison *cmp);
/* Notes what code can rely on, and the outcomes of VERB_TRY_CODE. Sets the error of `scope`. */
MUST_USE bool breaks_begin(struct task *scope, struct baseline *base, const struct buf *outcomes);
/* Adds findings for the code, the queries and the access that the migration has broken. */
MUST_USE bool breaks_find(struct comparison *cmp);
/* Adds findings for rows that a rollback did not restore, and dataRestored and extraRows. */
MUST_USE bool rollback_compare_rows(struct comparison *cmp);
/* Gives each finding its saferWay, and removes its working keys `changes` and `heldSince`. */
MUST_USE bool recipes_add(struct comparison *cmp);

/* Returns the number of the statement that last changed a part of a table (see README.md), or 0. */
int64_t trace_changed_by(const struct comparison *cmp, const struct table *table, const char *part);
int64_t trace_column_changed_by(const struct comparison *cmp, const struct table *table,
				char aspect, const struct column *column);
/* Returns the last statement that has a name and, if any has, also `word`; or 0. */
int64_t trace_statement_naming(const struct comparison *cmp, const char *name, const char *word);
/* Returns the whole text of a statement, or NULL if the trace does not have it. */
const char *trace_statement_text(const struct comparison *cmp, int64_t index);
/*
 * Returns the USING expression of the column's type change, or the column's name if there is none.
 * Returns NULL if the statement does not change that column's type. The task owns the text.
 */
const char *conversion_find(struct task *t, const char *sql, const struct column *column);
/* Returns a table's entry in the trace, or NULL. */
json_object *trace_entry(const struct comparison *cmp, const struct table *table);
/* Notes that the migration depends on a table's rows, which matters if the table was empty. */
void trace_note_read(const struct comparison *cmp, const struct table *table);

#endif
