/* The front's entry point: applies its policy, then runs the tool or command that argv names. */
#include "supervisor/front/cli/remote.h"
#include "supervisor/front/client/remote.h"
#include "supervisor/front/front.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/policy.h"
#include "supervisor/front/call/observe.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/cli/help/help.h"
#include "supervisor/front/client/link.h"
#include "supervisor/front/client/telemetry.h"
#include "supervisor/front/http/server.h"
#include "supervisor/front/tools/background.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/migration.h"

/* Every command that is not a tool, in the order in which help lists them. */
/* clang-format off */
static const struct command *const commands[] = {
	&command_mcp,
	&command_serve,
	&command_token,
	&command_init,
	&command_with_database,
	&command_agent,
	&command_url,
	&command_psql,
	&command_setup,
	&command_local,
	&command_approve,
	&command_smoke_test,
	&command_upgrade,
	&command_uninstall,
	&command_policy,
	&command_completion,
	&command_help,
	&command_version,
	NULL,
};
/* clang-format on */

/*
 * Returns whether to print the tool's report in place of the envelope: on a terminal, for a tool
 * that reports in a pipe too, or when --format asks for one.
 */
static bool wants_report(const struct console *console, const struct tool *tool,
			 const struct flags *flags)
{
	const struct param *format = param_find(tool->params, "format");
	const char *asked = get_string(flags->input, "format");
	const bool bare = !text_equal(console->argv[1], "tool") && !strchr(console->argv[1], '_') &&
			  !flags->has_input;

	return tool->show && !flags->json && !get_bool(flags->input, BACKGROUND_KEY) &&
	       (console->is_terminal || (tool->shows_in_pipe && bare) ||
		(format && asked && text_in(asked, format->choices)));
}

static int run_tool(const struct console *console, const struct tool *tool, int first)
{
	AUTO_CALL struct call c = call_new(console->signals);
	struct flags flags;

	c.on_progress = console->shows_progress ? console_progress : NULL;
	const bool parsed = flags_parse(&c.task, console, first, tool_params(tool), NULL, &flags);

	if (parsed && flags.help) {
		help_print_tool(tool);
		return 0;
	}
	c.file = flags.file;
	c.input_paths = flags.paths;
	/* A shell has a working directory that its user chose, which an MCP server has not. */
	if (parsed && !get(flags.input, "repoPath") &&
	    ((!text_blank(get_string(flags.input, "name")) && param_find(tool->params, "name")) ||
	     (!text_blank(get_string(flags.input, "base")) && param_find(tool->params, "base"))))
		put_string(flags.input, "repoPath", ".");
	if (!parsed)
		observe_call(tool, &c, NEVER_STARTED);
	const bool ok = parsed && tool_call(&c, tool, flags.input);

	telemetry_note_command(console->argv[1], tool->params, &c);
	if (parsed && wants_report(console, tool, &flags)) {
		if (ok || c.has_result)
			tool->show(&c);
		if (text_equal(get_string(flags.input, "format"), "github"))
			return migration_view_github_problems(&c.task) || c.exit_status;
		return console_report(&c.task) || c.exit_status;
	}
	if (!ok && !c.has_result && console->is_terminal && !flags.json)
		return console_report(&c.task);
	console_print_json(console, call_envelope(&c));
	/* A bad configuration breaks every call, so it is reported on stderr as well. */
	if (c.task.error.code == E_INVALID_CONFIG)
		return console_report(&c.task);
	return !ok || c.exit_status;
}

static int run_command(const struct console *console, const struct command *command, int first)
{
	AUTO_CALL struct call c = call_new(console->signals);
	struct flags flags;

	c.on_progress = console->shows_progress ? console_progress : NULL;
	if (!flags_parse(&c.task, console, first, command->params, command->positional, &flags)) {
		if (flags.json && command->has_envelope)
			console_print_json(console, call_envelope(&c));
		return console_report(&c.task);
	}
	if (flags.help) {
		help_print_command(commands, command);
		return 0;
	}
	const int64_t started_us = observe_start("command", command->name);
	const void *args = params_decode(&c.task, command->params, flags.input);

	c.input = flags.input;
	const struct invocation invocation = { &c, console, flags.json, args, commands };
	const bool ok = args && (launch_limits.is_client ? remote_command_run(command, &invocation)
							 : command->run(&invocation));

	if (flags.json && command->has_envelope)
		console_print_json(console, call_envelope(&c));
	telemetry_note_command(command->name, command->params, &c);
	const bool passed = console_report(&c.task) == 0 && ok;
	const int status = passed ? 0 : c.exit_status ? c.exit_status : 1;

	observe_command(&c, command->name, status, started_us);
	return status;
}

static int dispatch(const struct console *console)
{
	AUTO_TASK struct task t = task_new();
	const bool prefixed = console->argc > 2 && text_equal(console->argv[1], "tool");
	const int first = prefixed ? 3 : 2;
	const char *name = console->argc < 2 ? "mcp" : console->argv[first - 1];
	const struct command *command = command_find(commands, name);
	const struct tool *tool = tool_spelled(name);

	if (tool && (prefixed || !command))
		return run_tool(console, tool, first);
	if (command && (!prefixed || command == &command_help))
		return run_command(console, command, first);
	help_refuse_name(&t, commands, name);
	return console_report(&t);
}

int front_main(enum role role, int argc, char **argv, int control, int sealed)
{
	AUTO_TASK struct task t = task_new();
	struct console console;

	if (launch_limits.over_http)
		http_prepare();
	if (launch_limits.is_client)
		remote_prepare();
	console_open(&console, argc, argv, control, sealed);
	link_use_supervisor(role, control);
	return policy_enter(&t, role, NULL) ? telemetry_finish(dispatch(&console))
					    : console_report(&t);
}
