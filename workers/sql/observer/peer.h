/*
 * The two buffered sockets of a connection: the command's and the server's. Each connection has a
 * thread, but only the one that holds the turn runs. It gives the turn up only while it waits.
 */
#ifndef WORKERS_SQL_OBSERVER_PEER_H
#define WORKERS_SQL_OBSERVER_PEER_H

#include "workers/sql/observer/wire.h"

/* Start with `fd` set, and the rest zero. */
struct peer {
	int fd;
	struct ssl_st *tls; /* or NULL; the server's belongs to libpq */
	struct buf in, out;
	size_t taken, sent; /* how much of each buffer is done with */
	bool typed;	    /* the start-up is over */
	bool ended;	    /* nothing more will arrive */
	bool deaf;	    /* nothing more can be sent, so `out` is thrown away */
	bool invalid;	    /* it ended because of a message's length */
};

void turn_take(void);
void turn_give(void);

/* Takes the next message, if all of it has arrived. It is valid until the next peers_wait(). */
MUST_USE bool peer_take(struct peer *p, struct message *m);
/* Whether so much waits to be sent that no more should be added. */
bool peer_is_full(const struct peer *p);
/* Sends and receives what it can on both, and waits if that is nothing. `b` may be NULL. */
void peers_wait(struct peer *a, struct peer *b);
/* Sends what is left, and frees the buffers. Does not close the socket. */
void peer_finish(struct peer *p);

#endif
