/*
 * The rows are saved before the queries are first counted, and compared after they are counted
 * again, so that none of our own statements is among the queries.
 */
#include "supervisor/front/client/capture.h"

#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/sql_session.h"

struct capture {
	struct call side; /* for the SQL worker, so that its errors stay apart from the run's */
	struct sql_session *session; /* holds the saved rows; or NULL */
	json_object *count_request;  /* for VERB_COUNT_QUERIES; or NULL */
	int64_t timeout_s;
};

static void free_capture(void *capture)
{
	call_free(&((struct capture *)capture)->side);
}

/* Asks the SQL worker. A call that waited for a second permit for replies could wait for ever. */
static const json_object *ask(struct call *c, struct capture *capture, enum verb verb)
{
	const bool lent = capture->side.holds_reply_permit = c->holds_reply_permit;
	const json_object *reply =
		sql_session_ask(&capture->side, capture->session, &(struct frame){ .verb = verb },
				capture->timeout_s, NULL);

	capture->side.holds_reply_permit &= !lent;
	call_release_reply(&capture->side);
	return reply;
}

static bool save_rows(struct call *c, struct capture *capture, const struct selector *sandbox)
{
	capture->session = sql_session_open(&capture->side, sandbox);
	if (capture->session && !ask(c, capture, VERB_SAVE_ROWS))
		task_add_context(&capture->side.task, "rows cannot be captured");
	return capture->side.task.error.code == E_NONE ||
	       task_inherit(&c->task, &capture->side.task);
}

struct capture *capture_begin(struct call *c, const struct selector *sandbox,
			      const json_object *kinds, int64_t timeout_s)
{
	struct task *t = &c->task;
	struct capture *capture = task_alloc(t, 1, sizeof(*capture));

	*capture = (struct capture){ call_new(c->cancel_fd), .timeout_s = timeout_s };
	task_own(t, capture, free_capture);
	if (json_has_string(kinds, "rows") && !save_rows(c, capture, sandbox))
		return NULL;
	if (!json_has_string(kinds, "queries"))
		return capture;
	capture->count_request = selector_to_json(t, sandbox);
	const json_object *first =
		admin_ask(t, c->cancel_fd, VERB_COUNT_QUERIES, capture->count_request);

	put_string(capture->count_request, "since", get_string(first, "counters"));
	return first ? capture : NULL;
}

/* Adds the keys of a step's reply to `found`, or else null for `key` and a warning. */
static void take(struct task *t, json_object *found, const char *key, const json_object *reply,
		 const struct task *step)
{
	task_take_warnings(t, step);
	put(found, key, NULL);
	if (reply)
		put_all(found, reply);
	else
		task_warn(t, "There is no report of %s: %s", key, step->error.message);
}

json_object *capture_end(struct call *c, struct capture *capture)
{
	struct task *t = &c->task, *side = &capture->side.task;
	json_object *found = task_object(t);

	if (capture->count_request) {
		AUTO_TASK struct task step = task_new();

		take(t, found, "queries",
		     admin_ask(&step, c->cancel_fd, VERB_COUNT_QUERIES, capture->count_request),
		     &step);
	}
	if (capture->session) {
		/* The run's own session has repeated any warning about the sandbox. */
		json_free_at(&side->warnings);
		side->warnings = json_new_array();
		take(t, found, "rowChanges", ask(c, capture, VERB_ROW_CHANGES), side);
		link_close(&capture->session->link);
	}
	return found;
}
