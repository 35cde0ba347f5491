#include "workers/repo/files/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args/repo.h"
#include "ipc/base/file.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/path.h"
#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/base/utf8.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/base_trees.h"
#include "policy/enforce/places.h"
#include "policy/enforce/privilege.h"

static bool cannot_write(struct task *t, const struct repo *repo, const char *why)
{
	return fail(t, error_of_text(why, E_INVALID_PROJECT_CONFIG), "cannot write %s in %s: %s",
		    PROJECT_PATH, repo->path, why) ||
	       with_hint(t, "Give the directory of a project that you can write to.");
}

static const char *why_irregular(mode_t mode)
{
	return S_ISREG(mode) ? NULL : S_ISLNK(mode) ? "it is a link" : "it is not a regular file";
}

/* Opens `name` in `dir`. If `dir` is -1, errno says why that could not be opened. */
static void open_file(struct task *t, int dir, const char *name, bool follow,
		      struct repo_file *file)
{
	struct stat status;

	/* Check the type before opening, since opening a device can have side effects. */
	if (dir < 0 || fstatat(dir, name, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
		if (errno != ENOENT && errno != ENOTDIR)
			file->problem = task_strdup(t, strerror(errno));
		return;
	}
	file->is_directory = S_ISDIR(status.st_mode);
	file->problem = why_irregular(status.st_mode);
	if (file->problem)
		return;
	AUTO_FD int fd =
		openat(dir, name,
		       O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW));

	file->problem = fd < 0 || fstat(fd, &status) != 0 ? task_strdup(t, strerror(errno))
							  : why_irregular(status.st_mode);
	file->mode = status.st_mode & ACCESSPERMS;
	if (!file->problem)
		file->fd = take_fd(&fd);
}

/* Opens a file whose links must stay beneath --repo-root, and follows none after that check. */
static void open_beneath_root(struct task *t, const struct repo *repo, struct repo_file *file)
{
	const char *real = path_resolve(t, path_join(t, repo->path, file->name));
	const char *parent = path_parent(t, real);

	if (!parent || !launch_limits_cover(real)) {
		file->problem = "it leads out of --repo-root";
		return;
	}
	AUTO_FD int dir = path_open_exact(parent, O_PATH | O_DIRECTORY);

	open_file(t, dir, strrchr(real, '/') + 1, false, file);
}

