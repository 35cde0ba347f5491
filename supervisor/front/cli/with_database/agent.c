/*
 * `pgsandbox agent run`: with-database for a coding agent. It runs as two fronts. The first has the
 * terminal and reads nothing from the agent; the second serves the agent's requests over HTTP.
 */
#include <string.h>
#include <unistd.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/cli/agent_list.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/cli/with_database/run.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/exec_session.h"

#define DEFAULT_SANDBOX "agent"

struct agent_args {
	const char *action;
	struct with_database_args run;
};

static const char *const actions[] = { "run", "list", NULL };

/* clang-format off */
static const struct params agent_params = PARAM_TABLE(agent_args,
	{ PARAM("action", agent_args, action), .required = true, .choices = actions,
	  .help = "The first argument. The agent's name follows run." },
	{ PARAM("command", agent_args, run.command), .max = JSON_MAX_VALUES,
	  .help = "The agent's arguments or, with no name, a program and its arguments; given after --." },
	{ PARAM("repoPath", agent_args, run.repo_path), .max = 4096,
	  .help = "Where it runs and may write; by default the current directory." },
	{ PARAM("name", agent_args, run.name), .verbatim = true,
	  .help = "The worktree's sandbox to use or make; by default " DEFAULT_SANDBOX "." },
	{ PARAM("migrated", agent_args, run.migrated),
	  .help = "First run the repository's migrations, and in a new sandbox its seed." },
	{ PARAM("template", agent_args, run.template_name), .verbatim = true,
	  .help = "A template for a new sandbox to start from." },
	{ PARAM("databaseUrlEnvNames", agent_args, run.env_names), .item_flag = "database-url-env",
	  .help = "Variables to hold the URL, besides DATABASE_URL." },
	{ PARAM("databaseUrlScheme", agent_args, run.url_scheme), .help = URL_SCHEME_HELP },
	SPEC_PARAMS(agent_args, run.spec),
	TARGET_PARAMS(agent_args, run.target));
/* clang-format on */

static bool copy_text(char *to, size_t size, const char *text)
{
	if (!text || strlen(text) >= size)
		return false;
	memcpy(to, text, strlen(text) + 1);
	return true;
}

bool with_database_start_endpoint(struct with_database *w, const struct exec_session *session)
{
	struct task *t = &w->call->task;
	struct endpoint_request request = { .verb = VERB_START_ENDPOINT };
	struct link endpoint;

	if (!copy_text(request.worktree, sizeof(request.worktree), session->worktree) ||
	    !copy_text(request.sandbox_id, sizeof(request.sandbox_id), session->database_id) ||
	    !copy_text(request.token_digest, sizeof(request.token_digest), session->token_digest))
		return fail(t, E_WORKER_FAILED, "the exec worker made no token");
	if (!link_open_endpoint(t, &request, &endpoint))
		return false;
	const json_object *listening = link_await_reply(t, &endpoint, -1, ADMIN_TIMEOUT_MS);

	link_close(&endpoint);
	w->endpoint_port = get_int(listening, "port");
	return listening != NULL;
}

static bool agent_run(const struct invocation *in)
{
	struct with_database_args args = ((const struct agent_args *)in->args)->run;
	struct task *t = &in->call->task;
	struct with_database w = { in->call, in->console, &args, false, task_array(t) };
	json_object *command = task_array(t);

	if (text_equal(((const struct agent_args *)in->args)->action, "list"))
		return agent_list(in);
	if (launch_limits.agent.is_endpoint)
		return serve_agent_endpoint(in);
	if (launch_limits.agent.profile)
		push_string(command, launch_limits.agent.profile);
	push_all(command, args.command.items);
	if (!launch_limits.agent.may_run || json_count(command) == 0)
		return fail(t, E_INVALID_ARGUMENTS, "no agent is named after `agent run`") ||
		       with_hint(t,
				 "Use `pgsandbox agent run NAME [FLAGS] [-- ARGS]`, or `pgsandbox "
				 "agent run [FLAGS] -- PROGRAM [ARGS]`.");
	if (in->json)
		return fail(t, E_INVALID_ARGUMENTS, "agent run has no --json") ||
		       with_hint(t, "Give the agent's own flags after --.");
	args.command.items = command;
	args.name = args.name ? args.name : DEFAULT_SANDBOX;
	args.cleanup = "keep";
	w.is_agent = true;
	return admin_ask(t, in->call->cancel_fd, VERB_CHECK_AGENT, task_object(t)) &&
	       with_database_invoke(&w);
}

const struct command command_agent = {
	.name = "agent",
	.help = "Run a coding agent confined, with a sandbox and an endpoint of its own: "
		"`agent run NAME [-- ARGS]`, or `agent run -- PROGRAM`. `agent list` shows what "
		"each agent may reach.",
	.params = &agent_params,
	.positional = "action",
	.has_envelope = true,
	.run = agent_run,
};
