#include "workers/exec/confine/root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "workers/exec/confine/agent.h"
#include "workers/exec/confine/home.h"
#include "workers/exec/confine/masks.h"
#include "workers/exec/confine/mount.h"
#include "workers/exec/confine/overlay.h"

/* Where the user's own downloads are, since the repository's caches take their usual places. */
#define SEED_PREFIX "/.seeds"
/* Not the user's own home, so that the agent can rename no directory above another mount. */
#define AGENT_HOME "/.agent"

enum kind {
	KIND_WRITE, /* where two rows have one target, the first kind wins */
	KIND_READ,
	KIND_DEVICE,
	KIND_PRIVATE, /* a directory of the command's own, in place of a shared one */
	KIND_EMPTY,   /* holds only the mount points of other rows */
};

struct row {
	const char *target; /* as the command sees it */
	const char *source; /* NULL for a new tmpfs */
	enum kind kind;
	int clone;
	bool is_in_cache; /* where an earlier command may have put something in its way */
};

struct table {
	struct row *rows;
	size_t count;
};

static bool cannot(struct task *t, const char *what, const char *path)
{
	return fail(t, E_ISOLATION_UNAVAILABLE, "cannot %s %s: %s", what, path, strerror(errno));
}

static void add_row(struct table *table, const char *target, const char *source, enum kind kind)
{
	table->rows = xrealloc(table->rows, table->count + 1, sizeof(*table->rows));
	table->rows[table->count++] = (struct row){ target, source, kind, -1 };
}

static void add_in_place(struct table *table, const json_object *paths, enum kind kind)
{
	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i);
		const bool is_device = kind == KIND_WRITE && path_within(path, "/dev") &&
				       !path_within(path, "/dev/shm");

		if (path_exists(path))
			add_row(table, path, path, is_device ? KIND_DEVICE : kind);
	}
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *first = a, *second = b;
	const int order = strcmp(first->target, second->target);

	return order ? order : (int)first->kind - (int)second->kind;
}

/* Whether a row adds nothing to `above`, the nearest row that holds its target. */
static bool is_needless(const struct row *row, const struct row *above)
{
	const bool is_shown = above->source && text_equal(above->source, above->target);

	return text_equal(row->target, above->target) || (is_shown && row->kind == KIND_EMPTY) ||
	       (is_shown && row->kind == KIND_READ && text_equal(row->source, row->target)) ||
	       (above->kind == KIND_WRITE && row->kind != KIND_DEVICE &&
		!path_within(row->target, SEED_PREFIX));
}

/* Sorts the rows so that each follows those above it, and drops the needless ones. */
static void sort_rows(struct table *table)
{
	size_t kept = 1;

	qsort(table->rows, table->count, sizeof(*table->rows), compare_rows);
	for (size_t i = 1; i < table->count; i++) {
		size_t above = kept - 1;

		while (!path_within(table->rows[i].target, table->rows[above].target))
			above--;
		table->rows[i].is_in_cache = table->rows[above].kind == KIND_PRIVATE &&
					     table->rows[above].source &&
					     table->rows[i].kind == KIND_READ;
		if (!is_needless(&table->rows[i], &table->rows[above]))
			table->rows[kept++] = table->rows[i];
	}
	table->count = kept;
}

static void list_rows(struct task *t, const struct plan *plan, const json_object *caches,
		      struct table *table)
{
	static const char *const temporary[] = { "/tmp", "/var/tmp", "/dev/shm" };
	struct stat status;

	add_row(table, "/", NULL, KIND_EMPTY);
	add_row(table, plan->home, NULL, KIND_EMPTY);
	add_in_place(table, plan->writable, KIND_WRITE);
	add_in_place(table, plan->readable, KIND_READ);
	add_in_place(table, plan->sockets, KIND_READ);
	for (const struct list_rule *rule = exec_devices; rule->name; rule++)
		if (lstat(rule->name, &status) == 0 && S_ISCHR(status.st_mode) &&
		    !text_equal(rule->name, "/dev/ptmx"))
			add_row(table, rule->name, rule->name, KIND_DEVICE);
	for (size_t i = 0; i < COUNT_OF(temporary); i++)
		add_row(table, temporary[i], NULL, KIND_PRIVATE);
	json_object_object_foreach(caches, name, dir) {
		add_row(table, path_resolve(t, path_join(t, plan->home, name)),
			json_object_get_string(dir), KIND_PRIVATE);
	}
	json_object_object_foreach(plan->seeds, cache, seed) {
		(void)cache;
		add_row(table,
			task_printf(t, "%s%s", plan->seed_prefix, json_object_get_string(seed)),
			json_object_get_string(seed), KIND_READ);
	}
	if (plan->agent)
		add_row(table, AGENT_HOME, plan->agent->home, KIND_PRIVATE);
	task_own(t, table->rows, free);
	sort_rows(table);
}

