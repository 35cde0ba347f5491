/*
 * An exchange is one HTTP request and its response. libmicrohttpd runs only on the main thread.
 * While a job works on a response, the connection is suspended; the job leaves the bytes in the
 * exchange, and the main thread sends them.
 */
#ifndef SUPERVISOR_FRONT_HTTP_EXCHANGE_H
#define SUPERVISOR_FRONT_HTTP_EXCHANGE_H

#include <poll.h>

#include "ipc/base/buf.h"
#include "supervisor/front/http/mhd.h"

enum {
	HTTP_MAX_CONNECTIONS = 512
};

struct exchange;

/* A request as a handler sees it: valid on the main thread, until the handler returns. */
struct http_request {
	struct exchange *exchange;
	struct MHD_Connection *connection;
	const char *method;
	const char *path;
	const char *route; /* the path if it is one of ours, for the log */
	struct buf body;
};

/* Returns the value of a request header, or NULL. */
const char *http_header(const struct http_request *request, const char *name);
/* Adds a header to the response. */
void http_add_header(struct http_request *request, const char *name, const char *value);
/*
 * Has `cancel` called on the main thread if the client disconnects before the response is complete.
 * By default, the exchange's jobs are abandoned instead.
 */
void http_on_hangup(struct http_request *request, void (*cancel)(uint64_t), uint64_t argument);

/*
 * Any thread may call the next three. Except for exchange_send_event(), each completes the
 * exchange, which the caller must not use again.
 */

/* Sets the response, taking the bytes of `body`. On a stream, `body` is the last event. */
void exchange_answer(struct exchange *x, unsigned status, const char *type, struct buf *body);
/* Answers with a JSON-RPC error, which is what MCP clients show to their users. */
void exchange_refuse(struct exchange *x, unsigned status, const char *format, ...) PRINTF(3, 4);
/* Makes the response an event stream with status 200, and adds an event unless `data` is empty. */
void exchange_send_event(struct exchange *x, const struct buf *data);

/* The rest is for the server's loop. */

/* Initialises the module, and returns an eventfd that says when to call exchanges_advance(). */
int exchanges_begin(void);
struct http_request *exchange_new(struct MHD_Connection *connection, const char *method,
				  const char *path) NEVER_NULL;
/* Appends to the request's body. Returns false if all bodies together have reached their limit. */
MUST_USE bool exchange_add_to_body(struct http_request *request, const char *data, size_t len);
void exchange_drop_body(struct http_request *request);
/* Queues the response if it is ready, and otherwise suspends the connection until it is. */
enum MHD_Result exchange_respond(struct exchange *x);
/*
 * Records that libmicrohttpd is done with the request. `handled` says that a handler was given the
 * request, or that it has been answered.
 */
void exchange_release(struct exchange *x, bool handled);
/* Fills in a pollfd for each suspended connection, and returns their number. */
size_t exchanges_watch(struct pollfd fds[HTTP_MAX_CONNECTIONS]);
/*
 * Resumes the connections that have output or were closed by the client, and frees finished
 * exchanges. `fds` are those of exchanges_watch(), after the poll.
 */
void exchanges_advance(const struct pollfd *fds, size_t count);
bool exchanges_idle(void);

#endif
