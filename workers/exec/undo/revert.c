#include "workers/exec/undo/revert.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "workers/exec/confine/git.h"
#include "workers/exec/confine/protected.h"
#include "workers/exec/undo/originals.h"

#define MAX_BYTES MIB(64)
#define UNDONE ".undone"

enum {
	MAX_REPORTED = 32
};

struct revert {
	const struct plan *plan;
	bool masked;
	struct originals *originals;
	json_object *at_start; /* for each file that this command found, its digest */
	json_object *reverted; /* the paths that have been put back */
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

/* Whether we have set a file aside. A hook may run all that is executable in its directory. */
static bool is_undone(const char *path, mode_t mode)
{
	const char *ending = strstr(strrchr(path, '/'), UNDONE);

	return ending && !ending[strlen(UNDONE) + strspn(ending + strlen(UNDONE), "-" DIGITS)] &&
	       !(S_ISREG(mode) && mode & S_IXUSR);
}

/*
 * Adds the file or link at `path` to the keys of `found`; in a tree, those beneath it too. There a
 * .git counts as one file, since Git stops working if a new one is left without its configuration.
 */
static void find_files(struct task *t, const char *path, bool is_tree, json_object *found)
{
	const mode_t mode = look_at(t, path).st_mode;
	const bool is_git = text_equal(strrchr(path, '/'), "/.git");

	if (!mode || is_undone(path, mode))
		return;
	/* On the way to a protected file, only a link or a .git file leads a reader elsewhere. */
	if (is_tree ? !S_ISDIR(mode) || is_git : S_ISLNK(mode) || (is_git && !S_ISDIR(mode))) {
		path_put(found, path, NULL);
		return;
	}
	if (!is_tree)
		return;
	open_up(t, path, S_IRUSR | S_IXUSR);
	DIR *dir = opendir(path);

	for (const struct dirent *entry; (entry = file_next_entry(dir));)
		find_files(t, path_join(t, path, entry->d_name), true, found);
	if (dir)
		closedir(dir);
}

/*
 * Finds the files at the keys of `paths`, but for those that this command is not shown, and for the
 * keys of `absent`, which may be NULL.
 */
static void find_all(struct task *t, const struct plan *plan, const json_object *paths,
		     const json_object *absent, bool is_tree, json_object *found)
{
	json_object_object_foreach(paths, path, value) {
		(void)value;
		if (!json_object_object_get_ex(absent, path, NULL) &&
		    path_within_any(path, plan->writable) && !path_within_any(path, plan->hidden))
			find_files(t, path, is_tree, found);
	}
}

/* Returns false if there is a file that cannot be read. The task owns the content. */
static bool read_version(struct task *t, const char *path, struct version *version)
{
	const struct stat status = look_at(t, path);
	AUTO_FD int fd =
		S_ISREG(status.st_mode) ? path_open_exact(path, O_RDONLY | O_NONBLOCK) : -1;
	AUTO_BUF struct buf content = { 0 };
	const ssize_t len = S_ISLNK(status.st_mode)
				    ? readlink(path, buf_reserve(&content, PATH_MAX), PATH_MAX)
				    : 0;

	if (len > 0)
		buf_resize(&content, (size_t)len);
	*version = (struct version){ status.st_mode, status.st_uid, status.st_gid, "" };
	if (S_ISREG(status.st_mode) && (fd < 0 || !buf_read(&content, fd, MAX_BYTES)))
		return false;
	version->len = content.len;
	version->content =
		memcpy(task_alloc(t, content.len + 1, 1), buf_str(&content), content.len);
	return true;
}

/* Returns a digest that is the same for two versions of a file if they would run the same. */
static struct sha256 digest(const char *path, const struct version *version)
{
	const char *name = strrchr(path, '/');
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%o\n", version->mode & (S_IFMT | S_IXUSR | S_IWOTH));
	if (S_ISREG(version->mode) && text_equal(name, "/config") && strstr(path, ".git/"))
		git_config_strip_branches(version->content, version->len, &text);
	else
		buf_add(&text, version->content, version->len);
	return sha256_of(text.data, text.len);
}

/* A mount vanishes when the user replaces what it covers, which is likely while an agent runs. */
static bool is_frozen(const struct revert *r, const char *path)
{
	return r->masked && !r->plan->agent && path_within_any(path, r->plan->frozen);
}

/* Returns, as keys, those of the plan's `paths` that no mount protects. */
static json_object *unmasked(struct task *t, const struct revert *r, const json_object *paths)
{
	json_object *kept = task_object(t);

	for (size_t i = 0; i < json_count(paths); i++)
		if (!is_frozen(r, json_string_at(paths, i)) &&
		    !path_within_any(json_string_at(paths, i), r->plan->hidden))
			path_put(kept, json_string_at(paths, i), NULL);
	return kept;
}

static bool record_files(struct task *t, struct revert *r, const json_object *found)
{
	size_t bytes = 0;

	json_object_object_foreach(found, path, nothing) {
		struct version version;

		(void)nothing;
		if (!read_version(t, path, &version) || (bytes += version.len) > MAX_BYTES)
			return fail(t, E_ISOLATION_UNAVAILABLE,
				    "cannot keep a copy of %s, to undo a change to it: %s", path,
				    bytes > MAX_BYTES || errno == EFBIG
					    ? "the protected files hold more than 64 MiB"
					    : strerror(errno)) ||
			       with_hint(t, "Make it readable, or move it out of the repository.");
		originals_add(t, r->originals, ORIGINAL_FILE, path, &version);
		path_put(r->at_start, path, json_new_string(digest(path, &version).hex));
	}
	return true;
}

static void record_paths(struct task *t, struct revert *r, enum original_kind kind,
			 const json_object *paths)
{
	json_object_object_foreach(paths, path, nothing) {
		(void)nothing;
		originals_add(t, r->originals, kind, path, NULL);
	}
}

/* Finds the files that are now at the paths of a record. */
static void find_recorded(struct task *t, const struct plan *plan, const struct originals *record,
			  json_object *found)
{
	find_all(t, plan, record->paths[ORIGINAL_WAY], NULL, false, found);
	find_all(t, plan, record->paths[ORIGINAL_TREE], NULL, true, found);
}

/* Much time may have passed, in which the user may have changed the files, so this only warns. */
static void warn_of_killed_command(struct task *t, const struct plan *plan,
				   const struct originals *record)
{
	json_object *found = task_object(t);
	AUTO_BUF struct buf names = { 0 };
	size_t count = 0;

	find_recorded(t, plan, record, found);
	put_all(found, record->paths[ORIGINAL_FILE]);
	json_object_object_foreach(found, path, nothing) {
		struct version now;

		(void)nothing;
		if (read_version(t, path, &now) &&
		    !text_equal(digest(path, &now).hex,
				digest(path, originals_get(record, path)).hex) &&
		    ++count <= MAX_REPORTED)
			buf_join(&names, ", ", path);
	}
	if (count > 0)
		task_warn(t,
			  "An earlier command was killed before its changes could be undone. Check "
			  "these protected files, which have changed since it started: %s%s.",
			  names.data,
			  count > MAX_REPORTED
				  ? task_printf(t, ", and %zu more", count - MAX_REPORTED)
				  : "");
}

void revert_cancel(struct task *t, const struct revert *r)
{
	originals_take_turn(r->originals);
	originals_leave(t, r->originals);
}

struct revert *revert_prepare(struct task *t, const struct plan *plan, bool masked)
{
	struct revert *r = task_alloc(t, 1, sizeof(*r));
	json_object *found = task_object(t);

