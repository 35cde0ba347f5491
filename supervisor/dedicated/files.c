#include "supervisor/dedicated/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/text.h"

#define CHUNK MIB(256) /* between checks for a cancellation */

enum {
	MAX_DEPTH = 16 /* Postgres needs 4 */
};

struct copy {
	int cancel_fd;
	uint64_t bytes;
};

/* copy_file_range() makes a reflink where the file system can. */
static bool copy_file(struct copy *c, int to, int from, off_t size)
{
	for (ssize_t copied = 0; size > 0; size -= copied) {
		errno = ECANCELED;
		if (size > (off_t)MIB(1) && fd_readable(c->cancel_fd, 0))
			return false;
		errno = EIO; /* if it has shrunk */
		if ((copied = copy_file_range(from, NULL, to, NULL, CHUNK, 0)) <= 0)
			return false;
		c->bytes += (uint64_t)copied;
	}
	return true;
}

static bool copy_entry(struct copy *c, int to_dir, int from_dir, const char *name, int depth);

/* Copies what a directory holds, and closes `from`. */
static bool copy_directory(struct copy *c, int to, int from, int depth)
{
	static const char *const left_out[] = { ".", "..", "pg_stat_statements.stat", NULL };
	DIR *entries = fdopendir(from);
	bool copied = entries != NULL;

	for (const struct dirent *entry; copied && (errno = 0, entry = readdir(entries));)
		copied = text_in(entry->d_name, left_out) ||
			 copy_entry(c, to, from, entry->d_name, depth + 1);
	const int cause = errno;

	if (entries)
		closedir(entries);
	errno = cause;
	return copied && cause == 0;
}

static bool copy_entry(struct copy *c, int to_dir, int from_dir, const char *name, int depth)
{
	AUTO_FD int from = openat(from_dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FD int to = -1;
	struct stat status;

	if (from < 0 || fstat(from, &status) != 0)
		return false;
	if (S_ISREG(status.st_mode))
		return (to = openat(to_dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >=
			       0 &&
		       copy_file(c, to, from, status.st_size);
	errno = ELOOP;
	return depth < MAX_DEPTH && mkdirat(to_dir, name, 0700) == 0 &&
	       (to = openat(to_dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
	       copy_directory(c, to, take_fd(&from), depth);
}

bool files_copy_data(struct task *t, int to, int from, int cancel_fd, uint64_t *bytes)
{
	struct copy c = { cancel_fd, 0 };

	if (!copy_entry(&c, to, from, "data", 0))
		return fail(t, error_of_errno(errno, E_DEDICATED_UNAVAILABLE),
			    "cannot copy the data directory: %s", strerror(errno));
	*bytes += c.bytes;
	return true;
}

bool files_can_reflink(int dir)
{
	AUTO_FD int from = openat(dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	AUTO_FD int to = openat(dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	return from >= 0 && write_all(from, "x", 1) && ioctl(to, FICLONE, from) == 0;
}
