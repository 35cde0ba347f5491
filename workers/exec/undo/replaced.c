#include "workers/exec/undo/replaced.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"

#define MAX_BYTES ((off_t)MIB(32))
#define MIN_FILE_BYTES ((off_t)KIB(16)) /* what a smaller file counts as, to bound their number */

enum {
	MAX_REPORTED = 32
};

struct candidate {
	const char *path;
	off_t size;
	bool is_new;
};

struct replaced {
	struct task *t;
	const struct plan *plan;
	struct buf candidates; /* of struct candidate, until replaced_choose() */
	json_object *no_room;  /* paths, as keys */
	json_object *names;    /* of the first copies of files that are not new */
	int64_t count, dropped;
	const char *first_lost; /* a file that is not new, and got no copy */
};

struct replaced *replaced_new(struct task *t, const struct plan *plan)
{
	struct replaced *r = task_alloc(t, 1, sizeof(*r));

	*r = (struct replaced){ t, plan, .no_room = task_object(t), .names = task_array(t) };
	/* Without a private root, the command could write there, as it can wherever we can. */
	if (plan->replaced)
		file_remove_contents(plan->replaced_dir, ".");
	return r;
}

void replaced_expect(struct replaced *r, const char *path, off_t size, bool is_new)
{
	const struct candidate file = { path, MAX(size, MIN_FILE_BYTES), is_new };

	buf_add(&r->candidates, &file, sizeof(file));
}

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *first = a, *second = b;

	return first->is_new != second->is_new ? first->is_new - second->is_new
	       : first->size != second->size   ? (first->size < second->size ? -1 : 1)
					       : strcmp(first->path, second->path);
}

void replaced_choose(struct replaced *r)
{
	struct candidate *files = (void *)r->candidates.data;
	const size_t count = r->candidates.len / sizeof(*files);
	off_t room = MAX_BYTES;

	if (count > 0)
		qsort(files, count, sizeof(*files), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		if (files[i].size <= room)
			room -= files[i].size;
		else
			path_put(r->no_room, files[i].path, NULL);
	}
	buf_free(&r->candidates);
}

/* The copy is never executable, and only the user can read it. */
static bool copy_file(const char *path, int dir, const char *name)
{
	AUTO_FD int from = path_open_exact(path, O_RDONLY | O_NONBLOCK);
	struct stat status;

	if (from < 0 && errno == EACCES && chmod(path, S_IRUSR | S_IWUSR) == 0)
		from = path_open_exact(path, O_RDONLY | O_NONBLOCK);
	if (from < 0 || fstat(from, &status) != 0)
		return false;
	AUTO_FREE char *parent = xstrdup(name);

	if (!home_make_dirs(dir, dirname(parent), 0700))
		return false;
	AUTO_FD int to =
		openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	return to >= 0 && file_copy(to, from, 0, status.st_size);
}

bool replaced_keep(struct replaced *r, const char *path, bool is_new)
{
	const char *name = path + strlen(r->plan->top) + 1;

	if (!r->plan->replaced || json_object_object_get_ex(r->no_room, path, NULL)) {
		r->dropped++;
		if (!is_new && !r->first_lost)
			r->first_lost = path;
		return true;
	}
	if (!copy_file(path, r->plan->replaced_dir, name))
		return false;
	r->count++;
	if (!is_new && json_count(r->names) < MAX_REPORTED)
		push_string(r->names, name);
	return true;
}

void replaced_report(const struct replaced *r)
{
	if (r->first_lost)
		task_warn(r->t,
			  "%s changed while the command ran, and was put back. No copy of the "
			  "changed version was kept, since %s.",
			  r->first_lost,
			  r->plan->replaced ? "one command's copies may take only 32 MiB"
					    : "the state directory cannot be written");
	if (r->count == 0)
		return;
	json_object *report = put_object(r->t->result, "replacedFiles");

	put_string(report, "directory", r->plan->replaced);
	put(report, "files", json_object_get(r->names));
	put_int(report, "count", r->count);
	put_int(report, "notKept", r->dropped);
}
