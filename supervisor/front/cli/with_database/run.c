/* Runs a command for with-database: the main one, or the one that builds a template. */
#include "supervisor/front/cli/with_database/run.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/capture.h"
#include "supervisor/front/client/exec_session.h"
#include "supervisor/front/client/hold.h"

enum {
	/* Ctrl-C reaches us twice: from the terminal, and passed on by the supervisor. */
	DUPLICATE_SIGNAL_MS = 250
};

enum error_code with_database_flush(struct with_database *w)
{
	struct task *t = &w->call->task;
	const enum error_code code = t->error.code;

	console_report(t);
	push_all(w->warnings, t->warnings);
	json_free_at(&t->warnings);
	t->warnings = json_new_array();
	task_clear_error(t);
	return code;
}

json_object *with_database_sandbox_request(const struct with_database *w)
{
	const struct sandbox_spec *spec = &w->args->spec;
	json_object *request = task_object(&w->call->task);

	for (const struct param *p = create_params.rows; p->key; p++)
		put(request, p->key, json_object_get(get(w->call->input, p->key)));
	put_string(request, "nameHint", spec->name_hint ? spec->name_hint : "test session");
	put_string(request, "owner", spec->owner ? spec->owner : "with-database");
	json_object *labels = put_object(request, "labels");

	put_string(labels, "workflow", "with-database");
	put_all(labels, spec->labels.object);
	project_add_needs(&w->project, request);
	return request;
}

/* Waits for the command, forwarding signals and renewing the hold. A second signal kills it. */
static void await_command(struct with_database *w, struct exec_session *session, struct hold *hold)
{
	struct pollfd fds[] = { { session->link.worker.channel, POLLIN, 0 },
				{ w->console->signals, POLLIN, 0 },
				{ w->console->resizes, POLLIN, 0 } };
	int64_t first_ms = 0;

	while (poll(fds, COUNT_OF(fds), ms_until(hold->renew_at_ms)) <= 0 || !fds[0].revents ||
	       !exec_session_step(w->call, session)) {
		if (now_ms() >= hold->renew_at_ms)
			hold_renew(hold);
		if (fds[2].revents)
			exec_session_signal(session, console_take_signal(fds[2].fd), 0);
		const int number = fds[1].revents ? console_take_signal(fds[1].fd) : 0;

		if (number && !w->signal) {
			w->signal = number;
			first_ms = now_ms();
			exec_session_signal(session, number, COMMAND_SIGNAL_GRACE_MS);
		} else if (number && now_ms() - first_ms > DUPLICATE_SIGNAL_MS) {
			exec_session_signal(session, SIGKILL, 0);
		}
	}
}

static void warn_of_dropped_variables(struct task *t, const json_object *dropped)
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

static void start(const struct with_database *w, const struct exec_session *session,
		  enum with_database_child child)
{
	const struct with_database_args *args = w->args;
	const bool is_main = child == CHILD_MAIN;
	const struct fd_list own = { { STDIN_FILENO, is_main ? STDOUT_FILENO : STDERR_FILENO,
				       STDERR_FILENO },
				     !w->json  ? 3
				     : is_main ? 1
					       : 0 };
	json_object *request = exec_session_request(&w->call->task, session, &w->project,
						    is_main ? args->command.items : w->step_command,
						    args->env_names.items, args->url_scheme);

	put_bool(request, "live", !w->json);
	put_bool(request, "foreground", is_main && w->console->is_foreground);
	put_bool(request, "localContainer", w->local_container);
	if (session->is_agent)
		put_int(request, "endpointPort", w->endpoint_port);
	if (!is_main)
		put_string(request, "stdin", "");
	if (args->timeout_seconds.set)
		put_int(request, "timeoutSeconds", args->timeout_seconds.value);
	link_send(&session->link, &(struct frame){ VERB_RUN_COMMAND, request, .fds = own });
}

static json_object *run_held(struct with_database *w, struct hold *hold,
			     enum with_database_child child)
{
	struct task *t = &w->call->task;
	struct exec_session *session = exec_session_new(w->call);

	if (session && child == CHILD_MAIN) {
		session->lease = &w->args->lease;
		session->origin = w->origin;
		session->is_agent = w->is_agent;
	}
	if (!session || !exec_session_grant(w->call, session, &w->project, &hold->sandbox, false) ||
	    !exec_session_await(w->call, session, &w->project) ||
	    (session->is_agent && !with_database_start_endpoint(w, session)))
		return NULL;
	struct capture *capture =
		capture_begin(w->call, &hold->sandbox,
			      child == CHILD_MAIN ? w->args->capture.items : NULL, MAX_TIMEOUT_S);

	if (!capture)
		return NULL;
	if (!w->dropped)
		warn_of_dropped_variables(t, session->dropped_variables);
	w->isolation = session->isolation;
	w->dropped = session->dropped_variables;
	with_database_flush(w);
	start(w, session, child);
	await_command(w, session, hold);
	json_object *outcome = exec_session_finish(w->call, session);
	const char *reverted = exec_session_reverted(t, outcome);

	w->captured = outcome ? capture_end(w->call, capture) : NULL;
	w->network_advice = session->network_advice ? session->network_advice : w->network_advice;
	if (session->sandbox_advice)
		task_warn(t, "%s", session->sandbox_advice);
	if (session->file_advice)
		task_warn(t, "%s", session->file_advice);
	if (reverted)
		task_warn(t, "The run has failed, since %s. %s", reverted,
			  error_kinds[E_PROTECTED_FILE_CHANGED].hint);
	if (get_string(outcome, "writeError"))
		task_warn(t, "Some of the command's output could not be written: %s.",
			  get_string(outcome, "writeError"));
	return outcome;
}

json_object *with_database_run(struct with_database *w, const json_object *sandbox,
			       enum with_database_child child)
{
	const struct selector selector = admin_sandbox_selector(sandbox);
	/* If we are killed the run has not succeeded, so on-success must keep the sandbox. */
	const bool disposable = child == CHILD_TEMPLATE ||
				(child == CHILD_MAIN && text_equal(w->args->cleanup, "always"));
	struct hold *hold = hold_sandbox(w->call, &selector, disposable);

	if (!hold)
		return NULL;
	json_object *outcome = run_held(w, hold, child);

	/* A disposable sandbox stays held until it is deleted, by us or by cleanup. */
	if (!disposable)
		hold_release(hold);
	return outcome;
}
