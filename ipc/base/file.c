#include "ipc/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/text.h"

enum {
	MAX_DEPTH = 256
};

bool file_replace(int dir, const char *name, const char *draft, mode_t mode, const void *data,
		  size_t len)
{
	AUTO_FD int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return false;
	if (write_all(fd, data, len) && fsync(fd) == 0 && renameat(dir, draft, dir, name) == 0)
		return true;
	const int cause = errno;

	unlinkat(dir, draft, 0);
	errno = cause;
	return false;
}

bool file_copy(int to, int from, off_t offset, off_t len)
{
	for (const off_t end = offset + len; offset < end;) {
		const ssize_t sent = sendfile(to, from, &offset, (size_t)(end - offset));

		if (sent == 0)
			errno = EIO;
		if (sent <= 0)
			return false;
	}
	return true;
}

const struct dirent *file_next_entry(DIR *dir)
{
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			return entry;
	return NULL;
}

/*
 * Opens a directory so that it can be emptied. Restores the owner's permissions if they are
 * missing, as they are in Go's module cache.
 */
static DIR *open_to_empty(int dir, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_FD int fd = openat(dir, name, flags);
	struct stat status;

	if (fd < 0 && errno == EACCES && fchmodat(dir, name, S_IRWXU, 0) == 0)
		fd = openat(dir, name, flags);
	if (fd < 0 || fstat(fd, &status) != 0)
		return NULL;
	if ((status.st_mode & S_IRWXU) != S_IRWXU)
		fchmod(fd, S_IRWXU);
	DIR *entries = fdopendir(fd);

	if (entries)
		take_fd(&fd);
	return entries;
}

static bool is_mount_point(int dir)
{
	struct stat own, parent;

	return fstat(dir, &own) != 0 || fstatat(dir, "..", &parent, 0) != 0 ||
	       own.st_dev != parent.st_dev;
}

/* The directory at which a removal began. */
struct top {
	int dir;
	unsigned moved; /* 0 until a directory is moved up into it; then the next one's number */
};

/* Each level takes a descriptor, so what lies too deep is moved up, and removed from there. */
static bool move_up(int dir, const char *name, struct top *top)
{
	for (unsigned number = top->moved;; number++) {
		char fresh[32];

		snprintf(fresh, sizeof(fresh), "deep-%u", number);
		if (renameat(dir, name, top->dir, fresh) == 0) {
			top->moved = number + 1;
			return true;
		}
		if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
			return false;
	}
}

static bool remove_entries(DIR *entries, int depth, struct top *top);

static bool remove_entry(int dir, const char *name, int depth, struct top *top)
{
	if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
		return true;
	DIR *entries = errno == EISDIR ? open_to_empty(dir, name) : NULL;

	if (!entries)
		return false;
	if (is_mount_point(dirfd(entries))) {
		closedir(entries);
		errno = EXDEV;
		return false;
	}
	if (depth > MAX_DEPTH) {
		closedir(entries);
		return move_up(dir, name, top);
	}
	return remove_entries(entries, depth, top) && unlinkat(dir, name, AT_REMOVEDIR) == 0;
}

/*
 * Empties a directory through its descriptor, since its owner could swap it for a link, and closes
 * it. `top` is NULL where the removal begins.
 */
static bool remove_entries(DIR *entries, int depth, struct top *top)
{
	struct top own = { dirfd(entries), 0 };
	int cause = 0;

	do {
		cause = 0;
		own.moved = 0;
		for (const struct dirent *entry; (entry = file_next_entry(entries));)
			if (!remove_entry(own.dir, entry->d_name, depth + 1, top ? top : &own) &&
			    cause == 0)
				cause = errno;
		if (own.moved > 0)
			rewinddir(entries);
	} while (own.moved > 0);
	closedir(entries);
	errno = cause;
	return cause == 0;
}

bool file_remove_tree(int dir, const char *name)
{
	return remove_entry(dir, name, 1, NULL);
}

bool file_remove_contents(int dir, const char *name)
{
	DIR *entries = open_to_empty(dir, name);

	return entries && remove_entries(entries, 0, NULL);
}
