/*
 * The rows of a subset, and the walk along foreign keys that finds them. A row is known by its
 * table and its ctid, which hold still within the snapshot. The sets are kept here, since the
 * source may be a standby, on which not even a temporary table can be made.
 */
#ifndef WORKERS_DUMP_SUBSET_WALK_H
#define WORKERS_DUMP_SUBSET_WALK_H

#include "workers/dump/subset/family.h"
#include "workers/dump/subset/tid_set.h"

/* What the walk knows of one table. */
struct walk_table {
	struct tid_set chosen;
	size_t followed;	  /* how many of those have had their keys followed */
	size_t batch;		  /* how many more are being followed */
	struct walk_table *group; /* leads to the same table for all that keys link */
};

/* The task owns the members. */
struct walk {
	const struct rows *rows;
	struct walk_table *tables;     /* one for each of rows->tables */
	const struct family *families; /* likewise */
	struct walk_key *keys;
	size_t key_count;
	size_t total;
	int admin; /* the channel, for progress */
	int64_t report_ms;
};

/* Reads the foreign keys. Returns NULL on failure. */
MUST_USE struct walk *walk_new(struct task *t, const struct rows *rows,
			       const struct family *families, int admin);
struct walk_table *walk_table(const struct walk *w, const struct rows_table *table) NEVER_NULL;
/* Returns the one table that stands for all those that are linked to this one. */
struct walk_table *walk_group(const struct walk *w, const struct rows_table *table) NEVER_NULL;
/* Fails if a subset may not have so many rows. */
MUST_USE bool walk_check_size(struct task *t, size_t rows);
/* Runs one query that returns a tableoid and a ctid, and adds those rows. */
MUST_USE bool walk_add(struct task *t, struct walk *w, const char *sql, struct pg_params params);
/* Drops the locks that queries have taken on indexes, which could fill the source's lock table. */
MUST_USE bool walk_unlock(struct task *t, const struct walk *w);
/* Adds the children of all rows so far, and theirs in turn. */
MUST_USE bool walk_to_children(struct task *t, struct walk *w);
/* Adds the parents of all rows so far, and theirs in turn. */
MUST_USE bool walk_to_parents(struct task *t, struct walk *w);

#endif
