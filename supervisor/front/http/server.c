#include "supervisor/front/http/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <time.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/call/jobs.h"
#include "supervisor/front/http/exchange.h"
#include "supervisor/front/http/mcp_http.h"
#include "supervisor/front/http/probes.h"
#include "supervisor/front/http/tls.h"
#include "supervisor/front/mcp/dispatch.h"

#define HEADER_BYTES KIB(32) /* libmicrohttpd's memory for each connection */

/*
 * No client may keep a probe from being answered. So requests to /mcp get only half of the
 * connections, and the last few are kept free by closing those that have waited longest.
 */
enum {
	MAX_MCP_REQUESTS = HTTP_MAX_CONNECTIONS / 2,
	FREE_CONNECTIONS = 32,
};
#define TOKEN_REVIEW_MS 500 /* between checks of the tokens whose calls are running */

struct route {
	const char *path;
	const char *method;
	bool needs_token;
	bool needs_operator;
	bool takes_body;
	/* Answers the request, or queues a job that will. */
	void (*handle)(struct http_request *request);
};

struct client {
	LIST_ENTRY(client) link;
	int socket;
	int64_t deadline_ms;
	int64_t evictable_ms; /* from when it may be closed to make room */
	bool shut_down;
	/* The current request: */
	bool counted; /* among the requests to /mcp */
	const struct route *route;
	struct caller caller;
	size_t received;
	bool overflowed; /* the limit on all bodies together was reached */
	bool handled;
};

struct server {
	struct MHD_Daemon *daemon;
	const struct gate *gate;
	LIST_HEAD(, client) clients;
	size_t connections;
	size_t open; /* of those, the ones that we have not shut down */
	size_t mcp_requests;
	int listener;
	int wake_fd;
	int job_ended_fd;
	bool stopping;
};

/* clang-format off */
static const struct route routes[] = {
	{ "/mcp",	"POST",		.needs_token = true, .takes_body = true, .handle = mcp_http_post },
	{ "/mcp",	"DELETE",	.needs_token = true, .handle = mcp_http_delete },
	{ "/metrics",	"GET",		.needs_token = true, .needs_operator = true, .handle = probe_metrics },
	{ "/healthz",	"GET",		.handle = probe_health },
	{ "/readyz",	"GET",		.handle = probe_readiness },
};
/* clang-format on */

static enum MHD_Result count_header(void *counts, enum MHD_ValueKind kind, const char *name,
				    const char *value)
{
	static const char *const decisive[] = { "Host",		  "Origin",
						"Authorization",  "Content-Length",
						"Mcp-Method",	  "Mcp-Name",
						"Mcp-Session-Id", "MCP-Protocol-Version" };
	unsigned *seen = counts;

	(void)kind;
	(void)value;
	for (size_t i = 0; i < COUNT_OF(decisive); i++) {
		if (strcasecmp(name, decisive[i]) != 0)
			continue;
		seen[1] |= seen[0] & 1U << i;
		seen[0] |= 1U << i;
	}
	return MHD_YES;
}

/*
 * Returns whether a header that matters is repeated, or the body has two kinds of length. A proxy
 * might then read the request differently from us.
 */
static bool is_ambiguous(const struct http_request *request)
{
	unsigned seen[2] = { 0, 0 }; /* bitmasks of the headers seen once, and twice */

	mhd.get_connection_values(request->connection, MHD_HEADER_KIND, count_header, seen);
	return seen[1] != 0 || (http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH) &&
				http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING));
}

/* Checks Host and Origin, and handles CORS. Returns false if it has answered the request. */
static bool admit_sender(const struct gate *gate, struct http_request *request, const char *methods)
{
	const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
	const char *origin = http_header(request, MHD_HTTP_HEADER_ORIGIN);
	const enum origin verdict = gate_judge_origin(gate, origin);
	struct exchange *x = request->exchange;

	if (verdict == ORIGIN_LISTED) {
		http_add_header(request, "Access-Control-Allow-Origin", origin);
		http_add_header(request, "Access-Control-Expose-Headers", "Mcp-Session-Id");
	}
	if (is_ambiguous(request)) {
		exchange_refuse(x, MHD_HTTP_BAD_REQUEST,
				"the headers repeat or contradict each other");
	} else if (!gate_admits_host(gate, host)) {
		exchange_refuse(x, MHD_HTTP_FORBIDDEN,
				"the Host \"%.100s\" is not allowed; see --allowed-host",
				host ? host : "");
	} else if (verdict == ORIGIN_FOREIGN) {
		exchange_refuse(x, MHD_HTTP_FORBIDDEN,
				"the Origin \"%.100s\" is not allowed; see --allowed-origin",
				origin);
	} else if (verdict == ORIGIN_LISTED && *methods && text_equal(request->method, "OPTIONS")) {
		/* This is a browser's preflight request, which never has the token. */
		http_add_header(request, "Access-Control-Allow-Methods", methods);
		http_add_header(request, "Access-Control-Allow-Headers", "Authorization, *");
		exchange_answer(x, MHD_HTTP_NO_CONTENT, NULL, &(struct buf){ 0 });
	} else {
		return true;
	}
	return false;
}

