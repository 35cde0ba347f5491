/* TLS on the observer's sockets, by the library that libpq has loaded. */
#ifndef WORKERS_SQL_OBSERVER_TLS_H
#define WORKERS_SQL_OBSERVER_TLS_H

#include <sys/types.h>

#include "ipc/base/base.h"

struct ssl_st;

/* Finds the library's functions. Call it before any policy. */
MUST_USE bool tls_load(void);
/*
 * Returns the server's side of a session on `fd`, with a certificate that nobody has signed; or
 * NULL. The first reads do the handshake. Only the thread that has the turn may call this.
 */
struct ssl_st *tls_accept(int fd);
void tls_free(struct ssl_st *session);

/* These return what recv() and send() would on a socket that does not block. */
ssize_t tls_read(struct ssl_st *session, void *data, size_t len);
ssize_t tls_write(struct ssl_st *session, const void *data, size_t len);

#endif