static bool clone_sources(struct task *t, struct plan *plan, struct table *table)
{
	/* A read-only mount still lets a device be written, but not its mode be changed. */
	static const uint64_t flags[] = {
		[KIND_WRITE] = MOUNT_NO_DEVICES,
		[KIND_READ] = MOUNT_NO_DEVICES | MOUNT_READ_ONLY,
		[KIND_DEVICE] = MOUNT_READ_ONLY,
		[KIND_PRIVATE] = MOUNT_NO_DEVICES,
	};

	for (struct row *row = table->rows; row < table->rows + table->count; row++) {
		const char *overlay = plan->keeps_repo && text_equal(row->source, plan->top)
					      ? overlay_mount(t, plan->top, plan->run_dir)
					      : NULL;

		plan->is_overlaid |= overlay != NULL;
		if (row->source &&
		    (row->clone = mount_clone(overlay ? overlay : row->source,
					      MOUNT_NO_SETUID | flags[row->kind])) < 0)
			return cannot(t, "bind", row->source);
	}
	return true;
}

/*
 * Makes a file or a directory at `path`, whichever the clone is; a new file system takes -1. A file
 * gets no mode bits, by which seed.c knows one that was left in a cache.
 */
static bool make_point(struct task *t, const char *path, int clone)
{
	struct stat status;
	const bool is_dir = clone < 0 || (fstat(clone, &status) == 0 && S_ISDIR(status.st_mode));
	AUTO_FD int dir = path_make_exact(is_dir ? path : path_parent(t, path));

	return dir >= 0 &&
	       (is_dir || mknodat(dir, strrchr(path, '/') + 1, S_IFREG, 0) == 0 || errno == EEXIST);
}

static bool attach_row(struct task *t, struct row *row, const char *path)
{
	AUTO_FD int clone = take_fd(&row->clone);

	if (make_point(t, path, clone) &&
	    (clone >= 0 ? mount_attach(clone, path)
			: mount_new("tmpfs", path, MS_NOSUID | MS_NODEV,
				    row->kind == KIND_EMPTY ? "mode=755" : "mode=1777")))
		return true;
	/*
	 * In a home that is shown read-only, a cache that the user lacks has no place. And to fail
	 * for what lies in a cache would let a command choose a weaker tier for the next.
	 */
	return (row->kind == KIND_PRIVATE && errno == EROFS) || row->is_in_cache ||
	       cannot(t, "mount", row->target);
}

/*
 * Makes the first row the root. It is mounted over the run's directory, from which all has been
 * cloned by now. A new /proc is allowed only while the old one can be seen.
 */
