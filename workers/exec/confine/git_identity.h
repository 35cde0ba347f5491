/*
 * The part of the user's Git settings that an agent needs in order to commit as the user. The files
 * themselves stay hidden, since they often hold tokens.
 */
#ifndef WORKERS_EXEC_CONFINE_GIT_IDENTITY_H
#define WORKERS_EXEC_CONFINE_GIT_IDENTITY_H

#include "workers/exec/confine/plan.h"

/*
 * Returns the text of a ~/.gitconfig with the user's values of exec_agent_git_keys, as they are for
 * this repository. Adds the files that those name to `shown`.
 */
const char *git_identity_config(struct task *t, const struct plan *plan,
				json_object *shown) NEVER_NULL;

#endif
