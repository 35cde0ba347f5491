#include "ipc/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/text.h"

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
	const size_t len = (size_t)(slash - path);

	return len == 0 ? "/" : memcpy(task_alloc(t, len + 1, 1), path, len);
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

int path_make_exact(const char *dir)
{
	const int fd = path_open_exact(dir, O_PATH | O_DIRECTORY);
	const char *slash = strrchr(dir, '/');

	if (fd >= 0 || errno != ENOENT || !slash)
		return fd;
	AUTO_FREE char *parent_path = xstrndup(dir, slash == dir ? 1 : (size_t)(slash - dir));
	AUTO_FD int parent = path_make_exact(parent_path);

	if (parent < 0 || (mkdirat(parent, slash + 1, 0755) != 0 && errno != EEXIST))
		return -1;
	return path_open_exact(dir, O_PATH | O_DIRECTORY);
}

void path_append(json_object *paths, const char *path)
{
	json_object *item = json_object_new_string(path);

	if (!item)
		die("out of memory");
	push(paths, item);
}

void path_add(json_object *paths, const char *path)
{
	if (!json_has_string(paths, path))
		path_append(paths, path);
}

void path_put(json_object *object, const char *path, json_object *value)
{
	if (json_object_object_add(object, path, value) != 0)
		die("out of memory");
}

struct walk {
	struct task *t;
	json_object *links;
	int links_left;
	const char *missing; /* the last path found missing; nothing beneath it is looked up */
};

/* Returns the target of a symbolic link, or NULL if `path` is not one. */
static const char *read_link(struct walk *w, const char *path)
{
	char target[PATH_MAX];

	if (w->links_left == 0 || (w->missing && path_within(path, w->missing)))
		return NULL;
	const ssize_t len = readlink(path, target, sizeof(target) - 1);

	if (len < 0 && errno == ENOENT && path[0] == '/')
		w->missing = path;
	if (len <= 0)
		return NULL;
	target[len] = '\0';
	w->links_left--;
	if (w->links)
		path_add(w->links, path);
	return task_strdup(w->t, target);
}

/* Resolves a path step by step, since realpath() fails on a missing or inaccessible target. */
static const char *walk(struct walk *w, const char *path)
{
	const char *parent = path_parent(w->t, path);

	if (!parent)
		return path;
	const char *dir = walk(w, parent), *name = strrchr(path, '/') + 1;

	if (!name[0] || text_equal(name, "."))
		return dir;
	if (text_equal(name, ".."))
		return text_equal(dir, "/") ? dir : path_parent(w->t, dir);
	path = path_join(w->t, dir, name);
	const char *target = read_link(w, path);

	if (!target)
		return path;
	return walk(w, target[0] == '/' ? target : path_join(w->t, dir, target));
}

const char *path_resolve(struct task *t, const char *path)
{
	return walk(&(struct walk){ t, NULL, MAX_LINKS }, path);
}

void path_find_links(struct task *t, const char *path, json_object *links)
{
	walk(&(struct walk){ t, links, MAX_LINKS }, path);
}
