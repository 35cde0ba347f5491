#include "ipc/base/task.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ipc/base/text.h"

struct release {
	struct release *next;
	void *resource;
	void (*run)(void *);
};

struct task task_new(void)
{
	return (struct task){ .result = json_new_object(), .warnings = json_new_array() };
}

void task_free(struct task *t)
{
	while (t->releases) {
		struct release *release = t->releases;

		t->releases = release->next;
		release->run(release->resource);
		free(release);
	}
	json_free_at(&t->result);
	json_free_at(&t->warnings);
}

void *task_own(struct task *t, void *resource, void (*release)(void *))
{
	if (resource) {
		struct release *entry = xcalloc(1, sizeof(*entry));

		*entry = (struct release){ t->releases, resource, release };
		t->releases = entry;
	}
	return resource;
}

static void release_fd(void *fd)
{
	close_at(fd);
	free(fd);
}

int task_own_fd(struct task *t, int fd)
{
	if (fd >= 0)
		*(int *)task_own(t, xcalloc(1, sizeof(fd)), release_fd) = fd;
	return fd;
}

static void release_json(void *node)
{
	json_object_put(node);
}

json_object *task_own_json(struct task *t, json_object *node)
{
	return task_own(t, node, release_json);
}

static void release_secret(void *secret)
{
	secret_free(secret);
}

const struct secret *task_own_secret(struct task *t, struct secret *secret)
{
	return task_own(t, secret, release_secret);
}

void *task_alloc(struct task *t, size_t count, size_t size)
{
	return task_own(t, xcalloc(count, size), free);
}

char *task_strdup(struct task *t, const char *text)
{
	return text ? task_own(t, xstrdup(text), free) : NULL;
}

static PRINTF(2, 0) char *task_vprintf(struct task *t, const char *format, va_list args)
{
	return task_own(t, xvasprintf(format, args), free);
}

char *task_printf(struct task *t, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = task_vprintf(t, format, args);
	va_end(args);
	return text;
}

char *task_decimal(struct task *t, int64_t value)
{
	return task_printf(t, "%" PRId64, value);
}

json_object *task_object(struct task *t)
{
	return task_own_json(t, json_new_object());
}

json_object *task_array(struct task *t)
{
	return task_own_json(t, json_new_array());
}

const char *const *task_vector(struct task *t, const json_object *strings)
{
	const char **vector = task_alloc(t, json_count(strings) + 1, sizeof(*vector));

	for (size_t i = 0; i < json_count(strings); i++)
		vector[i] = json_string_at(strings, i);
	return vector;
}

void task_warn(struct task *t, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *warning = task_vprintf(t, format, args);
	va_end(args);
	if (!json_has_string(t->warnings, warning))
		push_string(t->warnings, warning);
}

void task_take_warnings(struct task *t, const struct task *other)
{
	for (size_t i = 0; i < json_count(other->warnings); i++)
		task_warn(t, "%s", json_string_at(other->warnings, i));
}

void task_set_error(struct task *t, enum error_code code, const char *format, ...)
{
	va_list args;

	if (t->error.code != E_NONE)
		return;
	va_start(args, format);
	t->error.code = code;
	t->error.message = task_vprintf(t, format, args);
	t->error.hint = error_kinds[code].hint;
	va_end(args);
}

void task_set_hint(struct task *t, const char *format, ...)
{
	va_list args;

	if (error_kinds[t->error.code].firm)
		return;
	va_start(args, format);
	t->error.hint = task_vprintf(t, format, args);
	va_end(args);
}

void task_set_sqlstate(struct task *t, const char *sqlstate)
{
	t->error.sqlstate = sqlstate ? task_printf(t, "%.5s", sqlstate) : NULL;
}

void task_default_hint(struct task *t, const char *hint)
{
	if (hint && text_equal(t->error.hint, error_kinds[t->error.code].hint))
		task_set_hint(t, "%s", hint);
}

void task_reclassify(struct task *t, enum error_code code)
{
	t->error.code = code;
	t->error.hint = error_kinds[code].hint;
}

void task_report_as(struct task *t, enum error_code code)
{
	t->error.code = code;
}

void task_add_context(struct task *t, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *context = task_vprintf(t, format, args);
	va_end(args);
	t->error.message = task_printf(t, "%s: %s", context, t->error.message);
}

void task_extend_error(struct task *t, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *more = task_vprintf(t, format, args);
	va_end(args);
	t->error.message = task_printf(t, "%s\n%s", t->error.message, more);
}

json_object *task_details(struct task *t)
{
	if (!t->error.details)
		t->error.details = task_object(t);
	return t->error.details;
}

static json_object *task_handles(struct task *t)
{
	if (!t->error.handles)
		t->error.handles = task_array(t);
	return t->error.handles;
}

json_object *task_handle(struct task *t, const char *type)
{
	json_object *handle = push_object(task_handles(t));

	put_string(handle, "type", type);
	return handle;
}

void task_clear_error(struct task *t)
{
	t->error = (struct error){ 0 };
}

json_object *task_to_reply(const struct task *t)
{
	json_object *reply = json_new_object();

	put(reply, "warnings", json_object_get(t->warnings));
	if (t->error.code == E_NONE) {
		put(reply, "result", json_object_get(t->result));
		return reply;
	}
	json_object *error = put_object(reply, "error");

	put_string(error, "code", error_kinds[t->error.code].code);
	put_string(error, "message", t->error.message);
	put_string(error, "hint", t->error.hint);
	put_string(error, "sqlstate", t->error.sqlstate);
	put(error, "details", json_object_get(t->error.details));
	put(error, "handles", json_object_get(t->error.handles));
	return reply;
}

bool task_absorb(struct task *t, const json_object *reply)
{
	const json_object *warnings = get(reply, "warnings");
	const json_object *error = get(reply, "error");

	for (size_t i = 0; i < json_count(warnings); i++)
		if (json_string_at(warnings, i))
			task_warn(t, "%s", json_string_at(warnings, i));
	if (!error)
		return true;
	if (t->error.code != E_NONE)
		return false;
	const enum error_code code = error_code_named(get_string(error, "code"));

	if (code == E_NONE || !get_string(error, "message") || !get_string(error, "hint"))
		return fail(t, E_WORKER_FAILED, "a worker sent a malformed error");
	task_set_error(t, code, "%s", get_string(error, "message"));
	t->error.sqlstate = task_strdup(t, get_string(error, "sqlstate"));
	put_all(task_details(t), get(error, "details"));
	push_all(task_handles(t), get(error, "handles"));
	return with_hint(t, "%s", get_string(error, "hint"));
}

bool task_inherit(struct task *t, const struct task *other)
{
	AUTO_JSON json_object *outcome = task_to_reply(other);

	return task_absorb(t, outcome);
}
