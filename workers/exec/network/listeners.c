#include "workers/exec/network/listeners.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "workers/exec/network/diag.h"

void listeners_add(struct listeners *own, ino_t inode)
{
	own->inodes = xrealloc(own->inodes, own->count + 1, sizeof(*own->inodes));
	own->inodes[own->count++] = inode;
}

/*
 * Returns the owner, given one more listener that could get the connection. A stranger always
 * counts, even if the kernel would prefer the command's, which could be closed after the check.
 */
static enum owner with_listener(const struct listeners *own, enum owner so_far, ino_t inode)
{
	for (size_t i = own->count; i > 0 && so_far != OWNER_STRANGER; i--)
		if (own->inodes[i - 1] == inode)
			return OWNER_COMMAND;
	return OWNER_STRANGER;
}

enum owner listeners_owner_of_address(const struct listeners *own, struct address *address)
{
	const struct address any4 = { AF_INET, address->port }, any6 = { AF_INET6, address->port };
	const struct address loopback =
		address_is_loopback(address)
			? *address
			: address_as_target(address->family == AF_INET ? any4 : any6);
	AUTO_BUF struct buf found = { 0 };
	enum owner owner = OWNER_NOBODY;
	bool is_wildcard = false;

	if (!diag_list_tcp_listeners(address->port, &found))
		return OWNER_STRANGER;
	const struct listed_socket *all = (const void *)found.data;
	const size_t count = found.len / sizeof(*all);

	for (size_t i = 0; i < count; i++) {
		const bool takes_any =
			address_equal(&all[i].address, &any6) ||
			(address->family == AF_INET && address_equal(&all[i].address, &any4));

		is_wildcard |= takes_any;
		if (takes_any || address_equal(&all[i].address, address))
			owner = with_listener(own, owner, all[i].inode);
	}
	for (size_t i = 0; is_wildcard && i < count; i++)
		if (address_equal(&all[i].address, &loopback))
			owner = with_listener(own, owner, all[i].inode);
	if (is_wildcard && owner == OWNER_COMMAND)
		*address = loopback;
	return owner;
}

/* Finds the listeners by their file's inode or, if `name` is not NULL, by that. */
static enum owner owner_of_unix(const struct listeners *own, uint32_t file_inode, const char *name,
				size_t len)
{
	AUTO_BUF struct buf found = { 0 };
	enum owner owner = OWNER_NOBODY;

	if (!diag_list_unix(true, &found))
		return OWNER_STRANGER;
	const struct listed_socket *all = (const void *)found.data;

	for (size_t i = 0; i < found.len / sizeof(*all); i++)
		if (name ? all[i].name_len == len && memcmp(all[i].name, name, len) == 0
			 : all[i].file_inode == file_inode)
			owner = with_listener(own, owner, all[i].inode);
	return owner;
}

/* Devices are not compared, since on Btrfs and overlays stat() gives another than sock_diag. */
enum owner listeners_owner_of_file(const struct listeners *own, int file)
{
	struct stat status;

	return fstat(file, &status) == 0 && S_ISSOCK(status.st_mode)
		       ? owner_of_unix(own, (uint32_t)status.st_ino, NULL, 0)
		       : OWNER_NOBODY;
}

enum owner listeners_owner_of_name(const struct listeners *own, const char *name, size_t len)
{
	return owner_of_unix(own, 0, name, len);
}
