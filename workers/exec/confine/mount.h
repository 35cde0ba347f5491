/* The kernel's calls for cloning and attaching mounts. None follows a link in a path. */
#ifndef WORKERS_EXEC_CONFINE_MOUNT_H
#define WORKERS_EXEC_CONFINE_MOUNT_H

#include "ipc/base/base.h"

/* The kernel's MOUNT_ATTR_ flags, which glibc declares only from 2.36. */
enum {
	MOUNT_READ_ONLY = 1,
	MOUNT_NO_SETUID = 2,
	MOUNT_NO_DEVICES = 4,
};

/* Each function sets errno on failure. */

/*
 * Returns a copy of the mounts at and beneath `path`, which is attached nowhere yet, or -1. It has
 * the flags besides its own, so what was read-only stays so.
 */
int mount_clone(const char *path, uint64_t flags);
/* Attaches such a copy at `path`. */
MUST_USE bool mount_attach(int clone, const char *path);
/* Mounts a new file system at `path`. `flags` are mount(2)'s. */
MUST_USE bool mount_new(const char *type, const char *path, unsigned long flags,
			const char *options);
/* Makes the one mount at `path` read-only. */
MUST_USE bool mount_freeze(const char *path);

#endif
