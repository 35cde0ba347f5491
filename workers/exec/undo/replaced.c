#include "workers/exec/undo/replaced.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"

#define MAX_COPIED_BYTES ((off_t)MIB(1024)) /* so that the reply is not held up for long */
#define SPARE_BYTES MIB(64)		    /* left free, since Postgres may use that disk too */

enum {
	MAX_REPORTED = 32
};

struct replaced {
	struct task *t;
	const struct plan *plan;
	json_object *names; /* of the first kept files that are not new */
	int64_t count, bytes, copied_bytes;
	json_object *left; /* for each reason, the paths of the files that could not be kept */
};

struct replaced *replaced_new(struct task *t, const struct plan *plan)
{
	struct replaced *r = task_alloc(t, 1, sizeof(*r));

	*r = (struct replaced){ t, plan, task_array(t), .left = task_object(t) };
	/* Without a private root, the command could write there, as it can wherever we can. */
	if (plan->replaced)
		file_remove_contents(plan->replaced_dir, ".");
	return r;
}

/* A file with a second name is not moved, since it could still be changed by that name. */
static bool move_file(const struct replaced_file *file, int dir, const char *name)
{
	if (!file->may_move || file->status->st_nlink > 1 ||
	    renameat2(file->dir, strrchr(file->path, '/') + 1, dir, name, RENAME_NOREPLACE) != 0)
		return false;
	AUTO_FD int moved = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	fchmod(moved, S_IRUSR | S_IWUSR); /* as for a copy; another user's file keeps its mode */
	return true;
}

static bool is_unchanged(const char *path, const struct stat *was)
{
	struct stat is;

	return lstat(path, &is) == 0 && is.st_ino == was->st_ino && is.st_size == was->st_size &&
	       is.st_mtim.tv_sec == was->st_mtim.tv_sec &&
	       is.st_mtim.tv_nsec == was->st_mtim.tv_nsec;
}

/* Returns NULL, or why there is no copy. A copy is never executable, and only the user's. */
static const char *copy_file(const struct replaced_file *file, int dir, const char *name)
{
	AUTO_FD int from = path_open_exact(file->path, O_RDONLY | O_NONBLOCK);

	if (from < 0 && errno == EACCES && chmod(file->path, S_IRUSR | S_IWUSR) == 0)
		from = path_open_exact(file->path, O_RDONLY | O_NONBLOCK);
	AUTO_FD int to =
		from < 0 ? -1 : openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (to < 0)
		return strerror(errno);
	const char *why = !file_copy(to, from, 0, file->status->st_size) ? strerror(errno)
			  : !is_unchanged(file->path, file->status) ? "they are still being written"
								    : NULL;

	if (why)
		unlinkat(dir, name, 0);
	return why;
}

/* Returns NULL, or why the file could not be kept. */
static const char *move_or_copy(struct replaced *r, const struct replaced_file *file,
				const char *name)
{
	const int dir = r->plan->replaced_dir;
	const off_t size = file->status->st_size;
	AUTO_FREE char *parent = xstrdup(name);

	if (!r->plan->replaced)
		return "the state directory cannot be written";
	if (!home_make_dirs(dir, dirname(parent), 0700))
		return strerror(errno);
	if (move_file(file, dir, name))
		return NULL;
	if (size > MAX_COPIED_BYTES - r->copied_bytes)
		return "one command's copies may take only 1 GiB";
	if (home_lacks_room(dir, (size_t)size + SPARE_BYTES))
		return "the state directory's disk is nearly full";
	r->copied_bytes += size;
	return copy_file(file, dir, name);
}

bool replaced_keep(struct replaced *r, const struct replaced_file *file)
{
	const char *name = file->path + strlen(r->plan->top) + 1;
	const char *why = move_or_copy(r, file, name);

	if (why) {
		push_string(get(r->left, why) ? get(r->left, why) : put_array(r->left, why),
			    file->path);
		return false;
	}
	r->count++;
	r->bytes += file->status->st_size;
	if (!file->is_new && json_count(r->names) < MAX_REPORTED)
		push_string(r->names, name);
	return true;
}

static void warn_of_left(struct task *t, const char *why, const json_object *paths)
{
	const size_t count = json_count(paths);
	AUTO_BUF struct buf names = { 0 };

	for (size_t i = 0; i < count && i < MAX_REPORTED; i++)
		buf_join(&names, ", ", json_string_at(paths, i));
	if (count > MAX_REPORTED)
		buf_printf(&names, ", and %zu more", count - MAX_REPORTED);
	task_warn(t,
		  "The repository is not as it was. These files changed while the command ran, "
		  "and were left as they are, since no copy could be kept (%s): %s.",
		  why, buf_str(&names));
}

void replaced_report(const struct replaced *r)
{
	json_object_object_foreach(r->left, why, paths)
		warn_of_left(r->t, why, paths);
	if (r->count == 0)
		return;
	json_object *report = put_object(r->t->result, "replacedFiles");

	put_string(report, "directory", r->plan->replaced);
	put(report, "files", json_object_get(r->names));
	put_int(report, "count", r->count);
	put_int(report, "bytes", r->bytes);
}