static void refuse_token(struct http_request *request, bool was_sent)
{
	http_add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
			was_sent ? "Bearer error=\"invalid_token\"" : "Bearer");
	exchange_refuse(request->exchange, MHD_HTTP_UNAUTHORIZED,
			"%s; send the header \"Authorization: Bearer TOKEN\"",
			was_sent ? "the token is wrong, expired or revoked"
				 : "a token is required");
}

/*
 * Checks a request's headers and returns its route. If it returns NULL, it has answered the
 * request. Sets *has_token, and the caller, if the request has a valid bearer token.
 */
static const struct route *admit_request(const struct gate *gate, struct http_request *request,
					 bool *has_token, struct caller *caller)
{
	const char *authorization = http_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
	const char *method = text_equal(request->method, "HEAD") ? "GET" : request->method;
	const struct route *found = NULL;
	AUTO_BUF struct buf methods = { 0 };
	bool needs_token = false;

	for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
		if (!text_equal(route->path, request->path))
			continue;
		request->route = route->path;
		needs_token = needs_token || route->needs_token;
		buf_join(&methods, ", ", route->method);
		found = text_equal(route->method, method) ? route : found;
	}
	const enum bearer bearer = gate_identify(gate, authorization, caller);

	*has_token = bearer == BEARER_ADMITTED;
	if (!admit_sender(gate, request, buf_str(&methods)))
		return NULL;
	if (methods.len == 0) {
		exchange_refuse(request->exchange, MHD_HTTP_NOT_FOUND,
				"there is no such path; MCP is served at /mcp");
	} else if (needs_token && bearer == BEARER_UNCHECKED) {
		exchange_refuse(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
				"the token could not be checked; see `pgsandbox token list`");
	} else if (needs_token && !*has_token) {
		refuse_token(request, authorization != NULL);
	} else if (!found) {
		http_add_header(request, MHD_HTTP_HEADER_ALLOW, buf_str(&methods));
		exchange_refuse(request->exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes only %s",
				request->route, buf_str(&methods));
	} else if (found->needs_operator && caller->name[0]) {
		exchange_refuse(request->exchange, MHD_HTTP_FORBIDDEN,
				"%s needs the operator's token", request->route);
	} else {
		return found;
	}
	return NULL;
}

static struct client *client_of(struct MHD_Connection *connection)
{
	return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode what)
{
	struct server *s = context;
	struct client *client = *slot;

	if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
		s->connections--;
		s->open -= !client->shut_down;
		LIST_REMOVE(client, link);
		free(client);
		return;
	}
	*slot = client = xcalloc(1, sizeof(*client));
	client->socket =
		mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	client->deadline_ms = now_ms() + HTTP_TOKEN_TIMEOUT_MS;
	client->evictable_ms = now_ms() + HTTP_EVICTION_GRACE_MS;
	s->connections++;
	s->open++;
	LIST_INSERT_HEAD(&s->clients, client, link);
}

static void refuse_size(struct http_request *request)
{
	exchange_refuse(request->exchange, MHD_HTTP_CONTENT_TOO_LARGE,
			"the message is longer than 28 MiB");
}

static void refuse_for_now(struct http_request *request, const char *why)
{
	http_add_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
	exchange_refuse(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
			"%s; this request did not run", why);
}

/* Checks a request's headers. A refusal leaves the body unread, and closes the connection. */
static enum MHD_Result on_headers(struct server *s, struct client *client,
				  struct http_request *request)
{
	const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
	bool has_token = false;

