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

static bool remove_tree(int dir, const char *name, int depth);

/* Empties a directory through its descriptor, since its owner could swap it for a link. */
static bool remove_contents(int dir, const char *name, int depth)
{
	DIR *entries = open_to_empty(dir, name);

	if (!entries)
		return false;
	const int inside = dirfd(entries);
	const int refusal = depth > MAX_DEPTH			  ? ELOOP
			    : depth > 0 && is_mount_point(inside) ? EXDEV
								  : 0;
	int cause = refusal;

	for (const struct dirent *entry; !refusal && (entry = file_next_entry(entries));)
		if (!remove_tree(inside, entry->d_name, depth + 1) && cause == 0)
			cause = errno;
	closedir(entries);
	errno = cause;
	return cause == 0;
}

static bool remove_tree(int dir, const char *name, int depth)
{
	if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
		return true;
	return errno == EISDIR && remove_contents(dir, name, depth) &&
	       unlinkat(dir, name, AT_REMOVEDIR) == 0;
}

bool file_remove_tree(int dir, const char *name)
{
	return remove_tree(dir, name, 1);
}

bool file_remove_contents(int dir, const char *name)
{
	return remove_contents(dir, name, 0);
}
