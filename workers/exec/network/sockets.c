#include "workers/exec/network/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "ipc/base/text.h"

static int descriptor_of(const struct question *q)
{
	return (int)q->args[0];
}

/* Returns the number after `key` in a file of /proc, or -1. */
static long read_field(const struct question *q, const char *file, int number, const char *key,
		       int base)
{
	AUTO_FREE char *path = question_proc_path(q, file, number);
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[512] = "";
	const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, key) : NULL;

	return field ? strtol(field + strlen(key), NULL, base) : -1;
}

static int take(const struct question *q)
{
	AUTO_FD int process = (int)syscall(SYS_pidfd_open, q->thread, 0);

	if (process < 0) /* the thread is not its process's first */
		process =
			(int)syscall(SYS_pidfd_open, read_field(q, "status", -1, "\nTgid:", 10), 0);
	return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, descriptor_of(q), 0);
}

/* shutdown() fails on a socket that is not connected, but it takes effect, and for good. */
int socket_new_mute(int family, int type)
{
	const int fd = socket(family, type | SOCK_CLOEXEC, IPPROTO_UDP);

	if (fd >= 0)
		shutdown(fd, SHUT_WR);
	return fd;
}

/* The caller's options cannot be read, so a substitute gets those that clients usually set. */
static int new_stream(int family)
{
	const int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	if (fd >= 0 && family != AF_UNIX) {
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	}
	return fd;
}

static bool make_substitute(const struct question *q, struct held_socket *held)
{
	static const struct {
		const char *protocol;
		int family, type;
	} kinds[] = { { "TCP", AF_INET, SOCK_STREAM },	       { "TCPv6", AF_INET6, SOCK_STREAM },
		      { "UDP", AF_INET, SOCK_DGRAM },	       { "UDPv6", AF_INET6, SOCK_DGRAM },
		      { "UNIX-STREAM", AF_UNIX, SOCK_STREAM }, { "UNIX", AF_UNIX, SOCK_STREAM },
		      { "NETLINK", AF_NETLINK, SOCK_RAW } };
	AUTO_FREE char *path = question_proc_path(q, "fd", descriptor_of(q));
	char protocol[32] = "";

	if (getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0) {
		errno = errno == ENOENT ? EBADF : errno == EACCES ? EACCES : ENOTSOCK;
		return false;
	}
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (!text_equal(protocol, kinds[i].protocol))
			continue;
		*held = (struct held_socket){ -1, kinds[i].family, kinds[i].type, true };
		held->fd = held->type == SOCK_STREAM ? new_stream(held->family)
			   : held->type == SOCK_DGRAM
				   ? socket_new_mute(held->family, SOCK_DGRAM)
				   : socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, 0);
		return held->fd >= 0;
	}
	errno = EAFNOSUPPORT;
	return false;
}

/* The kind is read from our own descriptor, since another thread can replace the caller's. */
bool socket_hold(const struct question *q, struct held_socket *held)
{
	socklen_t size = sizeof(int);

	*held = (struct held_socket){ .fd = -1 };
	if (descriptor_of(q) < 0) {
		errno = EBADF;
		return false;
	}
	if ((held->fd = take(q)) < 0)
		return make_substitute(q, held);
	if (getsockopt(held->fd, SOL_SOCKET, SO_DOMAIN, &held->family, &size) == 0 &&
	    getsockopt(held->fd, SOL_SOCKET, SO_TYPE, &held->type, &size) == 0)
		return true;
	close_at(&held->fd);
	return false;
}

bool socket_replace(const struct question *q, int fd)
{
	const long flags = read_field(q, "fdinfo", descriptor_of(q), "flags:", 8);

	if (flags < 0) {
		errno = EBADF;
		return false;
	}
	return fcntl(fd, F_SETFL, (int)(flags & O_NONBLOCK)) == 0 &&
	       question_give(q, fd, descriptor_of(q), flags & O_CLOEXEC) >= 0;
}

ino_t socket_inode(const struct question *q)
{
	AUTO_FREE char *path = question_proc_path(q, "fd", descriptor_of(q));
	struct stat status;

	return stat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}
