#include "supervisor/front/tools/tools.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/call/observe.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/named.h"
#include "supervisor/front/client/remote_tool.h"
#include "supervisor/front/tools/background.h"

const struct tool *const tools[] = {
#define TOOL(name) &tool_##name,
#include "ipc/args/tools.def"
	NULL,
};

const struct tool *tool_named(const char *name)
{
	for (const struct tool *const *tool = tools; *tool; tool++)
		if (text_equal(name, (*tool)->name))
			return *tool;
	return NULL;
}

const struct tool *tool_spelled(const char *name)
{
	AUTO_FREE char *plain = xstrdup(name);

	for (char *dash = plain; (dash = strchr(dash, '-'));)
		*dash = '_';
	return tool_named(plain);
}

/* Adds the sandboxes that hold the most locks to a lock_table_full error that lacks them. */
static void explain_full_lock_table(struct call *c)
{
	struct task *t = &c->task;

	if (t->error.code != E_LOCK_TABLE_FULL ||
	    json_object_object_get_ex(t->error.details, "lockHolders", NULL))
		return;
	AUTO_TASK struct task lookup = task_new();
	const struct selector selector = { { get_string(c->input, "profile"), NULL },
					   get_string(c->input, "databaseId"),
					   get_string(c->input, "databaseName"),
					   NULL };
	const json_object *found = selector_names_sandbox(&selector)
					   ? admin_ask(&lookup, c->cancel_fd, VERB_LOCK_HOLDERS,
						       selector_to_json(&lookup, &selector))
					   : NULL;

	if (!found)
		return;
	task_extend_error(t, "%s", get_string(found, "message"));
	task_set_hint(t, "%s", get_string(found, "hint"));
	put(task_details(t), "lockHolders", json_object_get(get(found, "lockHolders")));
}

bool tool_call(struct call *c, const struct tool *tool, json_object *input)
{
	const int64_t started_us = observe_start("tool", tool->name);

	c->args = params_decode(&c->task, tool_params(tool), input);
	c->input = input;
	c->tool = tool;
	if (launch_limits.is_client)
		return c->args && remote_tool_run(c);
	const bool in_background = c->args && background_take_input(input);

	if (in_background && background_start(c))
		return !call_failed(c);
	const bool ok =
		c->args && !in_background && named_resolve_input(c, tool->params) && tool->run(c);

	if (!ok)
		explain_full_lock_table(c);
	observe_call(tool, c, started_us);
	return ok;
}
