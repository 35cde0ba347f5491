/* The state of one check_migration call, and the steps that its files share. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_CHECK_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_CHECK_H

#include "supervisor/front/client/project.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/migration_report.h"

/* The rows that were generated for the copy. fill.c keeps this from one copy to the next. */
struct fill {
	json_object *tables;   /* those of this copy that have generated rows, as keys */
	json_object *ever;     /* those of this copy and of earlier ones */
	json_object *except;   /* an array of the tables to leave empty */
	json_object *failures; /* the findings of the runs that failed on earlier copies */
	/* Names of the empty tables that a command has used; NULL before its first run. */
	const char *used;
	bool off; /* this copy gets no rows */
	bool all; /* it gets rows also in the tables that the migration does not name */
	const json_object *report; /* the SQL worker's, for this copy */
};

/* What `base` has found to check. */
struct branch {
	/* The `added` of changes.h, to be run in turn; NULL if there is one script or command. */
	const json_object *files;
	const char *file;   /* the one that is being checked */
	bool base_is_empty; /* it has no migration */
	bool may_be_idle;   /* the command runs although no new migration was found */
};

struct migration_check {
	struct call *c;
	struct migration_args args; /* its selector becomes the copy's */
	struct project project;	    /* its path is NULL until it has been read */
	const char *template; /* the id of the starting point, once a template has been chosen */
	struct sql_session *baseline;
	struct buf trace; /* passed between the baseline session and the session that runs SQL */
	struct evidence evidence;
	struct fill fill;
	/* For each migration on this copy, its `file` and the result of conditions_find(). */
	json_object *demands;
	json_object *app_queries; /* as ipc/sql/query_list.h makes them, with `tried`; or NULL */
	/* With `base`, the repository as it was there: a temporary tree, for commands too. */
	const struct project *base_project;
	struct branch branch;
	/* With `base`, the texts of the new files, or null, by their paths in the checkout. */
	json_object *new_files;
};

/*
 * Sends a request along with the trace, and adds the reply's findings and gaps to the evidence.
 * Returns the reply's result, which the call owns.
 */
MUST_USE json_object *migration_ask(struct migration_check *check, struct sql_session *session,
				    enum verb verb, json_object *body);
/* Ends the baseline's session, if there is one, and forgets the trace. */
void migration_end_baseline(struct migration_check *check);
/* Names the failed step in the error, and replaces hints that assume the caller's own SQL. */
void migration_explain_step(const struct migration_check *check, const char *doing,
			    const char *what);

#endif