	client->received = 0;
	client->overflowed = false;
	client->route = admit_request(s->gate, request, &has_token, &client->caller);
	client->handled = !client->route;
	if (client->route && length && strtoull(length, NULL, 10) > MCP_MAX_MESSAGE_BYTES) {
		refuse_size(request);
		client->handled = true;
	}
	const bool is_mcp = !client->handled && has_token && text_equal(request->route, "/mcp");

	if (is_mcp && s->mcp_requests == MAX_MCP_REQUESTS) {
		refuse_for_now(request, "too many requests are in flight");
		client->handled = true;
	}
	client->counted = is_mcp && !client->handled;
	if (client->counted) {
		s->mcp_requests++;
		client->evictable_ms = NO_DEADLINE;
		client->deadline_ms = now_ms() + HTTP_BODY_TIMEOUT_MS;
	} else {
		http_add_header(request, MHD_HTTP_HEADER_CONNECTION, "close");
	}
	return client->handled ? exchange_respond(request->exchange) : MHD_YES;
}

/*
 * Takes the next piece of a body. No response can be sent in the middle of a body, so one that will
 * be refused is read and discarded.
 */
static enum MHD_Result on_data(struct client *client, struct http_request *request,
			       const char *data, size_t *len)
{
	client->received += *len;
	if (client->received > MCP_MAX_MESSAGE_BYTES || !client->route->takes_body ||
	    client->overflowed || !exchange_add_to_body(request, data, *len)) {
		client->overflowed = client->route->takes_body;
		exchange_drop_body(request);
	}
	*len = 0;
	return client->received > 2 * MCP_MAX_MESSAGE_BYTES ? MHD_NO : MHD_YES;
}

static void on_body(const struct server *s, struct client *client, struct http_request *request)
{
	client->handled = true;
	client->deadline_ms = NO_DEADLINE;
	if (!client->counted)
		client->evictable_ms = now_ms() + HTTP_PROBE_GRACE_MS;
	if (client->received > MCP_MAX_MESSAGE_BYTES) {
		refuse_size(request);
	} else if (client->overflowed || s->stopping) {
		refuse_for_now(request,
			       s->stopping ? "the server is stopping"
					   : "the requests in flight hold as much as they may");
	} else if (client->counted && client->caller.name[0] && gate_now_refuses(&client->caller)) {
		/* A body may come minutes after its headers, and not every call asks a worker. */
		refuse_token(request, true);
	} else {
		caller_become(client->route->needs_token ? &client->caller : NULL);
		client->route->handle(request);
		caller_become(NULL);
	}
	exchange_drop_body(request);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *data, size_t *len, void **slot)
{
	struct client *client = client_of(connection);
	struct http_request *request = *slot;

	(void)version;
	if (!request) {
		*slot = exchange_new(connection, method, path);
		return on_headers(context, client, *slot);
	}
	if (*len > 0)
		return client->handled ? MHD_NO : on_data(client, request, data, len);
	if (!client->handled)
		on_body(context, client, request);
	return exchange_respond(request->exchange);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
			 enum MHD_RequestTerminationCode why)
{
	struct client *client = client_of(connection);
	const struct http_request *request = *slot;
	struct server *s = context;

	(void)why;
	if (request)
		exchange_release(request->exchange, client->handled);
	*slot = NULL;
	s->mcp_requests -= client->counted;
	client->counted = false;
	client->deadline_ms = now_ms() + HTTP_HEADERS_TIMEOUT_MS;
	client->evictable_ms = now_ms() + HTTP_EVICTION_GRACE_MS;
}

static void shut_down(struct server *s, struct client *client)
{
	shutdown(client->socket, SHUT_RDWR);
	s->open -= !client->shut_down;
	client->shut_down = true;
	client->deadline_ms = NO_DEADLINE;
}

/* Keeps connections free for new clients. Returns when to try again, if none may be closed yet. */
static int64_t make_room(struct server *s)
{
	while (s->open > HTTP_MAX_CONNECTIONS - FREE_CONNECTIONS) {
		struct client *oldest = NULL;

		for (struct client *c = LIST_FIRST(&s->clients); c; c = LIST_NEXT(c, link))
			if (!c->shut_down && (!oldest || c->evictable_ms <= oldest->evictable_ms))
				oldest = c;
		if (!oldest || oldest->evictable_ms > now_ms())
			return oldest ? oldest->evictable_ms : NO_DEADLINE;
		shut_down(s, oldest);
	}
	return NO_DEADLINE;
}

