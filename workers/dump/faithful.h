/* What a faithful restore adds: it keeps owners and grants, and runs as a sandbox's superuser. */
#ifndef WORKERS_DUMP_FAITHFUL_H
#define WORKERS_DUMP_FAITHFUL_H

#include "workers/dump/job.h"

/* Returns the role of the sandbox whose database has this name, or NULL if it is no sandbox's. */
const char *faithful_role_of(struct task *t, const char *database);

/* These rewrite SQL that pg_dump wrote, and return text that the task owns. */

/* Replaces a role's name. Strings, and a schema of that name, stay. `old` may be NULL. */
const char *faithful_rename_role(struct task *t, const char *sql, bool standard_strings,
				 const char *old, const char *new) NEVER_NULL;
/* Leaves out the statements that change an owner. */
const char *faithful_without_owner(struct task *t, const char *sql,
				   bool standard_strings) NEVER_NULL;
/* Leaves out a user mapping's options, but for the user's name. Sets *dropped if it had others. */
const char *faithful_without_secrets(struct task *t, const char *sql, bool standard_strings,
				     bool *dropped) NEVER_NULL;

/* Makes the session's messages English, for faithful_make_role(). */
MUST_USE bool faithful_begin(struct task *t, PGconn *conn);
/*
 * If a statement failed for lack of a role, makes that role, without login, and returns true: the
 * statement is worth another try. The role is listed in the result's `madeRoles`.
 */
bool faithful_make_role(struct task *t, PGconn *conn, const struct error *error);

/* Disables the event triggers, and puts how each was enabled in the result's `eventTriggers`. */
MUST_USE bool faithful_suspend_triggers(struct task *t, PGconn *conn);
/* Enables them again. `triggers` may be NULL. */
MUST_USE bool faithful_resume_triggers(struct task *t, PGconn *conn, const json_object *triggers);

#endif
