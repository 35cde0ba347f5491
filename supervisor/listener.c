#include "supervisor/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "ipc/wire/launch_limits.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Resolves --repo-root, if one was given, to a directory. Returns an errno value, or 0. */
static int resolve_root(const char asked[PATH_MAX], char resolved[PATH_MAX])
{
	struct stat status;

	if (!memchr(asked, '\0', PATH_MAX))
		return ENAMETOOLONG;
	if (!*asked)
		return 0;
	if (!realpath(asked, resolved) || stat(resolved, &status) != 0)
		return errno;
	return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
}

/* Returns a socket that listens on `address` and sets *port, or returns -1 and sets errno. */
static int bind_to(const struct address *address, uint32_t *port)
{
	const bool is_v4 = address->family == AF_INET;
	union socket_address to = { .v6.sin6_family = AF_INET6 };
	socklen_t len = is_v4 ? sizeof(to.v4) : sizeof(to.v6);
	const int on = 1;

	if (is_v4) {
		to.v4 = (struct sockaddr_in){ AF_INET, htons(address->port) };
		memcpy(&to.v4.sin_addr, address->bytes, sizeof(to.v4.sin_addr));
	} else {
		to.v6.sin6_port = htons(address->port);
		memcpy(&to.v6.sin6_addr, address->bytes, sizeof(to.v6.sin6_addr));
	}
	AUTO_FD int fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on)) != 0 ||
	    bind(fd, &to.any, len) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, &to.any, &len) != 0)
		return -1;
	*port = ntohs(is_v4 ? to.v4.sin_port : to.v6.sin6_port);
	return take_fd(&fd);
}

int listener_open(const struct listen_request *request, struct listen_reply *reply)
{
	*reply = (struct listen_reply){ 0 };
	reply->root_error = resolve_root(request->repo_root, reply->repo_root);
	if (reply->root_error != 0)
		return -1;
	memcpy(launch_limits.repo_root, reply->repo_root, sizeof(launch_limits.repo_root));
	if (!launch_limits.token_digest.hex[0]) /* an agent's endpoint has one already */
		launch_limits.token_digest = request->token_digest;
	const int fd = bind_to(&request->address, &reply->port);

	reply->socket_error = fd < 0 ? errno : 0;
	return fd;
}
