/* Runs a check's command with an observer between it and the copy. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_OBSERVED_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_OBSERVED_H

#include "supervisor/front/tools/migration/check.h"

/* The call owns all of this. */
struct observation {
	json_object *output; /* as commands_run() returns it */
	const char *advice;
	/* The statement that made the command fail, if it did and one is to blame; or NULL. */
	json_object *failure;
	bool connected; /* to the copy, as far as is known */
};

/* The command's statements go into the check's trace, if it has one. */
MUST_USE bool migration_observe(struct migration_check *check, json_object *command,
				struct observation *seen);

#endif
