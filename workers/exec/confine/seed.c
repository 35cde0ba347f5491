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
#include "ipc/base/text.h"
#include "policy/enforce/places.h"

#define DRAFT ".pgsandbox-draft"
#define INSTALL_RECORD "maven-metadata-local.xml"

/* Packages never change, so they are linked. Tools rewrite their indexes, so those are copied. */
static const char *const linked[] = { "crate", "zip",  "mod",	 "info", "ziphash", "jar",
				      "pom",   "sha1", "module", "pack", "idx",	    NULL };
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

/* Removes the links to packages that the user has deleted since, so that they can be fetched. */
static void remove_dead_links(DIR *dir)
{
	for (const struct dirent *entry; (entry = readdir(dir));) {
		DIR *inner = entry->d_type == DT_DIR && !is_dot(entry)
				     ? open_folder(dirfd(dir), entry->d_name)
				     : NULL;

		if (inner) {
			remove_dead_links(inner);
			closedir(inner);
		} else if (entry->d_type == DT_LNK &&
			   faccessat(dirfd(dir), entry->d_name, F_OK, 0) != 0 && errno == ENOENT) {
			unlinkat(dirfd(dir), entry->d_name, 0);
		}
	}
}

/*
 * `path` is that of `from`, for the links' targets. What the user has built with `mvn install` is
 * copied too, since the next install writes over it.
 */
static void seed_folder(const char *path, DIR *from, int to, bool is_installed)
{
	is_installed = is_installed || faccessat(dirfd(from), INSTALL_RECORD, F_OK, 0) == 0;
	for (const struct dirent *entry; (entry = readdir(from));) {
		const char *name = entry->d_name;

		if (is_dot(entry) || ends_in(name, skipped))
			continue;
		AUTO_FREE char *source = xasprintf("%s/%s", path, name);
		DIR *inner = entry->d_type != DT_REG ? open_folder(dirfd(from), name) : NULL;

		if (inner) {
			mkdirat(to, name, 0777);
			AUTO_FD int target =
				openat(to, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

			if (target >= 0)
				seed_folder(source, inner, target, is_installed);
			closedir(inner);
		} else if (is_installed || !ends_in(name, linked) || strstr(name, "SNAPSHOT") ||
			   (symlinkat(source, to, name) != 0 && errno != EEXIST)) {
			copy_if_newer(dirfd(from), to, name);
		}
	}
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
	json_object_object_foreach(plan->seeds, name, value) {
		const char *source =
			task_printf(t, "%s%s", plan->seed_prefix, json_object_get_string(value));
		const char *target = places_substitute(t, name);
		DIR *from = open_folder(AT_FDCWD, source);
		DIR *to = from && target && home_make_dirs(AT_FDCWD, target, 0777)
				  ? open_folder(AT_FDCWD, target)
				  : NULL;

		/* Parallel runs take turns, so that none starts with half a cache. */
		if (to && flock(dirfd(to), LOCK_EX) == 0) {
			remove_dead_links(to);
			seed_folder(source, from, dirfd(to), false);
		}
		if (to)
			closedir(to);
		if (from)
			closedir(from);
	}
}
