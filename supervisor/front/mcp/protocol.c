#include "supervisor/front/mcp/protocol.h"

#include <string.h>

#include "ipc/args/remote.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/json_text.h"
#include "ipc/base/redact.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/call/observe.h"
#include "supervisor/front/mcp/brief.h"
#include "supervisor/front/mcp/catalog.h"
#include "supervisor/front/mcp/forward.h"
#include "supervisor/front/mcp/instructions.h"
#include "supervisor/front/mcp/prompts.h"
#include "supervisor/front/mcp/resources.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

#define META "io.modelcontextprotocol/"

const char *const mcp_handshake_versions[] = { "2025-11-25", "2025-06-18", MCP_BATCH_VERSION,
					       "2024-11-05", NULL };

enum {
	STATIC_TTL_MS = 300000, /* how long clients may cache what only a restart changes */
	MAX_IDENTIFIER_BYTES = 1024,
};

static const struct listing {
	const char *method;
	void (*put)(json_object *result);
} listings[] = {
	{ "tools/list", catalog_put_tools },
	{ "resources/list", resources_put_list },
	{ "resources/templates/list", resources_put_templates },
	{ "prompts/list", prompts_put_list },
};

/*
 * Returns an id or a progress token. Each is copied into every message about its call, so over
 * HTTP, where clients share our memory, a long one is ignored.
 */
static json_object *get_identifier(const json_object *object, const char *key)
{
	json_object *identifier = get(object, key);
	const size_t len = json_object_is_type(identifier, json_type_string)
				   ? (size_t)json_object_get_string_len(identifier)
				   : strlen(json_text(identifier));

	return len <= MAX_IDENTIFIER_BYTES || !launch_limits.over_http ? identifier : NULL;
}

json_object *mcp_id(const json_object *message)
{
	json_object *id = get_identifier(message, "id");
	/* An integer past 64 bits is kept as a double that remembers its text. */
	const bool is_big =
		json_object_is_type(id, json_type_double) && !strpbrk(json_text(id), ".eE");

	return is_big || json_object_is_type(id, json_type_int) ||
			       json_object_is_type(id, json_type_string)
		       ? id
		       : NULL;
}

const char *mcp_version_of(const json_object *message)
{
	return get_string(get(get(message, "params"), "_meta"), META "protocolVersion");
}

/*
 * Returns a string member, or NULL if it holds a NUL, since C would then read another name than the
 * one that the client approved.
 */
static const char *get_name(const json_object *object, const char *key)
{
	const char *name = get_string(object, key);

	return name && strlen(name) == (size_t)json_object_get_string_len(get(object, key)) ? name
											    : NULL;
}

/* Opens a reply. An unreadable id is left out, since the SDKs reject a null one. */
static void begin_reply(struct buf *reply, json_object *id)
{
	buf_add_str(reply, "{\"jsonrpc\":\"2.0\",");
	if (id)
		buf_printf(reply, "\"id\":%s,", json_text(id));
}

static void add_error(struct buf *reply, json_object *id, enum rpc_error code, const char *message,
		      json_object *data)
{
	AUTO_JSON json_object *error = json_new_object();

	put_int(error, "code", code);
	put(error, "message", json_new_redacted(message));
	if (data)
		put(error, "data", json_redacted(data));
	begin_reply(reply, id);
	buf_printf(reply, "\"error\":%s}", json_text(error));
}

void mcp_add_error(struct buf *reply, json_object *id, enum rpc_error code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	add_error(reply, id, code, message, NULL);
}

static void put_server_info(json_object *parent, const char *key)
{
	json_object *info = put_object(parent, key);

	put_string(info, "name", "pgsandbox");
	put_string(info, "version", PGSANDBOX_VERSION);
}

/* Closes the result and the reply. In the modern era the result must already have a member. */
static void end_result(struct buf *reply, const struct mcp_work *work)
{
	if (work->modern) {
		AUTO_JSON json_object *meta = json_new_object();

		put_server_info(meta, META "serverInfo");
		buf_printf(reply, ",\"resultType\":\"complete\",\"_meta\":%s", json_text(meta));
	}
	buf_add_str(reply, "}}");
}

