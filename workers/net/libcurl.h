/* libcurl's functions. The library is loaded with dlopen(), so that no other process maps it. */
#ifndef WORKERS_NET_LIBCURL_H
#define WORKERS_NET_LIBCURL_H

/* We use CURLOPT_PROTOCOLS, since libcurl has its replacement only from 7.85. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

#include "ipc/base/task.h"

struct libcurl {
	CURLcode (*global_init)(long flags);
	CURL *(*easy_init)(void);
	CURLcode (*easy_setopt)(CURL *handle, CURLoption option, ...);
	CURLcode (*easy_getinfo)(CURL *handle, CURLINFO info, ...);
	CURLcode (*easy_perform)(CURL *handle);
	void (*easy_reset)(CURL *handle);
	const char *(*easy_strerror)(CURLcode code);
	struct curl_slist *(*slist_append)(struct curl_slist *list, const char *line);
	void (*slist_free_all)(struct curl_slist *list);
	CURL *handle; /* one for all requests, since it keeps the connection */
	const char *ca_file;
	const char *ca_dir;
};

extern struct libcurl curl;

/* Sets an option of the handle, and yields whether this libcurl has it. */
#define SET(option, value) (curl.easy_setopt(curl.handle, CURLOPT_##option, value) == CURLE_OK)

/*
 * Loads libcurl and enters the net worker's policy. `scope` must outlive every request. A library
 * that cannot be loaded fails with `code`.
 */
MUST_USE bool libcurl_start_confined(struct task *scope, enum error_code code);
/*
 * Resets the handle for a request, with the authorities to trust. The transfer will end when
 * *stop_fd, unless it is -1, becomes readable. Returns false if libcurl lacks an option.
 */
MUST_USE bool libcurl_begin(const char *url, const int *stop_fd);

#endif
