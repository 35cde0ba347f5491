#include "workers/exec/undo/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/exec/undo/replaced.h"

#define LARGE_BYTES ((off_t)MIB(32)) /* past which a changed file is moved rather than copied */

enum {
	NO_DIR = -1,  /* the path starts at the working directory */
	NO_PATH = -1, /* the descriptor is the file's own */
	LOCK_POLL_MS = 10,
};

/* Where a call names the file that it changes. */
static const struct call {
	int number;
	int dir, path; /* the indexes of those arguments */
	bool follows;  /* a link at the end of the path */
	int old_dir, old_path;
	bool moves; /* the file at old_path goes to path, or can be changed by that name too */
} calls[] = {
	{ SYS_openat, 0, 1, true },
	{ SYS_truncate, NO_DIR, 0, true },
	{ SYS_fchmodat, 0, 1, true },
	{ SYS_fchmod, 0, NO_PATH, true },
	{ SYS_utimensat, 0, 1, true },
	{ SYS_mkdirat, 0, 1 },
	{ SYS_mknodat, 0, 1 },
	{ SYS_unlinkat, 0, 1 },
	{ SYS_linkat, 2, 3, false, 0, 1, true },
	{ SYS_symlinkat, 1, 2 },
	{ SYS_renameat2, 2, 3, false, 0, 1, true },
#ifdef SYS_renameat
	{ SYS_renameat, 2, 3, false, 0, 1, true },
#endif
#ifdef SYS_open
	{ SYS_open, NO_DIR, 0, true },
	{ SYS_creat, NO_DIR, 0, true },
	{ SYS_chmod, NO_DIR, 0, true },
	{ SYS_mkdir, NO_DIR, 0 },
	{ SYS_mknod, NO_DIR, 0 },
	{ SYS_rmdir, NO_DIR, 0 },
	{ SYS_unlink, NO_DIR, 0 },
	{ SYS_link, NO_DIR, 1, false, NO_DIR, 0, true },
	{ SYS_symlink, NO_DIR, 1 },
	{ SYS_rename, NO_DIR, 1, false, NO_DIR, 0, true },
#endif
};

/* A path as it was before the command first touched it. */
struct entry {
	char *path;
	struct stat status; /* its mode is 0 if there was nothing */
	off_t offset;	    /* of a file's content or a link's target, in the store */
	bool is_left;	    /* what is there now could not be kept, so it stays */
};

struct journal {
	const struct plan *plan;
	int store;
	json_object *
		known; /* for each entry's path, whether it held something other than a directory */
	struct entry *entries;
	size_t count, room;
	struct replaced *replaced; /* set while the changes are undone */
};

static void free_journal(void *pointer)
{
	struct journal *journal = pointer;

	for (size_t i = 0; i < journal->count; i++)
		free(journal->entries[i].path);
	free(journal->entries);
}

