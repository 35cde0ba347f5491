#include "workers/exec/confine/caches.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/sha256.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"

#define EXPIRED "~"
#define REPLACED "replaced"
#define KEPT_BYTES ((int64_t)MIB(1024)) /* of replaced files, once they are a day old */

enum {
	DAY_S = 24 * 3600,
	KEPT_DAYS = 30,
	KEPT_RUNS = 30, /* whose replaced files stay */
};

/* Returns the repository's folder in the state directory, or NULL. Its time is its last use. */
static const char *lasting_folder(struct task *t, const char *top)
{
	const char *state = top ? home_state_dir(t) : NULL;
	const char *folder = state ? task_printf(t, "%s/" STATE_COMMAND_CACHES "/%.32s", state,
						 sha256_of(top, strlen(top)).hex)
				   : NULL;

	return folder && home_make_dirs(AT_FDCWD, folder, 0700) &&
			       utimensat(AT_FDCWD, folder, NULL, 0) == 0
		       ? path_resolve(t, folder)
		       : NULL;
}

/* Makes a folder for this run's replaced files, or returns NULL. Their names sort by age. */
static const char *make_replaced_folder(struct task *t, const char *lasting)
{
	const char *parent = path_join(t, lasting, REPLACED);
	const time_t now = time(NULL);
	char stamp[32] = "";
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	return home_make_dirs(AT_FDCWD, parent, 0700)
		       ? mkdtemp(task_printf(t, "%s/%s-XXXXXX", parent, stamp))
		       : NULL;
}

void caches_plan(struct task *t, struct plan *plan, bool lasts)
{
	const char *lasting =
		lasts ? lasting_folder(t, plan->base.top ? plan->base.origin : plan->top) : NULL;

	plan->caches = lasting ? lasting : plan->run_dir;
	plan->replaced = lasting && plan->keeps_repo ? make_replaced_folder(t, lasting) : NULL;
	if (plan->replaced)
		plan->replaced_dir = task_own_fd(t, open(plan->replaced, O_PATH | O_CLOEXEC));
	plan->originals = task_own_fd(t, open(path_join(t, plan->caches, "originals"),
					      O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
}

json_object *caches_make(struct task *t, const struct plan *plan, const char *tier)
{
	json_object *caches = task_object(t);

	for (const struct list_rule *rule = exec_caches; rule->name; rule++) {
		const char *name = rule->name + strlen("~/");
		const char *usual = path_resolve(t, path_join(t, plan->home, name));
		const char *own = task_printf(t, "%s/%s/%s", plan->caches, tier, name);

		if (!path_within_any(usual, plan->writable) &&
		    !json_has_string(plan->readable, usual) && !path_within(plan->home, usual) &&
		    (path_exists(own) || home_make_dirs(AT_FDCWD, own, 0700)))
			put_string(caches, name, own);
	}
	return caches;
}

/* Takes the size of a file or a tree from `room`. Returns false as soon as that is used up. */
static bool take_room(int parent, const char *name, int64_t *room)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return true;
	*room -= status.st_size;
	const int fd =
		S_ISDIR(status.st_mode)
			? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
			: -1;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	for (const struct dirent *entry; *room >= 0 && (entry = file_next_entry(dir));)
		take_room(fd, entry->d_name, room);
	if (dir)
		closedir(dir);
	return *room >= 0;
}

void caches_remove_replaced(struct task *t, const struct plan *plan)
{
	const char *parent = path_parent(t, plan->replaced);
	DIR *dir = opendir(parent);
	json_object *others = task_array(t);
	int64_t room = KEPT_BYTES;
	struct stat status;

	for (const struct dirent *entry; (entry = file_next_entry(dir));)
		if (!text_equal(entry->d_name, strrchr(plan->replaced, '/') + 1))
			path_append(others, path_join(t, parent, entry->d_name));
	if (dir)
		closedir(dir);
	json_sort_strings(others);
	for (size_t newer = 0; newer < json_count(others); newer++) {
		const char *folder = json_string_at(others, json_count(others) - 1 - newer);
		int64_t left = room;

		if (newer < KEPT_RUNS &&
		    (lstat(folder, &status) != 0 || time(NULL) - status.st_mtime < DAY_S))
			continue;
		if (newer < KEPT_RUNS && take_room(AT_FDCWD, folder, &left))
			room = left;
		else
			file_remove_tree(AT_FDCWD, folder);
	}
}

json_object *caches_expire(struct task *t, const struct plan *plan)
{
	const char *parent = path_parent(t, plan->caches);
	DIR *dir = plan->caches == plan->run_dir ? NULL : opendir(parent);
	json_object *expired = task_array(t);
	struct stat status;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *path = path_join(t, parent, entry->d_name);
		const char *aside = task_printf(t, "%s" EXPIRED, path);

		/* The new name keeps a cache that is half removed from being used. */
		if (fnmatch(STATE_COMMAND_CACHE_NAME EXPIRED, entry->d_name, 0) == 0)
			path_append(expired, path);
		else if (fnmatch(STATE_COMMAND_CACHE_NAME, entry->d_name, 0) == 0 &&
			 lstat(path, &status) == 0 &&
			 time(NULL) - status.st_mtime > (time_t)KEPT_DAYS * DAY_S &&
			 rename(path, aside) == 0)
			path_append(expired, aside);
	}
	if (dir)
		closedir(dir);
	return expired;
}
