/* Parses the two HTTP requests of a lease: POST /TOKEN, and DELETE /TOKEN/ID. */
#ifndef WORKERS_LEASE_REQUEST_H
#define WORKERS_LEASE_REQUEST_H

#include "ipc/wire/lease.h"

#define REQUEST_MAX_BYTES KIB(8)

enum parsed {
	PARSED_PART, /* more must be read */
	PARSED_WHOLE,
	PARSED_OTHER, /* a whole request for anything else */
};

/*
 * Looks at all that a client has sent, which a NUL follows. A body is waited for and ignored, since
 * closing a socket with unread bytes could lose the response.
 */
enum parsed request_parse(const char *text, size_t len, struct lease_request *request);

#endif
