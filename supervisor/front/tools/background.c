/* The input `background`, and wait_operation. */
#include "supervisor/front/tools/background.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/call/jobs.h"
#include "supervisor/front/call/operations.h"
#include "supervisor/front/client/telemetry.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

/* What an operation's job needs. It shares no JSON with the request, which ends before it. */
struct handover {
	struct operation_id id;
	struct call call;
};

struct wait_args {
	const char *operation_id;
	int64_t wait_seconds;
	bool cancel;
};

static struct params long_params[TOOL_COUNT]; /* indexed like tools[]; empty for a quick tool */

/*
 * Returns whether a tool may take over a minute: it has a time limit that can be raised, or it is
 * listed here. A write is left out, since a person approves it while the call is open.
 */
static bool is_long(const struct tool *tool)
{
	if (tool == &tool_create_database || tool == &tool_delete_template ||
	    tool == &tool_cleanup_expired || tool == &tool_ensure_postgres)
		return true;
	return tool->group != GROUP_WRITES && param_find(tool->params, "timeoutSeconds");
}

/* Returns a copy of the table with `background` added, whose member follows the structure. */
static struct params add_background(const struct params *own)
{
	size_t count = 0;

	while (own->rows[count].key)
		count++;
	struct param *rows = xcalloc(count + 2, sizeof(*rows));

	memcpy(rows, own->rows, count * sizeof(*rows));
	rows[count] = (struct param){ BACKGROUND_KEY, own->size, PARAM_BOOL,
				      .help = "Answer at once; see wait_operation." };
	return (struct params){ rows, own->size + sizeof(bool) };
}

const struct params *tool_params(const struct tool *tool)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	size_t i = 0;

	if (!is_long(tool))
		return tool->params;
	while (tools[i] != tool)
		i++;
	pthread_mutex_lock(&lock);
	if (!long_params[i].rows)
		long_params[i] = add_background(tool->params);
	pthread_mutex_unlock(&lock);
	return &long_params[i];
}

bool background_take_input(json_object *input)
{
	const bool wanted = get_bool(input, BACKGROUND_KEY);

	json_object_object_del(input, BACKGROUND_KEY);
	return wanted;
}

static const char *job_key(struct task *t, const char *id)
{
	return task_printf(t, "operation %s", id);
}

static void note_progress(void *id, const char *message)
{
	if (message)
		operation_note_progress(id, message);
}

static void run_operation(void *context, int cancel_fd)
{
	AUTO_FREE struct handover *handover = context;
	struct call *c = &handover->call;
	const int64_t start_ms = now_ms();

	c->cancel_fd = cancel_fd;
	c->on_progress = note_progress;
	c->context = handover->id.text;
	tool_call(c, c->tool, c->input);
	telemetry_tool_completed(c, now_ms() - start_ms);
	const enum operation_state state = !call_failed(c) ? OPERATION_SUCCEEDED
					   : c->has_result ? OPERATION_FAILED
							   : OPERATION_REFUSED;
	char *envelope = xstrdup(json_text(call_envelope(c)));

	call_free(c); /* whoever reads the result finds the call's holds and locks released */
	operation_end(handover->id.text, state, envelope, now_ms());
}

/* Returns a copy that shares no node with `object`: json-c's reference counts are not atomic. */
static json_object *copy_apart(struct task *t, const json_object *object)
{
	AUTO_JSON json_object *members = json_new_object();
	json_object *copy = NULL;

	put_all(members, object);
	const char *text = json_text(members);

	if (!json_parse(text, strlen(text), JSON_REPLY, &copy, NULL))
		task_set_error(t, E_INVALID_ARGUMENTS, "the input is too large for the background");
	return task_own_json(t, copy);
}

static bool hand_over(struct call *c, struct operation_id *id)
{
	struct call next = call_new(-1);

	next.tool = c->tool;
	next.input = copy_apart(&next.task, c->input);
	next.input_paths = copy_apart(&next.task, c->input_paths);
	if (!task_inherit(&c->task, &next.task) ||
	    !operation_begin(&c->task, c->tool->name, now_ms(), id)) {
		call_free(&next);
		return false;
	}
	task_take_warnings(&next.task, &c->task);
	struct handover *handover = xcalloc(1, sizeof(*handover));

	*handover = (struct handover){ *id, next };
	jobs_add_background(job_key(&c->task, id->text), run_operation, handover);
	return true;
}

