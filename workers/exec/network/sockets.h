/* Getting hold of the socket that a question is about, and making sockets for the command. */
#ifndef WORKERS_EXEC_NETWORK_SOCKETS_H
#define WORKERS_EXEC_NETWORK_SOCKETS_H

#include "policy/enforce/question.h"

struct held_socket {
	int fd;
	int family;
	int type;
	bool blocks;	    /* the caller's does */
	bool is_substitute; /* a new socket of the same kind, to take the place of the caller's */
};

/*
 * Whether we can take a caller's own socket. Docker's default profile refuses pidfd_getfd(), which
 * is the only way. Only the first call asks.
 */
bool sockets_can_be_taken(void);
/* Gets the socket that is the call's first argument, or a substitute. Sets errno on failure. */
MUST_USE bool socket_hold(const struct question *q, struct held_socket *held);
/* Puts `fd` in the place of that socket, blocking or not as it was. Sets errno on failure. */
MUST_USE bool socket_replace(const struct question *q, int fd);
/* Returns the inode of that socket, or 0. */
ino_t socket_inode(const struct question *q);
/* Keeps other machines from a TCP socket. It takes a capability to undo that. */
MUST_USE bool socket_tie_to_loopback(int fd);
/* Answers socket() with a UDP socket that cannot send, or a TCP one that is tied to loopback. */
void socket_make_harmless(const struct question *q);

#endif
