#include "workers/admin/core/template_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/sha256.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/names.h"

/* No template's name has a ~, so none can be taken for another's draft. */
#define DUMP ".dump"
#define METADATA ".json"
#define NEXT_DUMP ".dump~"
#define NEXT_METADATA ".json~"
#define NEXT_METADATA_DRAFT ".json~.new"
#define REMOVED_METADATA ".json~removed"

/* Returns the token in whose folder the files are, or NULL for the operator. */
static const char *keeper_of(const struct template_files *files)
{
	return files->shared ? NULL : identity_name();
}

/* names_file() gives no +, so no profile's folder can be taken for a token's. */
static const char *folder_in(struct task *t, const char *top, const struct template_files *files)
{
	const char *keeper = keeper_of(files);

	return task_printf(t, "%s/%s%s%s", top, names_file(t, files->profile), keeper ? "+" : "",
			   keeper ? keeper : "");
}

static const char *folder_of(struct task *t, const struct template_files *files)
{
	return folder_in(t, STATE_TEMPLATES, files);
}

static const char *file(struct task *t, const struct template_files *files, const char *ending)
{
	return task_printf(t, "%s/%s%s", folder_of(t, files), files->name, ending);
}

const char *template_files_lock_folder(struct task *t, const struct template_files *files)
{
	return folder_in(t, STATE_TEMPLATE_LOCKS, files);
}

struct template_files template_files_to_read(struct task *t, const struct state *state,
					     const char *profile, const char *name)
{
	const struct template_files own = { state, profile, name, false };
	const struct template_files shared = { state, profile, name, true };

	return name && identity_name() && !template_files_has_dump(t, &own) &&
			       template_files_has_dump(t, &shared)
		       ? shared
		       : own;
}

/* A token's is a hash, since it becomes part of a database's name, which any sandbox can read. */
const char *template_files_cache_name(struct task *t, const struct template_files *files)
{
	if (!keeper_of(files))
		return files->name;
	const char *path = file(t, files, "");
	const struct sha256 hash = sha256_of(path, strlen(path));

	return task_printf(t, "cache %s", hash.hex);
}

static bool cannot(struct task *t, const struct template_files *files, const char *what,
		   const char *ending)
{
	const int cause = errno;

	return fail(t, error_of_errno(cause, E_STATE_UNAVAILABLE), "cannot %s %s/%s: %s", what,
		    files->state->path, file(t, files, ending), strerror(cause));
}

