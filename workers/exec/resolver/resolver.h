/*
 * The resolver: a process beside the command's tier, which is its only name server. It parses the
 * command's queries, so that the process which makes the command's connections need not.
 */
#ifndef WORKERS_EXEC_RESOLVER_RESOLVER_H
#define WORKERS_EXEC_RESOLVER_RESOLVER_H

#include <sys/types.h>

#include "workers/exec/resolver/destinations.h"
#include "workers/exec/resolver/dns.h"

/* VERB_SERVE_DNS has a socket attached, and gets no reply. VERB_CHECK_ADDRESS gets one. */
struct resolver_request {
	uint64_t id;
	uint32_t verb;
	uint32_t is_stream; /* the socket stands for TCP, where a length precedes each message */
	struct address address;
};

struct resolver_reply {
	uint64_t id;
	uint32_t is_allowed;
	uint32_t is_server;
	char name[DNS_NAME_SIZE]; /* by which the command knows the address; may be empty */
};

/*
 * Forks the resolver, and returns its pid, or -1. Sets *channel to its SOCK_SEQPACKET channel; it
 * ends when that is closed.
 */
MUST_USE pid_t resolver_start(struct task *t, const struct destinations *allowed, int *channel);

#endif
