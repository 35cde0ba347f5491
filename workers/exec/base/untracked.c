#include "workers/exec/base/untracked.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"

#define MAX_SETTINGS_BYTES MIB(64)

static bool is_listed(const struct list_rule *rule, const char *path)
{
	for (; rule->name; rule++)
		if (fnmatch(rule->name, path, 0) == 0)
			return true;
	return false;
}

/* Opens the folder in which `name` would be, unless the base lacks that or has a link there. */
static int open_place(struct task *t, const char *tree, const char *name)
{
	return path_open_exact(path_parent(t, path_join(t, tree, name)), O_PATH | O_DIRECTORY);
}

static void link_folder(const struct git *git, const char *tree, const char *name, struct buf *list)
{
	AUTO_FD int dir = open_place(git->t, tree, name);
	const char *target = path_join(git->t, git->top, name);

	if (dir >= 0 && symlinkat(target, dir, basename(name)) == 0)
		buf_add(list, target, strlen(target) + 1);
}

/* A file that cannot be read is left out, as it would be missing for a command in the checkout. */
static bool copy_file(const struct git *git, const char *tree, const char *name)
{
	AUTO_FD int from = path_open_exact(path_join(git->t, git->top, name),
					   O_RDONLY | O_NONBLOCK | O_NOCTTY);
	AUTO_FD int dir = open_place(git->t, tree, name);
	struct stat status;

	if (from < 0 || dir < 0 || fstat(from, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size > MAX_SETTINGS_BYTES)
		return true;
	AUTO_FD int to = openat(dir, basename(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				status.st_mode & S_IRWXU);

	return (to < 0 ? errno == EEXIST : file_copy(to, from, 0, status.st_size)) ||
	       fail(git->t, error_of_errno(errno, E_BASE_UNAVAILABLE), "cannot copy %s: %s", name,
		    strerror(errno));
}

bool untracked_lend(const struct git *git, const char *tree, const json_object *submodules,
		    int shared)
{
	struct task *t = git->t;
	const json_object *others =
		git_run(git, '\0', GIT_ARGS("ls-files", "-z", "--others", "--directory"));
	const json_object *ignored =
		others ? git_run(git, '\0',
				 GIT_ARGS("ls-files", "-z", "--others", "--directory", "--ignored",
					  "--exclude-standard"))
		       : NULL;
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; ignored && i < json_count(submodules); i++) {
		const char *name = json_string_at(submodules, i);
		AUTO_FD int dir = open_place(t, tree, name);

		if (dir >= 0 && unlinkat(dir, basename(name), AT_REMOVEDIR) == 0)
			link_folder(git, tree, name, &list);
	}
	for (size_t i = 0; ignored && i < json_count(others); i++) {
		const char *entry = json_string_at(others, i);
		const size_t len = strlen(entry);
		const char *name =
			task_printf(t, "%.*s", (int)len - (len && entry[len - 1] == '/'), entry);

		if (is_listed(exec_base_dependencies, task_printf(t, "/%s", name)) ||
		    path_exists(task_printf(t, "%s/%s/pyvenv.cfg", git->top, name)))
			link_folder(git, tree, name, &list);
	}
	for (size_t i = 0; i < json_count(ignored); i++) {
		const char *name = json_string_at(ignored, i);

		if (is_listed(exec_base_settings, task_printf(t, "/%s", name)) &&
		    !strspn(basename(name), DIGITS) && !copy_file(git, tree, name))
			return false;
	}
	return ignored && (write_all(shared, list.data, list.len) ||
			   fail(t, error_of_errno(errno, E_BASE_UNAVAILABLE),
				"cannot list the dependencies: %s", strerror(errno)));
}
