#include "workers/exec/confine/domain.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/landlock.h"

enum {
	RIGHTS_RUN = RIGHT_READ_FILE | RIGHT_EXECUTE,
	RIGHTS_WRITE = (RIGHTS_FILES | RIGHT_CONNECT_UNIX) & ~(RIGHT_MAKE_CHAR | RIGHT_MAKE_BLOCK),
};

/* The rights to give to a tree, and the paths in it that do not get them. */
struct grant {
	struct task *t;
	int ruleset;
	uint64_t rights;
	const json_object *excluded;
	const struct plan *plan;
};

/*
 * Whether a file is a hard link to a hidden one. Landlock's rules bind to inodes, so a rule for the
 * link would open the hidden path too.
 */
static bool is_link_to_secret(const struct plan *plan, const struct stat *status)
{
	struct stat secret;

	for (size_t i = 0;
	     !S_ISDIR(status->st_mode) && status->st_nlink > 1 && i < json_count(plan->hidden); i++)
		if (stat(json_string_at(plan->hidden, i), &secret) == 0 &&
		    secret.st_dev == status->st_dev && secret.st_ino == status->st_ino)
			return true;
	return false;
}

/* Grants the rights to a file or a whole tree, and closes `opened`, which may be -1. */
static bool allow_whole(const struct grant *grant, int opened)
{
	AUTO_FD int fd = opened;
	struct stat status;

	return fd < 0 || fstat(fd, &status) != 0 || S_ISLNK(status.st_mode) ||
	       is_link_to_secret(grant->plan, &status) ||
	       landlock_allow_fd(grant->t, grant->ruleset, fd, S_ISDIR(status.st_mode),
				 grant->rights);
}

/* Returns the names in `dir` that are excluded, or have an excluded path beneath them. */
static json_object *entries_toward_excluded(const struct grant *grant, const char *dir)
{
	const size_t skipped = text_equal(dir, "/") ? 1 : strlen(dir) + 1;
	json_object *names = task_array(grant->t);

	for (size_t i = 0; i < json_count(grant->excluded); i++) {
		const char *path = json_string_at(grant->excluded, i);

		if (path_within(path, dir))
			path_add(names,
				 task_printf(grant->t, "%.*s", (int)strcspn(path + skipped, "/"),
					     path + skipped));
	}
	return names;
}

/* Grants the rights to all beneath `path` that is not excluded, entry by entry where need be. */
static bool allow_tree(const struct grant *grant, const char *path)
{
	if (path_within_any(path, grant->excluded))
		return true;
	const json_object *partial = entries_toward_excluded(grant, path);

	if (json_count(partial) == 0)
		return allow_whole(grant, path_open_exact(path, O_PATH));
	const int fd = path_open_exact(path, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	bool allowed = true;

	for (const struct dirent *entry; allowed && (entry = file_next_entry(dir));)
		if (entry->d_type != DT_LNK && !json_has_string(partial, entry->d_name))
			allowed = allow_whole(
				grant, openat(fd, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	if (dir)
		closedir(dir);
	/* Descend by name, since a directory such as /home may be searchable but not readable. */
	for (size_t i = 0; allowed && i < json_count(partial); i++)
		allowed = allow_tree(grant, path_join(grant->t, path, json_string_at(partial, i)));
	return allowed;
}

static bool allow_trees(struct grant grant, uint64_t rights, const json_object *excluded,
			const json_object *paths)
{
	grant.rights = rights;
	grant.excluded = excluded;
	for (size_t i = 0; i < json_count(paths); i++)
		if (!allow_tree(&grant, json_string_at(paths, i)))
			return false;
	return true;
}

/*
 * A mask vanishes if its file is replaced from outside, so Landlock hides our own secrets as well.
 * That takes a rule for each neighbour, which is too slow for the system's files in /etc.
 */
static bool backs_up_mask(const struct plan *plan, const char *path)
{
	return !path_within_any(path, plan->writable) && path_within_any(path, plan->readable) &&
	       !json_has_string(plan->root_only, path) &&
	       (path_exists(path) || !path_within(path, "/etc"));
}

bool domain_enter(struct task *t, const struct plan *plan, bool masked)
{
	json_object *unreadable = task_array(t), *unwritable = task_array(t);
	json_object *readable = task_array(t), *writable = task_array(t), *listed = task_array(t);
	AUTO_FD int ruleset = -1;

	for (size_t i = 0; i < json_count(plan->hidden); i++) {
		const char *path = json_string_at(plan->hidden, i);

		if (!masked || backs_up_mask(plan, path))
			path_append(unreadable, path);
	}
	push_all(unwritable, unreadable);
	push_all(unwritable, masked ? NULL : plan->programs);
	push_all(readable, plan->readable);
	push_all(readable, plan->writable);
	push_string(readable, "/proc");
	json_object_object_foreach(plan->seeds, cache, seed) {
		(void)cache;
		path_append(readable, task_printf(t, "%s%s", plan->seed_prefix,
						  json_object_get_string(seed)));
	}
	push_all(listed, readable);
	push_string(listed, masked ? "/" : "/dev");
	push_all(writable, plan->writable);
	for (const struct list_rule *rule = exec_devices; rule->name; rule++)
		path_append(writable, rule->name);
	if (!landlock_begin(t, RIGHTS_FILES | RIGHT_CONNECT_UNIX, &ruleset))
		return false;
	const struct grant grant = { t, ruleset, .plan = plan };
	json_object *no_devices = task_array(t);

	push_all(no_devices, unreadable);
	push_string(no_devices, "/dev");
	return allow_trees(grant, RIGHT_READ_DIR, NULL, listed) &&
	       allow_trees(grant, RIGHTS_RUN, no_devices, readable) &&
	       allow_trees(grant, RIGHTS_WRITE, unwritable, writable) &&
	       allow_trees(grant, RIGHTS_WRITE, NULL, plan->private_dirs) &&
	       (!plan->replaced ||
		landlock_allow_fd(t, ruleset, plan->replaced_dir, true, RIGHTS_WRITE)) &&
	       allow_trees(grant, RIGHT_CONNECT_UNIX, unreadable, plan->sockets) &&
	       landlock_enforce(t, ruleset);
}

bool domain_nest(struct task *t, bool denies_tcp)
{
	AUTO_FD int ruleset = -1;

	/* Every layer denies moving files between directories, unless it says otherwise. */
	return landlock_abi() < LANDLOCK_MIN_ABI ||
	       (landlock_begin(t, RIGHT_REFER | (denies_tcp ? RIGHT_CONNECT_TCP : 0), &ruleset) &&
		landlock_allow(t, ruleset, "/", RIGHT_REFER) && landlock_enforce(t, ruleset));
}
