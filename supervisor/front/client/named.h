/* Finding a sandbox by its name in a worktree, or by the start of its id. */
#ifndef SUPERVISOR_FRONT_CLIENT_NAMED_H
#define SUPERVISOR_FRONT_CLIENT_NAMED_H

#include "supervisor/front/client/project.h"

/*
 * Returns the sandbox that has `name` in the project's worktree, described much as a new one is.
 * The call's profile and postgresVersion say where to look.
 */
MUST_USE json_object *named_find(struct call *c, const struct project *project, const char *name);
/* Gives a new sandbox that name. Returns a reply with `taken`, or else with its new `expiresAt`. */
MUST_USE json_object *named_assign(struct call *c, const struct project *project, const char *name,
				   const json_object *sandbox);
/* Works like named_find(), for the sandbox whose id begins with `prefix`. */
MUST_USE json_object *named_find_by_prefix(struct call *c, const char *prefix);

/*
 * If the call's input has a name or the start of an id, puts the whole id in its place, and decodes
 * the input again. So no tool and no worker has to know of either.
 */
MUST_USE bool named_resolve_input(struct call *c, const struct params *params);

#endif
