#include "workers/exec/confine/mount.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/path.h"

/* The kernel's constants and struct mount_attr, which glibc declares only from 2.36. */
enum {
	TREE_CLONE = 1,
	FROM_DESCRIPTOR = 4,
	TO_DESCRIPTOR = 0x40,
	WHOLE_TREE = 0x8000,
};

struct attributes {
	uint64_t set, clear, propagation, user_namespace;
};

/* Opens a path without following links, since another command may be changing the repository. */
static int open_point(const char *path)
{
	return path_open_exact(path, O_PATH | O_NOFOLLOW);
}

static bool set_flags(int tree, unsigned extent, uint64_t flags)
{
	const struct attributes attributes = { .set = flags };

	return syscall(SYS_mount_setattr, tree, "", extent | AT_EMPTY_PATH, &attributes,
		       sizeof(attributes)) == 0;
}

int mount_clone(const char *path, uint64_t flags)
{
	AUTO_FD int point = open_point(path);
	AUTO_FD int clone =
		point < 0 ? -1
			  : (int)syscall(SYS_open_tree, point, "",
					 TREE_CLONE | WHOLE_TREE | AT_EMPTY_PATH | O_CLOEXEC);

	return clone >= 0 && set_flags(clone, WHOLE_TREE, flags) ? take_fd(&clone) : -1;
}

bool mount_attach(int clone, const char *path)
{
	AUTO_FD int point = clone < 0 ? -1 : open_point(path);

	return point >= 0 &&
	       syscall(SYS_move_mount, clone, "", point, "", FROM_DESCRIPTOR | TO_DESCRIPTOR) == 0;
}

/* mount(2) takes no descriptor, but it does take the working directory. */
bool mount_new(const char *type, const char *path, unsigned long flags, const char *options)
{
	AUTO_FD int point = open_point(path);

	return point >= 0 && fchdir(point) == 0 && mount(type, ".", type, flags, options) == 0;
}

bool mount_freeze(const char *path)
{
	AUTO_FD int point = open_point(path);

	return point >= 0 && set_flags(point, 0, MOUNT_READ_ONLY);
}
