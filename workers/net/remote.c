#include "workers/net/remote.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/args/remote.h"
#include "ipc/base/address.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/frame.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/policy.h"
#include "workers/net/libcurl.h"

enum {
	MAX_TOKEN_BYTES = 4096,
};

struct server {
	const char *url;
	const char *name; /* HOST[:PORT]: all of the URL that an error shows */
	bool has_tls;
	bool is_loopback;
	const struct secret *token;
};

struct transfer {
	int peer;
	struct buf request;
	size_t sent;
};

/*
 * Reads the URL. It may have only the form in which libcurl cannot find another host than we do: no
 * user, and only visible ASCII.
 */
static bool read_url(struct task *t, struct server *server)
{
	const char *url = text_trim(task_strdup(t, getenv(REMOTE_URL)));
	struct authority host;

	server->has_tls = strncasecmp(url, "https://", strlen("https://")) == 0;
	const char *rest = server->has_tls || strncasecmp(url, "http://", strlen("http://")) == 0
				   ? strstr(url, "://") + strlen("://")
				   : "";
	const char *path = rest + strcspn(rest, "/");

	server->name = task_printf(t, "%.*s", (int)(path - rest), rest);
	if (!remote_fits_header(url) || !authority_parse(server->name, &host))
		return fail(t, E_INVALID_CONFIG,
			    REMOTE_URL " is not of the form https://HOST[:PORT][/PATH]") ||
		       with_hint(t, "Use the URL that `pgsandbox serve` prints, and put the token "
				    "in " SEALED_CLIENT_TOKEN ".");
	server->is_loopback = host.is_numeric ? address_is_loopback(&host.address)
					      : strcasecmp(host.name, "localhost") == 0;
	server->url = task_printf(t, "%s://%s%s", server->has_tls ? "https" : "http", server->name,
				  strlen(path) > 1 ? path : "/mcp");
	return server->has_tls || server->is_loopback ||
	       fail(t, E_INVALID_CONFIG,
		    REMOTE_URL " is plain HTTP to %s, so the token would travel unencrypted",
		    server->name) ||
	       with_hint(t, "Use https://. Plain HTTP is for loopback only.");
}

static bool read_token(struct task *t, int sealed, struct server *server)
{
	AUTO_SECRET struct secret *given = sealed_get(sealed, SEALED_CLIENT_TOKEN);
	AUTO_BUF struct buf copy = { .wipe = true };

	if (!given || text_blank(secret_reveal(given)))
		return fail(t, E_INVALID_CONFIG,
			    REMOTE_URL " is set, but " SEALED_CLIENT_TOKEN " is not") ||
		       with_hint(t, "Set it to a token of that server, or unset " REMOTE_URL ".");
	buf_add_str(&copy, secret_reveal(given));
	const char *token = text_trim(copy.data);

	if (!remote_fits_header(token) || strlen(token) > MAX_TOKEN_BYTES)
		return fail(t, E_INVALID_CONFIG,
			    SEALED_CLIENT_TOKEN " must be one word of ASCII, of at most 4 KiB") ||
		       with_hint(t, "Give the token alone, without \"Bearer\".");
	server->token = task_own_secret(t, secret_from_str(token));
	return true;
}

/*
 * Gives libcurl the request. It cannot rewind this, and so never sends a request again when a kept
 * connection breaks: the server may have run it already.
 */
static size_t on_read(char *to, size_t size, size_t count, void *context)
{
	struct transfer *x = context;
	const size_t left = x->request.len - x->sent;
	const size_t len = left < size * count ? left : size * count;

	memcpy(to, x->request.data + x->sent, len);
	x->sent += len;
	return len;
}

static size_t on_body(const char *data, size_t size, size_t count, void *context)
{
	const struct transfer *x = context;
	AUTO_FRAME struct frame piece = { .verb = VERB_POST_DATA };

	buf_add(&piece.blob, data, size * count);
	return frame_send(x->peer, &piece) ? size * count : 0;
}

static void free_headers(void *list)
{
	curl.slist_free_all(list);
}

static struct curl_slist *make_headers(struct task *t, const struct server *server,
				       const struct post_args *args)
{
	AUTO_BUF struct buf bearer = { .wipe = true };
	struct curl_slist *list = NULL;

	buf_add_str(&bearer, "Authorization: Bearer ");
	buf_add_str(&bearer, secret_reveal(server->token));
	const char *const lines[] = {
		bearer.data,
		"Content-Type: application/json",
		"Accept: application/json, text/event-stream",
		"Expect:", /* removes the header, which would cost a round trip */
		task_printf(t, "MCP-Protocol-Version: %s", REMOTE_MCP_VERSION),
		task_printf(t, "Mcp-Method: %s", args->method),
		args->name ? task_printf(t, "Mcp-Name: %s", args->name) : NULL,
	};

	for (size_t i = 0; i < COUNT_OF(lines) && lines[i]; i++)
		if (!(list = curl.slist_append(list, lines[i])))
			die("out of memory");
	return task_own(t, list, free_headers);
}

