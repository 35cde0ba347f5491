/* Access control for HTTP: checks the Host, Origin and Authorization headers. */
#ifndef SUPERVISOR_FRONT_HTTP_GATE_H
#define SUPERVISOR_FRONT_HTTP_GATE_H

#include "ipc/base/task.h"
#include "supervisor/front/call/caller.h"

struct gate {
	bool remote;		    /* the server listens beyond loopback */
	const json_object *hosts;   /* from --allowed-host, with or without a port; may be NULL */
	const json_object *origins; /* from --allowed-origin; may be NULL */
	struct sha256 token_digest; /* of the operator's token; empty if it is not to be served */
};

enum bearer {
	BEARER_REFUSED,
	BEARER_UNCHECKED, /* the worker that knows named tokens has failed */
	BEARER_ADMITTED,
};

enum origin {
	ORIGIN_FOREIGN,
	ORIGIN_LOCAL,  /* loopback, or no header, as from clients other than browsers */
	ORIGIN_LISTED, /* allowed, and gets CORS headers */
};

/* Fails if an allowed host or origin is malformed, so that no header could match it. */
MUST_USE bool gate_check_lists(struct task *t, const struct gate *gate);

/* Each of these takes a header's value, or NULL if the header is missing. */
bool gate_admits_host(const struct gate *gate, const char *host);
enum origin gate_judge_origin(const struct gate *gate, const char *origin);
/*
 * Finds who holds the bearer token, in a time that does not depend on any right token. Only the
 * main thread may call this.
 */
enum bearer gate_identify(const struct gate *gate, const char *authorization,
			  struct caller *caller);
/* Returns whether a named token that was admitted has since expired or been revoked. */
bool gate_now_refuses(const struct caller *caller);

#endif
