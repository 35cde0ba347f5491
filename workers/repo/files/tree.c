#include "workers/repo/files/tree.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"

static bool holds(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Whether a folder is hidden, or holds others' code or build output. */
static bool is_foreign(int dir, const char *name)
{
	static const char *const usual[] = { "node_modules", "site-packages", "__pycache__",
					     "vendor",	     "third_party",   "deps",
					     "_build",	     "build",	      "dist",
					     "target",	     "tmp",	      NULL };

	/* A Python package is the project's own, whatever it is called. */
	return name[0] == '.' || holds(dir, "pyvenv.cfg") || holds(dir, "CACHEDIR.TAG") ||
	       (text_in(name, usual) && !holds(dir, "__init__.py"));
}

static bool is_folder(int dir, const struct dirent64 *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dir, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

/* Appends one folder's entries to `files` and `folders`, as long as there is room. */
static void list_folder(int dir, const char *path, json_object *files, json_object *folders,
			size_t *room)
{
	AUTO_TASK struct task scope = task_new();
	json_object *own_files = task_array(&scope), *own_folders = task_array(&scope);
	char *entries = task_alloc(&scope, KIB(32), 1);
	ssize_t got = 0;

	while (*room > 0 && (got = getdents64(dir, entries, KIB(32))) > 0)
		for (ssize_t at = 0; at<got && * room> 0;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			const char *name = entry->d_name;

			at += entry->d_reclen;
			if (text_equal(name, ".") || text_equal(name, ".."))
				continue;
			--*room;
			path_append(is_folder(dir, entry) ? own_folders : own_files,
				    text_equal(path, ".") ? name : path_join(&scope, path, name));
		}
	json_sort_strings(own_files);
	json_sort_strings(own_folders);
	push_all(files, own_files);
	push_all(folders, own_folders);
}

bool tree_list(const struct repo *repo, const char *top, json_object *files)
{
	AUTO_JSON json_object *queue = json_new_array();
	size_t room = TREE_MAX_ENTRIES;

	path_append(queue, top);
	for (size_t i = 0; i < json_count(queue) && room > 0; i++) {
		const char *path = json_string_at(queue, i);
		AUTO_FD int dir = repo_open_beneath(repo->root, path);

		if (dir >= 0 && (i == 0 || !is_foreign(dir, basename(path))))
			list_folder(dir, path, files, queue, &room);
	}
	return room > 0;
}

void tree_find_folders(const json_object *files, const char *top, const char *name,
		       json_object *folders)
{
	const size_t skipped = text_equal(top, ".") ? 0 : strlen(top) + 1, len = strlen(name);
	AUTO_JSON json_object *seen = json_new_object();

	for (size_t i = 0; i < json_count(files); i++) {
		const char *path = json_string_at(files, i), *part = path + skipped, *end = NULL;

		while ((end = strchr(part, '/')) && !(end == part + len && text_starts(part, name)))
			part = end + 1;
		if (!end)
			continue;
		AUTO_FREE char *folder = xstrndup(path, (size_t)(end - path));

		if (!get(seen, folder))
			path_append(folders, folder);
		path_put(seen, folder, json_object_new_boolean(true));
	}
}

static bool expand_pattern(struct task *t, const struct repo *repo, const char *pattern,
			   json_object *folders)
{
	const char *mark = strstr(pattern, ANY_DEPTH), *name = mark + strlen(ANY_DEPTH);
	const char *top =
		repo_locate(t, repo, task_printf(t, "%.*s.", (int)(mark - pattern), pattern));
	AUTO_JSON json_object *files = json_new_array();
	struct stat status;

	if (!top || fstatat(repo->root, top, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISDIR(status.st_mode) || !name[0] || strpbrk(name, "/*"))
		return fail(t, E_INVALID_ARGUMENTS, "cannot use the pattern %s in %s", pattern,
			    repo->path) ||
		       with_hint(t, "Write a folder of the repository, then " ANY_DEPTH
				    " and one name, as in api/" ANY_DEPTH "migrations.");
	if (!tree_list(repo, top, files))
		return fail(t, E_INVALID_ARGUMENTS, "%s would search over %d files", pattern,
			    TREE_MAX_ENTRIES) ||
		       with_hint(t,
				 "Begin the pattern with a smaller folder, or list the folders.");
	tree_find_folders(files, top, name, folders);
	return true;
}

json_object *tree_expand(struct task *t, const struct repo *repo, const json_object *paths)
{
	json_object *expanded = task_array(t);

	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i);

		if (!strstr(path, ANY_DEPTH))
			push_string(expanded, path);
		else if (!expand_pattern(t, repo, path, expanded))
			return NULL;
	}
	return expanded;
}
