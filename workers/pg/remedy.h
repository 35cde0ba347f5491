/*
 * Recognises the Postgres errors that a sandbox made with other inputs would not get, and words the
 * advice that names those inputs.
 */
#ifndef WORKERS_PG_REMEDY_H
#define WORKERS_PG_REMEDY_H

#include "ipc/args/grant.h"
#include "ipc/sql/split.h"
#include "workers/pg/pg.h"

/*
 * Returns advice on the error that `statement` got, or NULL. It goes by the SQLSTATE and by the
 * server's function that raised the error, which are the same in every language.
 */
const char *remedy_for_error(struct task *t, const struct sandbox_rights *rights,
			     const struct statement *statement, const PGresult *error);
/*
 * Returns advice on the first such error in a command's output, or NULL. Programs seldom print a
 * SQLSTATE, so this knows only the server's English messages.
 */
const char *remedy_for_output(struct task *t, const struct sandbox_rights *rights,
			      const char *output);
/* Returns advice on a role that does not exist, or NULL if the sandbox can make one itself. */
const char *remedy_for_absent_role(struct task *t, const struct sandbox_rights *rights);

#endif