	/* No other command sees what happens in an overlay. */
	*r = (struct revert){ plan, masked,
			      originals_join(t, plan->is_overlaid ? -1 : plan->originals),
			      task_object(t), task_array(t) };
	const json_object *ways = unmasked(t, r, plan->protected_ways),
			  *trees = unmasked(t, r, plan->protected_paths),
			  *absent = protected_still_absent(plan);

	find_recorded(t, r->plan, r->originals, found);
	find_all(t, plan, ways, absent, false, found);
	find_all(t, plan, trees, absent, true, found);
	if (r->originals->abandoned)
		warn_of_killed_command(t, plan, r->originals->abandoned);
	if (record_files(t, r, found)) {
		record_paths(t, r, ORIGINAL_TREE, trees);
		record_paths(t, r, ORIGINAL_WAY, ways);
	}
	if (!originals_publish(r->originals))
		task_set_error(t, error_of_errno(errno, E_ISOLATION_UNAVAILABLE),
			       "cannot keep a copy of the protected files in %s: %s", plan->caches,
			       strerror(errno));
	if (t->error.code == E_NONE)
		return r;
	revert_cancel(t, r);
	return NULL;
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
		return !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR) ||
		       status.st_nlink > 1 ||
		       fchmodat(dir, aside, status.st_mode & DEFFILEMODE, 0) == 0 || errno == EPERM;
	}
	return file_remove_tree(dir, name);
}

