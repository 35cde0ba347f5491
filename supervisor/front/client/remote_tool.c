#include "supervisor/front/client/remote_tool.h"

#include <string.h>

#include "ipc/args/remote.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "supervisor/front/client/remote.h"

/* Returns the length of the value or key at the start of `json`, which is valid. */
static size_t item_len(const char *json)
{
	size_t at = 0, depth = 0;

	for (bool quoted = false; json[at] && (quoted || depth > 0 || !strchr(",:}", json[at]));
	     at++) {
		if (quoted && json[at] == '\\')
			at++;
		else if (json[at] == '"')
			quoted = !quoted;
		else if (!quoted && strchr("{[", json[at]))
			depth++;
		else if (!quoted && strchr("}]", json[at]))
			depth--;
	}
	return at;
}

json_object *remote_parse_envelope(struct task *t, const char *text)
{
	if (!text || *text != '{' || !json_check(text, strlen(text)))
		return NULL;
	json_object *envelope = task_object(t);

	for (const char *at = text; *at != '}';) {
		const char *colon = at + 1 + item_len(at + 1);
		AUTO_JSON json_object *key = NULL;
		json_object *value = NULL;

		if (!json_parse(at + 1, (size_t)(colon - at - 1), JSON_STRICT, &key, NULL))
			return NULL;
		const size_t len = item_len(colon + 1);

		if (!json_parse(colon + 1, len, JSON_REPLY, &value, NULL))
			value = json_new_raw(xstrndup(colon + 1, len));
		put(envelope, json_object_get_string(key), value);
		at = colon + 1 + len;
	}
	return envelope;
}

static bool take_error(struct task *t, const json_object *error)
{
	static const char *const own_keys[] = { "code", "category", "message",
						"hint", "sqlstate", NULL };
	const enum error_code code = error_code_named(get_string(error, "code"));
	const char *message = get_string(error, "message"), *hint = get_string(error, "hint");

	if (!message || !hint)
		return fail(t, E_REMOTE_FAILED, "the server's error is malformed");
	/* A newer server may have codes that we lack. */
	task_set_error(t, code == E_NONE ? E_REMOTE_FAILED : code, "%s", message);
	if (get_string(error, "sqlstate"))
		task_set_sqlstate(t, get_string(error, "sqlstate"));
	json_object_object_foreach(error, key, value)
		if (!text_in(key, own_keys))
			put(task_details(t), key, json_object_get(value));
	return with_hint(t, "%s", hint);
}

static bool take_envelope(struct call *c, const char *text)
{
	struct task *t = &c->task;
	const json_object *envelope = remote_parse_envelope(t, text);
	const json_object *warnings = get(envelope, "warnings");
	json_object *result = get(envelope, "result");

	if (!get_typed(envelope, "ok", json_type_boolean) || !get_string(envelope, "summary"))
		return fail(t, E_REMOTE_FAILED, "the server's answer is not a pgsandbox envelope");
	c->envelope = task_own_json(t, json_new_raw(xstrdup(text)));
	for (size_t i = 0; i < json_count(warnings); i++)
		if (json_string_at(warnings, i))
			task_warn(t, "%s", json_string_at(warnings, i));
	if (result) {
		json_object_put(t->result);
		t->result = json_object_get(result);
		c->has_result = true;
	}
	if (!get_bool(envelope, "ok"))
		return take_error(t, json_at(get(envelope, "errors"), 0));
	/* A failed check is no error of the call, but it fails the command. */
	if (text_equal(c->tool->name, "doctor"))
		c->exit_status = !get_bool(result, "ok");
	return call_done(c, "%s", get_string(envelope, "summary"));
}

bool remote_tool_run(struct call *c)
{
	struct task *t = &c->task;
	json_object *params = task_object(t);

	if (c->file >= 0)
		return fail(t, E_NOT_ALLOWED_OVER_HTTP,
			    "a dump is not uploaded to the server at " REMOTE_URL) ||
		       with_hint(t, "Use --dump-path and --repo-path, for a file in a repository "
				    "that the server can read.");
	put_string(params, "name", c->tool->name);
	put(params, "arguments", json_object_get(c->input));
	put_all(put_object(put_object(params, "_meta"), REMOTE_META_INPUT_PATHS), c->input_paths);
	const json_object *reply = remote_request(c, "tools/call", params, false);

	if (!reply)
		return false;
	const json_object *error = get(reply, "error");

	/* The request is well formed, so "invalid params" means a tool that is not offered. */
	if (error && get_int(error, "code") == -32602)
		return fail(t, E_NOT_ALLOWED_OVER_HTTP, "%s", get_string(error, "message")) ||
		       with_hint(t,
				 "That is up to the server at " REMOTE_URL ". Ask its operator.");
	if (error)
		return fail(t, E_REMOTE_FAILED, "%s", get_string(error, "message"));
	return take_envelope(c,
			     get_string(json_at(get(get(reply, "result"), "content"), 0), "text"));
}