/* Shuts down the connections that are past their deadlines, and returns when to check again. */
static int64_t enforce_deadlines(struct server *s, int64_t wake_ms)
{
	MHD_UNSIGNED_LONG_LONG library_ms = 0;
	const int64_t room_ms = make_room(s), now = now_ms();

	wake_ms = room_ms < wake_ms ? room_ms : wake_ms;
	for (struct client *c = LIST_FIRST(&s->clients); c; c = LIST_NEXT(c, link)) {
		if (c->deadline_ms <= now)
			shut_down(s, c);
		wake_ms = c->deadline_ms < wake_ms ? c->deadline_ms : wake_ms;
	}
	if (mhd.get_timeout(s->daemon, &library_ms) == MHD_YES &&
	    now + (int64_t)library_ms < wake_ms)
		wake_ms = now + (int64_t)library_ms;
	return wake_ms;
}

/* Handles one round of events. Returns false if `signals`, which may be -1, is readable. */
static bool run_once(struct server *s, int signals, int64_t deadline_ms)
{
	enum {
		OWN = 3
	};
	struct pollfd fds[OWN + HTTP_MAX_CONNECTIONS + FD_SETSIZE] = {
		{ signals, POLLIN, 0 },
		{ s->wake_fd, POLLIN, 0 },
		{ s->stopping ? s->job_ended_fd : -1, POLLIN, 0 },
	};
	const size_t suspended = exchanges_watch(fds + OWN);
	/* At the limit a new client is left to wait, since the library would close it. */
	const size_t active =
		mhd_watch(s->daemon, s->connections < HTTP_MAX_CONNECTIONS ? -1 : s->listener,
			  fds + OWN + suspended);
	eventfd_t count = 0;

	if (poll(fds, OWN + suspended + active, ms_until(enforce_deadlines(s, deadline_ms))) < 0 &&
	    errno != EINTR)
		die("cannot wait for requests: %s", strerror(errno));
	for (size_t i = 1; i <= 2; i++)
		if (fds[i].revents)
			eventfd_read(fds[i].fd, &count);
	exchanges_advance(fds + OWN, suspended);
	mhd_advance(s->daemon, fds + OWN + suspended, active);
	return fds[0].revents == 0;
}

static void run_until_idle(struct server *s, int timeout_ms)
{
	for (const int64_t deadline_ms = now_ms() + timeout_ms;
	     !(exchanges_idle() && jobs_idle()) && now_ms() < deadline_ms;)
		run_once(s, -1, deadline_ms);
}

void http_prepare(void)
{
	mhd_load();
	tzset(); /* for the Date header */
}

bool http_serve(struct task *t, int listener, const struct gate *gate, int signals)
{
	struct server s = { .gate = gate,
			    .listener = listener,
			    .wake_fd = exchanges_begin(),
			    .job_ended_fd = jobs_begin() };

	s.daemon = mhd.start_daemon(MHD_ALLOW_SUSPEND_RESUME | tls_flag(), 0, NULL, NULL,
				    on_request, &s, MHD_OPTION_LISTEN_SOCKET, listener,
				    MHD_OPTION_CONNECTION_LIMIT, (unsigned)HTTP_MAX_CONNECTIONS,
				    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HTTP_IDLE_S,
				    MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES,
				    MHD_OPTION_STRICT_FOR_CLIENT, 1, MHD_OPTION_NOTIFY_CONNECTION,
				    on_connection, &s, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
				    &s, MHD_OPTION_ARRAY, tls_options(), MHD_OPTION_END);
	if (!s.daemon)
		return fail(t, E_CANNOT_SERVE, "libmicrohttpd did not start: %s", strerror(errno));
	for (int64_t review_ms = 0;
	     run_once(&s, signals, jobs_any_for_named_token() ? review_ms : NO_DEADLINE);) {
		if (now_ms() < review_ms)
			continue;
		jobs_cancel_refused(gate_now_refuses);
		review_ms = now_ms() + TOKEN_REVIEW_MS;
	}
	s.stopping = true;
	AUTO_FD int listener_again = mhd.quiesce_daemon(s.daemon);

	close_at(&listener_again);
	run_until_idle(&s, HTTP_DRAIN_MS);
	mcp_http_stop();
	jobs_cancel("");
	run_until_idle(&s, JOBS_WIND_DOWN_MS);
	return true;
}
