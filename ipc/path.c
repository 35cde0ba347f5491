#include "ipc/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/text.h"

enum {
	MAX_LINKS = 40
};

bool path_within(const char *path, const char *dir)
{
	const size_t len = strlen(dir);

	return strncmp(path, dir, len) == 0 && (len == 1 || path[len] == '\0' || path[len] == '/');
}

const char *path_within_any(const char *path, const json_object *dirs)
{
	for (size_t i = 0; i < json_count(dirs); i++)
		if (path_within(path, json_string_at(dirs, i)))
			return json_string_at(dirs, i);
	return NULL;
}

bool path_exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

const char *path_join(struct task *t, const char *dir, const char *name)
{
	return task_printf(t, "%s/%s", text_equal(dir, "/") ? "" : dir, name);
}

const char *path_parent(struct task *t, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash || text_equal(path, "/"))
		return NULL;
	return slash == path ? "/" : task_printf(t, "%.*s", (int)(slash - path), path);
}

bool path_is_barred(const char *path)
{
	return !path_exists(path) && errno == EACCES;
}

int path_open_exact(const char *path, int flags)
{
	const struct open_how how = { .flags = (unsigned)flags | O_CLOEXEC,
				      .resolve = RESOLVE_NO_SYMLINKS };
	int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	char reached[PATH_MAX] = "";

	if (fd >= 0 || (errno != ENOSYS && errno != EPERM) ||
	    (fd = open(path, flags | O_CLOEXEC)) < 0)
		return fd;
	AUTO_FREE char *name = xasprintf("/proc/self/fd/%d", fd); /* before Linux 5.6 */

	if (readlink(name, reached, sizeof(reached) - 1) > 0 && text_equal(reached, path))
		return fd;
	close(fd);
	errno = ELOOP;
	return -1;
}

void path_add(json_object *paths, const char *path)
{
	if (!json_has_string(paths, path))
		push_string(paths, path);
}

/* By hand, since realpath() gives nothing for a link whose target is missing or barred. */
static const char *walk(struct task *t, const char *path, json_object *links, int *links_left)
{
	const char *parent = path_parent(t, path);
	char target[PATH_MAX] = "";

	if (!parent)
		return path;
	const char *dir = walk(t, parent, links, links_left), *name = strrchr(path, '/') + 1;

	if (!name[0] || text_equal(name, "."))
		return dir;
	if (text_equal(name, ".."))
		return text_equal(dir, "/") ? dir : path_parent(t, dir);
	path = path_join(t, dir, name);
	if (*links_left == 0 || readlink(path, target, sizeof(target) - 1) <= 0)
		return path;
	--*links_left;
	if (links)
		path_add(links, path);
	return walk(t, target[0] == '/' ? task_strdup(t, target) : path_join(t, dir, target), links,
		    links_left);
}

const char *path_resolve(struct task *t, const char *path)
{
	return walk(t, path, NULL, &(int){ MAX_LINKS });
}

void path_find_links(struct task *t, const char *path, json_object *links)
{
	walk(t, path, links, &(int){ MAX_LINKS });
}
