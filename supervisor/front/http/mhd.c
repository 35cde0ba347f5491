#include "supervisor/front/http/mhd.h"

#include <dlfcn.h>

#include "ipc/base/library.h"

struct mhd mhd;

static const char *problem = "`serve` must be the first argument";

#define FIND(name) found = found && library_find(library, "MHD_" #name, &mhd.name);

void mhd_load(void)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
	bool found = library != NULL;

	MHD_FUNCTIONS(FIND)
	problem = found ? NULL : xstrdup(dlerror());
}

bool mhd_check(struct task *t)
{
	return !problem || fail(t, E_CANNOT_SERVE, "cannot load libmicrohttpd: %s", problem) ||
	       with_hint(t,
			 "Install your distribution's libmicrohttpd; on Debian, libmicrohttpd12.");
}

size_t mhd_watch(struct MHD_Daemon *daemon, int ignored, struct pollfd fds[FD_SETSIZE])
{
	fd_set reads = { 0 }, writes = { 0 }, others = { 0 };
	int highest = -1;
	size_t count = 0;

	/* This cannot fail: the front's policy keeps every descriptor below FD_SETSIZE. */
	mhd.get_fdset2(daemon, &reads, &writes, &others, &highest, FD_SETSIZE);
	for (int fd = 0; fd <= highest; fd++) {
		const int events =
			(FD_ISSET(fd, &reads) ? POLLIN : 0) | (FD_ISSET(fd, &writes) ? POLLOUT : 0);

		if (events && fd != ignored)
			fds[count++] = (struct pollfd){ fd, (short)events, 0 };
	}
	return count;
}

void mhd_advance(struct MHD_Daemon *daemon, const struct pollfd *fds, size_t count)
{
	fd_set reads = { 0 }, writes = { 0 }, others = { 0 };

	for (const struct pollfd *p = fds; p < fds + count; p++) {
		/* The library learns of an error by the read or write that it was waiting for. */
		const int ready = p->revents & (POLLERR | POLLHUP) ? p->events : p->revents;

		if (ready & POLLIN)
			FD_SET(p->fd, &reads);
		if (ready & POLLOUT)
			FD_SET(p->fd, &writes);
	}
	mhd.run_from_select(daemon, &reads, &writes, &others);
}
