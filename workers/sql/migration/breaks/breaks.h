/* Finds what a migration breaks: in running code, and in the database's own. See README.md. */
#ifndef WORKERS_SQL_MIGRATION_BREAKS_BREAKS_H
#define WORKERS_SQL_MIGRATION_BREAKS_BREAKS_H

#include "workers/sql/migration/baseline.h"

/* What is kept from before the migration. The session's scope owns it. */
struct breaks_start {
	const PGresult *interface; /* the row of interface.sql */
	const char *positions;	   /* of the sequences */
	json_object *outcomes;	   /* of the trials: `queries`, `routines` and `writes` */
};

/* One search. */
struct breaks {
	struct comparison *cmp;
	struct task *t;
	const struct breaks_start *start;
	const PGresult *interface; /* as it is now */
	/* The findings for what is gone: by "OID", "OID:ATTNUM", "schema:NAME" or "type:OID". */
	json_object *gone;
	struct cause *causes, *causes_end; /* NULL until a trial has failed */
	json_object *by_cause;		   /* the findings of failed trials */
};

/* Reports tables and columns that were dropped, renamed or replaced by a view. */
MUST_USE bool names_find_gone(struct breaks *b);
/* Returns the finding for a schema that is gone, making it if need be; or NULL if it is there. */
json_object *names_schema_finding(struct breaks *b, const char *schema);
/* Adds to the finding of a dropped or renamed object the name of another that went with it. */
void names_add_dependent(const struct breaks *b, json_object *finding, const char *name);
/* Reports all else that the catalog shows: defaults, enums, routines, keys, policies and grants. */
MUST_USE bool interface_compare(struct breaks *b);

/* Returns the sequences' positions as JSON text, which the task owns. */
MUST_USE const char *sequences_read(struct task *t, PGconn *conn);
/* Reports sequences that will give a value which their column already has. */
MUST_USE bool sequences_find_behind(const struct breaks *b);

/* Runs a query whose parameters hold many rows, as JSON. */
MUST_USE const PGresult *breaks_query_values(const struct breaks *b, const char *sql,
					     struct pg_params params);
/* Counts the saved rows of a table or its partitions for which SQL `test`, after a column, holds.
 */
int64_t breaks_count_saved(const struct breaks *b, const struct table *old, const char *column,
			   const char *test);
/* Returns a table of the baseline as the schema model has it, or NULL. */
const struct object *breaks_table_object(const struct breaks *b, const struct table *old);

#endif
