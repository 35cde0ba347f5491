#include "supervisor/front/cli/help/usage.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/verb.h"
#include "supervisor/front/mcp/catalog.h"
#include "supervisor/front/tools/background.h"
#include "supervisor/front/tools/tools.h"

const struct usage_flag usage_shared_flags[] = {
	{ "input", "JSON", "Inputs as an object, with the keys that MCP uses." },
	{ "input-file", "PATH", "Those inputs from a file; - is stdin.", .path = USAGE_FILE },
	{ "set", "KEY=VALUE", "One input." },
	{ "set-json", "KEY=JSON", "One input, with its value as JSON." },
	{ "admin-url", "URL", "Use this server, not the managed cluster." },
	{ "json", NULL, "Print the envelope, also on a terminal." },
	{ "help", NULL, "Explain the command and its flags." },
	{ 0 }
};

/* The supervisor takes these out of the arguments, so they are no tool's inputs. */
static const struct usage_flag allowance_flags[] = {
	{ "allow-network", "HOST:PORT",
	  "Let commands connect there, or with `any` anywhere; may be repeated." },
	{ "allow-read", "PATH", "Let commands read this; may be repeated.", .path = USAGE_FILE },
};

static const char *own_text(struct task *t, struct buf *text)
{
	return task_own(t, buf_take(text), free);
}

/* Adds a flag, replacing any of that name as the parser does. A shared flag replaces none. */
static void add_flag(struct task *t, struct usage *usage, struct usage_flag flag)
{
	struct usage_flag **at = &usage->flags;

	while (*at && !text_equal((*at)->name, flag.name))
		at = &(*at)->next;
	if (*at && flag.shared)
		return;
	if (!*at)
		*at = task_alloc(t, 1, sizeof(flag));
	flag.next = (*at)->next;
	**at = flag;
}

static const char *join_choices(struct task *t, const struct param *p)
{
	struct buf words = { 0 };

	if (!p || !p->choices)
		return NULL;
	for (const char *const *choice = p->choices; *choice; choice++)
		buf_join(&words, " ", *choice);
	return own_text(t, &words);
}

static void add_param(struct task *t, struct usage *usage, const struct param *p)
{
	static const char *const values[] = {
		[PARAM_STRING] = "TEXT",    [PARAM_BOOL] = NULL,      [PARAM_INT] = "N",
		[PARAM_OPTIONAL_INT] = "N", [PARAM_OBJECT] = "JSON",  [PARAM_DOCUMENT] = "JSON",
		[PARAM_ARRAY] = "JSON",	    [PARAM_STRINGS] = "JSON", [PARAM_NUMBER] = "N",
	};
	struct usage_flag flag = {
		.name = flags_spell(t, p->key),
		.value = values[p->type],
		.choices = join_choices(t, p),
		.path = text_equal(p->key, "repoPath") ? USAGE_DIRECTORY : USAGE_NO_PATH,
		.negatable = p->type == PARAM_BOOL && p->preset,
	};
	struct buf help = { 0 };

	catalog_add_help(&help, p);
	buf_add_str(&help, p->required ? " Required." : "");
	flag.help = own_text(t, &help);
	add_flag(t, usage, flag);
	if (p->off_flag)
		add_flag(t, usage,
			 (struct usage_flag){ p->off_flag, NULL,
					      task_printf(t, "Turns --%s off.", flag.name) });
	if (p->from_file)
		add_flag(t, usage,
			 (struct usage_flag){
				 task_printf(t, "%s-file", flag.name), "PATH",
				 task_printf(t, "Reads --%s from a file; - is stdin.", flag.name),
				 .path = USAGE_FILE });
	if (p->file_flag)
		add_flag(t, usage,
			 (struct usage_flag){ p->file_flag, "PATH",
					      task_printf(t,
							  "In place of --%s, any file or directory "
							  "that you can read; - is stdin.",
							  flag.name),
					      .path = USAGE_FILE });
	if (!p->item_flag)
		return;
	if (p->choices)
		flag.help =
			task_printf(t, "%s Without a value it means: %s.", flag.help, flag.choices);
	else if (text_equal(p->item_flag, flag.name) && p->type == PARAM_OBJECT)
		flag.help = task_printf(t, "%s Repeat it for each, as KEY=VALUE.", flag.help);
	else if (text_equal(p->item_flag, flag.name))
		flag.help = task_printf(t, "%s Repeat it for each item, or give a JSON array.",
					flag.help);
	else
		flag.help = task_printf(t, "Adds one to --%s; may be repeated.", flag.name);
	flag.name = p->item_flag;
	flag.value = p->type == PARAM_OBJECT ? "KEY=VALUE" : "TEXT";
	add_flag(t, usage, flag);
}