static bool change_root(struct task *t, const struct plan *plan, struct row *first)
{
	const char *root = plan->run_dir, *proc = path_join(t, root, "proc");

	if (!attach_row(t, first, root))
		return false;
	/* /proc is read-only, or root could set core_pattern to a program of its own. */
	if (!make_point(t, proc, -1) ||
	    !mount_new("proc", proc, MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return cannot(t, "mount", "/proc");
	return (chdir(root) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
		umount2(".", MNT_DETACH) == 0 && chdir("/") == 0) ||
	       cannot(t, "change the root to", root);
}

/* Returns an object of the links through which the plan's paths were named, and their targets. */
static json_object *read_links(struct task *t, const struct plan *plan, const json_object *caches)
{
	static const char *const standard[][2] = {
		{ "/dev/fd", "/proc/self/fd" },	      { "/dev/stdin", "/proc/self/fd/0" },
		{ "/dev/stdout", "/proc/self/fd/1" }, { "/dev/stderr", "/proc/self/fd/2" },
		{ "/dev/ptmx", "pts/ptmx" },	      { "/var/run", "/run" }
	};
	json_object *paths = task_array(t), *links = task_object(t);

	for (size_t i = 0; i < json_count(plan->spellings); i++)
		path_find_links(t, json_string_at(plan->spellings, i), paths);
	json_object_object_foreach(caches, name, dir) {
		(void)dir;
		path_find_links(t, path_join(t, plan->home, name), paths);
	}
	for (size_t i = 0; i < COUNT_OF(standard); i++)
		put_string(links, standard[i][0], standard[i][1]);
	for (size_t i = 0; i < json_count(paths); i++) {
		char target[PATH_MAX] = "";

		if (readlink(json_string_at(paths, i), target, sizeof(target) - 1) > 0)
			put_string(links, json_string_at(paths, i), target);
	}
	return links;
}

/* A link that exists already came with the directory that holds it. */
static void make_links(struct task *t, const json_object *links)
{
	json_object_object_foreach(links, path, target) {
		AUTO_FD int dir = path_make_exact(path_parent(t, path));

		if (dir < 0 ||
		    symlinkat(json_object_get_string(target), dir, strrchr(path, '/') + 1) != 0)
			continue;
	}
}

static bool mount_terminals(struct task *t)
{
	struct stat status;

	if (!make_point(t, "/dev/pts", -1) ||
	    !mount_new("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=0666"))
		return cannot(t, "mount", "/dev/pts");
	if (lstat("/dev/ptmx", &status) != 0 || S_ISLNK(status.st_mode))
		return true;
	AUTO_FD int clone = mount_clone("/dev/pts/ptmx", MOUNT_NO_SETUID);

	return mount_attach(clone, "/dev/ptmx") || cannot(t, "mount", "/dev/ptmx");
}

/* Makes plan->replaced_dir a mount of its own, so that ".." does not lead to the old root. */
static bool detach_replaced(struct task *t, const struct plan *plan)
{
	if (!plan->replaced)
		return true;
	AUTO_FD int clone = mount_clone(plan->replaced, MOUNT_NO_SETUID | MOUNT_NO_DEVICES);

	return (clone >= 0 && dup3(clone, plan->replaced_dir, O_CLOEXEC) >= 0) ||
	       cannot(t, "bind", plan->replaced);
}

/* The caches are mounted in the user's home, with the toolchains that lie in them. */
static bool link_agent_home(struct task *t, struct plan *plan, const json_object *caches)
{
	json_object *mounted = task_object(t);

	if (!path_exists(AGENT_HOME))
		return fail(t, E_ISOLATION_UNAVAILABLE, "an agent cannot be allowed all of /");
	json_object_object_foreach(caches, name, dir) {
		const char *place = path_resolve(t, path_join(t, plan->home, name));

		(void)dir;
		if (json_has_string(plan->private_dirs, place))
			path_put(mounted, name, json_object_new_string(place));
	}
	home_link(t, plan, AGENT_HOME, mounted);
	return true;
}

bool root_build(struct task *t, struct plan *plan, const json_object *caches)
{
	const json_object *links = read_links(t, plan, caches);
	struct table table = { 0 };

	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
		return cannot(t, "detach the mounts of", "/");
	if (!json_has_string(plan->readable, "/") && !json_has_string(plan->writable, "/"))
		plan->seed_prefix = SEED_PREFIX;
	else
		plan->seeds = task_object(t); /* the machine's own root has no place for them */
	list_rows(t, plan, caches, &table);
	if (!clone_sources(t, plan, &table) || !detach_replaced(t, plan) ||
	    !change_root(t, plan, table.rows))
		return false;
	for (size_t i = 1; i < table.count; i++)
		if (!attach_row(t, &table.rows[i], table.rows[i].target))
			return false;
	for (const struct row *row = table.rows; row < table.rows + table.count; row++)
		if (row->kind == KIND_PRIVATE)
			path_append(plan->private_dirs, row->target);
	make_links(t, links);
	if (!mount_terminals(t))
		return false;
	/* A command that is given no repository still starts in a directory of that name. */
	if (!make_point(t, plan->repo, -1))
		return cannot(t, "make", plan->repo);
	for (const struct row *row = table.rows; row < table.rows + table.count; row++)
		if (row->kind == KIND_EMPTY && !mount_freeze(row->target))
			return cannot(t, "make read-only", row->target);
	return masks_apply(t, plan) && (!plan->agent || link_agent_home(t, plan, caches));
}
