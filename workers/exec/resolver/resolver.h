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

/* Makes the channel between the inner exec process and the resolver. */
MUST_USE bool resolver_make_channel(struct task *t, int *for_exec, int *for_resolver);
/* Forks the resolver, and returns its pid, or -1. It ends when the channel is closed. */
pid_t resolver_start(const struct destinations *allowed, int channel);

#endif
