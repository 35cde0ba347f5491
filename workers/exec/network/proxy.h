/*
 * An HTTPS proxy for an agent that cannot look up names under the broker, as one built on musl
 * cannot. It is part of the command: it has the same filters, and so reaches nothing more.
 */
#ifndef WORKERS_EXEC_NETWORK_PROXY_H
#define WORKERS_EXEC_NETWORK_PROXY_H

/* As pgsandbox's first argument, this has it call proxy_exec() with the others. */
#define PROXY_COMMAND "agent-proxy"

/* Starts the proxy in the background, names it in HTTPS_PROXY, and becomes the program. */
_Noreturn void proxy_exec(char *const *argv);

#endif
