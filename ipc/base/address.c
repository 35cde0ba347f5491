#include "ipc/base/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"

static bool parse_port(const char *text, struct authority *authority)
{
	const size_t digits = *text == ':' ? strspn(text + 1, DIGITS) : 0;
	const unsigned long port = digits > 0 ? strtoul(text + 1, NULL, 10) : 0;

	authority->has_port = digits > 0;
	authority->address.port = (uint16_t)port;
	return !*text || (digits > 0 && !text[1 + digits] && port <= UINT16_MAX);
}

bool authority_parse(const char *text, struct authority *authority)
{
	*authority = (struct authority){ .has_port = false };
	if (!text)
		return false;
	const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	const size_t len = bracket ? (size_t)(bracket + 1 - text) : strspn(text, NAME_CHARACTERS);

	if (len == 0 || len >= sizeof(authority->name))
		return false;
	AUTO_FREE char *bare = bracket ? xstrndup(text + 1, len - 2) : xstrndup(text, len);

	memcpy(authority->name, text, len);
	authority->address.family = bracket ? AF_INET6 : AF_INET;
	authority->is_numeric =
		inet_pton(authority->address.family, bare, authority->address.bytes) == 1;
	return (!bracket || authority->is_numeric) && parse_port(text + len, authority);
}

bool address_from_socket(const void *socket_address, size_t len, struct address *address)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} in = { .v6.sin6_family = AF_UNSPEC };

	memcpy(&in, socket_address, len < sizeof(in) ? len : sizeof(in));
	*address = (struct address){ AF_INET, ntohs(in.v4.sin_port) };
	if (in.v4.sin_family == AF_INET && len >= sizeof(in.v4)) {
		memcpy(address->bytes, &in.v4.sin_addr, sizeof(in.v4.sin_addr));
	} else if (in.v6.sin6_family != AF_INET6 ||
		   len < offsetof(struct sockaddr_in6, sin6_scope_id)) {
		return false;
	} else if (IN6_IS_ADDR_V4MAPPED(&in.v6.sin6_addr)) {
		memcpy(address->bytes, in.v6.sin6_addr.s6_addr + 12, sizeof(in.v4.sin_addr));
	} else {
		address->family = AF_INET6;
		memcpy(address->bytes, &in.v6.sin6_addr, sizeof(in.v6.sin6_addr));
	}
	return true;
}

struct address address_as_target(struct address address)
{
	if (memcmp(address.bytes, &in6addr_any, sizeof(address.bytes)) != 0)
		return address;
	return address.family == AF_INET
		       ? (struct address){ AF_INET, address.port, { IN_LOOPBACKNET, 0, 0, 1 } }
		       : (struct address){ AF_INET6, address.port, { [15] = 1 } };
}

char *address_to_text(const struct address *address)
{
	char host[INET6_ADDRSTRLEN] = "";

	inet_ntop(address->family, address->bytes, host, sizeof(host));
	return xasprintf(address->family == AF_INET ? "%s:%u" : "[%s]:%u", host, address->port);
}

bool address_equal(const struct address *a, const struct address *b)
{
	return a->family == b->family && a->port == b->port &&
	       memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

bool address_is_loopback(const struct address *address)
{
	return address->family == AF_INET
		       ? address->bytes[0] == IN_LOOPBACKNET
		       : memcmp(address->bytes, &in6addr_loopback, sizeof(in6addr_loopback)) == 0;
}
