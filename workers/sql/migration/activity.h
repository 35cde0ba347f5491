/* What one step of a migration did to one table, read from the probes before and after it. */
#ifndef WORKERS_SQL_MIGRATION_ACTIVITY_H
#define WORKERS_SQL_MIGRATION_ACTIVITY_H

#include "workers/sql/migration/timeline.h"

/* Table lock modes, numbered as in Postgres's lockdefs.h. */
enum lock_mode {
	LOCK_NONE,
	LOCK_ROW_EXCLUSIVE = 3,
	LOCK_SHARE_UPDATE_EXCLUSIVE, /* the weaker ones are those of queries */
	LOCK_SHARE,
	LOCK_EXCLUSIVE = 7,
	LOCK_ACCESS_EXCLUSIVE,
};

struct activity {
	const char *oid;
	json_object *table;   /* its entry in the trace */
	json_object *changes; /* [{table, part, was, gone}] */
	enum lock_mode mode;  /* the strongest lock after the step */
	enum lock_mode held;  /* the strongest lock before the step */
	bool used;
	bool rewrote, indexed, scanned;
	bool reindexed; /* an index kept its OID, as only a blocking REINDEX does */
	bool new_file;	/* from a rewrite or a TRUNCATE; the probes cannot tell which */
	bool removed_rows;
	bool searched;	      /* through an index */
	bool read_whole;      /* by a sequential scan */
	bool may_write;	      /* it took the lock that a write takes */
	bool changed_columns; /* or dropped or renamed the table, which takes the same lock */
	int64_t inserted, updated, deleted;
};

/*
 * Fills `a` from a table's entries in two probes, and updates the table in the trace. `before` is
 * NULL if the table was untouched. `counted` says that both probes are from one transaction, so
 * that the growth of the counters is the step's work.
 */
void activity_read(struct task *t, json_object *trace, const json_object *before,
		   const json_object *after, bool counted, struct activity *a);
/* Infers the lock of a statement that released its locks before they could be probed. */
void activity_infer_lock(struct activity *a, const struct step *step);
/* Counts a partition's activity for its root table instead, if the root's lock covers it. */
void activity_fold(struct activity *partition, struct activity *root);
/* Returns the strongest lock in a table's entry of a probe. */
enum lock_mode activity_strongest_lock(const json_object *entry);
const char *activity_lock_name(enum lock_mode mode) NEVER_NULL;

#endif
