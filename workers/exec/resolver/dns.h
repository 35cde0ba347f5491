/* As much of DNS's wire format (RFC 1035) as it takes to answer a query for an address. */
#ifndef WORKERS_EXEC_RESOLVER_DNS_H
#define WORKERS_EXEC_RESOLVER_DNS_H

#include "ipc/base/address.h"
#include "ipc/base/buf.h"

enum {
	DNS_MAX_ADDRESSES = 8, /* of one family; so many always fit a datagram */
	DNS_NAME_SIZE = 256,
};

/* RCODE */
enum dns_outcome {
	DNS_FOUND = 0,
	DNS_FAILED = 2,
	DNS_NO_SUCH_NAME = 3,
};

struct dns_question {
	char name[DNS_NAME_SIZE]; /* in lower case; empty if it is no host's name */
	uint16_t family;	  /* AF_INET or AF_INET6; 0 if it asks for something else */
	const uint8_t *query;	  /* borrowed */
	size_t len;		  /* of the query's header and question */
};

/* Reads a query with one question. Returns false for any other message. */
MUST_USE bool dns_read_question(const uint8_t *query, size_t len, struct dns_question *question);
/* Appends the reply, with those of the addresses that are of the family that was asked for. */
void dns_write_reply(const struct dns_question *question, enum dns_outcome outcome,
		     const struct address *addresses, size_t count, struct buf *reply);

#endif
