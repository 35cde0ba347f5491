#include "supervisor/front/help.h"

#include <string.h>

#include "ipc/text.h"
#include "supervisor/front/catalog.h"
#include "supervisor/front/reference.h"
#include "supervisor/tools/tools.h"

enum {
	WIDTH = 96,
	TERM_WIDTH = 30
};

/* Goes on from `column`, and indents further lines as far. */
static void print_wrapped(const char *text, int column)
{
	for (int at = column; *text; text += strspn(text, " ")) {
		const int len = (int)strcspn(text, " ");

		if (at > column && at + 1 + len > WIDTH) {
			console_print("\n%*s", column, "");
			at = column;
		}
		console_print("%s%.*s", at > column ? " " : "", len, text);
		at += len + (at > column);
		text += len;
	}
	console_print("\n");
}

static void print_entry(const char *term, const char *text)
{
	console_print("  %-*s", TERM_WIDTH - 2, term);
	if (strlen(term) > TERM_WIDTH - 4)
		console_print("\n%*s", TERM_WIDTH, "");
	print_wrapped(text, TERM_WIDTH);
}

static void print_param(struct task *t, const struct param *p)
{
	static const char *const values[] = {
		[PARAM_STRING] = " TEXT",    [PARAM_BOOL] = "",		[PARAM_INT] = " N",
		[PARAM_OPTIONAL_INT] = " N", [PARAM_OBJECT] = " JSON",	[PARAM_DOCUMENT] = " JSON",
		[PARAM_ARRAY] = " JSON",     [PARAM_STRINGS] = " JSON",
	};
	const char *flag = flags_spell(t, p->key);
	AUTO_BUF struct buf help = { 0 };

	catalog_add_help(&help, p);
	buf_add_str(&help, p->required ? " Required." : "");
	print_entry(task_printf(t, "--%s%s%s", p->type == PARAM_BOOL && p->preset ? "[no-]" : "",
				flag, values[p->type]),
		    buf_str(&help));
	if (p->from_file)
		print_entry(task_printf(t, "--%s-file PATH", flag),
			    "The same from a file; - is stdin.");
	if (p->item_flag)
		print_entry(task_printf(t, "--%s %s", p->item_flag,
					p->type == PARAM_OBJECT ? "KEY=VALUE" : "TEXT"),
			    "Adds one of those; may be repeated.");
}

static void print_usage(const char *name, const char *positional, const char *help,
			const struct params *params)
{
	AUTO_TASK struct task t = task_new();

	console_print("Usage: pgsandbox %s%s [flags]\n\n", flags_spell(&t, name),
		      positional ? task_printf(&t, " [%s]", positional) : "");
	print_wrapped(help, 0);
	console_print("%s", params->rows->key ? "\nFlags:\n" : "");
	for (const struct param *p = params->rows; p->key; p++)
		print_param(&t, p);
}

void help_print_tool(const struct tool *tool)
{
	print_usage(tool->name, NULL, tool->help, tool->params);
	if (param_find(tool->params, "command"))
		print_entry("-- PROGRAM ARGUMENT...", "The command, as all that follows.");
	if (tool->show)
		print_entry("--json", "Print the envelope, and never the report.");
	console_print("\nFlags of every tool:\n");
	print_entry("--input JSON", "Inputs as an object, with the keys that MCP uses.");
	print_entry("--input-file PATH", "The same from a file; - is stdin.");
	print_entry("--set KEY=VALUE", "One input; --set-json takes its value as JSON.");
	print_entry("--admin-url URL", "Use this server, not the managed cluster.");
	console_print("\nPrints a JSON envelope%s, and exits with 1 if its \"ok\" is false.\n",
		      tool->show ? " (on a terminal, a report)" : "");
}

void help_print_command(const struct command *command)
{
	print_usage(command->name, command->positional, command->help, command->params);
}

static void print_summary(struct task *t, const char *name, const char *help)
{
	const char *stop = strstr(help, ". ");

	print_entry(flags_spell(t, name),
		    stop ? task_printf(t, "%.*s.", (int)(stop - help), help) : help);
}

static void print_overview(struct task *t)
{
	console_print(
		"pgsandbox: disposable Postgres databases, over MCP and from the shell.\n\n"
		"Usage: pgsandbox COMMAND [flags]\n       pgsandbox tool NAME [flags]\n\nTools:\n");
	for (const struct tool *const *tool = tools; *tool; tool++)
		print_summary(t, (*tool)->name, (*tool)->help);
	console_print("\nCommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		print_summary(t, (*command)->name, (*command)->help);
	console_print("\nRun `pgsandbox COMMAND --help` for its flags.\n");
}

void help_refuse_name(struct task *t, const char *name)
{
	struct nearest nearest = { 0 };

	for (const struct tool *const *tool = tools; *tool; tool++)
		text_nearest(&nearest, name, (*tool)->name);
	for (const struct command *const *command = commands; *command; command++)
		text_nearest(&nearest, name, (*command)->name);
	if (text_equal(name, "tool"))
		task_set_error(t, E_INVALID_ARGUMENTS, "tool needs the name of a tool");
	else
		task_set_error(t, E_INVALID_ARGUMENTS,
			       "unknown command \"%.200s\"; the nearest is %s", name,
			       flags_spell(t, nearest.name));
	task_set_hint(t, "Run `pgsandbox help` for the list.");
}

struct help_args {
	const char *command;
	bool markdown;
};

static const struct param help_rows[] = { { PARAM("command", help_args, command),
					    .help = "A tool or command to explain." },
					  { PARAM("markdown", help_args, markdown),
					    .help = "Print the whole reference as Markdown." },
					  { 0 } };

static bool help_run(const struct invocation *in)
{
	const struct help_args *args = in->args;
	struct task *t = &in->call->task;

	if (args->markdown)
		reference_print(t);
	else if (!args->command)
		print_overview(t);
	else if (command_named(args->command))
		help_print_command(command_named(args->command));
	else if (tool_spelled(args->command))
		help_print_tool(tool_spelled(args->command));
	else
		help_refuse_name(t, args->command);
	return t->error.code == E_NONE;
}

const struct command command_help = {
	.name = "help",
	.help = "List the commands, or explain one.",
	.params = &(const struct params){ help_rows, sizeof(struct help_args) },
	.positional = "command",
	.run = help_run,
};
