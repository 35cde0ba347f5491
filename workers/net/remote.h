/* The net worker as a client of `pgsandbox serve`. ipc/args/remote.h has the exchange. */
#ifndef WORKERS_NET_REMOTE_H
#define WORKERS_NET_REMOTE_H

#include "ipc/wire/verb.h"

/*
 * Takes the token from `sealed` and closes that, enters the policy, and posts the requests of
 * `peer` one at a time until it closes.
 */
void remote_serve(int peer, enum role from, int sealed);

#endif
