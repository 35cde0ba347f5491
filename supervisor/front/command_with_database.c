/* `pgsandbox with-database`: like env(1), with a sandbox that lives as long as the command. */
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "ipc/args_admin.h"
#include "ipc/json_parse.h"
#include "ipc/text.h"
#include "supervisor/front/admin_pool.h"
#include "supervisor/front/command.h"
#include "supervisor/front/exec_session.h"

enum {
	EXIT_TIMED_OUT = 124,
	EXIT_SIGNAL_BASE = 128,
	SIGNAL_GRACE_MS = 10000,
};

struct wrap_args {
	struct target target;
	struct sandbox_spec spec;
	const char *repo_path;
	struct strings_arg command;
	struct optional_int timeout_seconds;
	struct strings_arg env_names;
	const char *url_scheme;
	const char *connection_mode;
	const char *cleanup;
	const char *result_format;
};

static const char *const cleanups[] = { "always", "on-success", "keep", NULL };
static const char *const formats[] = { "human", "json", NULL };
static const struct param wrap_rows[] = {
	{ PARAM("command", wrap_args, command), .required = true, .max = JSON_MAX_VALUES,
	  .help = "The program and its arguments; usually given after --." },
	{ PARAM("repoPath", wrap_args, repo_path), .max = 4096,
	  .help = "Where it runs and may write; by default the current directory." },
	{ PARAM("timeoutSeconds", wrap_args, timeout_seconds), .max = INT32_MAX,
	  .help = "Time for the command; by default there is no limit." },
	{ PARAM("cleanup", wrap_args, cleanup), .choices = cleanups,
	  .help = "When to delete the sandbox." },
	{ PARAM("resultFormat", wrap_args, result_format), .choices = formats,
	  .help = "json prints one report at the end, with the output in it." },
	{ PARAM("databaseUrlEnvNames", wrap_args, env_names), .item_flag = "database-url-env",
	  .help = "Variables to hold the URL, besides DATABASE_URL." },
	{ PARAM("databaseUrlScheme", wrap_args, url_scheme), .help = URL_SCHEME_HELP },
	{ PARAM("connectionMode", wrap_args, connection_mode),
	  .help = "direct, or local-container for a URL to use inside a Docker container." },
	SPEC_PARAMS(wrap_args, spec),
	TARGET_PARAMS(wrap_args, target),
	{ 0 }
};

/* How far it got. Each step's error is printed as it happens, and then only its code is kept. */
struct wrap {
	struct call *call;
	const struct console *console;
	const struct wrap_args *args;
	bool json;
	json_object *warnings; /* all that were printed */
	bool local_container;
	json_object *sandbox;
	json_object *ending;
	const char *isolation;
	json_object *dropped;
	int signal; /* the first that we were sent */
	const char *provision_error;
	const char *command_error;
	bool cleanup_attempted, deleted, already_absent;
};

/* Prints what the task has to say, and clears it. Returns the error's code. */
static enum error_code flush(struct wrap *w)
{
	struct task *t = &w->call->task;
	const enum error_code code = t->error.code;

	console_report(t);
	push_all(w->warnings, t->warnings);
	json_free_at(&t->warnings);
	t->warnings = json_new_array();
	task_forgive(t);
	return code;
}

static const char *command_error_name(enum error_code code)
{
	return code == E_SPAWN_FAILED || code == E_WORKER_FAILED ? "child_spawn_failed"
								 : error_kinds[code].code;
}

static bool precheck(struct wrap *w, struct project *project)
{
	const struct wrap_args *args = w->args;
	struct task *t = &w->call->task;

	w->local_container = text_equal(args->connection_mode, "local-container") ||
			     text_equal(args->connection_mode, "localContainer");
	if (args->connection_mode && !w->local_container &&
	    !text_equal(args->connection_mode, "direct")) {
		w->command_error = "invalid_connection_mode";
		return fail(t, E_INVALID_ARGUMENTS,
			    "connectionMode must be direct or local-container");
	}
	return url_scheme_check(t, args->url_scheme) &&
	       project_read(w->call, args->repo_path ? args->repo_path : ".", false, project) &&
	       command_check_bounds(t, args->command.items) &&
	       env_names_check(t, args->env_names.items);
}

static json_object *provision(const struct wrap *w)
{
	const struct sandbox_spec *spec = &w->args->spec;
	struct task *t = &w->call->task;
	json_object *request = task_object(t);

	for (const struct param *p = create_params.rows; p->key; p++)
		put(request, p->key, json_object_get(get(w->call->input, p->key)));
	put_string(request, "nameHint", spec->name_hint ? spec->name_hint : "test session");
	put_string(request, "owner", spec->owner ? spec->owner : "with-database");
	json_object *labels = put_object(request, "labels");

	put_string(labels, "workflow", "with-database");
	put_all(labels, spec->labels.object);
	return admin_ask(t, w->call->cancel_fd, VERB_CREATE, request);
}

