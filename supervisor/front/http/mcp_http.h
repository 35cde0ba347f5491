/* MCP's Streamable HTTP transport, in both eras. */
#ifndef SUPERVISOR_FRONT_HTTP_MCP_HTTP_H
#define SUPERVISOR_FRONT_HTTP_MCP_HTTP_H

#include "supervisor/front/http/exchange.h"

void mcp_http_post(struct http_request *request);
/* Ends a session, and cancels its calls. */
void mcp_http_delete(struct http_request *request);
/* From now on a call that is cancelled was not cancelled by its client, who must be told. */
void mcp_http_stop(void);

#endif
