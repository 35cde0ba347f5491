/*
 * `pgsandbox mcp` with PGSANDBOX_URL: passes each request on to that server. The server is always
 * spoken to in the modern era, so a client of the earlier one has its requests translated.
 */
#ifndef SUPERVISOR_FRONT_MCP_FORWARD_H
#define SUPERVISOR_FRONT_MCP_FORWARD_H

#include "supervisor/front/mcp/protocol.h"

/* Has the server answer work->forwarded, and appends the reply. This blocks. */
void forward_request(const struct mcp_work *work, struct call *c, struct buf *reply);
/* Appends the reply to a request that the call's error kept from the server. */
void forward_add_failure(const struct mcp_work *work, struct call *c, struct buf *reply);

#endif
