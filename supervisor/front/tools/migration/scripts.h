/* The SQL scripts that a check has run, and the place in them of each finding. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_SCRIPTS_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_SCRIPTS_H

#include "ipc/sql/outline.h"
#include "supervisor/front/tools/migration/check.h"

struct script {
	const char *file; /* NULL if it was given as text */
	const char *name; /* for messages: the file, or else the input's key */
	struct outline outline;
	struct script *down; /* holds its way back, and may be itself; or NULL */
	/* Its statements cannot be numbered as the run numbered them. */
	bool misread;
};

/* Where a finding arose. Either pointer may be NULL. */
struct place {
	json_object *finding;
	const struct script *script;
	const struct outline_statement *statement;
};

struct scripts {
	struct script *all;
	size_t count;
	struct place *places; /* one for each finding of the evidence */
	size_t place_count;
};

/*
 * Collects the scripts, and gives each finding the `file` and `line` that are certain. Fails only
 * if the call is cancelled. The call owns the result.
 */
MUST_USE bool migration_place_findings(struct migration_check *check, struct scripts *scripts);

#endif
