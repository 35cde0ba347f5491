/* Finds, by their text, the SQL files whose statements a migrator's command has run. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_COMMAND_FILES_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_COMMAND_FILES_H

#include "supervisor/front/tools/migration/check.h"

/*
 * Returns the start of a statement without its comments, white space and semicolons, since
 * migrators change those. The task owns it.
 */
const char *statement_key(struct task *t, const char *sql, size_t len) NEVER_NULL;
/*
 * Returns, by name, the text of each file under migrationPaths or among the command's arguments of
 * which every statement has run. Passes over what cannot be read. NULL if the call is cancelled.
 */
MUST_USE json_object *migration_command_files(struct migration_check *check);

#endif
