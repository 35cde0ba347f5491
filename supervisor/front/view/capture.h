/* Shows what `capture` found, as tables for a person. */
#ifndef SUPERVISOR_FRONT_VIEW_CAPTURE_H
#define SUPERVISOR_FRONT_VIEW_CAPTURE_H

#include "ipc/base/json.h"

/* Prints the result of capture_end(), which may be NULL, to stderr. */
void capture_view_note(const json_object *captured);

#endif
