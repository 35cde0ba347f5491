#include "ipc/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/text.h"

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

const char *path_resolve(struct task *t, const char *path)
{
	const char *real = task_own(t, realpath(path, NULL), free);
	const char *parent = real ? NULL : path_parent(t, path);

	if (!parent)
		return real ? real : path;
	const char *name = strrchr(path, '/') + 1;

	return name[0] ? path_join(t, path_resolve(t, parent), name) : path_resolve(t, parent);
}
