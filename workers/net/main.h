/* The net worker, which downloads releases, sends telemetry, and calls a pgsandbox server. */
#ifndef WORKERS_NET_MAIN_H
#define WORKERS_NET_MAIN_H

#include "ipc/wire/verb.h"

/*
 * Runs the worker in a fresh child, and returns its exit status. `from` is the role at the other
 * end of `peer`. This process reads nothing in `sealed` but the token of such a server.
 */
int net_main(int peer, enum role from, int sealed);

#endif
