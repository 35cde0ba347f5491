/*
 * Turns a series of probes into a list of statements and their findings, which it records in the
 * trace. README.md describes a probe and the trace.
 */
#ifndef WORKERS_SQL_MIGRATION_TIMELINE_H
#define WORKERS_SQL_MIGRATION_TIMELINE_H

#include "workers/pg/pg.h"

enum {
	MAX_LOCK_TIMEOUT_MS = 60 * 1000 /* a longer one protects nobody */
};

enum step_kind {
	STEP_STATEMENT,
	STEP_UNSEEN,	    /* whatever a command did since the last probe */
	STEP_OUTSIDE,	    /* a statement that refuses a transaction; its locks are gone by now */
	STEP_INNER_COMMITS, /* code that commits by itself */
};

struct step {
	enum step_kind kind;
	const char *sql; /* or NULL */
	size_t len;
	bool concurrently;
	bool runs_code; /* as DO and CALL do; all their work is seen as one step */
};

/* Start with `trace` set, and the rest zero. */
struct timeline {
	json_object *trace;    /* borrowed */
	json_object *previous; /* the tables as this transaction's probes last saw them, or NULL */
	json_object *last_probe; /* counts only while there is a `previous` */
	int64_t transaction;	 /* its number; 0 until it has a statement */
	int64_t transaction_count;
};

/* Parses a probe or a trace. The task owns the tree. */
MUST_USE json_object *timeline_parse(struct task *t, const char *text);
/* Writes a trace as JSON text. Fails if it is too large for a frame. */
MUST_USE bool timeline_write(struct task *t, json_object *trace, struct buf *out);
/* Takes a probe, which the task owns. The caller has pinned the search path. */
MUST_USE json_object *timeline_probe(struct task *t, PGconn *conn, json_object *trace,
				     bool all_tables);
/* Reads the trace's `loneIndexes`, before the migration has run. */
MUST_USE bool timeline_read_indexes(struct task *t, PGconn *conn, json_object *trace);
/* Makes `probe` the state that the next step is compared with. */
void timeline_rebase(struct timeline *timeline, json_object *probe);
/* Records a step and its findings, from the probe that followed it, which may be NULL. */
void timeline_add(struct timeline *timeline, const struct step *step, json_object *probe);
/* Lists the newest statement in the trace even past the limit, since a finding refers to it. */
void timeline_keep_last(struct timeline *timeline);
void timeline_end_transaction(struct timeline *timeline);

#endif
