/* Builds check_migration's result and verdict from what the workers found. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_REPORT_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_REPORT_H

#include "ipc/args/migration.h"
#include "supervisor/front/call/call.h"

/* What a check has found. The call owns every member. */
struct evidence {
	json_object *findings, *gaps; /* in any order */
	const json_object *start;     /* the baseline session's reply before the migration */
	const json_object *up;	      /* its reply after the migration */
	json_object *rollback;	      /* NULL if no rollback ran */
	json_object *command;	      /* the migration command's outcome; NULL for SQL */
	json_object *skipped;	      /* what the copy lacks */
	json_object *accepted_codes;  /* those accepted wherever they occur; may be NULL */
};

/* Fills the call's result. Fails, with the result filled, if the verdict is as bad as failOn. */
MUST_USE bool migration_report(struct call *c, const struct migration_args *args,
			       const struct evidence *evidence);

#endif
