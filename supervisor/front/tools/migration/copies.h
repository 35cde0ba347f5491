/*
 * The throwaway copies of a check. While one exists, check->args.run.selector names it; removing it
 * puts back the selector of before.
 */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_COPIES_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_COPIES_H

#include "supervisor/front/tools/migration/check.h"

struct check_copy {
	struct link owner; /* the admin worker that deletes it, even if the front is killed */
	struct selector before;
	bool is_side;
};

/* Copies the starting point. */
MUST_USE bool migration_make_copy(struct migration_check *check, struct check_copy *copy);
/*
 * Copies that copy as it is now, for work whose effects must not last. This is quick only if no
 * session is connected to it.
 */
MUST_USE bool migration_make_side_copy(struct migration_check *check, struct check_copy *copy);
/* Ends the baseline's session, if there is one, and removes a copy of either kind. */
void migration_remove_copy(struct migration_check *check, struct check_copy *copy);

#endif
