/*
 * Splits the body of an MCP server's HTTP response into messages, as its pieces arrive. The body is
 * one JSON object, or a stream of server-sent events.
 */
#ifndef SUPERVISOR_FRONT_CLIENT_RESPONSE_H
#define SUPERVISOR_FRONT_CLIENT_RESPONSE_H

#include "ipc/base/buf.h"

#define AUTO_RESPONSE __attribute__((cleanup(response_free)))

/* Set the first two members, and zero the rest. */
struct response {
	void (*on_message)(void *context, const struct buf *text);
	void *context;
	enum {
		RESPONSE_EMPTY,
		RESPONSE_JSON,
		RESPONSE_EVENTS
	} kind;
	struct buf line;
	struct buf message;
};

void response_feed(struct response *r, const char *data, size_t len);
/* Ends the body. An event without its closing empty line is dropped, as it may be cut short. */
void response_end(struct response *r);
/* Returns the bytes that are held for a message that is not yet complete. */
size_t response_held(const struct response *r);
void response_free(struct response *r);

#endif