struct journal *journal_new(struct task *t, const struct plan *plan, int cancel_fd,
			    int64_t deadline_ms)
{
	struct journal *journal = task_alloc(t, 1, sizeof(*journal));
	char *store = task_printf(t, "%s/journal-XXXXXX", plan->tmp);
	const int lock = task_own_fd(t, open(plan->top, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	*journal = (struct journal){ plan, task_own_fd(t, mkostemp(store, O_CLOEXEC)),
				     task_object(t) };
	if (journal->store < 0 || unlink(store) != 0) {
		task_set_error(t, error_of_errno(errno, E_ISOLATION_UNAVAILABLE),
			       "cannot make %s: %s", store, strerror(errno));
		return NULL;
	}
	/* A second journal would save the first one's changes, and put them back for good. */
	while (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		if (now_ms() < deadline_ms && !fd_readable(cancel_fd, now_ms() + LOCK_POLL_MS))
			continue;
		task_set_error(t, now_ms() < deadline_ms ? E_CANCELLED : E_COMMAND_TIMEOUT,
			       "the command was waiting for another check in %s to end", plan->top);
		return NULL;
	}
	return task_own(t, journal, free_journal);
}

static bool store_content(const struct journal *journal, struct entry *entry)
{
	char target[PATH_MAX];

	entry->offset = lseek(journal->store, 0, SEEK_END);
	if (S_ISLNK(entry->status.st_mode)) {
		entry->status.st_size = readlink(entry->path, target, sizeof(target) - 1);
		return entry->status.st_size > 0 &&
		       write_all(journal->store, target, (size_t)entry->status.st_size);
	}
	if (!S_ISREG(entry->status.st_mode))
		return true;
	AUTO_FD int fd = path_open_exact(entry->path, O_RDONLY | O_NONBLOCK);

	return fd >= 0 && file_copy(journal->store, fd, 0, entry->status.st_size);
}

/* Records what is at `path`, unless that has been done. Sets errno on failure. */
static bool save(struct journal *journal, const char *path)
{
	if (!path_within(path, journal->plan->top) ||
	    json_object_object_get_ex(journal->known, path, NULL))
		return true;
	struct entry entry = { xstrdup(path) };
	AUTO_FD int fd = path_open_exact(path, O_PATH | O_NOFOLLOW);

	if (fd >= 0 && (fstat(fd, &entry.status) != 0 || !store_content(journal, &entry))) {
		free(entry.path);
		return false;
	}
	if (journal->count == journal->room)
		journal->entries = xrealloc(journal->entries,
					    journal->room = journal->room * 2 + 64, sizeof(entry));
	journal->entries[journal->count++] = entry;
	path_put(journal->known, path,
		 json_object_new_boolean(entry.status.st_mode && !S_ISDIR(entry.status.st_mode)));
	return true;
}

/* Saves all that is beneath `from`, and the same names beneath `to`, where it is about to go. */
static bool save_moved(struct journal *journal, const char *from, const char *to)
{
	const int fd = path_open_exact(from, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	bool saved = save(journal, from) && save(journal, to);

	for (const struct dirent *entry; saved && (entry = file_next_entry(dir));) {
		AUTO_FREE char *old_path = xasprintf("%s/%s", from, entry->d_name);
		AUTO_FREE char *new_path = xasprintf("%s/%s", to, entry->d_name);

		saved = save_moved(journal, old_path, new_path);
	}
	if (dir)
		closedir(dir);
	return saved;
}

/* Returns the absolute path that two arguments of the call name, or NULL. */
static const char *read_path(struct task *t, const struct question *q, int dir_index, int index,
			     bool follows)
{
	const int dir = dir_index == NO_DIR ? AT_FDCWD : (int)q->args[dir_index];
	char given[PATH_MAX + 1] = "";

	if (index == NO_PATH || q->args[index] == 0)
		return path_resolve(t, question_path(t, q, dir, ""));
	if (question_read(q, q->args[index], given, PATH_MAX) <= 0 || !given[0])
		return NULL;
	for (size_t len = strlen(given); len > 1 && given[len - 1] == '/';)
		given[--len] = '\0';
	const char *path = question_path(t, q, dir, given);
	const char *name = strrchr(path, '/') + 1;

	return follows || !name[0] || text_equal(name, ".") || text_equal(name, "..")
		       ? path_resolve(t, path)
		       : path_join(t, path_resolve(t, path_parent(t, path)), name);
}

static bool save_for(struct journal *journal, const struct question *q, const struct call *call)
{
	AUTO_TASK struct task t = task_new();
	const char *path = read_path(&t, q, call->dir, call->path, call->follows);
	const char *old_path =
		call->moves ? read_path(&t, q, call->old_dir, call->old_path, false) : NULL;

	/* Both ways, since a rename can also exchange the two. */
	return !path || (old_path ? save_moved(journal, old_path, path) &&
					    save_moved(journal, path, old_path)
				  : save(journal, path));
}

void journal_answer(struct journal *journal, const struct question *q)
{
	for (size_t i = 0; journal && i < COUNT_OF(calls); i++) {
		if (calls[i].number == q->call && !save_for(journal, q, &calls[i])) {
			question_answer(q, 0, errno ? errno : EIO);
			return;
		}
	}
	question_continue(q);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool has_old_content(const struct journal *journal, const struct entry *entry)
{
	AUTO_FD int fd = path_open_exact(entry->path, O_RDONLY | O_NONBLOCK);
	char now[KIB(16)], before[sizeof(now)];

	for (off_t at = 0; at < entry->status.st_size; at += (off_t)sizeof(now)) {
		const size_t len = MIN(sizeof(now), (size_t)(entry->status.st_size - at));

		if (pread(fd, now, len, at) != (ssize_t)len ||
		    pread(journal->store, before, len, entry->offset + at) != (ssize_t)len ||
		    memcmp(now, before, len) != 0)
			return false;
	}
	return true;
}

/* Whether the file that now `is` at the entry's path holds anything that the undoing would lose. */
static bool has_new_content(const struct journal *journal, const struct entry *entry,
			    const struct stat *is)
{
	if (!S_ISREG(is->st_mode))
		return false;
	if (!S_ISREG(entry->status.st_mode))
		return is->st_size > 0;
	return is->st_size != entry->status.st_size || !has_old_content(journal, entry);
}

/* Keeps a file that is about to be replaced. Returns false if it must be left as it is. */
static bool keep(const struct journal *journal, struct entry *entry, int dir, const struct stat *is,
		 bool may_move)
{
	const struct replaced_file file = { entry->path, dir, is, !entry->status.st_mode,
					    may_move };

	entry->is_left =
		has_new_content(journal, entry, is) && !replaced_keep(journal->replaced, &file);
	return !entry->is_left;
}

/* Removes what is at the entry's path, unless the old file or directory can be kept there. */
static bool clear(struct task *t, const struct journal *journal, struct entry *entry)
{
	const char *name = strrchr(entry->path, '/') + 1;
	AUTO_FD int dir = path_open_exact(path_parent(t, entry->path), O_PATH | O_DIRECTORY);
	const struct stat *was = &entry->status;
	struct stat is;

	if (dir < 0 || fstatat(dir, name, &is, AT_SYMLINK_NOFOLLOW) != 0 ||
	    (S_ISDIR(is.st_mode) && S_ISDIR(was->st_mode)) ||
	    (was->st_mode && !S_ISLNK(is.st_mode) &&
	     (is.st_mode & S_IFMT) == (was->st_mode & S_IFMT) && is.st_ino == was->st_ino))
		return true;
	if (!keep(journal, entry, dir, &is, true))
		return true;
	/* A new directory stays if someone else has put a file in it. */
	return unlinkat(dir, name, S_ISDIR(is.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
	       errno == ENOENT || (errno == ENOTEMPTY && !was->st_mode);
}

/*
 * Writes in place, which keeps the file's owner, its other names, and the descriptors that others
 * hold. Only a large file of our own is moved away and made anew.
 */
static bool restore_file(const struct journal *journal, struct entry *entry, int dir,
			 const char *name)
{
	const struct stat *was = &entry->status;
	const struct timespec times[] = { was->st_atim, was->st_mtim };
	struct stat is;

	if (fstatat(dir, name, &is, AT_SYMLINK_NOFOLLOW) == 0) {
		if (same_time(is.st_ctim, was->st_ctim) && is.st_size == was->st_size)
			return true;
		if (!keep(journal, entry, dir, &is,
			  is.st_size > LARGE_BYTES && was->st_uid == geteuid() &&
				  !home_lacks_room(dir, (size_t)was->st_size)))
			return true;
		if (!(is.st_mode & S_IWUSR) && fchmodat(dir, name, S_IRUSR | S_IWUSR, 0) != 0 &&
		    errno != ENOENT)
			return false;
	}
	AUTO_FD int fd =
		openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0 || !file_copy(fd, journal->store, entry->offset, was->st_size))
		return false;
	/* These fail, and rightly, where another user owns the file. */
	fchmod(fd, was->st_mode & ALLPERMS & ~(mode_t)S_ISUID);
	futimens(fd, times);
	return fchown(fd, was->st_uid, was->st_gid) == 0 || errno == EPERM || errno == EINVAL;
}

static bool restore(struct task *t, const struct journal *journal, struct entry *entry)
{
	const mode_t mode = entry->status.st_mode;
	const char *name = strrchr(entry->path, '/') + 1;
	char target[PATH_MAX] = "";

	if (entry->is_left || (!S_ISDIR(mode) && !S_ISREG(mode) && !S_ISLNK(mode)))
		return true;
	AUTO_FD int dir =
		path_make_exact(S_ISDIR(mode) ? entry->path : path_parent(t, entry->path));

	if (dir < 0 || S_ISDIR(mode))
		return dir >= 0;
	if (S_ISREG(mode))
		return restore_file(journal, entry, dir, name);
	const struct timespec times[] = { entry->status.st_atim, entry->status.st_mtim };

	return pread(journal->store, target, (size_t)entry->status.st_size, entry->offset) > 0 &&
	       symlinkat(target, dir, name) == 0 &&
	       utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

/* While its contents are put back, a directory must be writable, whatever it was or has become. */
static void set_directory_mode(const struct entry *entry, bool is_final)
{
	const mode_t mode = entry->status.st_mode & ALLPERMS;
	AUTO_FD int dir = path_open_exact(entry->path, O_PATH | O_DIRECTORY);
	struct stat is;

	if (dir < 0 || fstat(dir, &is) != 0)
		return;
	if (!is_final && (is.st_mode & S_IRWXU) != S_IRWXU)
		chmod(entry->path, S_IRWXU);
	else if (is_final && S_ISDIR(entry->status.st_mode) && (is.st_mode & ALLPERMS) != mode)
		chmod(entry->path, mode);
}

/* Whether the entry's path is new, and lies beneath no path at which a file is to be put back. */
static bool is_only_added(const struct journal *journal, const struct entry *entry)
{
	AUTO_FREE char *path = xstrdup(entry->path);

	for (char *slash; (slash = strrchr(path, '/'));) {
		*slash = '\0';
		if (get_bool(journal->known, path))
			return false;
	}
	return !entry->status.st_mode;
}

/* Only root can give a file that was made anew back to another user, and not in every tier. */
static void warn_of_owners(struct task *t, const struct journal *journal)
{
	const char *first = NULL;
	size_t count = 0;
	struct stat is;

	for (size_t i = 0; i < journal->count; i++) {
		const struct entry *entry = &journal->entries[i];

		if (entry->status.st_mode && !entry->is_left && lstat(entry->path, &is) == 0 &&
		    is.st_uid != entry->status.st_uid && count++ == 0)
			first = entry->path;
	}
	if (first)
		task_warn(t,
			  "%s%s could not be given back to its owner, and now belongs to the user "
			  "who runs pgsandbox.",
			  first, count > 1 ? task_printf(t, ", like %zu more,", count - 1) : "");
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

void journal_undo(struct task *t, struct journal *journal)
{
	struct entry *entries = journal->entries;
	const struct entry *failed = NULL;
	int cause = 0;

	journal->replaced = replaced_new(t, journal->plan);
	if (journal->count == 0)
		return;
	/* In this order, a directory comes before what it holds. */
	qsort(entries, journal->count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < journal->count; i++)
		set_directory_mode(&entries[i], false);
	for (size_t i = journal->count; i-- > 0;)
		if (!is_only_added(journal, &entries[i]) && !clear(t, journal, &entries[i]))
			failed = &entries[i], cause = errno;
	for (size_t i = 0; i < journal->count; i++)
		if (!restore(t, journal, &entries[i]))
			failed = &entries[i], cause = errno;
	/* What a build added comes last, since it may take all the room for copies, or the time. */
	for (size_t i = journal->count; i-- > 0;)
		if (is_only_added(journal, &entries[i]) && !clear(t, journal, &entries[i]))
			failed = &entries[i], cause = errno;
	for (size_t i = journal->count; i-- > 0;)
		set_directory_mode(&entries[i], true);
	replaced_report(journal->replaced);
	warn_of_owners(t, journal);
	if (failed)
		task_warn(t, "The repository is not as it was: %s could not be put back: %s.",
			  failed->path, strerror(cause));
}
