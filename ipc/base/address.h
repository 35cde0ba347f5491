/* IP addresses, and the HOST[:PORT] that names one in a flag or an HTTP header. */
#ifndef IPC_BASE_ADDRESS_H
#define IPC_BASE_ADDRESS_H

#include "ipc/base/base.h"

/* The name of a Postgres server's Unix socket, before its port. */
#define POSTGRES_SOCKET_PREFIX ".s.PGSQL."

struct address {
	uint16_t family; /* AF_INET or AF_INET6 */
	uint16_t port;
	uint8_t bytes[16];
};

struct authority {
	char name[256]; /* an IPv6 address keeps its brackets */
	bool has_port;
	bool is_numeric;
	struct address address; /* holds only the port, unless is_numeric */
};

/* Parses HOST[:PORT]. Returns false if `text` is malformed or NULL. */
MUST_USE bool authority_parse(const char *text, struct authority *authority);
/* Reads a struct sockaddr. An IPv4 address that is mapped into IPv6 becomes a plain one. */
MUST_USE bool address_from_socket(const void *socket_address, size_t len, struct address *address);
/* Returns where a connection to the address goes: for 0.0.0.0 and ::, to loopback. */
struct address address_as_target(struct address address);
/* Returns HOST:PORT, which the caller frees. */
char *address_to_text(const struct address *address) NEVER_NULL;
bool address_equal(const struct address *a, const struct address *b);
bool address_is_loopback(const struct address *address);

#endif
