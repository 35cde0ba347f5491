#include "workers/exec/network/listeners.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "workers/exec/network/sockets.h"

static void remember(struct listeners *own, ino_t inode)
{
	own->inodes = xrealloc(own->inodes, own->count + 1, sizeof(*own->inodes));
	own->inodes[own->count++] = inode;
}

/*
 * Ties a socket to the loopback device, unless it is bound to a loopback address, or the user has
 * allowed 0.0.0.0 with its port. It takes a capability to undo that.
 */
static bool keep_local(const struct destinations *allowed, int fd)
{
	struct sockaddr_storage name;
	socklen_t len = sizeof(name);
	struct address bound;
	char device[sizeof("lo")] = "";

	if (getsockname(fd, (struct sockaddr *)&name, &len) != 0 ||
	    !address_from_socket(&name, len, &bound))
		return false;
	/* Without a port, it can still be bound to another address. */
	if (bound.port != 0 &&
	    (address_is_loopback(&bound) ||
	     destinations_find(allowed, &(struct address){ AF_INET, bound.port })))
		return true;
	len = sizeof(device);
	return setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")) == 0 ||
	       (getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, &len) == 0 &&
		strcmp(device, "lo") == 0);
}

void listeners_answer(struct listeners *own, const struct destinations *allowed,
		      const struct question *q)
{
	struct held_socket held;
	struct stat status;

	if (!socket_hold(q, &held)) {
		question_answer(q, 0, errno);
		return;
	}
	AUTO_FD int fd = held.fd;

	if (held.is_substitute) {
		remember(own, socket_inode(q));
		question_continue(q);
	} else if (held.family != AF_UNIX && !keep_local(allowed, fd)) {
		question_answer(q, 0, EACCES);
	} else if (listen(fd, (int)q->args[1]) != 0 || fstat(fd, &status) != 0) {
		question_answer(q, 0, errno);
	} else {
		remember(own, status.st_ino);
		question_answer(q, 0, 0);
	}
}

static bool is_own(const struct listeners *own, ino_t inode)
{
	for (size_t i = own->count; i > 0; i--)
		if (own->inodes[i - 1] == inode)
			return true;
	return false;
}

/* Asks the kernel for the listeners of one family (sock_diag(7)), and updates *owner. */
static bool survey(const struct listeners *own, uint8_t family, uint16_t port,
		   enum port_owner *owner)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
		      { family, IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN,
			.id.idiag_sport = htons(port) } };
	AUTO_FD int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	uint32_t reply[KIB(8)];

	if (send(kernel, &request, sizeof(request), 0) < 0)
		return false;
	for (ssize_t len; (len = recv(kernel, reply, sizeof(reply), 0)) > 0;) {
		for (const struct nlmsghdr *m = (void *)reply; NLMSG_OK(m, (size_t)len);
		     len -= NLMSG_ALIGN(m->nlmsg_len),
					   m = (const void *)((const char *)m +
							      NLMSG_ALIGN(m->nlmsg_len))) {
			const struct inet_diag_msg *listener = NLMSG_DATA(m);

			if (m->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return m->nlmsg_type == NLMSG_DONE;
			if (listener->id.idiag_sport == htons(port) && *owner != PORT_FOREIGN)
				*owner = is_own(own, listener->idiag_inode) ? PORT_OWN
									    : PORT_FOREIGN;
		}
	}
	return false;
}

enum port_owner listeners_find_owner(const struct listeners *own, uint16_t port)
{
	enum port_owner owner = PORT_FREE;

	return survey(own, AF_INET, port, &owner) && survey(own, AF_INET6, port, &owner)
		       ? owner
		       : PORT_FOREIGN;
}
