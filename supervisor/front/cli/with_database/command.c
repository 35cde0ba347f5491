/* `pgsandbox with-database`: like env(1), with a sandbox that lives as long as the command. */
#include <stdlib.h>

#include "ipc/args/capture.h"
#include "ipc/args/exec.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/redact.h"
#include "ipc/base/text.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/cli/with_database/run.h"
#include "supervisor/front/client/admin_pool.h"

static const char *const cleanups[] = { "always", "on-success", "keep", NULL };
static const char *const formats[] = { "human", "json", NULL };
static const struct param with_database_rows[] = {
	{ PARAM("command", with_database_args, command), .required = true, .max = JSON_MAX_VALUES,
	  .help = "The program and its arguments; usually given after --." },
	{ PARAM("repoPath", with_database_args, repo_path), .max = 4096,
	  .help = "Where it runs and may write; by default the current directory." },
	{ PARAM("name", with_database_args, name), .verbatim = true,
	  .help = "Use this worktree's sandbox of that name, or make it; and keep it." },
	{ PARAM("timeoutSeconds", with_database_args, timeout_seconds), .max = INT32_MAX,
	  .help = "Time for the command; by default there is no limit." },
	CAPTURE_PARAM(with_database_args),
	{ PARAM("cleanup", with_database_args, cleanup), .choices = cleanups,
	  .help = "When to delete the sandbox." },
	{ PARAM("resultFormat", with_database_args, result_format), .choices = formats,
	  .help = "json prints one report at the end, with the output in it." },
	{ PARAM("databaseUrlEnvNames", with_database_args, env_names),
	  .item_flag = "database-url-env",
	  .help = "Variables to hold the URL, besides DATABASE_URL." },
	{ PARAM("databaseUrlScheme", with_database_args, url_scheme), .help = URL_SCHEME_HELP },
	{ PARAM("connectionMode", with_database_args, connection_mode),
	  .help = "direct, or local-container for a URL to use inside a Docker container." },
	{ PARAM("migrated", with_database_args, migrated),
	  .help = "Start from the repository's migrations and seed, which run only if they "
		  "changed." },
	{ PARAM("template", with_database_args, template_name), .verbatim = true,
	  .help = "A template to start from, in place of an empty database." },
	{ PARAM("templateCommand", with_database_args, template_command),
	  .item_flag = "template-command", .max = JSON_MAX_VALUES,
	  .help = "The program that builds the template when it is missing or stale, and its "
		  "arguments." },
	{ PARAM("templateKeys", with_database_args, template_keys), .item_flag = "template-key",
	  .help = "Files or directories of the repository; a change in them makes it stale." },
	LEASE_PARAMS(with_database_args, lease),
	SPEC_PARAMS(with_database_args, spec),
	TARGET_PARAMS(with_database_args, target),
	{ 0 }
};

static const char *command_error_name(enum error_code code)
{
	return code == E_SPAWN_FAILED || code == E_WORKER_FAILED ? "child_spawn_failed"
								 : error_kinds[code].code;
}

static bool check_inputs(struct with_database *w)
{
	const struct with_database_args *args = w->args;
	struct task *t = &w->call->task;

	w->local_container = text_equal(args->connection_mode, "local-container") ||
			     text_equal(args->connection_mode, "localContainer");
	if (args->connection_mode && !w->local_container &&
	    !text_equal(args->connection_mode, "direct")) {
		w->command_error = "invalid_connection_mode";
		return fail(t, E_INVALID_ARGUMENTS,
			    "connectionMode must be direct or local-container");
	}
	return with_database_check_name(w) && url_scheme_check(t, args->url_scheme) &&
	       project_read(w->call, args->repo_path ? args->repo_path : ".", &w->project) &&
	       command_check_bounds(t, args->command.items) &&
	       env_names_check(t, args->env_names.items) && with_database_check_template(w);
}

static json_object *provision(struct with_database *w)
{
	json_object *request = with_database_sandbox_request(w);
	const bool lasts = w->args->name != NULL;

	if (w->args->template_name || w->args->migrated)
		return with_database_copy_template(
			w, lasts ? VERB_FROM_TEMPLATE : VERB_CREATE_FOR_COMMAND, request);
	w->origin = request;
	return admin_ask(&w->call->task, w->call->cancel_fd,
			 lasts ? VERB_CREATE : VERB_CREATE_FOR_COMMAND, request);
}