static void add_result(struct buf *reply, const struct mcp_work *work, json_object *result)
{
	const char *text = json_text(result);

	begin_reply(reply, work->id);
	buf_add_str(reply, "\"result\":");
	buf_add(reply, text, strlen(text) - strlen("}"));
	end_result(reply, work);
}

static void put_capabilities_and_instructions(json_object *result)
{
	json_object *capabilities = put_object(result, "capabilities");
	AUTO_BUF struct buf instructions = { 0 };

	put_object(capabilities, "tools");
	put_object(capabilities, "resources");
	put_object(capabilities, "prompts");
	instructions_add(&instructions);
	put_string(result, "instructions", buf_str(&instructions));
}

static void put_cache_hints(json_object *result, int64_t ttl_ms)
{
	put_int(result, "ttlMs", ttl_ms);
	put_string(result, "cacheScope", "private");
}

/* Returns whether the client can show a form. A client that names no elicitation mode can. */
static bool can_elicit(const json_object *capabilities)
{
	const json_object *modes = get_typed(capabilities, "elicitation", json_type_object);

	return modes && (get(modes, "form") || !get(modes, "url"));
}

static void initialize(struct mcp_peer *peer, const json_object *params, json_object *result)
{
	const char *asked = get_string(params, "protocolVersion");

	peer->may_batch = text_equal(asked, MCP_BATCH_VERSION);
	peer->can_elicit = can_elicit(get(params, "capabilities"));
	put_string(result, "protocolVersion",
		   text_in(asked, mcp_handshake_versions) ? asked : mcp_handshake_versions[0]);
	put_server_info(result, "serverInfo");
	put_capabilities_and_instructions(result);
}

/* Sets the request's era. Appends an error and returns false if its _meta is not acceptable. */
static bool check_era(const struct mcp_peer *peer, struct mcp_work *work, const char *method,
		      const json_object *params, struct buf *reply)
{
	const json_object *meta = get(params, "_meta");
	const char *version = get_string(meta, META "protocolVersion");

	work->modern = peer->modern_only || get(meta, META "protocolVersion") ||
		       text_equal(method, "server/discover");
	work->can_elicit =
		work->modern ? can_elicit(get(meta, META "clientCapabilities")) : peer->can_elicit;
	if (version && !text_equal(version, MCP_MODERN_VERSION)) {
		AUTO_JSON json_object *data = json_new_object();

		push_string(put_array(data, "supported"), MCP_MODERN_VERSION);
		put_string(data, "requested", version);
		work->refusal = RPC_UNSUPPORTED_VERSION;
		add_error(reply, work->id, work->refusal, "unsupported protocol version", data);
		return false;
	}
	if (!work->modern ||
	    (version && get_typed(meta, META "clientCapabilities", json_type_object)))
		return true;
	work->refusal = RPC_INVALID_PARAMS;
	mcp_add_error(reply, work->id, work->refusal,
		      "_meta needs " META "protocolVersion and " META "clientCapabilities");
	return false;
}

static void prepare_call(struct mcp_work *work, json_object *params, struct buf *reply)
{
	const char *name = get_name(params, "name");
	const char *text = get_name(params, "arguments");
	json_object *parsed = NULL;

	work->tool = tool_named(name);
	if (!work->tool) {
		mcp_add_error(reply, work->id, RPC_INVALID_PARAMS,
			      "there is no tool named \"%.80s\"",
			      text_shown_name(name ? name : ""));
		return;
	}
	if (!tool_is_offered(work->tool)) {
		AUTO_TASK struct task t = task_new();

		mcp_add_error(reply, work->id, RPC_INVALID_PARAMS, "%s is not offered: %s", name,
			      tool_why_withheld(&t, work->tool));
		work->tool = NULL;
		return;
	}
	if (text &&
	    (text_blank(text) || json_parse(text, strlen(text), JSON_STRICT, &parsed, NULL)))
		put(params, "arguments", parsed);
	if (!get(params, "arguments"))
		put_object(params, "arguments");
	work->arguments = get(params, "arguments");
	work->input_paths = get(get(params, "_meta"), REMOTE_META_INPUT_PATHS);
	work->brief = get_bool(get(params, "_meta"), BRIEF_META);
	if (work->brief)
		brief_preset(work->tool, work->arguments);
	work->progress_token = get_identifier(get(params, "_meta"), "progressToken");
	if (json_object_is_type(work->arguments, json_type_object))
		json_object_object_del(work->arguments, "wait_for_previous"); /* from Gemini CLI */
}

