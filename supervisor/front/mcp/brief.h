/*
 * Brief replies, for a model that pays for each byte. They leave out what is said twice and what
 * has its usual value. They never leave out a warning or a sign of truncation.
 */
#ifndef SUPERVISOR_FRONT_MCP_BRIEF_H
#define SUPERVISOR_FRONT_MCP_BRIEF_H

#include "supervisor/front/call/call.h"

/* The key in a request's _meta by which a client asks a server for a brief reply. */
#define BRIEF_META "pgsandbox/brief"

/* Makes every reply brief, as `mcp --brief` does. Call it before any thread starts. */
void brief_make_default(void);
/* Sets BRIEF_META in a call's params if that is the default, so that it reaches a server too. */
void brief_mark(json_object *params);

/* Adds the inputs that make a tool's result compact, unless the caller has given them. */
void brief_preset(const struct tool *tool, json_object *arguments);
/* Appends the brief form of an envelope, which must be valid JSON. */
void brief_add_envelope(struct buf *out, const char *envelope, const json_object *arguments);

#endif