static void note_provision_error(struct with_database *w)
{
	struct task *t = &w->call->task;
	const enum error_code code = t->error.code;
	const bool of_extension = code == E_INVALID_EXTENSIONS || code == E_EXTENSION_NOT_ALLOWED ||
				  code == E_EXTENSION_SETUP_REQUIRED;
	struct buf message = { 0 };

	if (code == E_CANCELLED)
		return;
	project_explain_refusal(t, &w->project);
	text_add_redacted(&message, t->error.message);
	w->provision_message = task_own(t, buf_take(&message), free);
	w->provision_error = of_extension || code == E_NO_CAPACITY || code == E_TEMPLATE_EXISTS ||
					     code == E_DEDICATED_UNAVAILABLE
				     ? error_kinds[code].code
				     : "lifecycle_failed";
}

static void note_signal(struct with_database *w)
{
	const int number = console_take_signal(w->console->signals);

	w->signal = w->signal ? w->signal : number;
}

static void clean_up(struct with_database *w)
{
	AUTO_TASK struct task attempt = task_new();
	const struct selector selector = admin_sandbox_selector(w->sandbox);

	w->cleanup_attempted =
		text_equal(w->args->cleanup, "always") ||
		(text_equal(w->args->cleanup, "on-success") && with_database_passed(w));
	if (!w->cleanup_attempted) {
		if (get_bool(w->sandbox, "dedicated") &&
		    !admin_ask(&attempt, -1, VERB_KEEP, selector_to_json(&attempt, &selector)) &&
		    attempt.error.code != E_DATABASE_NOT_FOUND)
			task_warn(&w->call->task, "The sandbox is kept, but is not durable: %s",
				  attempt.error.message);
		task_take_warnings(&w->call->task, &attempt);
		return;
	}
	w->already_absent =
		!admin_ask(&attempt, -1, VERB_DELETE, selector_to_json(&attempt, &selector)) &&
		attempt.error.code == E_DATABASE_NOT_FOUND;
	w->deleted = w->already_absent || task_inherit(&w->call->task, &attempt);
}

static void with_database(struct with_database *w)
{
	if (!check_inputs(w)) {
		const enum error_code code = with_database_flush(w);

		if (code != E_CANCELLED && !w->command_error)
			w->command_error = command_error_name(code);
	} else if (!(w->sandbox = w->args->name ? with_database_open_named(w, provision)
						: provision(w))) {
		note_provision_error(w);
	} else if (!call_cancelled(w->call) &&
		   !(w->outcome = with_database_run(w, w->sandbox, CHILD_MAIN))) {
		const enum error_code code = with_database_flush(w);

		if (code != E_CANCELLED)
			w->command_error = code == E_LOCAL_CONTAINER_UNAVAILABLE
						   ? "invalid_connection_mode"
						   : command_error_name(code);
	}
	if (call_cancelled(w->call))
		note_signal(w);
	if (w->sandbox && !w->args->name)
		clean_up(w);
	with_database_flush(w);
}

bool with_database_invoke(struct with_database *w)
{
	with_database(w);
	w->call->database_id = get_string(w->sandbox, "databaseId");
	w->call->exit_status = with_database_report(w);
	return w->call->exit_status == 0;
}

static bool run(const struct invocation *in)
{
	struct with_database_args args = *(const struct with_database_args *)in->args;
	struct with_database w = { in->call, in->console, &args,
				   in->json || text_equal(args.result_format, "json"),
				   task_array(&in->call->task) };

	if (args.name && !get(in->call->input, "cleanup"))
		args.cleanup = "keep";
	return with_database_invoke(&w);
}

const struct command command_with_database = {
	.name = "with-database",
	.help = "Run a command with a new sandbox in DATABASE_URL, then delete the sandbox. Give "
		"the command after --. It is confined, its output is passed on with the password "
		"redacted, and its exit code becomes ours.",
	.params = &(const struct params){ with_database_rows, sizeof(struct with_database_args) },
	.run = run,
};
