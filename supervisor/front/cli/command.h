/* The CLI's commands other than tools. The list of them is in the front's main.c. */
#ifndef SUPERVISOR_FRONT_CLI_COMMAND_H
#define SUPERVISOR_FRONT_CLI_COMMAND_H

#include "supervisor/front/call/call.h"
#include "supervisor/front/cli/flags.h"

struct invocation {
	struct call *call;
	const struct console *console;
	bool json;			       /* --json was given */
	const void *args;		       /* the decoded flags */
	const struct command *const *commands; /* every command, for help; ends with NULL */
};

struct command {
	const char *name;
	const char *help;
	const struct params *params;
	const char *positional; /* the key that a bare argument gives, or NULL */
	bool has_envelope;	/* with --json, the caller prints the envelope */
	/* Runs the command and prints its output. The caller prints any error that it sets. */
	bool (*run)(const struct invocation *in);
};

extern const struct command command_mcp, command_serve, command_token, command_init,
	command_with_database, command_agent, command_url, command_psql, command_local,
	command_approve, command_smoke_test, command_setup, command_upgrade, command_uninstall,
	command_policy, command_help, command_completion, command_version;

/* `pgsandbox policy --self-test`, which only the setup process can run. */
bool self_test_run(const struct invocation *in);

/* The second front of `pgsandbox agent run`, which replies to the first on its stdout. */
bool serve_agent_endpoint(const struct invocation *in);

/* Returns the command with that name or alias, such as --version; NULL if there is none. */
const struct command *command_find(const struct command *const *commands, const char *name);
/* Prints a line for a person, unless --json was given. */
void command_say(const struct invocation *in, const char *format, ...) PRINTF(2, 3);

#endif
