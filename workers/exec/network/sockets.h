/* Getting hold of the socket that a question is about. */
#ifndef WORKERS_EXEC_NETWORK_SOCKETS_H
#define WORKERS_EXEC_NETWORK_SOCKETS_H

#include "workers/exec/confine/question.h"

struct held_socket {
	int fd;
	int family;
	int type;
	/*
	 * It is a new socket of the same kind, which must take the place of the caller's. Docker's
	 * default profile refuses pidfd_getfd(), the only way to get the caller's own.
	 */
	bool is_substitute;
};

/* Gets the socket that is the call's first argument. Sets errno on failure. */
MUST_USE bool socket_hold(const struct question *q, struct held_socket *held);
/* Puts `fd` in the place of that socket, blocking or not as it was. Sets errno on failure. */
MUST_USE bool socket_replace(const struct question *q, int fd);
/* Returns the inode of that socket, or 0. */
ino_t socket_inode(const struct question *q);
/* Returns a UDP socket that can do all but send, or -1. `type` may have socket()'s flags. */
int socket_new_mute(int family, int type);

#endif
