/* Asks the kernel for the sockets of this network namespace (sock_diag(7)). */
#ifndef WORKERS_EXEC_NETWORK_DIAG_H
#define WORKERS_EXEC_NETWORK_DIAG_H

#include <sys/un.h>

#include "ipc/base/address.h"
#include "ipc/base/buf.h"

struct listed_socket {
	uint32_t inode;
	struct address address; /* of a TCP socket */

	/* Of a Unix socket. */
	int type;
	uint32_t file_inode; /* 0 unless it is bound to a path */
	char name[sizeof(struct sockaddr_un)];
	size_t name_len;
};

/* These append a struct listed_socket to `found` for each socket, and fail if they cannot tell. */
MUST_USE bool diag_list_tcp_listeners(uint16_t port, struct buf *found);
MUST_USE bool diag_list_unix(bool only_listeners, struct buf *found);

#endif
