#include "supervisor/front/cli/agent_list.h"

#include <string.h>

#include "supervisor/front/client/admin_pool.h"

enum {
	LABEL_WIDTH = 20,
	ITEMS_WIDTH = 76,
};

/* Prints the items after their label, on as many lines as they need. */
static void print_items(const char *label, const json_object *items)
{
	for (size_t i = 0; i < json_count(items); label = "") {
		AUTO_BUF struct buf line = { 0 };

		do
			buf_join(&line, " ", json_string_at(items, i++));
		while (i < json_count(items) &&
		       line.len + strlen(json_string_at(items, i)) < ITEMS_WIDTH);
		console_print("  %-*s%s\n", LABEL_WIDTH, label, buf_str(&line));
	}
}

static void print_agent(const json_object *agent)
{
	static const struct {
		const char *key, *label;
	} lists[] = {
		{ "arguments", "Arguments" },
		{ "hosts", "Connects to" },
		{ "variables", "Gets your" },
		{ "environment", "Sets" },
		{ "login", "Reads and writes" },
		{ "settings", "Reads its settings" },
		{ "reads", "Also reads" },
		{ "folders", "Files may move by" },
		{ "projectSettings", "May not change" },
	};

	console_print("%s runs %s\n", get_string(agent, "name"), get_string(agent, "program"));
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		print_items(lists[i].label, get(agent, lists[i].key));
	console_print("\n");
}

bool agent_list(const struct invocation *in)
{
	struct call *c = in->call;

	if (json_object_object_length(c->input) > 1)
		return fail(&c->task, E_INVALID_ARGUMENTS, "`agent list` takes no flag but --json");
	c->input = task_object(&c->task);
	if (!admin_forward(c, VERB_LIST_AGENTS))
		return false;
	const json_object *agents = get(c->task.result, "agents");

	for (size_t i = 0; !in->json && i < json_count(agents); i++)
		print_agent(json_at(agents, i));
	command_say(in,
		    "Each also gets the repository, its sandbox, and what `pgsandbox policy exec` "
		    "lists.");
	return call_done(c, "Agents: %zu.", json_count(agents));
}
