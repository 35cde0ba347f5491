#include "workers/exec/network/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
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
#include "workers/exec/network/diag.h"

enum {
	OPEN_THREAD = O_EXCL /* PIDFD_THREAD, from Linux 6.9 */
};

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

static long flags_of(const struct question *q)
{
	return read_field(q, "fdinfo", descriptor_of(q), "flags:", 8);
}

bool sockets_can_be_taken(void)
{
	static int known = -1;

	if (known < 0) {
		AUTO_FD int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
		AUTO_FD int copy = (int)syscall(SYS_pidfd_getfd, self, self, 0);

		known = copy >= 0;
	}
	return known;
}

/* The kind is read from our own descriptor, since another thread can replace the caller's. */
static bool take(const struct question *q, struct held_socket *held)
{
	AUTO_FD int caller = (int)syscall(SYS_pidfd_open, q->thread, OPEN_THREAD);
	socklen_t size = sizeof(int);

	if (caller < 0)
		caller =
			(int)syscall(SYS_pidfd_open, read_field(q, "status", -1, "\nTgid:", 10), 0);
	held->fd = (int)syscall(SYS_pidfd_getfd, caller, descriptor_of(q), 0);
	if (held->fd < 0)
		return false;
	held->blocks = !(fcntl(held->fd, F_GETFL) & O_NONBLOCK);
	return getsockopt(held->fd, SOL_SOCKET, SO_DOMAIN, &held->family, &size) == 0 &&
	       getsockopt(held->fd, SOL_SOCKET, SO_TYPE, &held->type, &size) == 0;
}

/* shutdown() fails on a socket that is not connected, but it takes effect, and for good. */
static int new_mute(int family, int type)
{
	const int fd = socket(family, type | SOCK_CLOEXEC, IPPROTO_UDP);

	if (fd >= 0)
		shutdown(fd, SHUT_WR);
	return fd;
}

/* The caller's options cannot be read, so a substitute gets those that clients usually set. */
static int new_substitute(int family, int type)
{
	if (type == SOCK_DGRAM && family != AF_UNIX)
		return new_mute(family, type);
	const int fd = socket(family, type | SOCK_CLOEXEC, 0), on = 1;

	if (fd >= 0 && (family == AF_INET || family == AF_INET6)) {
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	}
	return fd;
}

static int unix_type(ino_t inode)
{
	AUTO_BUF struct buf found = { 0 };
	const bool listed = diag_list_unix(false, &found);
	const struct listed_socket *all = (const void *)found.data;

	for (size_t i = 0; listed && i < found.len / sizeof(*all); i++)
		if (all[i].inode == inode)
			return all[i].type;
	return SOCK_STREAM;
}

static bool make_substitute(const struct question *q, struct held_socket *held)
{
	static const struct {
		const char *protocol;
		int family, type;
	} kinds[] = { { "TCP", AF_INET, SOCK_STREAM },	       { "TCPv6", AF_INET6, SOCK_STREAM },
		      { "UDP", AF_INET, SOCK_DGRAM },	       { "UDPv6", AF_INET6, SOCK_DGRAM },
		      { "UNIX-STREAM", AF_UNIX, SOCK_STREAM }, { "UNIX", AF_UNIX, 0 },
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
		held->family = kinds[i].family;
		held->type = kinds[i].type ? kinds[i].type : unix_type(socket_inode(q));
		held->blocks = !(flags_of(q) & O_NONBLOCK);
		held->fd = new_substitute(held->family, held->type);
		return held->fd >= 0;
	}
	errno = EAFNOSUPPORT;
	return false;
}

bool socket_hold(const struct question *q, struct held_socket *held)
{
	*held = (struct held_socket){ .fd = -1, .is_substitute = !sockets_can_be_taken() };
	errno = EBADF;
	return descriptor_of(q) >= 0 &&
	       (held->is_substitute ? make_substitute(q, held) : take(q, held));
}

bool socket_replace(const struct question *q, int fd)
{
	const long flags = flags_of(q);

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

bool socket_tie_to_loopback(int fd)
{
	char device[IF_NAMESIZE] = "";

	return setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")) == 0 ||
	       (getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device,
			   &(socklen_t){ sizeof(device) }) == 0 &&
		text_equal(device, "lo"));
}

void socket_make_harmless(const struct question *q)
{
	const int family = (int)q->args[0], type = (int)q->args[1], protocol = (int)q->args[2];
	const bool is_udp = (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_DGRAM;

	if ((family != AF_INET && family != AF_INET6) ||
	    (protocol && protocol != (is_udp ? IPPROTO_UDP : IPPROTO_TCP))) {
		question_answer(q, 0, EACCES);
		return;
	}
	AUTO_FD int fd =
		is_udp ? new_mute(family, type) : socket(family, type | SOCK_CLOEXEC, IPPROTO_TCP);
	const int number = fd >= 0 && (is_udp || socket_tie_to_loopback(fd))
				   ? question_give(q, fd, -1, type & SOCK_CLOEXEC)
				   : -1;

	question_answer(q, number, number < 0 ? errno : 0);
}