static struct usage *usage_new(struct task *t, struct usage fields, const struct params *params)
{
	struct usage *usage = task_alloc(t, 1, sizeof(*usage));

	*usage = fields;
	usage->name = flags_spell(t, fields.name);
	usage->takes_program = !fields.positional && param_find(params, "command") &&
			       param_find(params, "command")->type != PARAM_STRING;
	for (const struct param *p = params->rows; p->key; p++)
		add_param(t, usage, p);
	for (size_t i = 0; i < COUNT_OF(allowance_flags); i++)
		if (usage->takes_program ||
		    text_in(usage->name, (const char *const[]){ "mcp", "serve", "setup", NULL }))
			add_flag(t, usage, allowance_flags[i]);
	if (text_equal(usage->name, "agent"))
		add_flag(t, usage,
			 (struct usage_flag){ "allow-source", "NAME",
					      "Offer the agent this source; may be repeated." });
	for (const struct usage_flag *row = usage_shared_flags; row->name; row++) {
		struct usage_flag flag = *row;

		flag.shared = true;
		add_flag(t, usage, flag);
	}
	return usage;
}

struct usage *usage_of_tool(struct task *t, const struct tool *tool)
{
	return usage_new(t, (struct usage){ tool->name, tool->help, .is_tool = true },
			 tool_params(tool));
}

static const char *positional_choices(struct task *t, const struct command *const *commands,
				      const struct command *command)
{
	struct buf roles = { 0 };

	if (!command->positional)
		return NULL;
	if (command == &command_help)
		return usage_names(t, commands);
	if (command != &command_policy)
		return join_choices(t, param_find(command->params, command->positional));
	for (enum role role = 0; role < ROLE_COUNT; role++)
		buf_join(&roles, " ", role_names[role]);
	return own_text(t, &roles);
}

struct usage *usage_of_command(struct task *t, const struct command *const *commands,
			       const struct command *command)
{
	return usage_new(t,
			 (struct usage){ command->name, command->help, command->positional,
					 positional_choices(t, commands, command) },
			 command->params);
}

const struct usage *usage_of_all(struct task *t, const struct command *const *commands)
{
	struct usage *first = NULL, **end = &first;

	for (const struct tool *const *tool = tools; *tool; tool++) {
		if (command_find(commands, flags_spell(t, (*tool)->name)))
			continue;
		*end = usage_of_tool(t, *tool);
		end = &(*end)->next;
	}
	for (const struct command *const *command = commands; *command; command++) {
		*end = usage_of_command(t, commands, *command);
		end = &(*end)->next;
	}
	return first;
}

const char *usage_names(struct task *t, const struct command *const *commands)
{
	struct buf names = { 0 };

	for (const struct tool *const *tool = tools; *tool; tool++)
		buf_join(&names, " ", flags_spell(t, (*tool)->name));
	for (const struct command *const *command = commands; command && *command; command++)
		if (!tool_spelled((*command)->name))
			buf_join(&names, " ", (*command)->name);
	return own_text(t, &names);
}

const char *usage_term(struct task *t, const struct usage_flag *flag)
{
	return task_printf(t, "--%s%s%s%s", flag->negatable ? "[no-]" : "", flag->name,
			   flag->value ? " " : "", flag->value ? flag->value : "");
}

const char *usage_summary(struct task *t, const char *help)
{
	const char *stop = strstr(help, ". ");

	return stop ? task_printf(t, "%.*s.", (int)(stop - help), help) : help;
}