/* Makes sure that `dir` is a directory that we can write in, whatever has been put there. */
static int open_directory(struct task *t, const char *dir)
{
	const mode_t mode = look_at(t, dir).st_mode;

	if (!S_ISDIR(mode)) {
		AUTO_FD int parent = open_directory(t, path_parent(t, dir));

		if (mode && !set_aside(t, parent, strrchr(dir, '/') + 1))
			return -1;
	}
	open_up(t, dir, S_IRWXU);
	return path_make_exact(dir);
}

static bool put_back(struct task *t, const char *path, const struct version *version)
{
	const char *name = strrchr(path, '/') + 1;
	AUTO_FD int dir = open_directory(t, path_parent(t, path));

	if (dir < 0 || !set_aside(t, dir, name))
		return false;
	if (S_ISLNK(version->mode))
		return symlinkat(version->content, dir, name) == 0;
	if (!S_ISREG(version->mode))
		return true;
	AUTO_FD int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || !write_all(fd, version->content, version->len) ||
	    fchmod(fd, version->mode & ACCESSPERMS) != 0)
		return false;
	/* Only root could give it to its owner, and not in every tier; so it must stay usable. */
	return fchown(fd, version->owner, version->group) == 0 || version->owner == geteuid() ||
	       fchmod(fd, (version->mode & ACCESSPERMS) | S_IROTH) == 0;
}

static void undo(struct task *t, const struct revert *r, const char *path,
		 const struct version *version)
{
	if (!put_back(t, path, version))
		task_warn(t, "%s could not be put back, so check it yourself: %s.", path,
			  strerror(errno));
	if (json_count(r->reverted) < MAX_REPORTED)
		path_add(r->reverted, path);
}

/* Whether a file went with a linked worktree, which the user may remove while a command runs. */
static bool went_with_worktree(struct task *t, const char *path)
{
	static const char *const names[] = { "/.git", "/commondir", "/config.worktree", NULL };

	return text_in(strrchr(path, '/'), names) && !look_at(t, path_parent(t, path)).st_mode;
}

/* Whether a read-only mount covers `path` now, so that a change to it is the user's. */
static bool is_mounted_read_only(struct task *t, const char *path)
{
	AUTO_FD int fd = path_open_exact(path, O_PATH | O_NOFOLLOW);
	struct statvfs mount;

	if (fd < 0)
		return errno == ENOENT && is_mounted_read_only(t, path_parent(t, path));
	return fstatvfs(fd, &mount) == 0 && mount.f_flag & ST_RDONLY;
}

/*
 * Whether a file is not as it should be. What this command found there may have been planted by an
 * earlier one, or written by the user. While an earlier one runs, that is left for it to undo.
 */
static bool has_changed(const struct revert *r, const char *path, bool earlier_one_runs)
{
	AUTO_TASK struct task t = task_new();
	const char *at_start = get_string(r->at_start, path);
	struct version now;

	if (r->masked && (r->plan->agent || earlier_one_runs) && is_mounted_read_only(&t, path))
		return false;
	if (!read_version(&t, path, &now))
		return true;
	const struct sha256 is = digest(path, &now);

	return !text_equal(is.hex, digest(path, originals_get(r->originals, path)).hex) &&
	       !(earlier_one_runs && (at_start ? text_equal(is.hex, at_start) : !now.mode)) &&
	       !went_with_worktree(&t, path);
}

