#include "supervisor/front/call/observe.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "ipc/base/log.h"
#include "ipc/base/text.h"
#include "supervisor/front/call/caller.h"
#include "supervisor/front/call/metrics.h"

#define NAME_CHARACTERS DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-."

enum {
	ID_LENGTH = 36,
	MAX_NAME_LENGTH = 63,
};

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t observe_start(const char *kind, const char *name)
{
	if (log_wants(LEVEL_DEBUG)) {
		AUTO_JSON json_object *fields = json_new_object();

		put_string(fields, kind, name);
		log_write(LEVEL_DEBUG, "start", fields);
	}
	return now_us();
}

static bool is_id(const char *text)
{
	return text && strspn(text, DIGITS "abcdef-") == ID_LENGTH && !text[ID_LENGTH];
}

static bool is_name(const char *text)
{
	return text && strlen(text) <= MAX_NAME_LENGTH && !text[strspn(text, NAME_CHARACTERS)];
}

/*
 * Adds the call's sandbox or source to a log record. Only values of the right form are logged,
 * since a caller may have passed a URL or a password in their place.
 */
static void put_subject(json_object *fields, const struct call *c)
{
	const enum error_code code = c->task.error.code;
	const char *id = c->database_id ? c->database_id : get_string(c->task.result, "databaseId");
	const char *source = get_string(c->input, "source");

	if (!id)
		id = get_string(c->input, "databaseId");
	if (is_id(id))
		put_string(fields, "databaseId", id);
	if (is_name(source) && code != E_UNKNOWN_SOURCE && code != E_INVALID_ARGUMENTS)
		put_string(fields, "source", source);
}

/* Logs how a call ended. The error's message is left out, since it may quote SQL or data. */
static void log_outcome(const char *event, json_object *fields, const struct call *c, bool failed,
			int64_t elapsed_us)
{
	const struct error *error = &c->task.error;
	const struct error_kind *kind = error->code == E_NONE ? NULL : &error_kinds[error->code];
	const bool our_fault = kind && text_equal(kind->category, "internal");

	put_string(fields, "outcome", kind ? kind->code : failed ? "failed" : "ok");
	if (kind && is_name(error->sqlstate))
		put_string(fields, "sqlstate", error->sqlstate);
	put(fields, "durationMs",
	    json_new_raw(
		    xasprintf("%" PRId64 ".%03" PRId64, elapsed_us / 1000, elapsed_us % 1000)));
	put_subject(fields, c);
	if (caller_current()->name[0])
		put_string(fields, "caller", caller_current()->name);
	log_write(our_fault	   ? LEVEL_ERROR
		  : kind || failed ? LEVEL_WARN
				   : LEVEL_INFO,
		  event, fields);
}

void observe_call(const struct tool *tool, const struct call *c, int64_t started_us)
{
	const int64_t elapsed_us = started_us == NEVER_STARTED ? 0 : now_us() - started_us;

	metrics_count_call(tool, c->task.error.code, elapsed_us);
	if (!log_wants(LEVEL_ERROR))
		return;
	AUTO_JSON json_object *fields = json_new_object();

	put_string(fields, "tool", tool->name);
	log_outcome("tool_call", fields, c, false, elapsed_us);
}

void observe_command(const struct call *c, const char *name, int exit_status, int64_t started_us)
{
	if (!log_wants(LEVEL_ERROR))
		return;
	AUTO_JSON json_object *fields = json_new_object();

	put_string(fields, "command", name);
	put_int(fields, "exitStatus", exit_status);
	log_outcome("command", fields, c, exit_status != 0, now_us() - started_us);
}

void observe_http(const char *method, const char *path, unsigned status, int64_t elapsed_ms)
{
	static const char *const methods[] = { "GET",	 "HEAD",  "POST",    "PUT",
					       "DELETE", "PATCH", "OPTIONS", NULL };
	static const char *const paths[] = { "/mcp", "/healthz", "/readyz", "/metrics", NULL };
	const enum log_level level = status >= 400 ? LEVEL_WARN : LEVEL_INFO;

	metrics_count_request(status);
	if (!log_wants(level))
		return;
	AUTO_JSON json_object *fields = json_new_object();

	put_string(fields, "method", method && text_in(method, methods) ? method : "other");
	put_string(fields, "path", path && text_in(path, paths) ? path : "other");
	put_int(fields, "status", status);
	put_int(fields, "durationMs", elapsed_ms);
	log_write(level, "http_request", fields);
}
