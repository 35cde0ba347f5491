/*
 * Requests to the server that PGSANDBOX_URL names. Net workers carry them, one for each request in
 * flight, and they alone know the URL and the token.
 */
#ifndef SUPERVISOR_FRONT_CLIENT_REMOTE_H
#define SUPERVISOR_FRONT_CLIENT_REMOTE_H

#include "supervisor/front/call/call.h"

/* Notes the working directory, before the front's policy forbids that. */
void remote_prepare(void);

/*
 * Sends an MCP request, and returns the server's reply, with its `result` or `error`; the call owns
 * it. Returns NULL if there was none. Progress goes to c->on_progress, and cancelling the call
 * cancels the request. `params` may be NULL, and is not changed. The server may ask for an
 * approval, by an input_required result, only if `can_elicit`.
 */
MUST_USE json_object *remote_request(struct call *c, const char *method, const json_object *params,
				     bool can_elicit);

#endif
