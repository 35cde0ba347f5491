#include "supervisor/front/http/mcp_http.h"

#include <openssl/evp.h>
#include <stdatomic.h>
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/call/caller.h"
#include "supervisor/front/call/jobs.h"
#include "supervisor/front/call/nonce.h"
#include "supervisor/front/mcp/dispatch.h"

#define JSON "application/json"
#define EVENTS "text/event-stream"
#define SESSION_HEADER "Mcp-Session-Id"
#define VERSION_HEADER "MCP-Protocol-Version"

enum {
	MAX_SESSIONS = 4096,
	FAIR_SHARE = 64, /* a caller with more sessions than this makes room from its own */
};

/* What `initialize` agreed with a client. Only the main thread uses sessions. */
struct session {
	struct nonce id;
	struct mcp_peer peer; /* its number is 0 in a free slot */
	uint64_t last_use;
	char caller[TOKEN_NAME_SIZE]; /* for whom alone it exists */
};

static atomic_bool stopping;
static struct {
	struct session slots[MAX_SESSIONS];
	size_t used; /* the slots after these have never been used */
	uint64_t clock;
} sessions;

static struct mcp_peer sessions_new_peer(void)
{
	return (struct mcp_peer){ .number = ++sessions.clock };
}

static bool is_callers(const struct session *s)
{
	return s->peer.number != 0 && text_equal(s->caller, caller_current()->name);
}

/* Opens a session. If the table is full, the least recently used session is forgotten. */
static struct session *sessions_open(void)
{
	struct session *oldest = sessions.slots, *oldest_own = NULL;
	size_t own = 0;

	for (struct session *s = sessions.slots; s < sessions.slots + sessions.used; s++) {
		if (s->last_use < oldest->last_use)
			oldest = s;
		if (is_callers(s) && (!oldest_own || s->last_use < oldest_own->last_use))
			oldest_own = s;
		own += is_callers(s);
	}
	if (oldest_own && own > FAIR_SHARE && oldest->last_use > 0)
		oldest = oldest_own;
	if (sessions.used < MAX_SESSIONS && (sessions.used == 0 || oldest->last_use > 0))
		oldest = &sessions.slots[sessions.used++];
	memcpy(oldest->caller, caller_current()->name, sizeof(oldest->caller));
	oldest->id = nonce_new();
	oldest->peer = sessions_new_peer();
	oldest->last_use = sessions.clock;
	return oldest;
}

static struct session *sessions_find(const char *id)
{
	for (struct session *s = sessions.slots; s < sessions.slots + sessions.used; s++) {
		if (is_callers(s) && nonce_is(&s->id, id)) {
			s->last_use = ++sessions.clock;
			return s;
		}
	}
	return NULL;
}

void mcp_http_stop(void)
{
	stopping = true;
}

static void send_reply(void *exchange, struct buf *reply, enum rpc_error refusal)
{
	const unsigned status = refusal == RPC_NONE		  ? MHD_HTTP_OK
				: refusal == RPC_METHOD_NOT_FOUND ? MHD_HTTP_NOT_FOUND
								  : MHD_HTTP_BAD_REQUEST;

	if (reply->len > 0)
		exchange_answer(exchange, status, JSON, reply);
	else if (jobs_own_was_refused())
		exchange_refuse(exchange, MHD_HTTP_UNAUTHORIZED,
				"the token has expired or been revoked, so the call was cancelled");
	else if (stopping)
		exchange_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				"the server is stopping, and cancelled the call");
	else
		exchange_answer(exchange, MHD_HTTP_ACCEPTED, NULL, reply);
}

static void send_event(void *exchange, struct buf *message)
{
	exchange_send_event(exchange, message);
}

/* Sends the reply as an event stream, for a client that does not accept JSON. */
static void send_reply_as_event(void *exchange, struct buf *reply, enum rpc_error refusal)
{
	if (reply->len > 0 && refusal == RPC_NONE)
		exchange_send_event(exchange, &(const struct buf){ 0 });
	send_reply(exchange, reply, refusal);
}

/* Returns whether a list of media types includes `type`, ignoring parameters. */
static bool lists_type(const char *list, const char *type)
{
	for (const char *at = list; at && *at; at += strcspn(at, ",")) {
		at += strspn(at, ", \t");
		if (strcspn(at, ",; \t") == strlen(type) &&
		    strncasecmp(at, type, strlen(type)) == 0)
			return true;
	}
	return false;
}

static bool choose_outlet(const struct http_request *request, struct mcp_outlet *outlet)
{
	const char *accept = http_header(request, MHD_HTTP_HEADER_ACCEPT);
	const bool takes_events = lists_type(accept, EVENTS);
	const bool takes_json = text_blank(accept) || lists_type(accept, JSON) ||
				lists_type(accept, "application/*") || lists_type(accept, "*/*");

	*outlet = (struct mcp_outlet){ takes_json ? send_reply : send_reply_as_event,
				       takes_events ? send_event : NULL, request->exchange };
	if (!lists_type(http_header(request, MHD_HTTP_HEADER_CONTENT_TYPE), JSON))
		exchange_refuse(request->exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
				"the Content-Type must be " JSON);
	else if (!takes_json && !takes_events)
		exchange_refuse(request->exchange, MHD_HTTP_NOT_ACCEPTABLE,
				"Accept must have " JSON " or " EVENTS);
	else
		return true;
	return false;
}

