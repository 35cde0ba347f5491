#include "policy/enforce/path_settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"

bool settings_read_paths(struct task *t, const char *name, const char *base, json_object *paths)
{
	char *rest = task_strdup(t, getenv(name));

	for (char *path; (path = strsep(&rest, ":,"));) {
		path = text_trim(path);
		if (!path[0] || (text_equal(path, "unix") && rest && rest[0] == '/'))
			continue;
		const bool is_absolute =
			path[0] == '/' || text_equal(path, "~") || text_starts(path, "~/");

		if (!is_absolute && !base)
			return fail(t, E_INVALID_CONFIG,
				    "%s holds \"%s\", which is not an absolute path", name, path);
		const char *full = is_absolute ? home_expand(t, path) : path_join(t, base, path);

		if (!full)
			return false;
		path_add(paths, full);
	}
	return true;
}

/* A variable serves many machines, and may name what this one lacks. A flag is typed for one. */
bool settings_read_allowed(struct task *t, json_object *paths)
{
	for (char *const *given = launch_limits.allowed_reads; given && *given; given++) {
		const char *path = home_expand(t, *given);

		if (!path)
			return false;
		if (access(path, F_OK) != 0)
			return fail(t, E_INVALID_CONFIG, "--allow-read %s: %s", *given,
				    strerror(errno)) ||
			       with_hint(t, "Give one existing file or directory to each flag.");
		path_add(paths, path);
	}
	return settings_read_paths(t, "PGSANDBOX_EXEC_READ_PATHS", NULL, paths);
}

/*
 * A relative path counts from our working directory, and from each directory above the repository
 * up to the outermost checkout. Otherwise another repoPath would show what it names.
 */
bool settings_read_hidden(struct task *t, const char *repo, json_object *paths)
{
	static const char name[] = "PGSANDBOX_EXEC_HIDE_PATHS";
	const char *cwd = task_own(t, getcwd(NULL, 0), free), *top = repo;

	if (!getenv(name))
		return true;
	for (const char *dir = repo; dir; dir = path_parent(t, dir))
		if (path_exists(path_join(t, dir, ".git")))
			top = dir;
	for (const char *dir = repo; dir && path_within(dir, top); dir = path_parent(t, dir))
		if (!settings_read_paths(t, name, dir, paths))
			return false;
	return !cwd || settings_read_paths(t, name, cwd, paths);
}
