#include "workers/exec/undo/revert.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "workers/exec/confine/git.h"

#define MAX_BYTES MIB(64)
#define UNDONE ".undone"

enum {
	MAX_REPORTED = 32
};

/* A file or a link. Directories count only through what they hold. */
struct version {
	mode_t mode; /* 0 if there is none */
	uid_t owner;
	gid_t group;
	struct buf content; /* a link's target */
};

struct originals {
	const struct plan *plan;
	json_object *paths;
	json_object *saved; /* for each path that existed, its index in `versions` */
	struct version *versions;
	size_t bytes;
	off_t log_start; /* the size of plan->undo_log at the start */
};

/* Gives back to its owner a directory that the command closed, to hide or to keep what it holds. */
static void open_up(struct task *t, const char *dir, mode_t needed)
{
	struct stat status;

	if (dir && lstat(dir, &status) != 0 && errno == EACCES)
		open_up(t, path_parent(t, dir), needed);
	if (dir && lstat(dir, &status) == 0 && S_ISDIR(status.st_mode) &&
	    (status.st_mode & needed) != needed)
		chmod(dir, (status.st_mode & ALLPERMS) | needed);
}

/* Gets the status of what is at `path`, following no link. Its mode is 0 if there is nothing. */
static struct stat look_at(struct task *t, const char *path)
{
	AUTO_FD int fd = path_open_exact(path, O_PATH | O_NOFOLLOW);
	struct stat status;

	if (fd < 0 && errno == EACCES) {
		open_up(t, path_parent(t, path), S_IXUSR);
		fd = path_open_exact(path, O_PATH | O_NOFOLLOW);
	}
	return fd >= 0 && fstat(fd, &status) == 0 ? status : (struct stat){ .st_mode = 0 };
}

static bool is_undone(const char *name)
{
	const char *ending = strstr(name, UNDONE);

	return ending && !ending[strlen(UNDONE) + strspn(ending + strlen(UNDONE), "-" DIGITS)];
}

/* Adds the files and links at or beneath `path` to the keys of `found`. */
static void find_files(struct task *t, const char *path, json_object *found)
{
	const mode_t mode = look_at(t, path).st_mode;

	if (mode && !S_ISDIR(mode))
		put(found, path, NULL);
	if (!S_ISDIR(mode))
		return;
	open_up(t, path, S_IRUSR | S_IXUSR);
	DIR *dir = opendir(path);

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
		    !is_undone(entry->d_name))
			find_files(t, path_join(t, path, entry->d_name), found);
	if (dir)
		closedir(dir);
}

/* A link in the place of a directory such as .cursor or .git would lead a reader elsewhere. */
static void find_on_the_way(struct task *t, const struct plan *plan, const char *path,
			    json_object *found)
{
	const char *root = path_within_any(path, plan->writable);
	const char *dotted = root ? strstr(path + strlen(root), "/.") : NULL;

	for (const char *end = dotted; end && (end = strchr(end + 1, '/'));) {
		const char *dir = task_printf(t, "%.*s", (int)(end - path), path);
		const mode_t mode = look_at(t, dir).st_mode;

		if (mode && !S_ISDIR(mode))
			put(found, dir, NULL);
	}
}

static json_object *find_all(struct task *t, const struct originals *originals)
{
	json_object *found = task_object(t);

	for (size_t i = 0; i < json_count(originals->paths); i++) {
		find_on_the_way(t, originals->plan, json_string_at(originals->paths, i), found);
		find_files(t, json_string_at(originals->paths, i), found);
	}
	return found;
}

/* Returns false if there is a file that cannot be read. */
static bool read_version(struct task *t, const char *path, struct version *version)
{
	const struct stat status = look_at(t, path);
	char target[PATH_MAX];

	*version = (struct version){ S_ISDIR(status.st_mode) ? 0 : status.st_mode, status.st_uid,
				     status.st_gid };
	if (S_ISLNK(status.st_mode)) {
		const ssize_t len = readlink(path, target, sizeof(target));

		buf_add(&version->content, target, len > 0 ? (size_t)len : 0);
	}
	if (!S_ISREG(status.st_mode))
		return true;
	AUTO_FD int fd = path_open_exact(path, O_RDONLY | O_NONBLOCK);

	return fd >= 0 && buf_read(&version->content, fd, MAX_BYTES);
}

static void free_originals(void *pointer)
{
	struct originals *originals = pointer;

	for (int i = 0; i < json_object_object_length(originals->saved); i++)
		buf_free(&originals->versions[i].content);
	free(originals->versions);
}

struct originals *revert_prepare(struct task *t, const struct plan *plan, bool masked)
{
	struct originals *originals = task_alloc(t, 1, sizeof(*originals));

	*originals = (struct originals){ plan, task_array(t), task_object(t),
					 .log_start = lseek(plan->undo_log, 0, SEEK_END) };
	task_own(t, originals, free_originals);
	for (size_t i = 0; i < json_count(plan->protected_paths); i++) {
		const char *path = json_string_at(plan->protected_paths, i);

		if (!path_within_any(path, plan->hidden) &&
		    !(masked && path_within_any(path, plan->frozen)))
			push_string(originals->paths, path);
	}
	const json_object *found = find_all(t, originals);

