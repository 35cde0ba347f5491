/* `pgsandbox url` and `pgsandbox psql`, which lead to a sandbox that exists. */
#include "ipc/args/exec.h"
#include "ipc/base/json_parse.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/cli/with_database/run.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/named.h"

/* clang-format off */
#define OPEN_PARAMS \
	{ PARAM("name", with_database_args, name), .required = true, \
	  .help = "A named sandbox, or 8 or more characters of an id; may be the first argument." }, \
	{ PARAM("repoPath", with_database_args, repo_path), .max = 4096, \
	  .help = "A directory of the worktree; by default the current one." }, \
	TARGET_PARAMS(with_database_args, target)

static const struct params url_params = PARAM_TABLE(with_database_args, OPEN_PARAMS);

static const struct params psql_params = PARAM_TABLE(with_database_args,
	OPEN_PARAMS,
	{ PARAM("command", with_database_args, command), .max = JSON_MAX_VALUES,
	  .help = "Arguments for psql; usually given after --." });
/* clang-format on */

/* Returns the sandbox with that name or, if there is none, the one with that id. */
static const json_object *find(struct call *c, const struct with_database_args *args,
			       struct project *project)
{
	if (!project_read(c, args->repo_path ? args->repo_path : ".", project))
		return NULL;
	const json_object *found = named_find(c, project, args->name);

	if (c->task.error.code == E_DATABASE_NOT_FOUND && selector_is_id_prefix(args->name)) {
		task_clear_error(&c->task);
		found = named_find_by_prefix(c, args->name);
	}
	c->database_id = get_string(found, "databaseId");
	return found;
}

static bool url_run(const struct invocation *in)
{
	struct call *c = in->call;
	struct project project;
	const json_object *found = find(c, in->args, &project);

	if (!found)
		return false;
	const struct selector sandbox = admin_sandbox_selector(found);
	json_object *request = selector_to_json(&c->task, &sandbox);

	put_bool(request, "includeCredentials", true);
	const json_object *urls =
		admin_ask(&c->task, c->cancel_fd, VERB_CONNECTION_STRING, request);

	if (!urls)
		return false;
	put_all(c->task.result, urls);
	command_say(in, "%s", get_string(urls, "connectionString"));
	return call_done(c, "Connection string of %s.", get_string(urls, "databaseName"));
}

const struct command command_url = {
	.name = "url",
	.help = "Print a sandbox's URL, with its password, and nothing else.",
	.params = &url_params,
	.positional = "name",
	.has_envelope = true,
	.run = url_run,
};

static bool psql_run(const struct invocation *in)
{
	struct call *c = in->call;
	struct with_database_args args = *(const struct with_database_args *)in->args;
	struct with_database w = { c, in->console, &args, false, task_array(&c->task) };
	json_object *command = task_array(&c->task);

	if (in->json)
		return fail(&c->task, E_INVALID_ARGUMENTS, "psql has no --json") ||
		       with_hint(&c->task, "Use `pgsandbox run-sql --name NAME --json`.");
	push_string(command, "psql");
	push_all(command, args.command.items);
	args.command.items = command;
	args.cleanup = "keep";
	const json_object *found =
		command_check_bounds(&c->task, command) ? find(c, &args, &w.project) : NULL;

	if (!found || !(w.outcome = with_database_run(&w, found, CHILD_MAIN)))
		return false;
	if (w.network_advice)
		console_note("%s", w.network_advice);
	c->exit_status = with_database_exit_status(&w);
	return c->exit_status == 0;
}

const struct command command_psql = {
	.name = "psql",
	.help = "Open psql in a sandbox. Give psql's own arguments after --. It is confined as a "
		"command of with-database is, and its exit code becomes ours.",
	.params = &psql_params,
	.positional = "name",
	.run = psql_run,
};
