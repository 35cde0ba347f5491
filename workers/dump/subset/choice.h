/* Turns what a caller chose of one table into a query for those rows, and runs it under guard. */
#ifndef WORKERS_DUMP_SUBSET_CHOICE_H
#define WORKERS_DUMP_SUBSET_CHOICE_H

#include "ipc/args/subset.h"
#include "workers/dump/subset/walk.h"
#include "workers/pg/guard.h"

/* What all choices share. */
struct chooser {
	const struct rows *rows;
	const struct family *families; /* one for each of rows->tables */
	struct source_guard guard;
	const char *search_path;
	int64_t deadline_ms;
	bool masked;
};

/* The task owns the members. */
struct choice {
	const struct rows_table *table;
	const struct family *family;
	const char *sql;       /* returns a tableoid and a ctid for each row */
	const char *count_sql; /* returns the $1 of that query; or NULL */
	bool has_where;	       /* so the query holds a caller's SQL */
};

/* Finds the table, and checks any condition without running it. It takes no lock. */
MUST_USE bool choice_plan(struct task *t, const struct chooser *chooser,
			  const struct subset_choice *input, struct choice *choice);
MUST_USE bool choice_run(struct task *t, const struct chooser *chooser, const struct choice *choice,
			 struct walk *w);

#endif
