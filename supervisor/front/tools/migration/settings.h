/* The settings of a check that a repository may store in project.json. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_SETTINGS_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_SETTINGS_H

#include "supervisor/front/tools/migration/check.h"

/*
 * Reads the project, if there is a repoPath and it has not been read. Its lockTimeout and
 * appCommand then stand in for absent inputs.
 */
MUST_USE bool migration_read_settings(struct migration_check *check);

#endif
