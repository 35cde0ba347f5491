#include "workers/exec/confine/protected.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "workers/exec/confine/git.h"

enum {
	MAX_SUBFOLDERS = 200
};

/* Adds up to `max` entries of one S_IF type in `path` to `found`. Nobody works in a .NAME. */
static void list_entries(struct task *t, const char *path, mode_t type, size_t max,
			 json_object *found)
{
	DIR *dir = opendir(path);
	struct stat status;

	for (const struct dirent *entry; dir && max > 0 && (entry = readdir(dir));) {
		if (entry->d_type == DT_REG || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, "..") ||
		    (type == S_IFDIR && entry->d_name[0] == '.') ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    (status.st_mode & S_IFMT) != type)
			continue;
		path_add(found, path_join(t, path, entry->d_name));
		max--;
	}
	if (dir)
		closedir(dir);
}

json_object *protected_find_folders(struct task *t, const struct plan *plan)
{
	const char *const starts[] = { plan->repo, task_own(t, getcwd(NULL, 0), free) };
	json_object *folders = task_array(t);

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		for (const char *dir = starts[i]; dir; dir = path_parent(t, dir))
			if (path_within_any(dir, plan->writable) ||
			    path_within_any(dir, plan->readable))
				path_add(folders, dir);
	if (plan->top)
		list_entries(t, plan->top, S_IFDIR, MAX_SUBFOLDERS, folders);
	if (plan->top && plan->top != plan->repo)
		list_entries(t, plan->repo, S_IFDIR, MAX_SUBFOLDERS, folders);
	return folders;
}

static void freeze(struct plan *plan, const char *path)
{
	if (path_within_any(path, plan->writable) && !path_within(plan->repo, path) &&
	    !path_within_any(path, plan->frozen) && path_exists(path))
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

		if (!path_within_any(one, plan->writable) || path_within(plan->repo, one))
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

	list_entries(t, protect_target(t, plan, path), S_IFLNK, SIZE_MAX, links);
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

static void protect_files(struct task *t, struct plan *plan, const char *folder,
			  const json_object *opened)
{
	for (const struct list_rule *rule = exec_protected; rule->name; rule++) {
		const char *path = path_join(t, folder, rule->name);
		const char *first = strchr(rule->name, '/') ? path_parent(t, path) : path;

		if (path_exists(first)) {
			freeze_whole(plan, first, opened);
			protect(t, plan, path);
			continue;
		}
		path_append(plan->protected_paths, path);
		if (first != path)
			path_append(plan->protected_ways, first);
	}
}

void protected_plan(struct task *t, struct plan *plan, const json_object *folders,
		    const json_object *opened)
{
	protect_way(t, plan, plan->repo);
	for (size_t i = 0; i < json_count(folders); i++) {
		const char *folder = json_string_at(folders, i);

		if (!path_within_any(folder, plan->writable))
			continue;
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
}
