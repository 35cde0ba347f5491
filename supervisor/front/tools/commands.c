/* run_repo_command and seed_database, and the steps that they share with other tools. */
#include "supervisor/front/tools/commands.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/capture.h"
#include "supervisor/front/client/exec_session.h"
#include "supervisor/front/client/hold.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/migrator.h"
#include "supervisor/front/tools/tools.h"

#define MAX_STDIN_BYTES KIB(64)
#define RESULT_KEYS \
	"`databaseId`, `databaseName`, `command`, `isolation`, `elapsedMs`, `exitCode`, " \
	"`signal`, `timedOut`, `stdout`, `stderr`, `stdoutTruncated`, `stderrTruncated`, " \
	"`connected`, `blockedConnections`; also when the command fails."

json_object *commands_prepare(struct call *c, const struct command_args *args, enum purpose purpose,
			      struct project *project)
{
	struct task *t = &c->task;

	if (!project_read(c, args->repo_path, project))
		return NULL;
	json_object *stored =
		purpose == PURPOSE_SEED ? project->seed_command : project->migration_command;
	json_object *command = args->command.items ? args->command.items : stored;

	if (args->stdin_text && strlen(args->stdin_text) > MAX_STDIN_BYTES)
		task_set_error(t, E_STDIN_TOO_LARGE, "stdin has %zu bytes; the limit is %zu",
			       strlen(args->stdin_text), MAX_STDIN_BYTES);
	else if (env_names_check(t, args->env_names.items) && env_check(t, args->env.object) &&
		 url_scheme_check(t, args->url_scheme) && !command)
		task_set_error(t,
			       purpose == PURPOSE_SEED ? E_MISSING_SEED_COMMAND
						       : E_MISSING_SCHEMA_CHANGE_COMMAND,
			       "no command was given, and the repository stores none");
	return t->error.code == E_NONE && command_check(t, command) ? command : NULL;
}

static json_object *make_request(struct call *c, const struct exec_session *session,
				 const struct command_args *args, const struct project *project,
				 json_object *command)
{
	json_object *request = exec_session_request(&c->task, session, project, command,
						    args->env_names.items, args->url_scheme);

	put_int(request, "timeoutSeconds", args->timeout_seconds);
	put(request, "env", json_object_get(args->env.object));
	put_string(request, "stdin", args->stdin_text);
	put_bool(request, "localContainer", text_equal(args->connection_mode, "localContainer"));
	put_int(request, "stdoutLimit", args->output.stdout_limit);
	put_int(request, "stderrLimit", args->output.stderr_limit);
	put_bool(request, "stripAnsi", args->output.strip_ansi);
	put_bool(request, "suppressDockerLifecycle", args->output.suppress_docker);
	if (args->output.tail_lines.set)
		put_int(request, "tailLines", args->output.tail_lines.value);
	return request;
}

static enum wait await_end(struct call *c, struct exec_session *session, int cancel_fd,
			   int64_t deadline_ms)
{
	enum wait wait;

	do
		wait = link_wait(&session->link, cancel_fd, deadline_ms);
	while (wait == WAIT_READY && !exec_session_step(c, session));
	return wait;
}

/*
 * Waits for the command to end. The worker enforces the time limit; the deadline here is for a
 * worker that the command has stopped with a signal.
 */
static bool await_command(struct call *c, struct exec_session *session, int64_t timeout_s)
{
	const int64_t margin_ms = 15000;
	enum wait wait =
		await_end(c, session, c->cancel_fd, now_ms() + timeout_s * 1000 + margin_ms);

	if (wait == WAIT_CANCELLED) {
		exec_session_signal(session, SIGTERM, COMMAND_CANCEL_GRACE_MS);
		wait = await_end(c, session, -1, now_ms() + margin_ms);
	}
	if (wait == WAIT_READY)
		return true;
	link_give_up(&session->link);
	return fail(&c->task, E_WORKER_FAILED, "the exec worker did not answer in time");
}