static struct selector selector_of(const struct wrap *w)
{
	return (struct selector){ { get_string(w->sandbox, "profile"), NULL },
				  get_string(w->sandbox, "databaseId"),
				  NULL };
}

static void note_signal(struct wrap *w)
{
	const int number = console_take_signal(w->console->signals);

	w->signal = w->signal ? w->signal : number;
}

/* A second signal does not wait. */
static void forward_signals(struct wrap *w, const struct exec_session *session)
{
	struct pollfd fds[] = { { session->link.worker.channel, POLLIN, 0 },
				{ w->console->signals, POLLIN, 0 },
				{ w->console->resizes, POLLIN, 0 } };
	int64_t first_ms = 0;

	while (poll(fds, COUNT_OF(fds), -1) <= 0 || !fds[0].revents) {
		if (fds[2].revents)
			exec_session_signal(session, console_take_signal(fds[2].fd), 0);
		const int number = fds[1].revents ? console_take_signal(fds[1].fd) : 0;

		if (number && !w->signal) {
			w->signal = number;
			first_ms = now_ms();
			exec_session_signal(session, number, SIGNAL_GRACE_MS);
		} else if (number &&
			   now_ms() - first_ms > 250) { /* or it is the supervisor's copy */
			exec_session_signal(session, SIGKILL, 0);
		}
	}
}

static void say_dropped(struct task *t, const json_object *dropped)
{
	AUTO_BUF struct buf names = { 0 };

	for (size_t i = 0; i < json_count(dropped); i++)
		if (json_string_at(dropped, i))
			buf_join(&names, ", ", json_string_at(dropped, i));
	if (names.len > 0)
		task_warn(t,
			  "These could lead to another database, so the command does not get your "
			  "values of them: %s.",
			  names.data);
}

