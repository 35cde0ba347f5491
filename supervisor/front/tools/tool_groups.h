/*
 * Decides which tools an MCP client is offered, from PGSANDBOX_TOOLS, the transport and the
 * configuration. The command line always has every tool.
 */
#ifndef SUPERVISOR_FRONT_TOOLS_TOOL_GROUPS_H
#define SUPERVISOR_FRONT_TOOLS_TOOL_GROUPS_H

#include "supervisor/front/call/call.h"

/* Reads PGSANDBOX_TOOLS. A server calls this once, before it starts any thread. */
MUST_USE bool tool_groups_choose(struct task *t);

bool tool_is_offered(const struct tool *tool);
/* Returns a clause that says why a tool is not offered and how to get it; NULL if it is offered. */
const char *tool_why_withheld(struct task *t, const struct tool *tool);
size_t tool_count_offered(void);
/* Returns whether repositories and their commands may be used: over HTTP, with --repo-root. */
bool tool_may_use_repositories(void);
/* Returns false for an input that would always be refused, and so is not listed. */
bool tool_input_is_offered(const struct param *p);

/* Returns the name of a tool's own group. */
const char *tool_group_name(const struct tool *tool);
/* Returns whether that is the tool's own group, or is `core` and has the tool too. */
bool tool_is_in_group(const struct tool *tool, const char *group);

#endif