	originals->versions =
		xcalloc((size_t)json_object_object_length(found) + 1, sizeof(struct version));
	json_object_object_foreach(found, path, nothing) {
		const int index = json_object_object_length(originals->saved);

		(void)nothing;
		put_int(originals->saved, path, index);
		if (!read_version(t, path, &originals->versions[index]) ||
		    (originals->bytes += originals->versions[index].content.len) > MAX_BYTES) {
			task_set_error(t, E_ISOLATION_UNAVAILABLE,
				       "cannot keep a copy of %s, to undo a change to it: %s", path,
				       originals->bytes > MAX_BYTES || errno == EFBIG
					       ? "the protected files hold more than 64 MiB"
					       : strerror(errno));
			task_set_hint(t, "Make it readable, or move it out of the repository.");
			return NULL;
		}
	}
	return originals;
}

/* Returns a digest that is the same for two versions of a file if they would run the same. */
static struct sha256 digest(const char *path, const struct version *version)
{
	const char *name = strrchr(path, '/');
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%s%c%o\n", path, '\0', version->mode & (S_IFMT | S_IXUSR | S_IWOTH));
	if (S_ISREG(version->mode) && text_equal(name, "/config") && strstr(path, ".git/"))
		git_config_strip_branches(buf_str(&version->content), version->content.len, &text);
	else
		buf_add(&text, buf_str(&version->content), version->content.len);
	return sha256_of(text.data, text.len);
}

/* Makes sure that `dir` is a directory that we can write in, whatever has been put there. */
static int open_directory(struct task *t, const char *dir)
{
	const mode_t mode = look_at(t, dir).st_mode;

	if (!S_ISDIR(mode)) {
		AUTO_FD int parent = open_directory(t, path_parent(t, dir));

		if (mode)
			unlinkat(parent, strrchr(dir, '/') + 1, 0);
	}
	open_up(t, dir, S_IRWXU);
	return path_make_exact(dir);
}

static bool set_aside(struct task *t, int dir, const char *name)
{
	struct stat status;

	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return errno == ENOENT;
	for (int number = 1; number < 1000; number++) {
		const char *aside = number == 1 ? task_printf(t, "%s" UNDONE, name)
						: task_printf(t, "%s" UNDONE "-%d", name, number);

		if (faccessat(dir, aside, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
		    renameat(dir, name, dir, aside) != 0)
			continue;
		/* A hook may run all that is executable in its directory. */
		return !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR) ||
		       status.st_nlink > 1 ||
		       fchmodat(dir, aside, status.st_mode & DEFFILEMODE, 0) == 0 || errno == EPERM;
	}
	return file_remove_tree(dir, name);
}

static bool put_back(struct task *t, const char *path, const struct version *version)
{
	const char *name = strrchr(path, '/') + 1;
	AUTO_FD int dir = open_directory(t, path_parent(t, path));

	if (dir < 0 || !set_aside(t, dir, name))
		return false;
	if (S_ISLNK(version->mode))
		return symlinkat(buf_str(&version->content), dir, name) == 0;
	if (!S_ISREG(version->mode))
		return true;
	AUTO_FD int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || !write_all(fd, buf_str(&version->content), version->content.len) ||
	    fchmod(fd, version->mode & ACCESSPERMS) != 0)
		return false;
	/* Only root could give it to its owner, and not in every tier; so it must stay usable. */
	return fchown(fd, version->owner, version->group) == 0 || version->owner == geteuid() ||
	       fchmod(fd, (version->mode & ACCESSPERMS) | S_IROTH) == 0;
}

/*
 * Undoes one change, if there is one. Another command in this repository may have planted the
 * version that we saved, and been undone since. `log` says so, with a "-" before the digest of each
 * version that was set aside, and a "+" before that of each that was put back.
 */
static bool undo_one(struct task *t, const struct originals *originals, const char *path,
		     const char *log)
{
	static const struct version none = { 0 };
	const json_object *index = get(originals->saved, path);
	const struct version *saved =
		index ? &originals->versions[json_object_get_int(index)] : &none;
	struct version now;
	const bool is_read = read_version(t, path, &now);
	const struct sha256 is = digest(path, &now);
	struct sha256 was = digest(path, saved);

	buf_free(&now.content);
	const bool was_planted = strstr(log, task_printf(t, "-%s", was.hex));

	if (is_read && (was_planted ? strstr(log, task_printf(t, "+%s", is.hex)) != NULL
				    : text_equal(is.hex, was.hex)))
		return false;
	if (was_planted)
		was = digest(path, saved = &none);
	if (!put_back(t, path, saved))
		task_warn(t, "%s could not be put back, so check it yourself: %s.", path,
			  strerror(errno));
	dprintf(originals->plan->undo_log, "-%s\n+%s\n", is.hex, was.hex);
	return true;
}

void revert_changes(struct task *t, struct originals *originals)
{
	const int log_fd = originals->plan->undo_log;
	json_object *changed = NULL, *paths = task_array(t);
	AUTO_BUF struct buf log = { 0 };

	if (flock(log_fd, LOCK_EX) != 0 || lseek(log_fd, originals->log_start, SEEK_SET) < 0 ||
	    !buf_read(&log, log_fd, MAX_BYTES))
		buf_resize(&log, 0);
	json_object *found = find_all(t, originals);

	put_all(found, originals->saved);
	json_object_object_foreach(found, key, nothing) {
		(void)nothing;
		push_string(paths, key);
	}
	json_sort_strings(
		paths); /* so that a link goes before the files whose directory it replaced */
	for (size_t i = 0; i < json_count(paths); i++) {
		if (!undo_one(t, originals, json_string_at(paths, i), buf_str(&log)))
			continue;
		changed = changed ? changed : put_array(t->result, "revertedFiles");
		if (json_count(changed) < MAX_REPORTED)
			push_string(changed, json_string_at(paths, i));
	}
	flock(log_fd, LOCK_UN);
}
