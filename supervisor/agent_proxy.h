/*
 * An HTTPS proxy for an agent that cannot look up names under the broker, as one built on musl
 * cannot. It is part of the command: it has the same filters, and so reaches nothing more.
 */
#ifndef SUPERVISOR_AGENT_PROXY_H
#define SUPERVISOR_AGENT_PROXY_H

#include "ipc/base/address.h"

/* Starts the proxy in the background, names it in HTTPS_PROXY, and becomes the program. */
_Noreturn void agent_proxy_exec(char *const *argv);
/* Reads the head of a CONNECT request, and nothing after it. */
MUST_USE bool agent_proxy_read_target(int client, struct authority *target);

#endif