static void refuse_uri(struct buf *reply, const struct mcp_work *work, const char *message)
{
	AUTO_JSON json_object *data = json_new_object();

	put_string(data, "uri", work->uri);
	add_error(reply, work->id, work->modern ? RPC_INVALID_PARAMS : RPC_RESOURCE_NOT_FOUND,
		  message, data);
}

static void prepare_read(struct mcp_work *work, const json_object *params, struct buf *reply)
{
	work->uri = get_name(params, "uri");
	if (!work->uri || strlen(work->uri) > KIB(8)) {
		mcp_add_error(reply, work->id, RPC_INVALID_PARAMS,
			      "uri must be a string of at most 8 KiB");
		return;
	}
	work->resource = resource_find(work->uri);
	if (!work->resource)
		refuse_uri(reply, work, "there is no such resource");
}

static void get_prompt(const struct mcp_work *work, const json_object *params, struct buf *reply)
{
	AUTO_TASK struct task t = task_new();

	if (prompts_get(&t, get_name(params, "name"), get(params, "arguments")))
		add_result(reply, work, t.result);
	else
		mcp_add_error(reply, work->id, RPC_INVALID_PARAMS, "%s", t.error.message);
}

static const struct listing *find_listing(const char *method)
{
	for (size_t i = 0; i < COUNT_OF(listings); i++)
		if (text_equal(method, listings[i].method))
			return &listings[i];
	return NULL;
}

static void handle_request(struct mcp_peer *peer, struct mcp_work *work, const char *method,
			   const json_object *message, struct buf *reply)
{
	AUTO_JSON json_object *result = json_new_object();
	json_object *params = get(message, "params");
	const struct listing *listing = find_listing(method);

	if (!check_era(peer, work, method, params, reply))
		return;
	if (launch_limits.is_client && !text_equal(method, "ping")) {
		if (!work->modern && text_equal(method, "initialize"))
			initialize(peer, params, result);
		work->forwarded = message;
		work->progress_token = get(get(params, "_meta"), "progressToken");
		return;
	}
	if (text_equal(method, "tools/call")) {
		prepare_call(work, params, reply);
		return;
	}
	if (text_equal(method, "resources/read")) {
		prepare_read(work, params, reply);
		return;
	}
	if (text_equal(method, "prompts/get")) {
		get_prompt(work, params, reply);
		return;
	}
	if (listing && !text_blank(json_object_get_string(get(params, "cursor")))) {
		mcp_add_error(reply, work->id, RPC_INVALID_PARAMS,
			      "unknown cursor: the list has one page");
		return;
	}
	if (listing) {
		listing->put(result);
	} else if (text_equal(method, "server/discover")) {
		push_string(put_array(result, "supportedVersions"), MCP_MODERN_VERSION);
		put_capabilities_and_instructions(result);
	} else if (!work->modern && text_equal(method, "initialize")) {
		initialize(peer, params, result);
	} else if (work->modern || !text_equal(method, "ping")) {
		work->refusal = work->modern ? RPC_METHOD_NOT_FOUND : RPC_NONE;
		mcp_add_error(reply, work->id, RPC_METHOD_NOT_FOUND, "there is no method \"%.80s\"",
			      text_shown_name(method));
		return;
	}
	if (work->modern)
		put_cache_hints(result, STATIC_TTL_MS);
	add_result(reply, work, result);
}

static bool has(const json_object *message, const char *key)
{
	return json_object_object_get_ex(message, key, NULL);
}

struct mcp_work mcp_handle(struct mcp_peer *peer, json_object *message, struct buf *reply)
{
	struct mcp_work work = { .id = mcp_id(message) };
	const char *method = get_name(message, "method");
	json_object *params = get(message, "params");

