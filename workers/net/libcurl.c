#include "workers/net/libcurl.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "ipc/args/remote.h"
#include "ipc/base/home.h"
#include "ipc/base/library.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/policy.h"

struct libcurl curl;

#define FIND(name) library_find(library, "curl_" #name, &curl.name)

/* Loads libcurl. Debian may have only the GnuTLS build, which git depends on. */
static bool load(struct task *t, enum error_code code)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW);
	const char *why = task_strdup(t, library ? "it cannot be initialised" : dlerror());

	if (!library)
		library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	if (library && FIND(global_init) && FIND(easy_init) && FIND(easy_setopt) &&
	    FIND(easy_getinfo) && FIND(easy_perform) && FIND(easy_reset) && FIND(easy_strerror) &&
	    FIND(slist_append) && FIND(slist_free_all) &&
	    curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
		curl.handle = curl.easy_init();
	return curl.handle || fail(t, code, "cannot load libcurl: %s", why) ||
	       with_hint(t, "Install your distribution's libcurl; on Debian, libcurl4.");
}

static const char *path_setting(struct task *t, const char *name)
{
	const char *path = getenv(name);

	return path && !text_blank(path) ? home_expand(t, path) : NULL;
}

bool libcurl_start_confined(struct task *scope, enum error_code code)
{
	curl.ca_file = launch_limits.is_client ? path_setting(scope, REMOTE_CA_FILE) : NULL;
	if (!curl.ca_file)
		curl.ca_file = path_setting(scope, "CURL_CA_BUNDLE");
	if (!curl.ca_file)
		curl.ca_file = path_setting(scope, "SSL_CERT_FILE");
	curl.ca_dir = path_setting(scope, "SSL_CERT_DIR");
	const struct path_binding authorities[] = { { "$AUTHORITIES", curl.ca_file },
						    { "$AUTHORITIES", curl.ca_dir },
						    { 0 } };

	return scope->error.code == E_NONE && load(scope, code) &&
	       policy_enter(scope, ROLE_NET, authorities);
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	const int *stop_fd = context;

	(void)to_get, (void)got, (void)to_send, (void)sent;
	return *stop_fd >= 0 && fd_readable(*stop_fd, 0);
}

bool libcurl_begin(const char *url, const int *stop_fd)
{
	curl.easy_reset(curl.handle);
	return SET(URL, url) && SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
	       (!curl.ca_file || SET(CAINFO, curl.ca_file)) &&
	       (!curl.ca_dir || SET(CAPATH, curl.ca_dir)) &&
	       SET(USERAGENT, "pgsandbox/" PGSANDBOX_VERSION) && SET(NOSIGNAL, 1L) &&
	       SET(CONNECTTIMEOUT, (long)FETCH_CONNECT_TIMEOUT_S) &&
	       SET(XFERINFOFUNCTION, on_progress) && SET(XFERINFODATA, stop_fd) &&
	       SET(NOPROGRESS, 0L);
}
