#include "workers/exec/confine/seed.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/places.h"

#define DRAFT ".pgsandbox-draft"
#define SEEDED ".pgsandbox-seeded" /* marks a cache that has links, in case their source goes */
#define INSTALL_RECORD "maven-metadata-local.xml"

/* Packages never change, so they are linked. Tools rewrite their indexes, so those are copied. */
static const char *const linked[] = { "crate", "zip", "mod",  "info",	"ziphash",
				      "jar",   "pom", "sha1", "module", NULL };
/* Locks, unfinished downloads, and Maven's notes that tie a package to the user's own mirror. */
static const char *const skipped[] = { "lock", "lck",	      "part",	      "partial",
				       "tmp",  "lastUpdated", "repositories", NULL };

static bool ends_in(const char *name, const char *const *extensions)
{
	const char *dot = strrchr(name, '.');

	return dot && text_in(dot + 1, extensions);
}

static bool is_dot(const struct dirent *entry)
{
	return text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..");
}

static DIR *open_folder(int dir, const char *name)
{
	const int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}

static void copy_if_newer(int from, int to, const char *name)
{
	struct stat theirs, ours;

	if (fstatat(from, name, &theirs, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(theirs.st_mode) ||
	    (fstatat(to, name, &ours, AT_SYMLINK_NOFOLLOW) == 0 &&
	     ours.st_mtime >= theirs.st_mtime))
		return;
	unlinkat(to, DRAFT, 0);
	AUTO_FD int source = openat(from, name, O_RDONLY | O_CLOEXEC);
	AUTO_FD int draft =
		openat(to, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, theirs.st_mode & 0777);
	const struct timespec times[] = { theirs.st_atim, theirs.st_mtim };

	if (!file_copy(draft, source, 0, theirs.st_size) || futimens(draft, times) != 0 ||
	    renameat(to, DRAFT, to, name) != 0)
		unlinkat(to, DRAFT, 0);
}

/*
 * Removes the links to packages that the user has deleted since, so that they can be fetched. The
 * subfolders that the user still has, in `theirs`, are left to their own turn.
 */
static void remove_dead_links(int parent, const char *name, int theirs)
{
	DIR *dir = open_folder(parent, name);

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (entry->d_type == DT_LNK && faccessat(dirfd(dir), entry->d_name, F_OK, 0) != 0 &&
		    errno == ENOENT)
			unlinkat(dirfd(dir), entry->d_name, 0);
		else if (entry->d_type == DT_DIR && !is_dot(entry) &&
			 faccessat(theirs, entry->d_name, F_OK, 0) != 0)
			remove_dead_links(dirfd(dir), entry->d_name, -1);
	}
	if (dir)
		closedir(dir);
}

/* Has a Git repository borrow the objects in `path`. Links would not do: Cargo's clone omits them.
 */
static void borrow_objects(const char *path, int objects)
{
	mkdirat(objects, "info", 0777);
	mkdirat(objects, "pack", 0777);
	unlinkat(objects, DRAFT, 0);
	AUTO_FD int draft = openat(objects, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (dprintf(draft, "%s\n", path) > 0)
		renameat(objects, DRAFT, objects, "info/alternates");
}

static int make_folder(int dir, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	const int fd = openat(dir, name, flags);

	return fd >= 0 || mkdirat(dir, name, 0777) != 0 ? fd : openat(dir, name, flags);
}

static bool has_time(int fd, struct timespec time)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_mtim.tv_sec == time.tv_sec &&
	       status.st_mtim.tv_nsec == time.tv_nsec;
}

/*
 * `path` is that of `from`, for the links' targets. A folder is given its source's time, so its
 * links are known to be complete until either side changes. What the user has built with
 * `mvn install` is copied, since the next install writes over it.
 */
static void seed_folder(const char *path, DIR *from, int to, bool is_installed)
{
	struct stat theirs;

	if (fstat(dirfd(from), &theirs) != 0)
		return;
	const bool has_links = has_time(to, theirs.st_mtim);
	bool is_complete = true;

	if (!has_links)
		remove_dead_links(to, ".", dirfd(from));
	is_installed = is_installed || faccessat(dirfd(from), INSTALL_RECORD, F_OK, 0) == 0;
	for (const struct dirent *entry; (entry = readdir(from));) {
		const char *name = entry->d_name;

		if (is_dot(entry) || ends_in(name, skipped))
			continue;
		AUTO_FREE char *source = xasprintf("%s/%s", path, name);
		DIR *inner = entry->d_type != DT_REG ? open_folder(dirfd(from), name) : NULL;
		AUTO_FD int target = inner ? make_folder(to, name) : -1;

		if (target >= 0 && text_equal(name, "objects") &&
		    faccessat(dirfd(from), "HEAD", F_OK, 0) == 0)
			borrow_objects(source, target);
		else if (target >= 0)
			seed_folder(source, inner, target, is_installed);
		else if (is_installed || !ends_in(name, linked) || strstr(name, "SNAPSHOT"))
			copy_if_newer(dirfd(from), to, name);
		else if (!has_links && symlinkat(source, to, name) != 0 && errno != EEXIST)
			is_complete = false;
		if (inner)
			closedir(inner);
	}
	if (is_complete && !has_links)
		futimens(to, (const struct timespec[]){ theirs.st_atim, theirs.st_mtim });
}

static void seed_cache(const char *source, const char *target)
{
	DIR *from = open_folder(AT_FDCWD, source);
	AUTO_FD int to =
		from && home_make_dirs(AT_FDCWD, target, 0777) ? make_folder(AT_FDCWD, target) : -1;

	/* Parallel runs take turns, so that none starts with half a cache. */
	if (to >= 0 && flock(to, LOCK_EX) == 0) {
		mknodat(to, SEEDED, S_IFREG | 0600, 0);
		seed_folder(source, from, to, false);
	}
	if (from)
		closedir(from);
}

/* Whether the entry is a bare mount point, or a link to what this command may not read. */
static bool is_stand_in(int dir, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type == DT_DIR ||
	    fstatat(dir, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	if (!S_ISLNK(status.st_mode))
		return status.st_mode == S_IFREG && status.st_size == 0;
	AUTO_FD int target =
		openat(dir, entry->d_name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return target < 0 && errno == EACCES;
}

/*
 * A tier shows a file such as ~/.m2/settings.xml by putting something in the cache. Once that file
 * is no longer allowed, the tool would fail on finding it empty or closed.
 */
static void remove_stand_ins(const char *cache)
{
	DIR *dir = open_folder(AT_FDCWD, cache);

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (is_stand_in(dirfd(dir), entry))
			unlinkat(dirfd(dir), entry->d_name, 0);
	if (dir)
		closedir(dir);
}

void seed_caches(struct task *t, const struct plan *plan)
{
	for (size_t i = 0; i < json_count(plan->private_dirs); i++)
		remove_stand_ins(json_string_at(plan->private_dirs, i));
	for (const struct list_rule *rule = exec_seeds; rule->name; rule++) {
		const char *seed = get_string(plan->seeds, rule->name);
		const char *target = places_substitute(t, rule->name);
		const char *mark = target ? path_join(t, target, SEEDED) : NULL;

		/* A command elsewhere in the checkout has no seed, but another may be using it. */
		if (target && seed)
			seed_cache(task_printf(t, "%s%s", plan->seed_prefix, seed), target);
		else if (mark && path_exists(mark) && plan_repo_has(t, plan, rule->when) &&
			 unlink(mark) == 0)
			remove_dead_links(AT_FDCWD, target, -1);
	}
}