	work.is_response =
		!has(message, "method") && (has(message, "result") || has(message, "error"));
	if (work.is_response)
		return work;
	if (text_equal(method, "tools/call"))
		brief_mark(params);
	if (!method || !text_equal(get_string(message, "jsonrpc"), "2.0") ||
	    (has(message, "id") && !work.id))
		work.refusal = RPC_INVALID_REQUEST;
	if (work.refusal != RPC_NONE)
		mcp_add_error(
			reply, work.id, RPC_INVALID_REQUEST,
			"a request needs jsonrpc \"2.0\", a method, and a string or integer id%s",
			launch_limits.over_http ? " of up to 1,024 bytes" : "");
	else if (!work.id)
		work.cancel = text_equal(method, "notifications/cancelled")
				      ? get(params, "requestId")
				      : NULL;
	else if (params && !json_object_is_type(params, json_type_object))
		mcp_add_error(reply, work.id, RPC_INVALID_PARAMS, "params must be an object");
	else
		handle_request(peer, &work, method, message, reply);
	return work;
}

/*
 * Appends a tool's reply, with the envelope as text. There is no structuredContent, since clients
 * disagree on which of the two the model sees.
 */
static void add_envelope(struct buf *reply, const struct mcp_work *work, struct call *c)
{
	const bool is_error = call_failed(c);
	const char *text = json_text(call_envelope(c));
	AUTO_BUF struct buf brief = { 0 };

	if (work->brief) {
		brief_add_envelope(&brief, text, work->arguments);
		text = buf_str(&brief);
	}
	/* The text is quoted straight into the reply, since copying a large result is slow. */
	begin_reply(reply, work->id);
	buf_add_str(reply, "\"result\":{\"content\":[{\"type\":\"text\",\"text\":");
	json_quote(reply, text, strlen(text));
	buf_add_str(reply, is_error ? "}],\"isError\":true" : "}],\"isError\":false");
	end_result(reply, work);
}

/* Appends the JSON-RPC error of a failed resources/read, with the envelope's error as data. */
static void add_failed_read(struct buf *reply, const struct mcp_work *work, struct call *c)
{
	json_object *error = json_at(get(call_envelope(c), "errors"), 0);

	if (c->task.error.code == E_DATABASE_NOT_FOUND)
		refuse_uri(reply, work, get_string(error, "message"));
	else
		add_error(reply, work->id, RPC_INTERNAL_ERROR, get_string(error, "message"), error);
}

static void read_resource(const struct mcp_work *work, struct call *c, struct buf *reply)
{
	json_object *result = resource_read(c, work->resource, work->uri);

	if (!result) {
		add_failed_read(reply, work, c);
		return;
	}
	if (work->modern)
		put_cache_hints(result, work->resource->is_volatile ? 0 : STATIC_TTL_MS);
	add_result(reply, work, result);
}

void mcp_call(const struct mcp_work *work, struct call *c, struct buf *reply)
{
	c->input_paths = work->input_paths;
	if (work->forwarded) {
		forward_request(work, c, reply);
		return;
	}
	if (work->resource) {
		read_resource(work, c, reply);
		return;
	}
	tool_call(c, work->tool, work->arguments);
	add_envelope(reply, work, c);
}

void mcp_refuse_busy(const struct mcp_work *work, struct buf *reply)
{
	AUTO_CALL struct call c = call_new(-1);

	task_set_error(&c.task, E_SERVER_BUSY,
		       "the calls in flight hold as much as they may; this one did not run");
	if (work->tool)
		observe_call(work->tool, &c, NEVER_STARTED);
	if (work->forwarded)
		forward_add_failure(work, &c, reply);
	else if (work->resource)
		add_failed_read(reply, work, &c);
	else
		add_envelope(reply, work, &c);
}

void mcp_add_progress(struct buf *out, const struct mcp_work *work, int64_t step,
		      const char *message)
{
	AUTO_JSON json_object *params = json_new_object();

	put(params, "progressToken", json_object_get(work->progress_token));
	put_int(params, "progress", step);
	put_string(params, "message", message);
	buf_printf(out, "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":%s}",
		   json_text(params));
}
