#include "supervisor/front/tools/migration/observed.h"

#include <string.h>

#include "ipc/base/timeouts.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/commands.h"

static bool begin(struct migration_check *check, const struct link *observer)
{
	struct task *t = &check->c->task;
	json_object *request = selector_to_json(t, &check->args.run.selector);

	put_int(request, "worker", observer->worker.id);
	if (!admin_ask(t, check->c->cancel_fd, VERB_GRANT_SESSION, request))
		return false;
	link_send(observer, &(struct frame){ VERB_OBSERVE, .blob = check->trace });
	buf_free(&check->trace);
	return true;
}

static const json_object *end(struct migration_check *check, struct link *observer)
{
	struct task *t = &check->c->task;

	link_send(observer, &(struct frame){ .verb = VERB_STOP });
	return link_wait(observer, -1, now_ms() + SESSION_TIMEOUT_MS) == WAIT_READY
		       ? link_receive(t, observer, &check->trace)
		       : link_take_reply(t, observer, NULL, NULL);
}

static bool has_printed(const json_object *output, const char *stream, const char *text)
{
	return text && get_string(output, stream) && strstr(get_string(output, stream), text);
}

/* Migrators provoke errors and go on, as when they look for their history table. */
static bool is_to_blame(const json_object *failure, const json_object *output)
{
	const char *message = get_string(failure, "message");

	return !get_bool(failure, "wentOn") || has_printed(output, "stderr", message) ||
	       has_printed(output, "stdout", message);
}

bool migration_observe(struct migration_check *check, json_object *command,
		       struct observation *seen)
{
	const bool traced = check->trace.len > 0;
	struct link observer;

	*seen = (struct observation){ 0 };
	if (!link_open(&check->c->task, ROLE_OBSERVER, &observer))
		return false;
	if (begin(check, &observer))
		seen->output = commands_run_observed(check->c, &check->args.run, &check->project,
						     command, &seen->advice, &observer);
	const json_object *result = seen->output ? end(check, &observer) : NULL;
	json_object *failure = get_typed(result, "failure", json_type_object);
	const bool went_round = !get_bool(result, "reached") && get_bool(seen->output, "connected");

	link_close(&observer);
	seen->failure = is_to_blame(failure, seen->output) ? failure : NULL;
	seen->connected = get_bool(result, "enteredCopy") || went_round;
	if (result && traced && went_round)
		gap_add(check->evidence.gaps, GAP_COMMAND_STATEMENTS, NULL, true,
			"The command reached the server by an address of its own, so its "
			"statements, locks and scans were not seen. Have it use DATABASE_URL, or "
			"PGHOST and PGPORT.");
	return result != NULL;
}
