#include "workers/admin/core/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/json_text.h"
#include "ipc/base/random.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/base/utf8.h"
#include "workers/admin/core/password.h"

#define MAX_FILE_BYTES MIB(48)

void state_open(struct task *scope, struct state *state)
{
	AUTO_TASK struct task t = task_new();
	const char *path = task_strdup(scope, home_state_dir(&t));
	struct stat status;

	*state = (struct state){ path, -1, task_strdup(scope, t.error.message) };
	if (!path)
		return;
	AUTO_FD int dir = home_make_dirs(AT_FDCWD, path, 0700)
				  ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				  : -1;

	state->cause = dir < 0 ? errno : 0;
	if (dir < 0 || fstat(dir, &status) != 0)
		state->problem = task_printf(scope, "cannot use %s as the state directory: %s",
					     path, strerror(errno));
	else if (status.st_uid != geteuid())
		state->problem =
			task_printf(scope, "the state directory %s belongs to another user", path);
	else
		state->dir = take_fd(&dir);
}

bool state_was_replaced(const struct state *state)
{
	struct stat opened, current;
	const bool exists = state->path && stat(state->path, &current) == 0;

	if (state->dir < 0)
		return state->cause != 0 && exists;
	return !exists || fstat(state->dir, &opened) != 0 || opened.st_dev != current.st_dev ||
	       opened.st_ino != current.st_ino;
}

static bool cannot(struct task *t, const struct state *state, const char *what, const char *name)
{
	if (state->dir < 0)
		return fail(t, error_of_errno(state->cause, E_STATE_UNAVAILABLE), "%s",
			    state->problem);
	return fail(t, error_of_errno(errno, E_STATE_UNAVAILABLE), "cannot %s %s/%s: %s", what,
		    state->path, name, strerror(errno));
}

bool state_read_json(struct task *t, const struct state *state, const char *name,
		     json_object **json)
{
	AUTO_FD int fd = openat(state->dir, name, O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf text = { .wipe = true };
	struct json_problem problem = { "it is not UTF-8", 1, 1, true };

	*json = NULL;
	if (fd < 0 && errno == ENOENT)
		return true;
	if (fd < 0 || !buf_read(&text, fd, MAX_FILE_BYTES))
		return cannot(t, state, "read", name);
	if (utf8_decode_file(&text, &problem.line) &&
	    json_parse(buf_str(&text), text.len, text.len > MIB(1) ? JSON_REPLY : JSON_RELAXED,
		       json, &problem)) {
		if (json_object_is_type(task_own_json(t, *json), json_type_object))
			return true;
		problem.what = "expected an object";
	}
	return fail(t, E_STATE_UNAVAILABLE, "%s/%s is damaged: line %zu: %s", state->path, name,
		    problem.line, problem.what);
}

static bool sync_folder_of(struct task *t, const struct state *state, const char *name)
{
	const char *slash = strrchr(name, '/');
	AUTO_FD int dir =
		openat(state->dir, slash ? task_printf(t, "%.*s", (int)(slash - name), name) : ".",
		       O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir >= 0 && fsync(dir) == 0;
}

bool state_write(struct task *t, const struct state *state, const char *name,
		 const struct buf *text)
{
	const char *draft = task_printf(t, "%s" STATE_DRAFT, name);

	unlinkat(state->dir, draft, 0);
	return (file_replace(state->dir, name, draft, 0600, text->data, text->len) &&
		sync_folder_of(t, state, name)) ||
	       cannot(t, state, "write", name);
}

bool state_write_json(struct task *t, const struct state *state, const char *name,
		      json_object *json)
{
	AUTO_BUF struct buf text = { .wipe = true };

	json_indent(&text, json_text(json));
	buf_add_char(&text, '\n');
	return state_write(t, state, name, &text);
}

bool state_lock(struct task *t, const struct state *state, const char *name, int *lock)
{
	const int64_t deadline_ms = now_ms() + STATE_LOCK_TIMEOUT_MS;

	*lock = openat(state->dir, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	while (*lock >= 0) {
		if (flock(*lock, LOCK_EX | LOCK_NB) == 0)
			return true;
		if (errno != EWOULDBLOCK || now_ms() > deadline_ms)
			break;
		sleep_ms(5);
	}
	return cannot(t, state, "lock", name);
}

bool state_make_folder(struct task *t, const struct state *state, const char *folder)
{
	return home_make_dirs(state->dir, folder, 0700) || cannot(t, state, "create", folder);
}

json_object *state_list(struct task *t, const struct state *state, const char *folder,
			const char *ending)
{
	const int fd = openat(state->dir, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	json_object *names = task_array(t);

	if (!dir)
		return errno == ENOENT || cannot(t, state, "list", folder) ? names : NULL;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const size_t len = strlen(entry->d_name), stem = len - strlen(ending);

		if (len > strlen(ending) && text_equal(entry->d_name + stem, ending) &&
		    !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			push(names, json_new_string_len(entry->d_name, stem));
	}
	closedir(dir);
	json_sort_strings(names);
	return names;
}

bool state_rename(struct task *t, const struct state *state, const char *from, const char *to)
{
	return (renameat(state->dir, from, state->dir, to) == 0 && sync_folder_of(t, state, to)) ||
	       cannot(t, state, "move", from);
}

bool state_remove(struct task *t, const struct state *state, const char *name, bool *removed)
{
	const bool unlinked = unlinkat(state->dir, name, 0) == 0;

	if (removed)
		*removed = unlinked;
	return unlinked || errno == ENOENT || cannot(t, state, "remove", name);
}

bool state_remove_folder(struct task *t, const struct state *state, const char *folder)
{
	return file_remove_tree(state->dir, folder) || cannot(t, state, "remove", folder);
}

int state_scratch(struct task *t, const struct state *state)
{
	/* Not O_TMPFILE, which the file systems of many containers lack. */
	const char *name = task_printf(t, STATE_SCRATCH "%s", random_uuid(t));
	const int fd = task_own_fd(
		t, openat(state->dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	return (fd >= 0 && (unlinkat(state->dir, name, 0) == 0 || errno == ENOENT)) ||
			       cannot(t, state, "create", name)
		       ? fd
		       : -1;
}

bool state_has(const struct state *state, const char *name)
{
	struct stat status;

	return fstatat(state->dir, name, &status, 0) == 0;
}

const char *state_time(struct task *t, int64_t seconds)
{
	char text[32] = "";
	struct tm parts;

	if (!gmtime_r(&(time_t){ seconds }, &parts) ||
	    !strftime(text, sizeof(text), "%FT%TZ", &parts))
		return "";
	return task_strdup(t, text);
}

bool state_await_refills(const struct state *state)
{
	const int64_t deadline_ms = now_ms() + REFILL_TURN_MS;

	for (; flock(state->dir, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; sleep_ms(10))
		if (now_ms() > deadline_ms)
			return false;
	return true;
}

bool state_ensure_secret(struct task *t, const struct state *state, const char *name,
			 const char *prefix)
{
	AUTO_BUF struct buf text = { .wipe = true };
	AUTO_FD int lock = -1;

	if (!state_lock(t, state, task_printf(t, "%s" STATE_LOCK, name), &lock))
		return false;
	if (state_has(state, name))
		return true;
	buf_add_str(&text, prefix);
	buf_add_str(&text, secret_reveal(password_new(t)));
	buf_add_char(&text, '\n');
	return state_write(t, state, name, &text);
}
