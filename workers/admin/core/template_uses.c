#include "workers/admin/core/template_uses.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/sha256.h"
#include "ipc/base/text.h"

#define USE "use"
#define USER ".user"

static const char *file(struct task *t, const struct template_files *files, const char *ending)
{
	return task_printf(t, "%s/%s.%s", template_files_lock_folder(t, files), files->name,
			   ending);
}

static const char *use_file(struct task *t, const struct template_files *files,
			    const char *repo_path)
{
	if (!repo_path)
		return file(t, files, USE);
	const struct sha256 hash = sha256_of(repo_path, strlen(repo_path));

	return file(t, files, task_printf(t, "%.16s" USER, hash.hex));
}

/* Truncating sets the time, also of an empty file. */
static void touch(const struct state *state, const char *name)
{
	int fd = openat(state->dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	close_at(&fd);
}

bool template_uses_begin(struct task *t, const struct job *job, const struct template_files *files,
			 const char *repo_path, int *lock)
{
	if (!template_files_share(t, job, files, USE, lock))
		return false;
	touch(files->state, use_file(t, files, NULL));
	if (repo_path)
		touch(files->state, use_file(t, files, repo_path));
	return true;
}

static int try_lock(struct task *t, const struct template_files *files, const char *purpose)
{
	int lock = openat(files->state->dir, file(t, files, purpose),
			  O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	struct stat status;

	if (lock >= 0 && (flock(lock, LOCK_EX | LOCK_NB) != 0 || fstat(lock, &status) != 0 ||
			  status.st_nlink == 0))
		close_at(&lock);
	return lock;
}

int template_uses_exclude(struct task *t, const struct template_files *files)
{
	return try_lock(t, files, USE);
}

int64_t template_uses_last(struct task *t, const struct template_files *files,
			   const char *repo_path)
{
	struct stat status;

	if (fstatat(files->state->dir, use_file(t, files, repo_path), &status, 0) != 0)
		return 0;
	return (int64_t)status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000;
}

void template_uses_add_users(struct task *t, const struct template_files *files, json_object *users)
{
	AUTO_TASK struct task aside = task_new();
	const json_object *names =
		state_list(&aside, files->state, template_files_lock_folder(t, files), USER);
	const char *prefix = task_printf(t, "%s.", files->name);

	for (size_t i = 0; i < json_count(names); i++)
		if (text_starts(json_string_at(names, i), prefix))
			put_bool(users, json_string_at(names, i) + strlen(prefix), true);
}

void template_uses_forget(struct task *t, const struct template_files *files)
{
	static const char *const purposes[] = { "files", "build" };
	json_object *users = task_object(t);

	template_uses_add_users(t, files, users);
	json_object_object_foreach(users, user, value) {
		(void)value;
		unlinkat(files->state->dir, file(t, files, task_printf(t, "%s" USER, user)), 0);
	}
	unlinkat(files->state->dir, file(t, files, USE), 0);
	for (size_t i = 0; i < COUNT_OF(purposes); i++) {
		AUTO_FD int lock = try_lock(t, files, purposes[i]);

		if (lock >= 0)
			unlinkat(files->state->dir, file(t, files, purposes[i]), 0);
	}
}
