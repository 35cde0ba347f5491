/* The paths that are served, and who may ask for each. */
#ifndef SUPERVISOR_FRONT_HTTP_ROUTES_H
#define SUPERVISOR_FRONT_HTTP_ROUTES_H

#include "supervisor/front/http/exchange.h"
#include "supervisor/front/http/gate.h"

struct route {
	const char *path;
	const char *method;
	bool needs_token;
	bool takes_body;
	/* Sees to it that the exchange is answered, now or by a job. */
	void (*handle)(struct http_request *request);
};

/* Judges by the headers. NULL means that it has answered the request itself. */
const struct route *routes_admit(const struct gate *gate, struct http_request *request,
				 bool *has_token);

#endif
