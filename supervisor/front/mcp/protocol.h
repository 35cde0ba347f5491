/*
 * MCP's methods and replies, independent of the transport. Two eras of the protocol are served:
 * versions that begin with an `initialize` handshake, and the modern one, in which each request
 * carries its version and capabilities.
 */
#ifndef SUPERVISOR_FRONT_MCP_PROTOCOL_H
#define SUPERVISOR_FRONT_MCP_PROTOCOL_H

#include "supervisor/front/call/call.h"

#define MCP_MODERN_VERSION "2026-07-28"
#define MCP_BATCH_VERSION "2025-03-26"

/* The versions that begin with `initialize`, newest first. Ends with NULL. */
extern const char *const mcp_handshake_versions[];

enum rpc_error {
	RPC_NONE = 0,
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
	RPC_RESOURCE_NOT_FOUND = -32002, /* only before 2026-07-28 */
	RPC_HEADER_MISMATCH = -32020,
	RPC_UNSUPPORTED_VERSION = -32022,
};

/* One client. Zero is a valid start. */
struct mcp_peer {
	uint64_t number; /* keeps its request ids apart from other clients' */
	bool modern_only;
	/* What `initialize` agreed: */
	bool may_batch;
	bool can_elicit;
};

/* What is left to do about a message. Its pointers borrow from the message. */
struct mcp_work {
	json_object *id;
	bool modern;
	bool can_elicit;
	bool is_response;
	bool brief;
	enum rpc_error refusal;	 /* an error that HTTP must show in its status too */
	const struct tool *tool; /* to call, if not NULL */
	json_object *arguments;
	const struct resource *resource; /* to read, if not NULL */
	const char *uri;
	const json_object
		*forwarded; /* the message, if the server at PGSANDBOX_URL is to answer it */
	const json_object *input_paths; /* from a client that is our CLI; see struct call */
	json_object *progress_token;	/* if the client wants to hear of progress */
	json_object *cancel;		/* the id of a request to cancel, if not NULL */
};

/* Checks a message and appends its reply, unless that needs a job. Returns what is left to do. */
struct mcp_work mcp_handle(struct mcp_peer *peer, json_object *message, struct buf *reply);
/* Calls the tool or reads the resource, and appends the reply. This may block. */
void mcp_call(const struct mcp_work *work, struct call *c, struct buf *reply);

/* Appends a server_busy reply to a call for which there is no room. */
void mcp_refuse_busy(const struct mcp_work *work, struct buf *reply);

/* Appends a progress notification for the call. */
void mcp_add_progress(struct buf *out, const struct mcp_work *work, int64_t step,
		      const char *message);

/* Returns the protocol version in a message's _meta, or NULL. */
const char *mcp_version_of(const json_object *message);
/* Returns the message's id, or NULL if it has no valid one. */
json_object *mcp_id(const json_object *message);
/* Appends a JSON-RPC error reply. `id` may be NULL. */
void mcp_add_error(struct buf *reply, json_object *id, enum rpc_error code, const char *format, ...)
	PRINTF(4, 5);

#endif
