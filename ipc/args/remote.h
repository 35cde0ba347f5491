/*
 * How the front has the net worker carry one MCP request to the server that PGSANDBOX_URL names.
 *
 * A VERB_POST frame holds a struct post_args, and is followed on the channel by `length` bytes of
 * JSON. The worker answers with a VERB_POST_DATA frame for each piece of the response's body, in
 * its blob, and then with a reply whose result is {status}.
 */
#ifndef IPC_ARGS_REMOTE_H
#define IPC_ARGS_REMOTE_H

#include "ipc/wire/param.h"

#define REMOTE_URL "PGSANDBOX_URL"
#define REMOTE_CA_FILE "PGSANDBOX_CA_FILE"

/* This version has no sessions for a restart to lose, and cancels a call whose client is gone. */
#define REMOTE_MCP_VERSION "2026-07-28"

/* A key of a request's _meta: by input, the name of the file that the shell read it from. */
#define REMOTE_META_INPUT_PATHS "pgsandbox/inputPaths"

#define REMOTE_MAX_REQUEST_BYTES MIB(28)

struct post_args {
	const char *method; /* for the header Mcp-Method */
	const char *name;   /* for Mcp-Name; may be NULL */
	int64_t length;
};

extern const struct params post_params;

/* Returns whether `text` is not empty and has only visible ASCII, so that it can be a header. */
bool remote_fits_header(const char *text);

#endif
