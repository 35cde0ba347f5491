#include "supervisor/cluster/addresses.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "ipc/base/text.h"

#define SETTING "PGSANDBOX_LISTEN_ADDRESSES"

static int family_of(const char *address)
{
	return strchr(address, ':') ? AF_INET6 : AF_INET;
}

static bool add_address(struct task *t, struct addresses *addresses, const char *given)
{
	struct in6_addr binary;
	char text[INET6_ADDRSTRLEN] = "";

	if (inet_pton(family_of(given), given, &binary) != 1 ||
	    !inet_ntop(family_of(given), &binary, text, sizeof(text)))
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    SETTING " holds \"%.80s\", which is no IP address", given);
	if (text_equal(text, "0.0.0.0") || text_equal(text, "::") || text_starts(text, "::ffff:"))
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    SETTING " holds %s; give the plain address of one interface", text);
	for (size_t i = 0; i < addresses->count; i++)
		if (text_equal(addresses->items[i], text))
			return true;
	if (addresses->count == MAX_ADDRESSES)
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    SETTING " holds more than %d addresses", MAX_ADDRESSES - 1);
	memcpy(addresses->items[addresses->count++], text, sizeof(text));
	return true;
}

bool addresses_read(struct task *t, struct addresses *addresses)
{
	return addresses_parse(t, getenv(SETTING), addresses);
}

bool addresses_parse(struct task *t, const char *list, struct addresses *addresses)
{
	char *rest = task_strdup(t, list);

	*addresses = (struct addresses){ 1, { "127.0.0.1" } };
	for (char *item; (item = strsep(&rest, ","));)
		if (!text_blank(item) && !add_address(t, addresses, text_trim(item)))
			return false;
	return true;
}

int addresses_bind(const char *address, unsigned port)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = v4.sin_port };
	AUTO_FD int fd = socket(family_of(address), SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0)
		return -1;
	if (inet_pton(AF_INET, address, &v4.sin_addr) == 1)
		return bind(fd, (const struct sockaddr *)&v4, sizeof(v4)) == 0 ? take_fd(&fd) : -1;
	if (inet_pton(AF_INET6, address, &v6.sin6_addr) == 1)
		return bind(fd, (const struct sockaddr *)&v6, sizeof(v6)) == 0 ? take_fd(&fd) : -1;
	errno = EINVAL;
	return -1;
}

/* Binds a socket to the address, and closes it again. Returns 0, or an errno value. */
static int try_bind(const char *address, unsigned port)
{
	AUTO_FD int fd = addresses_bind(address, port);

	return fd < 0 ? errno : 0;
}

bool addresses_check_present(struct task *t, const struct addresses *addresses)
{
	for (size_t i = 1; i < addresses->count; i++) {
		const int error = try_bind(addresses->items[i], 0);

		if (error != 0)
			return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
				    SETTING " holds %s, on which this machine cannot listen: %s",
				    addresses->items[i], strerror(error));
	}
	return true;
}

bool addresses_port_is_free(const struct addresses *addresses, unsigned port)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (try_bind(addresses->items[i], port) != 0)
			return false;
	return true;
}