/* Locks out other writers of project.json. Anyone can hold the lock, so the wait is bounded. */
static void lock_if_possible(int dir)
{
	const int64_t deadline_ms = now_ms() + PROJECT_LOCK_WAIT_MS;

	while (flock(dir, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && now_ms() < deadline_ms)
		sleep_ms(10);
}

/* Opens project.json. A link is refused: it could have us copy a secret to where commands read. */
static bool open_project(struct task *t, int root, struct repo *repo)
{
	if (repo->writable && mkdirat(root, PROJECT_DIR, ACCESSPERMS) != 0 && errno != EEXIST)
		return cannot_write(t, repo, strerror(errno));
	const int dir = openat(root, PROJECT_DIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (dir < 0)
		return (errno == ENOENT && !repo->writable) ||
		       fail(t, E_INVALID_PROJECT_CONFIG, "cannot use %s in %s: %s", PROJECT_DIR,
			    repo->path,
			    errno == ENOTDIR || errno == ELOOP ? "it is a link, or not a directory"
							       : strerror(errno));
	if (repo->writable) {
		if (fchdir(dir) != 0)
			return cannot_write(t, repo, strerror(errno));
		lock_if_possible(dir);
	}
	open_file(t, dir, PROJECT_FILE, false, &repo->project);
	/* The policy has no chmod, so the new file must be created with the old one's mode. */
	if (repo->project.fd >= 0)
		umask(0);
	return true;
}

bool repo_open_root(struct task *t, const char *given, bool writable, struct repo *repo)
{
	struct stat status;

	*repo = (struct repo){ .path = places_find_repo(t, given),
			       .root = -1,
			       .writable = writable,
			       .project = { PROJECT_PATH, -1, NULL, DEFFILEMODE } };
	if (!repo->path)
		return false;
	repo->root = path_open_exact(repo->path, O_PATH | O_DIRECTORY);
	if (repo->root < 0 || fstat(repo->root, &status) != 0)
		return fail(t, E_REPO_NOT_FOUND, "cannot open %s: %s", repo->path, strerror(errno));
	const char *why_readonly = writable ? places_why_readonly(t, repo->path) : NULL;

	if (why_readonly)
		return cannot_write(t, repo, why_readonly);
	/* So that links reach only what the owner can, and files are theirs. */
	return privilege_become_owner(t, &status);
}

bool repo_open(struct task *t, const char *given, bool writable, struct repo *repo)
{
	if (!repo_open_root(t, given, writable, repo))
		return false;
	AUTO_FD int root = take_fd(&repo->root);

	return open_project(t, root, repo);
}

void repo_open_early(struct task *t, struct repo *repo, const char *const *names)
{
	/* A base tree is ours, so its links would be followed with more than its author's rights.
	 */
	if (base_trees_find(t, repo->path).top)
		return;
	for (; *names; names++) {
		struct repo_file *file = task_alloc(t, 1, sizeof(*file));

		*file = (struct repo_file){ .name = *names, .fd = -1, .next = repo->early };
		if (launch_limits.over_http)
			open_beneath_root(t, repo, file);
		else
			open_file(t, repo->root, *names, true, file);
		repo->early = file;
	}
}

const char *repo_locate(struct task *t, const struct repo *repo, const char *path)
{
	const char *real = path_resolve(t, path[0] == '/' ? path : path_join(t, repo->path, path));

	if (!path_within(real, repo->path))
		return NULL;
	real += strlen(repo->path);
	return real[0] ? real + (real[0] == '/') : ".";
}

int repo_open_beneath(int dir, const char *path)
{
	const char *slash = strchr(path, '/');

	if (!slash)
		return openat(dir, path, REPO_OPEN_FLAGS);
	AUTO_FREE char *first = xstrndup(path, (size_t)(slash - path));
	AUTO_FD int next = openat(dir, first, REPO_OPEN_FLAGS | O_DIRECTORY);

	return next < 0 ? -1 : repo_open_beneath(next, slash + 1);
}

const char *repo_join(struct task *t, const char *dir, const char *path)
{
	while (text_starts(path, "./"))
		path += 1 + strspn(path + 1, "/");
	return path[0] == '/' || !dir[0] ? path : path_join(t, dir, path);
}

const char *repo_folder(struct task *t, const char *path)
{
	const char *parent = path_parent(t, path);

	return parent ? parent : "";
}

struct repo_file repo_find(struct task *t, const struct repo *repo, const char *path)
{
	struct repo_file file = { .fd = -1 };

	for (const struct repo_file *early = repo->early; early; early = early->next) {
		if (!text_equal(early->name, path))
			continue;
		if (early->fd < 0 || lseek(early->fd, 0, SEEK_SET) == 0)
			return *early;
		file.problem = task_strdup(t, strerror(errno));
		return file;
	}
	const char *name = repo_locate(t, repo, path);

	if (!name) {
		file.problem = "it is outside the repository";
		return file;
	}
	const char *parent = path_parent(t, name);
	AUTO_FD int dir = repo_open_beneath(repo->root, parent ? parent : ".");

	open_file(t, dir, parent ? name + strlen(parent) + 1 : name, false, &file);
	if (file.fd >= 0) {
		file.name = name;
		task_own_fd(t, file.fd);
	}
	return file;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void repo_sort_names(const char **names, size_t count)
{
	qsort(names, count, sizeof(*names), compare_names);
}

const char **repo_list(struct task *t, int dir)
{
	const char **names = xcalloc(1, sizeof(*names));
	char *entries = task_alloc(t, KIB(32), 1);
	size_t count = 0;
	ssize_t got = 0;

	while ((got = getdents64(dir, entries, KIB(32))) > 0)
		for (ssize_t at = 0; at < got;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			at += entry->d_reclen;
			if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
				continue;
			names = xrealloc(names, count + 2, sizeof(*names));
			names[count++] = task_strdup(t, entry->d_name);
		}
	names[count] = NULL;
	task_own(t, names, free);
	if (got < 0)
		return NULL;
	repo_sort_names(names, count);
	return names;
}

bool repo_is_absent(const struct repo_file *file)
{
	return file->fd < 0 && !file->problem;
}

const char *repo_read(struct task *t, const struct repo_file *file, bool lax, struct buf *text)
{
	size_t line = 0;

	if (file->problem)
		return file->problem;
	if (file->fd >= 0 && !buf_read(text, file->fd, REPO_MAX_FILE_BYTES))
		return errno == EFBIG ? "it is larger than 1 MiB" : task_strdup(t, strerror(errno));
	if (utf8_decode_file(text, &line))
		return NULL;
	if (!lax)
		return task_printf(t, "line %zu: not UTF-8 text", line);
	return strlen(buf_str(text)) == text->len ? NULL : "it is not text";
}

const char *repo_parse_json(struct task *t, const struct buf *text, json_object **root)
{
	struct json_problem problem;

	if (text_blank(buf_str(text))) {
		*root = task_object(t);
		return NULL;
	}
	if (!json_parse(text->data, text->len, JSON_RELAXED, root, &problem))
		return task_printf(t, "line %zu, column %zu: %s", problem.line, problem.column,
				   problem.what);
	task_own_json(t, *root);
	return json_object_is_type(*root, json_type_object) ? NULL : "line 1: expected an object";
}

bool repo_replace_project(struct task *t, const struct repo *repo, const struct buf *text)
{
	if (text->len > REPO_MAX_FILE_BYTES)
		return cannot_write(t, repo, "it would be larger than 1 MiB");
	const char *draft = task_printf(t, "%s.%s", PROJECT_FILE, random_uuid(t));

	return file_replace(AT_FDCWD, PROJECT_FILE, draft, repo->project.mode, text->data,
			    text->len) ||
	       cannot_write(t, repo, strerror(errno));
}