/*
 * No redirect is followed, which is libcurl's default. A proxy is used only beyond loopback, and so
 * only as a tunnel for TLS.
 */
static bool configure(const struct server *server, const struct curl_slist *headers,
		      struct transfer *x)
{
	return libcurl_begin(server->url, &x->peer) &&
	       SET(PROTOCOLS, (long)(server->has_tls ? CURLPROTO_HTTPS : CURLPROTO_HTTP)) &&
	       (!server->is_loopback || SET(PROXY, "")) && SET(HTTPHEADER, headers) &&
	       SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(POST, 1L) &&
	       SET(POSTFIELDSIZE, (long)x->request.len) && SET(READFUNCTION, on_read) &&
	       SET(READDATA, x) && SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, x) &&
	       SET(MAXAGE_CONN, (long)REMOTE_REUSE_S) && SET(TCP_KEEPALIVE, 1L);
}

static bool explain_failure(struct task *t, const struct server *server, const struct transfer *x,
			    CURLcode code, const char *detail)
{
	if (code == CURLE_PEER_FAILED_VERIFICATION)
		return fail(t, E_REMOTE_FAILED, "the certificate of %s is not trusted: %s",
			    server->name, detail) ||
		       with_hint(t, "The certificate must name that host. If your own authority "
				    "issued it, name the authority's file in " REMOTE_CA_FILE ".");
	if (code == CURLE_SSL_CACERT_BADFILE)
		return fail(t, E_INVALID_CONFIG, "cannot read authorities from %s",
			    curl.ca_file ? curl.ca_file : "the system's files") ||
		       with_hint(t, "Set " REMOTE_CA_FILE " to a file of PEM certificates.");
	if (x->sent < x->request.len)
		return fail(t, E_REMOTE_FAILED, "cannot reach %s: %s", server->name,
			    code == CURLE_SSL_CONNECT_ERROR ? detail : curl.easy_strerror(code));
	return fail(t, E_REMOTE_FAILED, "the connection to %s was lost before its answer",
		    server->name) ||
	       with_hint(t, "The call may have run, so check before you repeat it.%s",
			 server->has_tls ? ""
					 : " If the server has TLS, " REMOTE_URL
					   " needs https://.");
}

static bool post(struct task *t, const struct server *server, const struct post_args *args,
		 struct transfer *x)
{
	static char detail[CURL_ERROR_SIZE];
	long status = 0;

	if (!remote_fits_header(args->method) || (args->name && !remote_fits_header(args->name)))
		return fail(t, E_INVALID_ARGUMENTS, "a header must be visible ASCII");
	if (!configure(server, make_headers(t, server, args), x) || !SET(ERRORBUFFER, detail))
		return fail(t, E_REMOTE_FAILED, "this libcurl is too old");
	const CURLcode code = curl.easy_perform(curl.handle);

	curl.easy_getinfo(curl.handle, CURLINFO_RESPONSE_CODE, &status);
	/* A server that refuses a request may close the connection without reading all of it. */
	if (code != CURLE_OK && status < 300)
		return explain_failure(t, server, x, code, detail);
	put_int(t->result, "status", status);
	put_string(t->result, "server", server->name);
	return true;
}

/* Reads one request and answers it. Returns false once the channel is of no more use. */
static bool serve_one(int peer, enum role from, const struct server *server)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FRAME struct frame frame = { 0 };
	AUTO_BUF struct buf request = { 0 };

	if (!frame_receive(peer, &frame) || frame.verb != VERB_POST ||
	    !policy_accepts(ROLE_NET, from, frame.verb))
		return false;
	const struct post_args *args = params_decode(&t, &post_params, frame.body);
	const size_t len = args ? (size_t)args->length : 0;
	const bool received = args && channel_receive(peer, buf_reserve(&request, len), len, NULL);

	if (received) {
		buf_resize(&request, len);
		post(&t, server, args, &(struct transfer){ peer, request });
	}
	frame_reply(peer, &t, NULL);
	return received;
}

void remote_serve(int peer, enum role from, int sealed)
{
	AUTO_TASK struct task scope = task_new();
	struct server server = { 0 };
	const bool configured = read_url(&scope, &server) && read_token(&scope, sealed, &server);

	close_at(&sealed);
	if (!configured || !libcurl_start_confined(&scope, E_REMOTE_FAILED)) {
		frame_reply(peer, &scope, NULL);
		return;
	}
	while (serve_one(peer, from, &server))
		;
}
