/* How an agent's profile reaches the exec worker, whose outer process parses no JSON. */
#ifndef IPC_ARGS_AGENT_H
#define IPC_ARGS_AGENT_H

/* In VERB_GUARD_PATHS, an entry of a profile is this byte, an agent_field, a value and a NUL. */
#define GUARD_AGENT 'A'

/* The members of struct agent_profile. AGENT_NAME marks the agent itself, and may be empty. */
enum agent_field {
	AGENT_NAME = 'n',
	AGENT_PROGRAM = 'p',
	AGENT_ARGUMENT = 'a',
	AGENT_HOST = 'h',
	AGENT_VARIABLE = 'v',
	AGENT_ENVIRONMENT = 'e',
	AGENT_LOGIN = 'l',
	AGENT_SETTING = 's',
	AGENT_READ = 'r',
	AGENT_FOLDER = 'f',
	AGENT_PROJECT_SETTING = 'j',
	AGENT_PROJECT_FILE = 'm',
	AGENT_NEEDS_PROXY = 'x', /* has an empty value */
};

/*
 * A run puts a folder of this name on its agent's PATH. It holds a link to pgsandbox, and a file
 * with the endpoint's URL and token, each on a line.
 */
#define AGENT_RUN_FOLDER "/.pgsandbox-agent"
#define AGENT_ENDPOINT_FILE "/endpoint"

/* `pgsandbox agent-proxy PROGRAM [ARGS]` is the command of an agent that needs a proxy. */
#define AGENT_PROXY_COMMAND "agent-proxy"

#endif
