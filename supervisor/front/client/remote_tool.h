/* A command's call of a tool on the server that PGSANDBOX_URL names. */
#ifndef SUPERVISOR_FRONT_CLIENT_REMOTE_TOOL_H
#define SUPERVISOR_FRONT_CLIENT_REMOTE_TOOL_H

#include "supervisor/front/call/call.h"

/* Has the server run c->tool on c->input, and fills in the call as the tool itself would have. */
MUST_USE bool remote_tool_run(struct call *c);

/*
 * Parses an envelope, one member at a time. A member that our parser refuses is kept as text: rows
 * may hold json values with repeated keys, or of any depth. Returns NULL if `text` is no object
 * with members. The task owns the result.
 */
json_object *remote_parse_envelope(struct task *t, const char *text);

#endif
