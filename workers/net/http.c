#include "workers/net/http.h"

#include "ipc/base/timeouts.h"
#include "workers/net/libcurl.h"

enum {
	MAX_REDIRECTS = 5,
};

static size_t on_body(const char *data, size_t size, size_t count, void *context)
{
	const struct http_request *request = context;

	return request->sink < 0 || write_all(request->sink, data, size * count) ? size * count : 0;
}

static bool configure_post(const char *json)
{
	static struct curl_slist *headers;

	if (!headers)
		headers = curl.slist_append(NULL, "Content-Type: application/json");
	return headers && SET(POSTFIELDS, json) && SET(HTTPHEADER, headers);
}

static bool configure(const struct http_request *request)
{
	return libcurl_begin(request->url, &request->stop_fd) &&
	       SET(PROTOCOLS, (long)CURLPROTO_HTTPS) &&
	       SET(REDIR_PROTOCOLS, (long)CURLPROTO_HTTPS) && SET(FAILONERROR, 1L) &&
	       SET(TIMEOUT_MS, request->timeout_ms) && SET(LOW_SPEED_LIMIT, 1L) &&
	       SET(LOW_SPEED_TIME, (long)FETCH_STALL_TIMEOUT_S) && SET(WRITEFUNCTION, on_body) &&
	       SET(WRITEDATA, request) &&
	       (request->json ? configure_post(request->json)
			      : SET(FOLLOWLOCATION, 1L) && SET(MAXREDIRS, (long)MAX_REDIRECTS));
}

bool http_perform(struct task *t, const struct http_request *request)
{
	long status = 0;

	if (!configure(request))
		return fail(t, E_DOWNLOAD_FAILED, "this libcurl lacks an option that HTTPS needs");
	const CURLcode code = curl.easy_perform(curl.handle);

	curl.easy_getinfo(curl.handle, CURLINFO_RESPONSE_CODE, &status);
	switch (code) {
	case CURLE_OK:
	case CURLE_HTTP_RETURNED_ERROR:
		return status / 100 == 2 ||
		       fail(t, E_DOWNLOAD_FAILED, "the server answered with status %ld", status);
	case CURLE_UNSUPPORTED_PROTOCOL:
		return fail(t, E_DOWNLOAD_FAILED, "the server %s",
			    status / 100 == 3 ? "redirected to a URL that is not HTTPS"
					      : "does not speak HTTPS");
	case CURLE_PARTIAL_FILE:
		return fail(t, E_DOWNLOAD_FAILED, "the download was cut short");
	case CURLE_PEER_FAILED_VERIFICATION:
		return fail(t, E_DOWNLOAD_FAILED, "the server's certificate is not trusted") ||
		       with_hint(t, "If your own authority issued it, name that in SSL_CERT_FILE.");
	default:
		return fail(t, E_DOWNLOAD_FAILED, "%s", curl.easy_strerror(code));
	}
}
