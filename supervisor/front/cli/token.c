/* `pgsandbox token` creates, lists and revokes the named tokens of `serve`. */
#include "ipc/args/token.h"

#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/table.h"

static const char *joined(struct task *t, const json_object *strings, const char *separator)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(strings); i++)
		buf_join(&text, separator, json_string_at(strings, i));
	return task_strdup(t, buf_str(&text));
}

static void push_once(json_object *strings, const char *text)
{
	if (!json_has_string(strings, text))
		push_string(strings, text);
}

/* Checks --tools, and writes it into the input as it is stored. */
static bool normalise_tools(struct call *c, const char *given)
{
	static const char separators[] = "," WHITESPACE;
	struct task *t = &c->task;
	json_object *known = task_array(t), *chosen = task_array(t);
	char *rest = NULL;
	const char *name = strtok_r(task_strdup(t, given), separators, &rest);

	for (const struct tool *const *tool = tools; *tool; tool++)
		push_once(known, tool_group_name(*tool));
	push_string(known, TOKEN_ALL_TOOLS);
	do {
		if (!name || !json_has_string(known, name))
			return fail(t, E_INVALID_ARGUMENTS, "--tools: no group is named \"%.80s\"",
				    name ? text_shown_name(name) : "") ||
			       with_hint(t, "The groups are: %s.", joined(t, known, ", "));
		push_once(chosen, name);
	} while ((name = strtok_r(NULL, separators, &rest)));
	put_string(c->input, "tools",
		   json_has_string(chosen, TOKEN_ALL_TOOLS) ? TOKEN_ALL_TOOLS
							    : joined(t, chosen, ","));
	return true;
}

static bool check_flags(struct call *c, const struct token_args *args)
{
	if (text_equal(args->action, "create"))
		return !args->tools || normalise_tools(c, args->tools);
	if (args->expires_in || args->quota.set || args->tools || args->sources.items)
		return fail(&c->task, E_INVALID_ARGUMENTS, "only `token create` takes limits") ||
		       with_hint(&c->task, "To change a token's limits, revoke it and create it "
					   "again. It keeps what it has made.");
	return !args->name || !text_equal(args->action, "list") ||
	       fail(&c->task, E_INVALID_ARGUMENTS, "`token list` takes no name");
}

static void print_list(struct call *c)
{
	static const struct table_column columns[] = { { "NAME", "name" },
						       { "CREATED", "createdAt", CELL_TIME },
						       { "EXPIRES", "expiresAt", CELL_TIME },
						       { "STATE", "state" },
						       { "QUOTA", "quota", CELL_COUNT },
						       { "TOOLS", "tools" },
						       { "SOURCES", "sources" },
						       { 0 } };
	const json_object *tokens = get(c->task.result, "tokens");

	for (size_t i = 0; i < json_count(tokens); i++) {
		json_object *token = json_at(tokens, i);

		put_string(token, "state", get_bool(token, "expired") ? "expired" : "valid");
		put_string(token, "sources", joined(&c->task, get(token, "sources"), ","));
	}
	table_view_print(c, tokens, columns);
}

static bool token_run(const struct invocation *in)
{
	const struct token_args *args = in->args;
	struct call *c = in->call;
	const json_object *result = c->task.result;
	const bool purges = text_equal(args->action, "purge");

	if (!check_flags(c, args) || !(purges ? admin_forward_long(c, VERB_PURGE_TOKEN)
					      : admin_forward(c, VERB_MANAGE_TOKENS)))
		return false;
	if (text_equal(args->action, "list")) {
		call_done(c, "Tokens: %zu.", json_count(get(result, "tokens")));
		if (!in->json)
			print_list(c);
		return true;
	}
	if (purges)
		call_done(c, "Deleted what %s made. Sandboxes: %zu. Templates: %zu.", args->name,
			  json_count(get(result, "deletedSandboxes")),
			  json_count(get(result, "deletedTemplates")));
	else if (get(result, "token"))
		call_done(c, "Created the token %s. It is not shown again.", args->name);
	else
		call_done(c,
			  "Revoked the token %s. Its sandboxes and their URLs still work; "
			  "`pgsandbox token purge %s` deletes them.",
			  args->name, args->name);
	/* A pipe gets the new token alone, for $(pgsandbox token create NAME). */
	if (!get(result, "token") || in->console->is_terminal)
		command_say(in, "%s", c->summary);
	if (get(result, "token"))
		command_say(in, "%s", get_string(result, "token"));
	return true;
}

const struct command command_token = {
	.name = "token",
	.help = "Create, list or revoke the named tokens of `serve`, or purge what one has made.",
	.params = &token_params,
	.positional = "action",
	.has_envelope = true,
	.run = token_run,
};
