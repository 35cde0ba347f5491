/* One call of the command's that names an address, and the making of a connection for it. */
#ifndef WORKERS_EXEC_NETWORK_ATTEMPT_H
#define WORKERS_EXEC_NETWORK_ATTEMPT_H

#include <netinet/in.h>
#include <sys/un.h>

#include "ipc/base/address.h"
#include "workers/exec/network/sockets.h"

struct attempt {
	enum {
		ATTEMPT_DONE,
		ATTEMPT_CHECKING,   /* the resolver has been asked */
		ATTEMPT_CONNECTING, /* until the socket is writable */
		ATTEMPT_RETRYING,   /* a Unix socket's queue is full */
	} state;
	struct question q;
	struct held_socket socket;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		struct sockaddr_storage storage;
	} to; /* our copy of the caller's address */
	socklen_t to_len;
	struct address address; /* if that is an IP address: what is checked, and connected to */
	char *path;		/* if it is a path: the socket's, without links */
	int file;		/* the socket at that path, opened with O_PATH; or -1 */
	bool is_server;
	bool is_unanswered; /* the address is this machine's, and nobody listens there */
	bool has_connected;
};

/* Copies the address that is argument `index` of the call. Returns 0, or an errno value. */
int attempt_read_address(struct attempt *a, unsigned index);
/* Connects without blocking, and answers the caller unless it has to wait. */
void attempt_dial(struct attempt *a);
/* Answers the caller, once the socket of an attempt that was connecting is writable. */
void attempt_complete(struct attempt *a);
/* Answers the caller with an errno value, or 0. */
void attempt_finish(struct attempt *a, int error);
void attempt_free(struct attempt *a);

#endif
