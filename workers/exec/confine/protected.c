#include "workers/exec/confine/protected.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "workers/exec/confine/git.h"

enum {
	MAX_FOLDERS = 5000
};

/*
 * Adds the entries of one S_IF type in `path` to `found`, but no directory whose name starts with a
 * dot, since people start no programs there. Returns false if `path` cannot be listed.
 */
static bool list_entries(struct task *t, const char *path, mode_t type, json_object *found)
{
	DIR *dir = opendir(path);
	struct stat status;

	for (const struct dirent *entry; (entry = file_next_entry(dir));) {
		if (entry->d_type == DT_REG || (type == S_IFDIR && entry->d_name[0] == '.') ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    (status.st_mode & S_IFMT) != type)
			continue;
		path_append(found, path_join(t, path, entry->d_name));
	}
	return dir && closedir(dir) == 0;
}

json_object *protected_find_folders(struct task *t, const struct plan *plan)
{
	const char *const starts[] = { plan->repo, task_own(t, getcwd(NULL, 0), free) };
	json_object *folders = task_array(t);

	if (plan->top &&
	    (!list_entries(t, plan->top, S_IFDIR, folders) ||
	     (plan->top != plan->repo && !list_entries(t, plan->repo, S_IFDIR, folders)))) {
		task_set_error(t, E_ISOLATION_UNAVAILABLE,
			       "cannot list the folders to protect in %s: %s", plan->top,
			       strerror(errno));
		task_set_hint(t, "Make the directory readable.");
		return NULL;
	}
	/* To leave some out would let a command choose which, by making more. */
	if (json_count(folders) > MAX_FOLDERS) {
		task_set_error(t, E_ISOLATION_UNAVAILABLE,
			       "%s has %zu direct subfolders to protect; the limit is %d",
			       plan->repo, json_count(folders), MAX_FOLDERS);
		task_set_hint(t, "Move some of them into a folder of their own.");
		return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		for (const char *dir = starts[i]; dir; dir = path_parent(t, dir))
			if (path_within_any(dir, plan->writable) ||
			    path_within_any(dir, plan->readable))
				path_add(folders, dir);
	return folders;
}

/* Whether `dir` is a folder of protected files, as .claude is, or lies in one that is protected
 * whole. */
static bool is_protected_by_name(struct task *t, const char *dir)
{
	const char *closed = task_printf(t, "%s/", dir), *name = strrchr(dir, '/') + 1;

	for (const struct list_rule *rule = exec_protected; rule->name; rule++)
		if (rule->name[0] == '.' && (strstr(closed, task_printf(t, "/%s/", rule->name)) ||
					     text_starts(rule->name, task_printf(t, "%s/", name))))
			return true;
	return strstr(closed, "/.git/") != NULL;
}

/* The name comes before the .git, which a command could have made. */
bool protected_holds(struct task *t, const char *dir)
{
	for (; dir; dir = path_parent(t, dir)) {
		if (is_protected_by_name(t, dir) || (path_exists(path_join(t, dir, "HEAD")) &&
						     path_exists(path_join(t, dir, "objects"))))
			return true;
		if (path_exists(path_join(t, dir, ".git")))
			break;
	}
	return false;
}

/* A setting such as core.hooksPath may name the whole repository, which must stay writable. */
static bool can_protect(const struct plan *plan, const char *path)
{
	return path_within_any(path, plan->writable) &&
	       !path_within(plan->top ? plan->top : plan->repo, path);
}

static void freeze(struct plan *plan, const char *path)
{
	if (can_protect(plan, path) && path_exists(path))
		path_append(plan->frozen, path);
}

/* A link in the place of `dir`, or of a directory above it, would lead a reader elsewhere. */
static void protect_way(struct task *t, struct plan *plan, const char *dir)
{
	const char *root = path_within_any(dir, plan->writable);

	for (; root && strlen(dir) > strlen(root); dir = path_parent(t, dir))
		path_append(plan->protected_ways, dir);
}

/* Protects what a path leads to. Replacing a link on the way is as good as replacing that. */
static const char *protect_target(struct task *t, struct plan *plan, const char *path)
{
	const char *real = path_resolve(t, path);
	json_object *found = task_array(t);

	path_find_links(t, path, found);
	path_append(found, real);
	for (size_t i = 0; i < json_count(found); i++) {
		const char *one = json_string_at(found, i);

		if (!can_protect(plan, one))
			continue;
		path_append(plan->protected_paths, one);
		protect_way(t, plan, path_parent(t, one));
		freeze(plan, one);
	}
	return real;
}

/* Protects a file or a directory. A hook is often a link to a script in the repository. */
static void protect(struct task *t, struct plan *plan, const char *path)
{
	json_object *links = task_array(t);

	list_entries(t, protect_target(t, plan, path), S_IFLNK, links);
	for (size_t i = 0; i < json_count(links); i++)
		protect_target(t, plan, json_string_at(links, i));
}

/*
 * Freezes all of a directory such as .git or .cursor. A mount on one file would vanish if the user
 * replaced the file, and could not keep a missing one from being made.
 */
static void freeze_whole(struct plan *plan, const char *dir, const json_object *opened)
{
	if (!json_has_string(opened, dir))
		freeze(plan, dir);
}

/* Protects the Git directory of `folder`, or keeps it from getting one. */
static void protect_git(struct task *t, struct plan *plan, const char *folder,
			const json_object *opened)
{
	const char *git = path_join(t, folder, ".git");
	json_object *paths = task_array(t);

	if (!path_exists(git)) {
		path_append(plan->protected_paths, git);
		return;
	}
	freeze_whole(plan, git, opened);
	git_find_protected(t, folder, paths);
	for (size_t i = 0; i < json_count(paths); i++)
		protect(t, plan, json_string_at(paths, i));
}

static void protect_name(struct task *t, struct plan *plan, const char *folder, const char *name,
			 const json_object *opened)
{
	const char *path = path_join(t, folder, name);
	const char *first = strchr(name, '/') ? path_parent(t, path) : path;

	if (path_exists(first)) {
		freeze_whole(plan, first, opened);
		protect(t, plan, path);
		return;
	}
	if (errno == ENOENT) {
		path_put(plan->absent, path, NULL);
		path_put(plan->absent, first, NULL);
	}
	path_append(plan->protected_paths, path);
	if (first != path)
		path_append(plan->protected_ways, first);
}

/* An agent may write project.json, as it may by prepare_for_repo; its commands run confined. */
static void protect_files(struct task *t, struct plan *plan, const char *folder,
			  const json_object *opened)
{
	const json_object *more = plan->project_settings;

	for (const struct list_rule *rule = exec_protected; rule->name; rule++)
		if (!plan->agent || !text_starts(rule->name, ".pgsandbox/"))
			protect_name(t, plan, folder, rule->name, opened);
	for (size_t i = 0; i < json_count(more); i++)
		protect_name(t, plan, folder, json_string_at(more, i), opened);
}

/* An agent may write in the Git directory, which the repository's other checkouts share. */
static void protect_from_agent(struct task *t, struct plan *plan)
{
	const char *main = plan->git_dir && text_equal(strrchr(plan->git_dir, '/'), "/.git")
				   ? path_parent(t, plan->git_dir)
				   : NULL;

	if (main && !json_has_string(plan->checkouts, main)) {
		git_find_submodules(t, main, plan->submodules);
		path_append(plan->checkouts, main);
	}
}

/* Drops the paths beneath others. Each mount over an earlier one would double those beneath it. */
static json_object *outermost(struct task *t, json_object *paths)
{
	json_object *kept = task_array(t);

	json_sort_strings(paths);
	for (size_t i = 0; i < json_count(paths); i++)
		if (!path_within_any(json_string_at(paths, i), kept))
			path_append(kept, json_string_at(paths, i));
	return kept;
}

void protected_plan(struct task *t, struct plan *plan, const json_object *folders,
		    const json_object *opened)
{
	plan->folders = folders;
	clock_gettime(CLOCK_REALTIME_COARSE, &plan->looked_at);
	for (size_t i = 0; i < json_count(folders); i++) {
		const char *folder = json_string_at(folders, i);

		if (!path_within_any(folder, plan->writable))
			continue;
		protect_way(t, plan, folder);
		protect_git(t, plan, folder, opened);
		protect_files(t, plan, folder, opened);
		if (!path_exists(path_join(t, folder, ".git")))
			continue;
		git_find_submodules(t, folder, plan->submodules);
		if (path_within_any(git_dir_of(t, folder), plan->writable))
			path_append(plan->checkouts, folder);
	}
	for (size_t i = 0; i < json_count(plan->submodules); i++) {
		const char *git = json_string_at(plan->submodules, i),
			   *folder = path_parent(t, git);

		if (text_equal(strrchr(git, '/'), "/.git") &&
		    path_within_any(git, plan->writable)) {
			protect_way(t, plan, folder);
			protect_git(t, plan, folder, opened);
		}
	}
	/* A checkout around this one may keep its hooks, or an included file, in here. */
	for (const char *dir = plan->top; dir && (dir = path_parent(t, dir));)
		if (!path_within_any(dir, plan->writable) && path_exists(path_join(t, dir, ".git")))
			protect_git(t, plan, dir, opened);
	/* The user's own settings may be links into the repository, as in one of dotfiles. */
	json_object_object_foreach(plan->user_settings, name, users) {
		(void)name;
		protect(t, plan, json_object_get_string(users));
	}
	if (plan->agent)
		protect_from_agent(t, plan);
	plan->frozen = outermost(t, plan->frozen);
}

const json_object *protected_still_absent(const struct plan *plan)
{
	struct stat status;

	for (size_t i = 0; i < json_count(plan->folders); i++)
		if (lstat(json_string_at(plan->folders, i), &status) != 0 ||
		    status.st_ctim.tv_sec > plan->looked_at.tv_sec ||
		    (status.st_ctim.tv_sec == plan->looked_at.tv_sec &&
		     status.st_ctim.tv_nsec >= plan->looked_at.tv_nsec))
			return NULL;
	return plan->absent;
}
