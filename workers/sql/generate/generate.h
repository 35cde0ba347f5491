/* Fills a sandbox's tables with made-up rows that satisfy its constraints. See README.md. */
#ifndef WORKERS_SQL_GENERATE_GENERATE_H
#define WORKERS_SQL_GENERATE_GENERATE_H

#include "workers/sql/session/session.h"

struct generate_options {
	int64_t rows;		   /* for each table that has no count of its own */
	const json_object *tables; /* {name: count or null}; NULL for every table */
	int64_t seed;
	const json_object *like; /* a source's statistics, from like.c; or NULL */
	double scale;		 /* of the row counts in `like` */
	/* For a migration check: fill only empty tables, and report each one's `key` too. */
	bool only_empty;
	const json_object *except; /* tables to leave alone, as name or schema.name; may be NULL */
	/* If this is set: only the tables that it names, those with triggers, and their parents. */
	const char *named_in;
};

/*
 * Inserts the rows in a transaction of its own, and adds `tables` and `unfilled` to `report`. The
 * session must be outside a transaction, and is left as it was. On failure nothing is committed.
 */
MUST_USE bool generate_rows(struct task *t, struct session *session,
			    const struct generate_options *options, json_object *report);

#endif
