/*
 * Long calls. Every tool that may take over a minute has the input `background`, which is declared
 * only here. Such a call becomes an operation: it runs as a job of its own, and wait_operation
 * fetches its envelope. The tool itself knows nothing of this.
 */
#ifndef SUPERVISOR_FRONT_TOOLS_BACKGROUND_H
#define SUPERVISOR_FRONT_TOOLS_BACKGROUND_H

#include "supervisor/front/call/call.h"

#define BACKGROUND_KEY "background"

/* Returns all the inputs that a caller may give the tool: its own, and perhaps `background`. */
const struct params *tool_params(const struct tool *tool) NEVER_NULL;

/* Removes `background` from a checked input, and returns whether it was true. */
bool background_take_input(json_object *input);
/*
 * Starts an operation for a call whose input has been checked, and answers with its id, or with its
 * error if that comes at once. Returns false only if nothing ran.
 */
MUST_USE bool background_start(struct call *c);

#endif