static bool run_child(struct wrap *w, const struct project *project)
{
	const struct wrap_args *args = w->args;
	const struct selector selector = selector_of(w);
	const struct fd_list own = { { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
				     w->json ? 1 : 3 };
	struct task *t = &w->call->task;
	struct exec_session *session = exec_session_open(w->call, project, &selector);

	if (!session)
		return false;
	json_object *request = exec_session_request(t, project, args->command.items,
						    args->env_names.items, args->url_scheme);

	w->isolation = session->isolation;
	w->dropped = session->dropped_variables;
	say_dropped(t, w->dropped);
	flush(w);
	put_bool(request, "live", !w->json);
	put_bool(request, "foreground", w->console->is_foreground);
	put_bool(request, "localContainer", w->local_container);
	if (args->timeout_seconds.set)
		put_int(request, "timeoutSeconds", args->timeout_seconds.value);
	exec_session_start(session, request, &own);
	forward_signals(w, session);
	w->ending = exec_session_finish(w->call, session);
	if (w->ending && get_int(w->ending, "exitCode") != 0 &&
	    exec_session_advice(session, w->ending))
		task_warn(t, "%s", exec_session_advice(session, w->ending));
	if (get_string(w->ending, "writeError"))
		task_warn(t, "Some of the command's output could not be written: %s.",
			  get_string(w->ending, "writeError"));
	return w->ending != NULL;
}

static bool passed(const struct wrap *w)
{
	return !w->signal && !get(w->ending, "writeError") && get(w->ending, "exitCode") &&
	       get_int(w->ending, "exitCode") == 0;
}

static void clean_up(struct wrap *w)
{
	struct task *t = &w->call->task;
	const struct selector selector = selector_of(w);

	w->cleanup_attempted = text_equal(w->args->cleanup, "always") ||
			       (text_equal(w->args->cleanup, "on-success") && passed(w));
	if (!w->cleanup_attempted)
		return;
	w->deleted = admin_ask(t, -1, VERB_DELETE, selector_to_json(t, &selector)) != NULL;
	if (t->error.code == E_DATABASE_NOT_FOUND) {
		w->deleted = w->already_absent = true;
		task_forgive(t);
	}
}

static const char *status_of(const struct wrap *w)
{
	if (w->provision_error)
		return "provision-failed";
	if (w->cleanup_attempted && !w->deleted)
		return "cleanup-failed";
	if (w->command_error)
		return "child-spawn-failed";
	if (get_bool(w->ending, "timedOut"))
		return "timed-out";
	if (w->signal)
		return "interrupted";
	return !passed(w) ? "child-failed" : w->deleted ? "succeeded" : "retained";
}

static int exit_status(const struct wrap *w)
{
	const int code = (int)get_int(w->ending, "exitCode") & 0xff;
	const int killer = (int)get_int(w->ending, "signal") & 0x7f;

	if (get_bool(w->ending, "timedOut"))
		return EXIT_TIMED_OUT;
	/* A command that handled the signal has the last word, except in the JSON contract. */
	if (w->signal && (w->json || !get(w->ending, "exitCode")))
		return EXIT_SIGNAL_BASE + w->signal;
	if (code != 0 || killer != 0)
		return code ? code : EXIT_SIGNAL_BASE + killer;
	if (get(w->ending, "writeError"))
		return 1;
	return w->ending && (w->deleted || !w->cleanup_attempted) ? 0 : 1;
}

static void put_command(json_object *report, const struct wrap *w)
{
	static const char *const keys[] = { "exitCode",	       "signal",	 "timedOut",
					    "elapsedMs",       "stdout",	 "stderr",
					    "stdoutTruncated", "stderrTruncated" };
	json_object *command = put_object(report, "command");

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		put(command, keys[i], json_object_get(get(w->ending, keys[i])));
	put(command, "signal", w->signal ? json_object_new_int(w->signal) : NULL);
}

static void print_report(const struct wrap *w)
{
	static const char *const sandbox_keys[][2] = {
		{ "databaseId", "databaseId" }, { "databaseName", "databaseName" },
		{ "profile", "profile" },	{ "postgresVersion", "resolvedPostgresVersion" },
		{ "expiresAt", "expiresAt" },
	};
	json_object *report = w->call->task.result;

	put_int(report, "schemaVersion", 1);
	put_string(report, "status", status_of(w));
	put(report, "sandbox", w->sandbox ? json_new_object() : NULL);
	for (size_t i = 0; w->sandbox && i < COUNT_OF(sandbox_keys); i++)
		put_string(get(report, "sandbox"), sandbox_keys[i][0],
			   get_string(w->sandbox, sandbox_keys[i][1]));
	put_array(report, "requestedExtensions");
	if (w->ending)
		put_command(report, w);
	else
		put(report, "command", NULL);
	json_object *cleanup = put_object(report, "cleanup");

	put_string(cleanup, "policy", w->args->cleanup);
	put_bool(cleanup, "attempted", w->cleanup_attempted);
	put_bool(cleanup, "deleted", w->deleted);
	put_bool(cleanup, "retained", w->sandbox && !w->deleted);
	put_bool(cleanup, "alreadyAbsent", w->already_absent);
	if (w->cleanup_attempted && !w->deleted)
		put_string(cleanup, "errorCode", "cleanup-failed");
	if (w->provision_error)
		put_string(report, "provisionErrorCode", w->provision_error);
	if (w->command_error)
		put_string(report, "commandErrorCode", w->command_error);
	put_string(report, "isolation", w->isolation);
	push_all(put_array(report, "droppedVariables"), w->dropped);
	put(report, "warnings", json_object_get(w->warnings));
	console_print_json(w->console, report);
}

static void print_line(const struct wrap *w)
{
	if (!w->sandbox)
		console_note("%s", status_of(w));
	else
		console_note("%s; sandbox %s %s (cleanup %s, expires %s, isolation %s)",
			     status_of(w), get_string(w->sandbox, "databaseId"),
			     w->deleted ? "deleted" : "kept", w->args->cleanup,
			     get_string(w->sandbox, "expiresAt"),
			     w->isolation ? w->isolation : "none");
}

static void wrap(struct wrap *w)
{
	struct project project;

	if (!precheck(w, &project)) {
		const enum error_code code = flush(w);

		if (code != E_CANCELLED && !w->command_error)
			w->command_error = command_error_name(code);
	} else if (!(w->sandbox = provision(w))) {
		w->provision_error = flush(w) == E_CANCELLED ? NULL : "lifecycle_failed";
	} else if (!call_cancelled(w->call) && !run_child(w, &project)) {
		const enum error_code code = flush(w);

		if (code != E_CANCELLED)
			w->command_error = code == E_LOCAL_CONTAINER_UNAVAILABLE
						   ? "invalid_connection_mode"
						   : command_error_name(code);
	}
	if (call_cancelled(w->call))
		note_signal(w);
	if (w->sandbox)
		clean_up(w);
	flush(w);
}

static bool with_database_run(const struct invocation *in)
{
	const struct wrap_args *args = in->args;
	struct wrap w = { in->call, in->console, args,
			  in->json || text_equal(args->result_format, "json"),
			  task_array(&in->call->task) };

	wrap(&w);
	if (w.json)
		print_report(&w);
	else
		print_line(&w);
	in->call->exit_status = exit_status(&w);
	return in->call->exit_status == 0;
}

const struct command command_with_database = {
	.name = "with-database",
	.help = "Run a command with a new sandbox in DATABASE_URL, then delete the sandbox. Give "
		"the "
		"command after --. It is confined, its output is passed on with the password "
		"redacted, "
		"and its exit code becomes ours.",
	.params = &(const struct params){ wrap_rows, sizeof(struct wrap_args) },
	.run = with_database_run,
};
