#include "policy/enforce/base_trees.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"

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
