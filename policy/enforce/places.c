#include "policy/enforce/places.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/base_trees.h"
#include "policy/enforce/exec_lists.h"

/* Makes a repoPath absolute. Over HTTP, a relative path starts at --repo-root. */
static const char *absolute_repo(struct task *t, const char *given)
{
	return launch_limits.over_http && given[0] != '/' && !text_equal(given, "~") &&
			       !text_starts(given, "~/")
		       ? path_join(t, launch_limits.repo_root, given)
		       : home_expand(t, given);
}

const char *places_find_repo(struct task *t, const char *given)
{
	const char *path = absolute_repo(t, given);
	const char *real = path ? task_own(t, realpath(path, NULL), free) : NULL;
	const int cause = errno;
	struct stat status;

	/* This error reveals neither whether the path exists nor where a link leads. */
	if (path && launch_limits.over_http &&
	    !launch_limits_cover(real ? real : path_resolve(t, path)) &&
	    !(real && base_trees_find(t, real).top)) {
		task_set_error(t, E_REPO_OUTSIDE_ROOT, "%s is not beneath %s", given,
			       launch_limits.repo_root);
		return NULL;
	}
	if (real && stat(real, &status) == 0 && S_ISDIR(status.st_mode))
		return real;
	task_set_error(t, E_REPO_NOT_FOUND, "cannot use %s as the repository: %s",
		       path ? path : given, real ? "it is not a directory" : strerror(cause));
	return NULL;
}

const char *places_substitute(struct task *t, const char *pattern)
{
	const int len = (int)strcspn(pattern, "/");

	if (pattern[0] == '/')
		return pattern;
	const char *start = pattern[0] == '~'
				    ? home_user_dir(t)
				    : getenv(task_printf(t, "%.*s", len - 1, pattern + 1));

	return start && start[0] == '/' ? task_printf(t, "%s%s", start, pattern + len) : NULL;
}

json_object *places_expand(struct task *t, const struct list_rule *rule)
{
	json_object *paths = task_array(t);

	for (; rule->name; rule++) {
		const char *path = places_substitute(t, rule->name);

		if (path)
			path_add(paths, path);
		if (text_starts(rule->name, "~/.config/") &&
		    (path = places_substitute(t, task_printf(t, "$XDG_CONFIG_HOME%s",
							     rule->name + strlen("~/.config")))))
			path_add(paths, path);
	}
	return paths;
}

json_object *places_on_path(struct task *t)
{
	json_object *dirs = task_array(t);
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *dir; (dir = strsep(&rest, ":"));)
		if (dir[0] == '/')
			path_add(dirs, path_resolve(t, dir));
	return dirs;
}

static bool is_shared(const char *dir)
{
	for (const struct list_rule *rule = exec_shared_folders; rule->name; rule++)
		if (text_equal(dir, rule->name))
			return true;
	return false;
}

/*
 * Returns true for a system directory. The longest matching row decides, so /usr/lib is one and
 * /usr/src/app is not.
 */
static bool is_system(const char *dir)
{
	size_t nearest = 0;

	for (const struct list_rule *rule = exec_system_trees; rule->name; rule++)
		if (path_within(dir, rule->name) && strlen(rule->name) > nearest)
			nearest = strlen(rule->name);
	for (const struct list_rule *rule = exec_shared_folders; rule->name; rule++)
		if (path_within(dir, rule->name) && strlen(rule->name) > nearest)
			return is_shared(dir);
	return nearest > 0;
}

/*
 * Returns the ~/.NAME or /var/lib/NAME that holds `dir`, or NULL. Programs keep their files there.
 */
static const char *program_folder(struct task *t, const char *dir, const char *home)
{
	const char *start = task_printf(t, "%s/.", text_equal(home, "/") ? "" : home);

	if (!text_starts(dir, start) && !text_starts(dir, start = "/var/lib/"))
		return NULL;
	return task_printf(t, "%.*s", (int)(strlen(start) + strcspn(dir + strlen(start), "/")),
			   dir);
}

