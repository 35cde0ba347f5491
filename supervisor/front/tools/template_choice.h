/* Tells which of the templates that were built under one name a caller means. */
#ifndef SUPERVISOR_FRONT_TOOLS_TEMPLATE_CHOICE_H
#define SUPERVISOR_FRONT_TOOLS_TEMPLATE_CHOICE_H

#include "supervisor/front/call/call.h"

/*
 * Returns the id of the template that `name` means in the repository, which is the current
 * directory if `repo_path` is NULL, and keeps a built one from being evicted until the call ends.
 * Fails with the choices if it cannot tell. A name that no build has is returned as it is. `where`
 * is the sandbox or the server for which the template is wanted.
 */
MUST_USE const char *template_choose(struct call *c, const struct selector *where, const char *name,
				     const char *repo_path);

#endif