/* Returns whether a header holds `value`, either plainly or in MCP's base64 wrapping. */
static bool header_says(const struct http_request *request, const char *name, const char *value)
{
	const char *sent = http_header(request, name);
	AUTO_FREE char *copy = xstrdup(sent ? sent : "");
	const char *said = text_trim(copy);

	if (!sent || !value || strlen(value) > strlen(said))
		return false;
	AUTO_FREE unsigned char *base64 = xcalloc(strlen(value) / 3 + 2, 4);

	EVP_EncodeBlock(base64, (const unsigned char *)value, (int)strlen(value));
	AUTO_FREE char *wrapped = xasprintf("=?base64?%s?=", base64);

	return text_equal(said, value) || text_equal(said, wrapped);
}

/*
 * Returns the name of a header that contradicts the message, or NULL. Proxies route and authorise
 * by these headers, so they must match the body that we act on.
 */
static const char *mismatched_header(const struct http_request *request, const json_object *message)
{
	const char *method = get_string(message, "method");
	const json_object *params = get(message, "params");
	const char *version = mcp_version_of(message);
	const char *key = text_equal(method, "resources/read") ? "uri"
			  : text_equal(method, "tools/call") || text_equal(method, "prompts/get")
				  ? "name"
				  : NULL;

	if (!version)
		return NULL; /* mcp_handle() says what is missing */
	if (!header_says(request, VERSION_HEADER, version))
		return VERSION_HEADER;
	if (!header_says(request, "Mcp-Method", method))
		return "Mcp-Method";
	return key && get_string(params, key) &&
			       !header_says(request, "Mcp-Name", get_string(params, key))
		       ? "Mcp-Name"
		       : NULL;
}

/* Handles a modern request, which has no session and is cancelled by closing its connection. */
static void post_modern(struct http_request *request, const struct mcp_outlet *outlet,
			json_object *message)
{
	const char *header = mismatched_header(request, message);
	struct mcp_peer peer = sessions_new_peer();
	AUTO_BUF struct buf reply = { 0 };

	if (header) {
		mcp_add_error(&reply, mcp_id(message), RPC_HEADER_MISMATCH,
			      "the header %s is missing, or differs from the body", header);
		json_object_put(message);
		send_reply(request->exchange, &reply, RPC_HEADER_MISMATCH);
		return;
	}
	peer.modern_only = true;
	http_on_hangup(request, mcp_cancel_all, peer.number);
	mcp_dispatch(&peer, outlet, message);
}

/* Returns the request's session. If there is none, answers with an error and returns NULL. */
static struct session *require_session(const struct http_request *request)
{
	const char *id = http_header(request, SESSION_HEADER);
	struct session *session = sessions_find(id);

	if (!session)
		exchange_refuse(request->exchange, id ? MHD_HTTP_NOT_FOUND : MHD_HTTP_BAD_REQUEST,
				"%s",
				id ? "there is no such session; send initialize again"
				   : "the header " SESSION_HEADER " is missing");
	return session;
}

/*
 * Handles a message of a version with `initialize`, in which closing the connection does not cancel
 * a call. A client may do without a session, but then cannot cancel or be asked for approval.
 */
static void post_after_handshake(struct http_request *request, const struct mcp_outlet *outlet,
				 json_object *message)
{
	const char *version = http_header(request, VERSION_HEADER);
	struct mcp_peer sessionless = sessions_new_peer();
	struct session *session = NULL;

	if (text_equal(get_string(message, "method"), "initialize") && mcp_id(message)) {
		session = sessions_open();
		http_add_header(request, SESSION_HEADER, session->id.text);
	} else if (version && !text_in(version, mcp_handshake_versions)) {
		exchange_refuse(request->exchange, MHD_HTTP_BAD_REQUEST,
				"the " VERSION_HEADER " \"%.40s\" is not supported", version);
		json_object_put(message);
		return;
	} else if (http_header(request, SESSION_HEADER) && !(session = require_session(request))) {
		json_object_put(message);
		return;
	}
	sessionless.may_batch = !version || text_equal(version, MCP_BATCH_VERSION);
	mcp_dispatch(session ? &session->peer : &sessionless, outlet, message);
}

void mcp_http_post(struct http_request *request)
{
	AUTO_BUF struct buf refusal = { 0 };
	json_object *message = NULL;
	struct mcp_outlet outlet;

	if (!choose_outlet(request, &outlet))
		return;
	if (!mcp_parse(buf_str(&request->body), request->body.len, &message, &refusal))
		send_reply(request->exchange, &refusal, RPC_PARSE_ERROR);
	else if (mcp_version_of(message) ||
		 text_equal(http_header(request, VERSION_HEADER), MCP_MODERN_VERSION))
		post_modern(request, &outlet, message);
	else
		post_after_handshake(request, &outlet, message);
}

void mcp_http_delete(struct http_request *request)
{
	struct session *session = require_session(request);

	if (!session)
		return;
	mcp_cancel_all(session->peer.number);
	*session = (struct session){ 0 };
	exchange_answer(request->exchange, MHD_HTTP_NO_CONTENT, NULL, &(struct buf){ 0 });
}
