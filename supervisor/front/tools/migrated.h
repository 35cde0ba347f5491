/* The inputs `migrated` and `templateName`, for the tools that start from a template. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATED_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATED_H

#include "supervisor/front/tools/template_build.h"

/* Makes create_database's sandbox from the repository's migrations, and fills the call's result. */
MUST_USE bool migrated_create(struct call *c);
/*
 * Returns the id of the template that the call's input asks for: with `migrated` that of its
 * repoPath, built if need be, and else the one that its templateName means. `where` is the sandbox
 * that is to get the contents, or else the server, in which case `migrated` sets its profile.
 */
MUST_USE const char *migrated_template(struct call *c, struct selector *where);
/* Does the same for a given project and recipe. */
MUST_USE const char *migrated_build(struct call *c, const struct project *project,
				    const struct template_recipe *recipe, struct selector *where);
/*
 * Makes a sandbox for one command, from the template that the call's input asks for, and returns
 * it. Sets *origin to the request that made it.
 */
MUST_USE const json_object *migrated_create_for_command(struct call *c,
							const struct project *project,
							const json_object **origin);

#endif