static json_object *run_in_session(struct call *c, struct exec_session *session,
				   const struct command_args *args, const struct project *project,
				   json_object *command, const char **advice)
{
	json_object *outcome = task_object(&c->task), *exit_report = NULL;
	struct project inferred = *project;

	/* The version is only for a warning, so it is looked for while the tier is built. */
	if (!exec_session_grant(c, session, project, &args->selector, args->keeps_repo) ||
	    !project_infer_version(c, &inferred) || !exec_session_await(c, session, &inferred))
		return NULL;
	struct capture *capture =
		capture_begin(c, &args->selector, args->capture.items, MAX_TIMEOUT_S);

	if (!capture)
		return NULL;
	link_send(&session->link,
		  &(struct frame){ VERB_RUN_COMMAND,
				   make_request(c, session, args, project, command) });
	if (!await_command(c, session, args->timeout_seconds) ||
	    !(exit_report = exec_session_finish(c, session)))
		return NULL;
	put_string(outcome, "databaseId", session->database_id);
	put_string(outcome, "databaseName", session->database_name);
	put(outcome, "command", json_object_get(command));
	put_string(outcome, "isolation", session->isolation);
	put_all(outcome, exit_report);
	put_all(outcome, capture_end(c, capture));
	*advice = session->network_advice ? session->network_advice : session->file_advice;
	if (session->sandbox_advice) {
		*advice = session->sandbox_advice;
		task_warn(&c->task, "%s", session->sandbox_advice);
	}
	if (session->network_advice)
		task_warn(&c->task, "%s", session->network_advice);
	if (session->file_advice)
		task_warn(&c->task, "%s", session->file_advice);
	return outcome;
}

json_object *commands_run_observed(struct call *c, const struct command_args *args,
				   const struct project *project, json_object *command,
				   const char **advice, const struct link *observer)
{
	struct exec_session *session = exec_session_new(c);

	if (!session)
		return NULL;
	session->observer = observer;
	return run_in_session(c, session, args, project, command, advice);
}

json_object *commands_run(struct call *c, const struct command_args *args,
			  const struct project *project, json_object *command, const char **advice)
{
	return commands_run_observed(c, args, project, command, advice, NULL);
}

bool commands_passed(const json_object *outcome)
{
	return !get_bool(outcome, "timedOut") && !get(outcome, "revertedFiles") &&
	       get(outcome, "exitCode") && get_int(outcome, "exitCode") == 0;
}

const char *commands_describe_exit(struct task *t, const json_object *outcome)
{
	if (get(outcome, "exitCode"))
		return task_printf(t, "exited with %" PRId64, get_int(outcome, "exitCode"));
	return task_printf(t, "was ended by signal %" PRId64, get_int(outcome, "signal"));
}

bool commands_fail(struct call *c, const struct command_args *args, enum purpose purpose,
		   const json_object *outcome, const char *advice)
{
	struct task *t = &c->task;
	const char *reverted = exec_session_reverted(t, outcome);

	if (reverted)
		return fail(t, E_PROTECTED_FILE_CHANGED, "%s", reverted);
	if (get_bool(outcome, "timedOut"))
		return fail(t, E_COMMAND_TIMEOUT,
			    "the command ran past its %" PRId64 " s, and was ended",
			    args->timeout_seconds);
	if (call_cancelled(c))
		return fail(t, E_CANCELLED, "the call was cancelled, and its command ended");
	task_set_error(t, purpose == PURPOSE_SEED ? E_SEED_FAILED : E_REPO_COMMAND_FAILED,
		       "the command %s", commands_describe_exit(t, outcome));
	return advice && with_hint(t, "%s", advice);
}

static bool report(struct call *c, enum purpose purpose, const json_object *outcome,
		   const char *advice, const char *handle)
{
	if (!outcome)
		return false;
	c->has_result = true;
	put_all(c->task.result, outcome);
	if (!commands_passed(outcome))
		return commands_fail(c, c->args, purpose, outcome, advice);
	put_string(call_handle(c, handle), "databaseId", get_string(c->task.result, "databaseId"));
	return call_done(c, "The command exited with 0.");
}