/* Returns true if `dir`, or a parent of it below `stop`, is the top of a project. */
static bool in_project(struct task *t, const char *dir, const char *stop, bool needs_git)
{
	for (; dir && !text_equal(dir, stop) && !is_shared(dir); dir = path_parent(t, dir))
		for (const struct list_rule *mark = exec_project_marks; mark->name; mark++)
			if ((!needs_git || text_equal(mark->name, ".git")) &&
			    path_exists(path_join(t, dir, mark->name)))
				return true;
	return false;
}

/* Returns the lib, libexec or share beside a directory on PATH that holds `dir`, or NULL. */
static const char *installation_folder(struct task *t, const char *dir)
{
	const json_object *on_path = places_on_path(t);

	for (size_t i = 0; i < json_count(on_path); i++) {
		for (const struct list_rule *rule = exec_beside_path; rule->name; rule++) {
			const char *folder = path_resolve(
				t, path_join(t, json_string_at(on_path, i), rule->name));

			if (path_within(dir, folder) &&
			    !in_project(t, path_parent(t, folder), home_user_dir(t), true))
				return folder;
		}
	}
	return NULL;
}

/* Returns true if `dir` contains, or is inside, a directory on PATH. */
static bool holds_programs(struct task *t, const char *dir)
{
	const json_object *on_path = places_on_path(t);

	for (size_t i = 0; i < json_count(on_path); i++) {
		const char *bin = json_string_at(on_path, i);

		if (path_within(dir, bin))
			return true;
		/* A node_modules/.bin or a virtualenv on PATH belongs to the project. */
		if (path_within(bin, dir) && !text_starts(bin + strlen(dir), "/node_modules/") &&
		    !path_exists(path_join(t, bin, "../pyvenv.cfg")))
			return true;
	}
	return false;
}

/* Finds HOME and the account's home directory, which may differ. */
static void find_homes(struct task *t, const char **home, const char **account_home)
{
	const struct passwd *user = getpwuid(geteuid());

	*account_home = path_resolve(t, user ? task_strdup(t, user->pw_dir) : "/");
	*home = home_user_dir(t) ? path_resolve(t, home_user_dir(t)) : *account_home;
}

static bool is_home(struct task *t, const char *dir, const char *home, const char *account_home)
{
	return path_within(home, dir) || path_within(account_home, dir) ||
	       text_equal(path_parent(t, dir), "/home");
}

bool places_is_shared(struct task *t, const char *dir)
{
	const char *home = NULL, *account_home = NULL;

	find_homes(t, &home, &account_home);
	return is_home(t, dir, home, account_home) || is_shared(dir);
}

bool places_is_project(struct task *t, const char *dir)
{
	return dir && in_project(t, dir, path_parent(t, dir), false);
}

const char *places_why_readonly(struct task *t, const char *dir)
{
	const char *home = NULL, *account_home = NULL;

	find_homes(t, &home, &account_home);
	const char *programs = program_folder(t, dir, home);

	if (is_system(dir))
		return "it is a system directory";
	if (is_home(t, dir, home, account_home))
		return "it is or holds a home directory";
	if (!programs && text_starts(dir, "/home/"))
		programs = program_folder(
			t, dir, task_printf(t, "%.*s", (int)strcspn(dir + 6, "/") + 6, dir));
	if (programs || (programs = program_folder(t, dir, account_home)) ||
	    (programs = installation_folder(t, dir)))
		return !text_equal(strrchr(programs, '/'), "/.config") &&
				       in_project(t, dir, programs, true)
			       ? NULL
			       : "it holds a program's own code or settings";
	if (holds_programs(t, dir) && !in_project(t, dir, home, false))
		return "it holds programs that are on PATH, and is no project";
	return NULL;
}

bool places_can_be_written(struct task *t, const char *dir)
{
	while (dir && places_why_readonly(t, dir))
		dir = path_parent(t, dir);
	return dir != NULL;
}
