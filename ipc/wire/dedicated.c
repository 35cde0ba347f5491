#include "ipc/wire/dedicated.h"

#include <fcntl.h>
#include <unistd.h>

bool dedicated_lock_byte(int dir, unsigned byte)
{
	struct flock range = {
		.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
	};

	return fcntl(dir, F_OFD_SETLK, &range) == 0;
}

/* Returns a byte of that range which another open file has locked, or -1. */
static off_t locked_byte(int dir, off_t first, off_t count)
{
	struct flock range = {
		.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = count
	};

	return fcntl(dir, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK ? range.l_start : -1;
}

unsigned dedicated_port_of(int dir)
{
	const off_t port = locked_byte(dir, DEDICATED_FIRST_PORT,
				       DEDICATED_LAST_PORT - DEDICATED_FIRST_PORT + 1);

	return port < 0 ? 0 : (unsigned)port;
}

bool dedicated_is_in_use(int dir)
{
	return locked_byte(dir, DEDICATED_IN_USE, 1) >= 0;
}
