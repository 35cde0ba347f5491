#include "policy/enforce/base_trees.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/places.h"

#define MAX_LIST_BYTES MIB(4)

/* Returns whether `dir` is what an exec worker of this user makes as its private directory. */
static bool is_private_dir(struct task *t, const char *dir)
{
	const char *parent = path_parent(t, dir), *tmp = getenv("TMPDIR");
	struct stat status;

	return text_starts(basename(dir), "pgsandbox-") &&
	       (text_equal(parent, "/tmp") ||
		(tmp && tmp[0] == '/' && text_equal(parent, path_resolve(t, tmp)))) &&
	       lstat(dir, &status) == 0 && status.st_uid == geteuid() &&
	       (status.st_mode & ACCESSPERMS) == S_IRWXU;
}

struct base_tree base_trees_find(struct task *t, const char *real)
{
	for (const char *top = real, *dir; (dir = path_parent(t, top)); top = dir) {
		if (!text_equal(basename(top), BASE_TREE) || !is_private_dir(t, dir))
			continue;
		const char *origin =
			task_own(t, realpath(path_join(t, dir, BASE_ORIGIN), NULL), free);

		if (origin && launch_limits_cover(origin))
			return (struct base_tree){ top, origin };
	}
	return (struct base_tree){ 0 };
}

json_object *base_trees_find_lent(struct task *t, const struct base_tree *tree)
{
	json_object *folders = task_array(t);
	AUTO_BUF struct buf list = { 0 };

	/* A caller can forge a tree, so it gets only what it would by naming the origin itself. */
	if (!tree->top || places_why_readonly(t, tree->origin))
		return folders;
	AUTO_FD int fd = open(path_join(t, path_parent(t, tree->top), BASE_SHARED),
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || !buf_read(&list, fd, MAX_LIST_BYTES))
		return folders;
	/* The names came from Git, and a link among them could lead anywhere. */
	for (size_t at = 0; at < list.len; at += strlen(list.data + at) + 1) {
		const char *path = list.data + at;

		if (path[0] == '/' && text_equal(path_resolve(t, path), path) &&
		    path_within(path, tree->origin) && !text_equal(path, tree->origin))
			path_append(folders, path);
	}
	return folders;
}