/* Sets aside what Git would obey in a new submodule, which even `git status` enters. */
static void undo_submodules(struct task *t, const struct revert *r)
{
	const struct plan *plan = r->plan;
	json_object *found = task_array(t);

	for (size_t i = 0; i < json_count(plan->checkouts); i++)
		if (!is_frozen(r, git_dir_of(t, json_string_at(plan->checkouts, i))))
			git_find_submodules(t, json_string_at(plan->checkouts, i), found);
	for (size_t i = 0; i < json_count(found); i++) {
		const char *path = json_string_at(found, i);

		if (!json_has_string(plan->submodules, path) &&
		    path_within_any(path, plan->writable) && look_at(t, path).st_mode)
			undo(t, r, path, &(struct version){ 0 });
	}
}

/* A worktree that was added during the run must still take its settings from the repository. */
static void undo_new_worktrees(struct task *t, const struct revert *r)
{
	static const char common[] = "../..\n";
	const struct version usual = { S_IFREG | 0644, geteuid(), getegid(), common,
				       sizeof(common) - 1 };
	const json_object *dirs = git_find_worktree_dirs(t, r->plan->top);

	for (size_t i = 0; i < json_count(dirs); i++) {
		const char *dir = json_string_at(dirs, i),
			   *pointer = path_join(t, dir, "commondir");
		const char *config = path_join(t, dir, "config.worktree");
		struct version now;

		if (json_has_string(r->plan->protected_paths, pointer) ||
		    json_has_string(r->plan->protected_paths, dir))
			continue;
		if (S_ISLNK(look_at(t, dir).st_mode) && !is_undone(dir, S_IFLNK))
			undo(t, r, dir, &(struct version){ 0 });
		/* Without a commondir, Git takes the directory for a whole repository. */
		if (look_at(t, path_join(t, dir, "objects")).st_mode &&
		    !look_at(t, pointer).st_mode)
			undo(t, r, pointer, &usual);
		if (!read_version(t, pointer, &now) ||
		    (now.len > 0 && !(S_ISREG(now.mode) && text_equal(now.content, common))))
			undo(t, r, pointer, &usual);
		if (look_at(t, config).st_mode)
			undo(t, r, config, &(struct version){ 0 });
	}
}

/* Other commands then wait, until this one leaves or ends its turn. */
static void undo_all(struct task *t, const struct revert *r)
{
	const bool earlier_one_runs = originals_take_turn(r->originals);
	json_object *found = task_object(t), *paths = task_array(t);

	find_recorded(t, r->plan, r->originals, found);
	json_object_object_foreach(r->originals->paths[ORIGINAL_FILE], recorded, version) {
		(void)version;
		if (path_within_any(recorded, r->plan->writable) &&
		    !path_within_any(recorded, r->plan->hidden))
			path_put(found, recorded, NULL);
	}
	json_object_object_foreach(found, key, nothing) {
		(void)nothing;
		path_append(paths, key);
	}
	/* In this order, a link goes before the files whose directory it replaced. */
	json_sort_strings(paths);
	for (size_t i = 0; i < json_count(paths); i++)
		if (has_changed(r, json_string_at(paths, i), earlier_one_runs))
			undo(t, r, json_string_at(paths, i),
			     originals_get(r->originals, json_string_at(paths, i)));
	undo_submodules(t, r);
	if (r->plan->agent)
		undo_new_worktrees(t, r);
}

void revert_sweep(const struct revert *r)
{
	AUTO_TASK struct task t = task_new();

	undo_all(&t, r);
	originals_end_turn(r->originals);
}

void revert_changes(struct task *t, const struct revert *r)
{
	undo_all(t, r);
	originals_leave(t, r->originals);
	json_object *reported =
		json_count(r->reverted) > 0 ? put_array(t->result, "revertedFiles") : NULL;

	for (size_t i = 0; i < json_count(r->reverted); i++)
		push_string(reported, json_string_at(r->reverted, i));
}
