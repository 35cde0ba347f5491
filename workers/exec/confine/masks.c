#include "workers/exec/confine/masks.h"

#include <errno.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/exec/confine/mount.h"

static bool cannot(struct task *t, const char *what, const char *path)
{
	return fail(t, E_ISOLATION_UNAVAILABLE, "cannot %s %s: %s", what, path, strerror(errno));
}

static bool bind_over(const char *source, const char *path, uint64_t flags)
{
	AUTO_FD int clone = mount_clone(source, flags);

	return mount_attach(clone, path);
}

/*
 * Makes a mount point, which cannot be renamed, of each writable directory above `path`. Otherwise
 * `mv .cursor x` would move a secret to where the next command's plan does not look.
 */
static bool pin_parents(struct task *t, const json_object *roots, const char *path,
			json_object *pinned)
{
	const char *root = path_within_any(path, roots), *parent = path_parent(t, path);

	if (!root || !parent || strlen(parent) <= strlen(root) || json_has_string(pinned, parent))
		return true;
	path_append(pinned, parent);
	return pin_parents(t, roots, parent, pinned) &&
	       (bind_over(parent, parent, MOUNT_NO_SETUID) || cannot(t, "bind", parent));
}

static bool make_read_only(struct task *t, const struct plan *plan, const json_object *paths,
			   json_object *pinned)
{
	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i);

		if (!pin_parents(t, plan->writable, path, pinned) ||
		    (!bind_over(path, path, MOUNT_READ_ONLY) && !cannot(t, "bind", path)))
			return false;
	}
	return true;
}

/* Hides a directory under an empty tmpfs, or a file under /dev/null. */
static bool hide(struct task *t, const struct plan *plan, const char *path, json_object *pinned)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return true;
	if (!pin_parents(t, plan->writable, path, pinned))
		return false;
	return (S_ISDIR(status.st_mode)
			? mount_new("tmpfs", path, MS_RDONLY | MS_NOSUID | MS_NODEV, "mode=0")
			: bind_over("/dev/null", path, MOUNT_READ_ONLY)) ||
	       cannot(t, "mask", path);
}

bool masks_apply(struct task *t, const struct plan *plan)
{
	json_object *pinned = task_array(t);

	/* In a private /tmp, `mv` could take the repository out of the sight of undo/revert.c. */
	for (size_t i = 0; i < json_count(plan->writable); i++)
		if (!text_equal(json_string_at(plan->writable, i), plan->tmp) &&
		    !pin_parents(t, plan->private_dirs, json_string_at(plan->writable, i), pinned))
			return false;
	if (!make_read_only(t, plan, plan->programs, pinned) ||
	    !make_read_only(t, plan, plan->frozen, pinned) ||
	    !make_read_only(t, plan, plan->secret_links, pinned))
		return false;
	for (size_t i = 0; i < json_count(plan->hidden); i++)
		if (!hide(t, plan, json_string_at(plan->hidden, i), pinned))
			return false;
	return true;
}
