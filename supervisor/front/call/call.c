#include "supervisor/front/call/call.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "ipc/base/redact.h"

enum {
	REPLIES_AT_ONCE = 4
};

static sem_t reply_permits;
static pthread_once_t permits_once = PTHREAD_ONCE_INIT;

static void init_permits(void)
{
	sem_init(&reply_permits, 0, REPLIES_AT_ONCE);
}

void call_hold_reply(struct call *c)
{
	pthread_once(&permits_once, init_permits);
	c->holds_reply_permit = c->holds_reply_permit || sem_wait(&reply_permits) == 0;
}

void call_release_reply(struct call *c)
{
	if (c->holds_reply_permit)
		sem_post(&reply_permits);
	c->holds_reply_permit = false;
}

struct call call_new(int cancel_fd)
{
	return (struct call){ .task = task_new(), .cancel_fd = cancel_fd, .file = -1 };
}

void call_free(struct call *c)
{
	task_free(&c->task);
	call_release_reply(c);
}

bool call_failed(const struct call *c)
{
	return c->task.error.code != E_NONE || c->relays_failure;
}

bool call_cancelled(const struct call *c)
{
	return c->cancel_fd >= 0 && fd_readable(c->cancel_fd, 0);
}

bool call_check_not_cancelled(struct call *c)
{
	return !call_cancelled(c) || fail(&c->task, E_CANCELLED, "the call was cancelled");
}

struct selector call_selector(const struct call *c)
{
	return (struct selector){
		.target.profile = get_string(c->input, "profile"),
		.target.postgres_version = get_string(c->input, "postgresVersion"),
		.database_id = get_string(c->input, "databaseId"),
		.database_name = get_string(c->input, "databaseName"),
		.source = get_string(c->input, "source"),
	};
}

bool call_done(struct call *c, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	c->summary = task_own(&c->task, xvasprintf(format, args), free);
	va_end(args);
	return true;
}

json_object *call_handle(struct call *c, const char *type)
{
	c->handle = task_object(&c->task);
	put_string(c->handle, "type", type);
	return c->handle;
}

static void put_error(json_object *errors, json_object *handles, const struct error *error,
		      bool in_workflow)
{
	const struct error_kind *kind = &error_kinds[error->code];
	json_object *entry = push_object(errors);

	put_string(entry, "code", kind->code);
	put_string(entry, "category", kind->category);
	put(entry, "message", json_new_redacted(error->message));
	put(entry, "hint", json_new_redacted(error->hint));
	if (kind->workflow && in_workflow)
		return;
	if (error->sqlstate)
		put_string(entry, "sqlstate", error->sqlstate);
	AUTO_JSON json_object *details = json_redacted(error->details);
	AUTO_JSON json_object *own_handles = json_redacted(error->handles);

	put_array(entry, "detectedVersions");
	put_all(entry, details);
	push_all(handles, own_handles);
	if (kind->field) {
		json_object *handle = push_object(handles);

		put_string(handle, "type", "tool-contract");
		put_string(handle, "field", kind->field);
	}
}

json_object *call_no_changes(struct call *c)
{
	json_object *none = task_object(&c->task);

	put_int(none, "added", 0);
	put_int(none, "removed", 0);
	put_int(none, "changed", 0);
	return none;
}

static void put_changes(json_object *envelope, struct call *c, bool ok)
{
	const bool tool_decided = ok || c->changed_objects || c->changes_unknown;

	put(envelope, "changedObjects",
	    json_object_get(tool_decided ? c->changed_objects : call_no_changes(c)));
	if (c->changes_unknown)
		put_string(envelope, "changedObjectsUnsupportedReason", c->changes_unknown);
}

json_object *call_envelope(struct call *c)
{
	if (c->envelope)
		return c->envelope;
	struct task *t = &c->task;
	const bool ok = t->error.code == E_NONE;
	json_object *envelope = task_object(t);

	put_bool(envelope, "ok", ok);
	put_string(envelope, "summary",
		   ok ? c->summary
		      : task_printf(t, "Failed: %s.", error_kinds[t->error.code].code));
	if (ok || c->has_result)
		put(envelope, "result", json_object_get(t->result));
	if (c->tool && c->tool->workflow && (ok || error_kinds[t->error.code].workflow))
		put_changes(envelope, c, ok);
	json_object *warnings = put_array(envelope, "warnings");
	json_object *errors = put_array(envelope, "errors");
	json_object *handles = put_array(envelope, "detailHandles");

	for (size_t i = 0; i < json_count(t->warnings); i++)
		push(warnings, json_new_redacted(json_string_at(t->warnings, i)));
	if (!ok)
		put_error(errors, handles, &t->error, c->tool && c->tool->workflow);
	else if (c->handle)
		push(handles, json_object_get(c->handle));
	return envelope;
}