static bool check_can_be_waited_for(struct task *t)
{
	if (!jobs_have_begun())
		return fail(t, E_INVALID_ARGUMENTS,
			    "background needs a server, and this process ends with the call") ||
		       with_hint(t, "Leave it out, and end the shell's command with &. Or set "
				    "PGSANDBOX_URL, to use a running `pgsandbox serve`.");
	return tool_is_offered(&tool_wait_operation) ||
	       fail(t, E_INVALID_ARGUMENTS,
		    "background needs wait_operation, which is not offered: %s",
		    tool_why_withheld(t, &tool_wait_operation));
}

bool background_start(struct call *c)
{
	struct task *t = &c->task;
	const char *tool = c->tool->name;
	struct operation_status status;
	struct operation_id id;

	if (!check_can_be_waited_for(t) || !hand_over(c, &id))
		return false;
	c->tool = NULL; /* the operation is the tool's call, and is counted when it ends */
	/* A tool checks the rest of its input first, so a moment's wait gets its refusal. */
	operation_watch(id.text, 0, c->cancel_fd, now_ms() + BACKGROUND_REFUSAL_MS);
	if (call_cancelled(c))
		jobs_cancel(job_key(t, id.text)); /* nobody will learn its id */
	if (!operation_read(t, id.text, now_ms(), &status))
		return true; /* it did run, and the error says that its result is gone */
	if (status.state == OPERATION_REFUSED && operation_relay(c, id.text, false))
		return true;
	put_string(t->result, "operationId", id.text);
	return call_done(c, "Started %s. Its outcome is not known yet: call wait_operation.", tool);
}

static bool report_running(struct call *c, const struct operation_status *status)
{
	const struct wait_args *args = c->args;
	const int64_t elapsed_ms = now_ms() - status->started_ms;

	put_string(c->task.result, "operationId", args->operation_id);
	put_string(c->task.result, "tool", status->tool);
	put_bool(c->task.result, "running", true);
	put_int(c->task.result, "elapsedMs", elapsed_ms);
	put_string(c->task.result, "progress", status->progress[0] ? status->progress : NULL);
	return call_done(c,
			 "%s is still %s after %" PRId64 " s. That is no failure: call "
			 "wait_operation again.",
			 status->tool, args->cancel ? "being cancelled" : "running",
			 elapsed_ms / 1000);
}

static bool wait_run(struct call *c)
{
	const struct wait_args *args = c->args;
	const char *id = args->operation_id;
	const int64_t deadline_ms = now_ms() + args->wait_seconds * 1000;
	struct task *t = &c->task;
	struct operation_status status;

	if (!operation_read(t, id, now_ms(), &status))
		return false;
	if (args->cancel)
		jobs_cancel(job_key(t, id));
	while (status.state == OPERATION_RUNNING && now_ms() < deadline_ms) {
		const int64_t steps = status.steps;

		if (!operation_watch(id, steps, c->cancel_fd, deadline_ms)) {
			task_warn(t, "This wait ended early, since %d others are in progress.",
				  OPERATIONS_WATCHERS);
			break;
		}
		if (!call_check_not_cancelled(c) || !operation_read(t, id, now_ms(), &status))
			return false;
		if (status.steps > steps && c->on_progress)
			c->on_progress(c->context, status.progress);
	}
	return status.state == OPERATION_RUNNING ? report_running(c, &status)
						 : operation_relay(c, id, true);
}

/* clang-format off */
static const struct params wait_params = PARAM_TABLE(wait_args,
	{ PARAM("operationId", wait_args, operation_id), .required = true,
	  .help = "From that call." },
	{ PARAM("waitSeconds", wait_args, wait_seconds), .preset = 30, .max = MAX_TIMEOUT_S,
	  .clamp = true, .help = "How long." },
	{ PARAM("cancel", wait_args, cancel), .help = "Stop the operation, and then wait." });
/* clang-format on */

const struct tool tool_wait_operation = {
	.name = "wait_operation",
	.group = GROUP_CORE,
	.help = "Get the outcome of a background call. Repeat while result.running.",
	.result = "the whole envelope that the call would have had; until then `operationId`, "
		  "`tool`, `running`, `elapsedMs`, `progress`. See [Long "
		  "calls](../guides/long-calls.md).",
	.effect = EFFECT_ADJUSTS,
	.params = &wait_params,
	.run = wait_run,
};
