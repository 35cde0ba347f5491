/* Pairs a table of the baseline, and its columns, with what a run has made of them. */
#ifndef WORKERS_SQL_MIGRATION_PAIRING_H
#define WORKERS_SQL_MIGRATION_PAIRING_H

#include "workers/sql/migration/rows.h"

/* A table of the baseline, and the table that a run has made of it. */
struct table_change {
	struct comparison *cmp;
	json_object *losses; /* by table, kind and column, so that partitions add up */
	const struct table *old;
	const struct table *now; /* NULL if it is gone */
	bool same;		 /* `now` has the OID of `old`, and not only its name */
	bool new_file;
	int64_t lost;		/* the number of rows lost; negative if unknown */
	const int64_t *altered; /* by column, how many values differ; NULL if no key could tell */
};

/* Finds what became of a table, by its OID or else by its name. `losses` may be NULL. */
struct table_change table_change_of(struct comparison *cmp, const struct table *old,
				    json_object *losses);
/* Returns the same column after the run, or else one of its name, or NULL. */
const struct column *successor_of(const struct table_change *change, const struct column *column);
/* Whether the column was dropped from a table that is still there. */
bool was_replaced(const struct table_change *change, const struct column *column);

/* Adds two SQL expressions, as text, to `pairs`. */
struct pairing add_pair(struct task *t, struct pairing pairs, const char *saved, const char *now);
/* Adds a column and its later self, as text, to `pairs`. `later` may be NULL. */
struct pairing pair_columns(struct task *t, struct pairing pairs, const struct table *old,
			    const struct column *column, const struct column *later);
/* Pairs the columns of the primary key. Returns false if there is none, or it lost a column. */
bool pair_key(const struct table_change *change, struct pairing *key);

#endif
