#include "supervisor/front/mcp/forward.h"

#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/client/remote.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

enum {
	MAX_QUESTIONS = 3 /* in one call; the server asks anew if it has forgotten its question */
};

static const char *method_of(const struct mcp_work *work)
{
	return get_string(work->forwarded, "method");
}

static void add_reply(const struct mcp_work *work, const char *key, json_object *value,
		      struct buf *reply)
{
	buf_printf(reply, "{\"jsonrpc\":\"2.0\",\"id\":%s,\"%s\":", json_text(work->id), key);
	buf_add_str(reply, json_text(value));
	buf_add_char(reply, '}');
}

void forward_add_failure(const struct mcp_work *work, struct call *c, struct buf *reply)
{
	if (!text_equal(method_of(work), "tools/call")) {
		mcp_add_error(reply, work->id, RPC_INTERNAL_ERROR, "%s (%s)", c->task.error.message,
			      c->task.error.hint);
		return;
	}
	json_object *result = task_object(&c->task);
	json_object *content = push_object(put_array(result, "content"));

	put_string(content, "type", "text");
	put_string(content, "text", json_text(call_envelope(c)));
	put_bool(result, "isError", true);
	if (work->modern)
		put_string(result, "resultType", "complete");
	add_reply(work, "result", result, reply);
}

/* Returns the params to send, which the task owns. What the server should know goes in `_meta`. */
static json_object *request_params(struct task *t, const struct mcp_work *work)
{
	const json_object *given = get(work->forwarded, "params");
	const char *text = get_string(given, "arguments");
	json_object *params = task_object(t), *parsed = NULL;

	put_all(params, given);
	put_all(put_object(params, "_meta"), get_typed(given, "_meta", json_type_object));
	/* Some clients send the arguments as text, in which a relative path would go unseen. */
	if (text && strlen(text) == (size_t)json_object_get_string_len(get(given, "arguments")) &&
	    json_parse(text, strlen(text), JSON_STRICT, &parsed, NULL))
		put(params, "arguments", parsed);
	return params;
}

static bool asks_for_input(const json_object *answer)
{
	return text_equal(get_string(get(answer, "result"), "resultType"), "input_required");
}

/*
 * Puts the server's question to a client that takes it as a request of ours, and repeats the call
 * with the answer. The server then cannot ask again, so without an answer it refuses as usual.
 */
static json_object *ask_and_repeat(struct call *c, json_object *params, const json_object *asked)
{
	const char *question =
		get_string(get(get(get(asked, "inputRequests"), "approval"), "params"), "message");
	const enum approval answer =
		question && c->ask_person ? c->ask_person(c, question, REMOTE_APPROVAL_TIMEOUT_MS)
					  : APPROVAL_UNAVAILABLE;

	if (!call_check_not_cancelled(c))
		return NULL;
	if (answer == APPROVAL_UNAVAILABLE)
		return remote_request(c, "tools/call", params, false);
	json_object *response = put_object(put_object(params, "inputResponses"), "approval");

	put_string(response, "action", answer == APPROVAL_GIVEN ? "accept" : "decline");
	put_bool(put_object(response, "content"), "approve", answer == APPROVAL_GIVEN);
	put_string(params, "requestState", get_string(asked, "requestState"));
	return remote_request(c, "tools/call", params, true);
}

/* Returns whether our own PGSANDBOX_TOOLS leaves the tool out. */
static bool is_left_out(const char *name)
{
	return tool_named(name) && !tool_is_offered(tool_named(name));
}

static void narrow_tools(json_object *listed)
{
	for (size_t i = json_count(listed); i-- > 0;)
		if (is_left_out(get_string(json_at(listed, i), "name")))
			json_object_array_del_idx(listed, i, 1);
}

/* Returns the answer to `initialize`, from the server's answer to `server/discover`. */
static json_object *as_handshake(struct task *t, const json_object *params,
				 const json_object *found)
{
	const char *asked = get_string(params, "protocolVersion");
	json_object *result = task_object(t);

	put_string(result, "protocolVersion",
		   text_in(asked, mcp_handshake_versions) ? asked : mcp_handshake_versions[0]);
	put(result, "serverInfo",
	    json_object_get(get(get(found, "_meta"), "io.modelcontextprotocol/serverInfo")));
	put(result, "capabilities", json_object_get(get(found, "capabilities")));
	put(result, "instructions", json_object_get(get(found, "instructions")));
	return result;
}

/* Rewrites a modern reply for a client of the earlier era. */
static void translate(json_object *answer)
{
	static const char *const modern_keys[] = { "resultType", "_meta", "ttlMs", "cacheScope" };
	json_object *result = get_typed(answer, "result", json_type_object);
	json_object *error = get(answer, "error");

	for (size_t i = 0; result && i < COUNT_OF(modern_keys); i++)
		json_object_object_del(result, modern_keys[i]);
	if (get_int(error, "code") == RPC_INVALID_PARAMS && get(get(error, "data"), "uri"))
		put_int(error, "code", RPC_RESOURCE_NOT_FOUND);
}

void forward_request(const struct mcp_work *work, struct call *c, struct buf *reply)
{
	struct task *t = &c->task;
	const char *method = method_of(work);
	const bool is_handshake = !work->modern && text_equal(method, "initialize");
	json_object *params = request_params(t, work);
	const char *name = get_string(params, "name");

	if (text_equal(method, "tools/call") && is_left_out(name)) {
		mcp_add_error(reply, work->id, RPC_INVALID_PARAMS, "%s is not offered: %s", name,
			      tool_why_withheld(t, tool_named(name)));
		return;
	}
	json_object *answer = remote_request(c, is_handshake ? "server/discover" : method, params,
					     work->can_elicit);

	for (int round = 0; !work->modern && asks_for_input(answer); round++)
		answer = round < MAX_QUESTIONS || fail(t, E_REMOTE_FAILED,
						       "the server keeps asking for approval")
				 ? ask_and_repeat(c, params, get(answer, "result"))
				 : NULL;
	if (!answer) {
		forward_add_failure(work, c, reply);
		return;
	}
	json_object *result = get_typed(answer, "result", json_type_object);

	if (result && is_handshake)
		result = as_handshake(t, params, result);
	else if (!work->modern)
		translate(answer);
	narrow_tools(get(result, "tools"));
	add_reply(work, result ? "result" : "error", result ? result : get(answer, "error"), reply);
}