/* Runs the command in a copy of a template, and deletes the copy however the command ends. */
static json_object *run_in_copy(struct call *c, struct exec_session *session,
				const struct project *project, json_object *command,
				const char **advice)
{
	static const char *const keys[] = { "templateName", "templateId", "templateBuilt",
					    "selection" };
	struct command_args args = *(const struct command_args *)c->args;
	const json_object *copy = migrated_create_for_command(c, project, &session->origin);

	if (!copy)
		return NULL;
	args.selector = admin_sandbox_selector(copy);
	json_object *outcome = hold_sandbox(c, &args.selector, true)
				       ? run_in_session(c, session, &args, project, command, advice)
				       : NULL;
	const char *why_left = admin_discard_sandbox(&c->task, &args.selector);

	if (why_left)
		task_warn(&c->task, "The command's sandbox %s is left for cleanup: %s.",
			  args.selector.database_id, why_left);
	for (size_t i = 0; outcome && i < COUNT_OF(keys); i++)
		if (get(copy, keys[i]))
			put(outcome, keys[i], json_object_get(get(copy, keys[i])));
	if (outcome)
		put_bool(outcome, "deleted", !why_left);
	return outcome;
}

static json_object *run_in_named(struct call *c, struct exec_session *session,
				 const struct project *project, json_object *command,
				 const char **advice)
{
	const struct command_args *args = c->args;
	const struct hold *hold = hold_sandbox(c, &args->selector, false);
	json_object *outcome = NULL;

	if (!hold)
		return NULL;
	if (!args->migrated || migrator_update(&(struct migrator){ c, project }, &hold->sandbox))
		outcome = run_in_session(c, session, args, project, command, advice);
	hold_release(hold);
	return outcome;
}

static bool check_start(struct task *t, const struct command_args *args)
{
	const bool is_named = selector_names_sandbox(&args->selector);

	if (args->template_name && (is_named || args->migrated))
		return fail(t, E_INVALID_ARGUMENTS, "templateName cannot be given with %s",
			    is_named ? "a sandbox" : "migrated") ||
		       with_hint(t,
				 "Leave one out. To put a sandbox back to a template, which loses "
				 "its rows, call reset_database.");
	if (args->migrated && !args->command.items)
		return fail(t, E_INVALID_ARGUMENTS,
			    "migrated runs the stored migrations itself, so it needs a command");
	return is_named || args->template_name || args->migrated ||
	       fail(t, E_MISSING_SANDBOX, "databaseId or databaseName is required");
}

static bool run_in_sandbox(struct call *c, enum purpose purpose, const char *handle)
{
	const struct command_args *args = c->args;
	struct exec_session *session = check_start(&c->task, args) ? exec_session_new(c) : NULL;
	struct project project;
	json_object *command = session ? commands_prepare(c, args, purpose, &project) : NULL;
	const char *advice = NULL;

	if (!command)
		return false;
	session->lease = purpose == PURPOSE_SEED ? NULL : &args->lease;
	const json_object *outcome = selector_names_sandbox(&args->selector)
					     ? run_in_named(c, session, &project, command, &advice)
					     : run_in_copy(c, session, &project, command, &advice);

	return report(c, purpose, outcome, advice, handle);
}

static bool run_repo_command_run(struct call *c)
{
	const bool ok = run_in_sandbox(c, PURPOSE_MIGRATE, "repo-command-run");

	if (c->has_result)
		c->changes_unknown =
			"Use validate_schema_change to compare the schema before and after.";
	return ok;
}

const struct tool tool_run_repo_command = {
	.name = "run_repo_command",
	.group = GROUP_REPO,
	.help = "Run a repository's command, such as its tests, with DATABASE_URL set to a "
		"sandbox. It reaches only that sandbox and its repository.",
	.result = RESULT_KEYS " In a sandbox of its own, also `deleted`, `templateName`, "
			      "`templateId`, `templateBuilt`. With `capture`, [`queries` or "
			      "`rowChanges`](../guides/capture.md).",
	.effect = EFFECT_RUNS,
	.workflow = true,
	.params = &run_command_params,
	.run = run_repo_command_run,
};

static bool seed_database_run(struct call *c)
{
	return run_in_sandbox(c, PURPOSE_SEED, "seed-run");
}

const struct tool tool_seed_database = {
	.name = "seed_database",
	.group = GROUP_REPO,
	.help = "Fill a sandbox with the repository's seed command. Works as run_repo_command "
		"does, but defaults to the stored seedCommand.",
	.result = RESULT_KEYS,
	.effect = EFFECT_RUNS,
	.workflow = true,
	.params = &command_params,
	.run = seed_database_run,
};