/* Waits for a lock. If the job is over first, *lock is -1, which is no failure. */
static bool await_lock(struct task *t, const struct job *job, const struct template_files *files,
		       const char *purpose, int mode, int *lock)
{
	const char *folder = template_files_lock_folder(t, files);
	const char *name = task_printf(t, "%s/%s.%s", folder, files->name, purpose);

	if (!state_make_folder(t, files->state, folder))
		return false;
	for (;; sleep_ms(2)) {
		struct stat status;

		*lock = openat(files->state->dir, name, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
		const bool locked = *lock >= 0 && flock(*lock, mode | LOCK_NB) == 0;

		if (!locked && (*lock < 0 || errno != EWOULDBLOCK))
			return cannot(t, files, "lock", "");
		/* A built template's lock files are removed with it, by a holder of each. */
		if (locked && (fstat(*lock, &status) != 0 || status.st_nlink > 0))
			return true;
		close_at(lock);
		if (job_is_over(job))
			return true;
	}
}

bool template_files_lock(struct task *t, const struct job *job, const struct template_files *files,
			 const char *purpose, int *lock)
{
	return await_lock(t, job, files, purpose, LOCK_EX, lock) &&
	       (*lock >= 0 || job_check(t, job));
}

bool template_files_share(struct task *t, const struct job *job, const struct template_files *files,
			  const char *purpose, int *lock)
{
	return await_lock(t, job, files, purpose, LOCK_SH, lock) &&
	       (*lock >= 0 || job_check(t, job));
}

/*
 * Finishes an interrupted change. NEXT_METADATA is written last, so a replacement is committed if
 * that file exists, and is rolled back otherwise.
 */
static bool recover(struct task *t, const struct template_files *files)
{
	const int dir = files->state->dir;

	/* A removal is committed once the metadata has been renamed. */
	if (state_has(files->state, file(t, files, REMOVED_METADATA))) {
		if (!state_has(files->state, file(t, files, METADATA)) &&
		    unlinkat(dir, file(t, files, DUMP), 0) != 0 && errno != ENOENT)
			return cannot(t, files, "remove", DUMP);
		unlinkat(dir, file(t, files, REMOVED_METADATA), 0);
	}
	if (!state_has(files->state, file(t, files, NEXT_METADATA))) {
		unlinkat(dir, file(t, files, NEXT_DUMP), 0);
		return true;
	}
	return ((renameat(dir, file(t, files, NEXT_DUMP), dir, file(t, files, DUMP)) == 0 ||
		 errno == ENOENT) &&
		renameat(dir, file(t, files, NEXT_METADATA), dir, file(t, files, METADATA)) == 0) ||
	       cannot(t, files, "replace", DUMP);
}

bool template_files_read(struct task *t, const struct template_files *files, json_object **metadata)
{
	if (!state_read_json(t, files->state, file(t, files, METADATA), metadata))
		return false;
	if (get_int(*metadata, "formatVersion") > TEMPLATE_FORMAT)
		return fail(t, E_UNSUPPORTED_FORMAT, "template %s was written by a newer pgsandbox",
			    files->name);
	return !*metadata || get_string(*metadata, "postgresVersion") ||
	       fail(t, E_STATE_UNAVAILABLE, "%s/%s is damaged: it has no postgresVersion",
		    files->state->path, file(t, files, METADATA));
}

bool template_files_open(struct task *t, const struct template_files *files, json_object **metadata,
			 int *dump, const char **stamp)
{
	struct stat status;

	if (!recover(t, files) || !template_files_read(t, files, metadata))
		return false;
	*dump = *metadata ? task_own_fd(t, openat(files->state->dir, file(t, files, DUMP),
						  O_RDONLY | O_CLOEXEC))
			  : -1;
	if (!*metadata || (*dump < 0 && errno == ENOENT))
		return fail(t, E_TEMPLATE_NOT_FOUND, "profile %s has no template \"%s\"%s",
			    files->profile, files->name, *metadata ? ": its dump is missing" : "");
	if (*dump < 0 || fstat(*dump, &status) != 0)
		return cannot(t, files, "read", DUMP);
	*stamp = task_printf(t, "%ju:%jd:%jd.%ld", (uintmax_t)status.st_ino,
			     (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
			     status.st_mtim.tv_nsec);
	return true;
}

static bool copy_file(int from, int to)
{
	char chunk[KIB(64)];
	ssize_t got = 0;

	for (off_t at = 0; (got = pread(from, chunk, sizeof(chunk), at)) > 0; at += got)
		if (!write_all(to, chunk, (size_t)got))
			return false;
	return got == 0 && fsync(to) == 0;
}

bool template_files_store(struct task *t, const struct template_files *files, json_object *metadata,
			  int dump)
{
	const int dir = files->state->dir;

	if (!state_make_folder(t, files->state, folder_of(t, files)) || !recover(t, files))
		return false;
	AUTO_FD int next = openat(dir, file(t, files, NEXT_DUMP),
				  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const bool written =
		((next >= 0 && copy_file(dump, next)) || cannot(t, files, "write", DUMP)) &&
		state_write_json(t, files->state, file(t, files, NEXT_METADATA), metadata);

	return recover(t, files) && written;
}

bool template_files_remove(struct task *t, const struct template_files *files, bool *removed)
{
	const int dir = files->state->dir;
	bool had_dump = false;

	if (!recover(t, files))
		return false;
	*removed =
		renameat(dir, file(t, files, METADATA), dir, file(t, files, REMOVED_METADATA)) == 0;
	/* On a full disk, a longer name may not fit. */
	if ((!*removed && !state_remove(t, files->state, file(t, files, METADATA), removed)) ||
	    !state_remove(t, files->state, file(t, files, DUMP), &had_dump))
		return false;
	*removed |= had_dump;
	return recover(t, files);
}

bool template_files_recover(struct task *t, const struct template_files *files)
{
	unlinkat(files->state->dir, file(t, files, NEXT_METADATA_DRAFT), 0);
	return recover(t, files);
}

bool template_files_recover_all(struct task *t, struct admin *a, const char *profile)
{
	static const char *const endings[] = { NEXT_DUMP, NEXT_METADATA, NEXT_METADATA_DRAFT,
					       REMOVED_METADATA };
	struct template_files files = { &a->state, profile };
	json_object *names = task_array(t);

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		push_all(names, state_list(t, &a->state, folder_of(t, &files), endings[i]));
	for (size_t i = 0; t->error.code == E_NONE && i < json_count(names); i++) {
		const struct job job = job_new(a, TEMPLATE_CLEANUP_WAIT_S);
		AUTO_FD int lock = -1;

		files.name = json_string_at(names, i);
		if (!await_lock(t, &job, &files, "files", LOCK_EX, &lock) ||
		    (lock >= 0 && !template_files_recover(t, &files)))
			return false;
	}
	return t->error.code == E_NONE;
}

json_object *template_files_names(struct task *t, const struct template_files *files)
{
	return state_list(t, files->state, folder_of(t, files), METADATA);
}

json_object *template_files_builds(struct task *t, const struct template_files *files)
{
	const json_object *all = template_files_names(t, files);
	const char *prefix = task_printf(t, "%s@", files->name);
	json_object *ids = all ? task_array(t) : NULL;

	for (size_t i = 0; i < json_count(all); i++)
		if (text_starts(json_string_at(all, i), prefix))
			push_string(ids, json_string_at(all, i));
	return ids;
}

bool template_files_has_dump(struct task *t, const struct template_files *files)
{
	return state_has(files->state, file(t, files, DUMP));
}
