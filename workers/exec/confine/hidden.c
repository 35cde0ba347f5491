#include "workers/exec/confine/hidden.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/path_settings.h"
#include "policy/enforce/places.h"
#include "workers/exec/confine/scan.h"

#define MAX_SETTINGS_BYTES MIB(1)

void hidden_add(struct task *t, struct plan *plan, const char *path)
{
	const char *real = path_resolve(t, path);
	struct stat status;

	/* Never hide /dev/null or /dev/fd/63, which a setting may lead to. */
	if ((path_within(real, "/dev") && !path_within(real, "/dev/shm")) ||
	    path_within(real, "/proc"))
		return;
	if (!path_is_barred(real)) {
		if (!text_equal(real, path) && path_exists(real))
			path_find_links(t, path, plan->secret_links);
		path_add(plan->hidden, real);
		return;
	}
	/*
	 * The path is beneath a directory that cannot be searched. If that directory is ours, hide
	 * it: one command may have closed it, for the next to open again.
	 */
	while (path_is_barred(real))
		real = path_parent(t, real);
	if (lstat(real, &status) == 0 && status.st_uid == geteuid())
		path_add(plan->hidden, real);
}

static void find_private_files(struct task *t, const char *path, json_object *found)
{
	DIR *dir = opendir(path);
	struct stat status;

	for (const struct dirent *entry; (entry = file_next_entry(dir));) {
		if (entry->d_type == DT_LNK ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		if (!(status.st_mode & (S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH)))
			path_append(found, path_join(t, path, entry->d_name));
		else if (S_ISDIR(status.st_mode))
			find_private_files(t, path_join(t, path, entry->d_name), found);
	}
	if (dir)
		closedir(dir);
}

json_object *hidden_find_root_only(struct task *t)
{
	json_object *found = task_array(t);

	if (geteuid() == 0)
		find_private_files(t, "/etc", found);
	return found;
}

bool hidden_plan(struct task *t, struct plan *plan)
{
	const char *const named[] = { getenv("PGSANDBOX_CONFIG"), getenv(SEALED_ADMIN_URL_FILE) };
	const char *state = home_state_dir(t), *file = NULL;
	json_object *paths = places_expand(t, exec_hidden);

	if (!state || !settings_read_hidden(t, plan->repo, paths))
		return false;
	path_add(paths, state);
	for (char **tls = launch_limits.tls_files; tls && *tls; tls++)
		path_add(paths, *tls);
	for (size_t i = 0; i < COUNT_OF(named); i++)
		if (!text_blank(named[i]) && (file = home_expand(t, named[i])))
			path_add(paths, file);
	for (size_t i = 0; i < json_count(paths); i++)
		hidden_add(t, plan, json_string_at(paths, i));
	push_all(plan->hidden, plan->root_only);
	return t->error.code == E_NONE;
}

static void find_files(struct task *t, struct plan *plan, const char *dir,
		       const struct list_rule *rule, json_object *found)
{
	for (; rule->name; rule++) {
		const char *path = path_join(t, dir, rule->name);

		if (json_object_object_get_ex(plan->absent, path, NULL))
			continue;
		if (access(path, F_OK) == 0)
			path_add(found, path);
		else if (errno == EACCES)
			hidden_add(t, plan, path);
	}
}

/* Finds the settings files that are readable by themselves, such as mise's or an allowed .bashrc.
 */
static void find_single_files(const struct plan *plan, json_object *found)
{
	struct stat status;

	for (size_t i = 0; i < json_count(plan->readable); i++) {
		const char *path = json_string_at(plan->readable, i);

		if (!path_within(path, "/etc") && !path_within(path, "/run") &&
		    stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    !(status.st_mode & S_IXUSR) && (size_t)status.st_size < MAX_SETTINGS_BYTES)
			path_add(found, path);
	}
}

bool hidden_add_config_files(struct task *t, struct plan *plan, const json_object *folders)
{
	json_object *all = task_array(t), *real = task_array(t), *secret = task_array(t);

	for (size_t i = 0; i < json_count(folders); i++) {
		find_files(t, plan, json_string_at(folders, i), exec_protected, all);
		find_files(t, plan, json_string_at(folders, i), exec_setting_files, all);
	}
	find_single_files(plan, all);
	for (size_t i = 0; i < json_count(all); i++)
		path_append(real, path_resolve(t, json_string_at(all, i)));
	if (!scan_for_admin_urls(t, real, secret))
		return false;
	for (size_t i = 0; i < json_count(all); i++)
		if (json_has_string(secret, json_string_at(real, i)))
			hidden_add(t, plan, json_string_at(all, i));
	return true;
}

/* A path that does not exist stays hidden only where the command could not create it. */
void hidden_finish(struct task *t, struct plan *plan)
{
	json_object *kept = task_array(t);

	json_sort_strings(plan->hidden);
	for (size_t i = 0; i < json_count(plan->hidden); i++) {
		const char *path = json_string_at(plan->hidden, i);

		if (!path_within_any(path, kept) &&
		    (path_exists(path) || !path_within_any(path, plan->writable)))
			path_append(kept, path);
	}
	plan->hidden = kept;
	kept = task_array(t);
	for (size_t i = 0; i < json_count(plan->secret_links); i++) {
		const char *link = json_string_at(plan->secret_links, i);

		if (path_within_any(link, plan->writable) && !path_within_any(link, plan->hidden))
			path_append(kept, link);
	}
	plan->secret_links = kept;
}
