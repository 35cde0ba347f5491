/* Downloads and telemetry, over HTTPS. libcurl_start_confined() comes first. */
#ifndef WORKERS_NET_HTTP_H
#define WORKERS_NET_HTTP_H

#include "ipc/base/task.h"

struct http_request {
	const char *url;
	const char *json; /* to POST, with no redirect followed; NULL for a GET */
	long timeout_ms;
	int sink;    /* takes the body; -1 drops it */
	int stop_fd; /* ends the transfer by becoming readable; may be -1 */
};

/* Performs the request. A failure is download_failed, with a message that quotes no URL. */
MUST_USE bool http_perform(struct task *t, const struct http_request *request);

#endif
