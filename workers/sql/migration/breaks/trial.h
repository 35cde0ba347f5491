/*
 * Trials: statements that are prepared, planned or run before and after a migration, and always
 * rolled back. One that worked before and fails afterwards has been broken.
 */
#ifndef WORKERS_SQL_MIGRATION_BREAKS_TRIAL_H
#define WORKERS_SQL_MIGRATION_BREAKS_TRIAL_H

#include "workers/sql/migration/breaks/breaks.h"

/* A transaction for trials. Start with `t` and `session` set. */
struct trial {
	struct task *t;
	struct session *session;
	const char *positions; /* of the sequences, from before the first write; or NULL */
};

MUST_USE bool trial_begin(struct trial *trial);
/* Rolls back, and puts back the sequences that a write has advanced. */
MUST_USE bool trial_end(struct trial *trial);
/* Runs one of our own queries, with the search path pinned. */
MUST_USE const PGresult *trial_query(struct trial *trial, const char *sql, struct pg_params params);
/* Sets the search path for the next trial. NULL leaves it as the application's. */
MUST_USE bool trial_set_path(struct trial *trial, const char *path);
/*
 * Takes over the result of a trial, and undoes what it did. Returns the result, also if it is an
 * error; or NULL if the call must end.
 */
MUST_USE const PGresult *trial_undo(struct trial *trial, PGresult *result);
/*
 * Returns a way in which the database's code could act outside a transaction, such as dblink; no
 * write may be tried then. Returns NULL if there is none, or on failure.
 */
const char *trial_find_outlet(struct trial *trial);
/* Runs a statement that writes, and returns as trial_undo() does. */
MUST_USE const PGresult *trial_write(struct trial *trial, const char *sql);
/* Returns a result's SQLSTATE, or NULL if it is no error. */
const char *trial_state(const PGresult *result);
const char *trial_message(const PGresult *result);
/* Whether an error says that a statement does not fit the schema, whatever the rows are. */
bool trial_is_misfit(const char *sqlstate);

/* Each of these adds its outcomes to an object, which the matching function below is given. */
MUST_USE bool queries_try_before(struct trial *trial, json_object *outcomes);
MUST_USE bool routines_try_before(struct trial *trial, json_object *outcomes);
MUST_USE bool writes_try_before(struct trial *trial, json_object *outcomes);
MUST_USE bool queries_try_after(struct trial *trial, struct breaks *b);
MUST_USE bool routines_try_after(struct trial *trial, struct breaks *b);
MUST_USE bool writes_try_after(struct trial *trial, struct breaks *b);

/* A change that can make a statement fail. */
struct cause {
	const char *name;	 /* as an error would give it; NULL if none would */
	const char *table_name;	 /* which the statement must name; or NULL */
	const struct table *old; /* or NULL */
	const char *column;	 /* or NULL */
	const char *renamed;	 /* the new name of a table or column, as SQL; or NULL */
	const char *sqlstates;	 /* of the errors that it can cause; NULL for any */
	bool retyped;		 /* errors name the column's type, and not the column */
	const char *sentence;
	const char *undo; /* SQL that gives it its old name again, or NULL */
	int64_t statement;
};

/* A trial that the migration has made fail. */
struct failure {
	enum finding_code code;
	const char *subject; /* the function or the write; NULL for an application's query */
	const char *sql;
	const char *table_name; /* of the table whose trigger it is, or NULL */
	const char *sqlstate;	/* NULL if only its result has changed */
	const char *message;
	const char *body; /* of its function, which may name the table elsewhere; or NULL */
	int64_t calls;
	bool one_off; /* it looks like an earlier migration's statement */
};

/* Returns the change that explains a failure, or NULL. */
const struct cause *causes_find(struct breaks *b, const struct failure *failure);
/* Adds a failure to the finding for its cause, which may be NULL, and returns that finding. */
json_object *causes_report(struct breaks *b, const struct failure *failure,
			   const struct cause *cause) NEVER_NULL;
/* Writes the findings' messages, once every failure is in. */
void causes_finish(const struct breaks *b);

#endif
