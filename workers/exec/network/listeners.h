/* The sockets on which the command itself listens, and to which it may therefore connect. */
#ifndef WORKERS_EXEC_NETWORK_LISTENERS_H
#define WORKERS_EXEC_NETWORK_LISTENERS_H

#include <sys/types.h>

#include "ipc/base/address.h"

/* Start with a zeroed struct. */
struct listeners {
	ino_t *inodes; /* of every socket that the command has listened on */
	size_t count;
};

enum owner {
	OWNER_NOBODY,
	OWNER_COMMAND,
	OWNER_STRANGER, /* another program might get the connection; or we cannot tell */
};

void listeners_add(struct listeners *own, ino_t inode);
/*
 * Says who listens at an address of this machine. A wildcard listener of the command's is tied to
 * the loopback device, so for one of those *address becomes a loopback address.
 */
enum owner listeners_owner_of_address(const struct listeners *own, struct address *address);
/* Says who listens on the Unix socket that is open as `file`. */
enum owner listeners_owner_of_file(const struct listeners *own, int file);
/* Says who listens on an abstract Unix socket. `name` starts with its NUL. */
enum owner listeners_owner_of_name(const struct listeners *own, const char *name, size_t len);

#endif
