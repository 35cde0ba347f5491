#include "workers/exec/network/diag.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

static void read_tcp(const char *body, struct listed_socket *one)
{
	const struct inet_diag_msg *message = (const void *)body;
	struct sockaddr_in6 name = { AF_INET6, message->id.idiag_sport };

	one->inode = message->idiag_inode;
	memcpy(&name.sin6_addr, message->id.idiag_src, sizeof(name.sin6_addr));
	if (message->idiag_family == AF_INET6 &&
	    address_from_socket(&name, sizeof(name), &one->address))
		return;
	one->address = (struct address){ AF_INET, ntohs(name.sin6_port) };
	memcpy(one->address.bytes, message->id.idiag_src, sizeof(struct in_addr));
}

static void read_unix(const char *body, size_t len, struct listed_socket *one)
{
	const struct unix_diag_msg *message = (const void *)body;

	one->inode = message->udiag_ino;
	one->type = message->udiag_type;
	for (size_t at = sizeof(*message); at < len;) {
		const struct nlattr *attribute = (const void *)(body + at);
		const size_t size = attribute->nla_len - sizeof(*attribute);
		const void *value = attribute + 1;

		if (attribute->nla_type == UNIX_DIAG_VFS)
			one->file_inode = ((const struct unix_diag_vfs *)value)->udiag_vfs_ino;
		if (attribute->nla_type == UNIX_DIAG_NAME && size <= sizeof(one->name)) {
			memcpy(one->name, value, size);
			one->name_len = size;
		}
		at += NLMSG_ALIGN(attribute->nla_len);
	}
}

/* The first byte of a request, and of each reply, is the family. */
static bool dump(const void *request, size_t len, struct buf *found)
{
	struct nlmsghdr header = { (uint32_t)NLMSG_LENGTH(len), SOCK_DIAG_BY_FAMILY,
				   NLM_F_REQUEST | NLM_F_DUMP };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)request, len } };
	AUTO_FD int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	_Alignas(struct nlmsghdr) char reply[KIB(32)];

	if (sendmsg(kernel, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, 0) < 0)
		return false;
	for (ssize_t got; (got = recv(kernel, reply, sizeof(reply), 0)) > 0;) {
		for (size_t at = 0; at < (size_t)got; at += NLMSG_ALIGN(header.nlmsg_len)) {
			const char *body = reply + at + sizeof(header);
			struct listed_socket one = { 0 };

			memcpy(&header, reply + at, sizeof(header));
			if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return header.nlmsg_type == NLMSG_DONE &&
				       *(const int *)(const void *)body == 0;
			if (body[0] == AF_UNIX)
				read_unix(body, header.nlmsg_len - sizeof(header), &one);
			else
				read_tcp(body, &one);
			buf_add(found, &one, sizeof(one));
		}
	}
	return false;
}

bool diag_list_tcp_listeners(uint16_t port, struct buf *found)
{
	struct inet_diag_req_v2 request = { AF_INET, IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN,
					    .id.idiag_sport = htons(port) };

	if (!dump(&request, sizeof(request), found))
		return false;
	request.sdiag_family = AF_INET6;
	return dump(&request, sizeof(request), found);
}

bool diag_list_unix(bool only_listeners, struct buf *found)
{
	const struct unix_diag_req request = { AF_UNIX,
					       .udiag_states = only_listeners ? 1 << TCP_LISTEN
									      : UINT32_MAX,
					       .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS };

	return dump(&request, sizeof(request), found);
}
