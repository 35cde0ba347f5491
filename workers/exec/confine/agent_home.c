#include "workers/exec/confine/agent_home.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "workers/exec/confine/readable.h"
#include "workers/exec/confine/scan.h"

#define MAX_SETTINGS_BYTES MIB(16)
#define MAX_LOGIN_BYTES MIB(1)
/* A login shell takes a new PATH from /etc/profile, and the user's own ~/.profile is not there. */
#define PROFILE "PATH=${PGSANDBOX_AGENT_PATH:-$PATH}\n"

struct login {
	const char *users, *copy;
	struct sha256 agreed; /* the digest of both when they were last the same */
};

struct logins {
	const char *home;
	struct login *files;
	size_t count;
};

static bool read_file(const char *path, size_t max_len, struct buf *content)
{
	AUTO_FD int fd = path_open_exact(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return false;
	errno = EINVAL;
	return S_ISREG(status.st_mode) && buf_read(content, fd, max_len);
}

/* Opens a directory in the home, which it makes in place of any link or file that is in the way. */
static int open_folder(struct task *t, const char *home, const char *dir)
{
	const int fd = path_open_exact(dir, O_PATH | O_DIRECTORY);

	if (fd >= 0 || text_equal(dir, home))
		return fd;
	AUTO_FD int parent = open_folder(t, home, path_parent(t, dir));

	unlinkat(parent, basename(dir), 0);
	mkdirat(parent, basename(dir), 0700);
	return path_open_exact(dir, O_PATH | O_DIRECTORY);
}

/* Replaces `path`, in the directory that is open as `dir`. */
static bool write_file(struct task *t, int dir, const char *path, const struct buf *content)
{
	const char *draft = task_printf(t, ".pgsandbox-%d.new", getpid());

	if (dir < 0)
		return false;
	unlinkat(dir, draft, 0);
	return file_replace(dir, basename(path), draft, 0600, content->data, content->len);
}

static bool write_copy(struct task *t, const char *home, const char *path,
		       const struct buf *content)
{
	AUTO_BUF struct buf old = { .wipe = true };

	if (read_file(path, content->len, &old) && old.len == content->len &&
	    memcmp(buf_str(&old), buf_str(content), old.len) == 0)
		return true;
	AUTO_FD int dir = open_folder(t, home, path_parent(t, path));

	return write_file(t, dir, path, content);
}

/* A directory that the agent made while the user had none is kept, under another name. */
static bool link_folder(struct task *t, const char *home, const char *path, const char *target)
{
	AUTO_FD int dir = open_folder(t, home, path_parent(t, path));
	const char *name = basename(path);

	if (unlinkat(dir, name, 0) != 0 && errno == EISDIR)
		renameat(dir, name, dir, task_printf(t, "%s.own-%d", name, getpid()));
	return symlinkat(target, dir, name) == 0 || errno == EEXIST;
}

static bool cannot_copy(struct task *t, const char *what, const char *home)
{
	return fail(t, E_ISOLATION_UNAVAILABLE, "cannot copy %s to the agent's home: %s", what,
		    strerror(errno)) ||
	       with_hint(t, "Check that file and the free space, or remove %s.", home);
}

/* Fails if one of the files that the agent would read holds an admin URL. */
static bool check_settings(struct task *t, const json_object *paths)
{
	json_object *files = task_array(t), *secret = task_array(t);

	push_all(files, paths);
	for (size_t i = 0; i < json_count(paths); i++) {
		DIR *dir = opendir(json_string_at(paths, i));

		for (const struct dirent *entry; (entry = file_next_entry(dir));)
			if (entry->d_type != DT_LNK)
				path_append(files,
					    path_join(t, json_string_at(paths, i), entry->d_name));
		if (dir)
			closedir(dir);
	}
	return scan_for_admin_urls(t, files, secret) &&
	       (json_count(secret) == 0 ||
		fail(t, E_INVALID_CONFIG,
		     "the agent would read %s, which holds an admin's or a source's URL, or is "
		     "unreadable or over 16 MiB",
		     json_string_at(secret, 0)) ||
		with_hint(t, "`pgsandbox setup` moves an entry's admin URL to the state directory. "
			     "A source's belongs in the file that PGSANDBOX_CONFIG names."));
}

static bool copy_settings(struct task *t, const struct plan *plan)
{
	const char *home = plan->agent->home;
	json_object *copies = task_array(t), *sources = task_array(t);
	struct stat status;

	json_object_object_foreach(plan->user_settings, name, users) {
		const char *real = readable_resolve_unasked(t, plan, json_object_get_string(users));

		if (real && !path_within_any(real, plan->hidden)) {
			path_append(copies, path_join(t, home, name));
			path_append(sources, real);
		}
	}
	if (!check_settings(t, sources))
		return false;
	for (size_t i = 0; i < json_count(sources); i++) {
		const char *source = json_string_at(sources, i), *copy = json_string_at(copies, i);
		AUTO_BUF struct buf content = { .wipe = true };

		if (stat(source, &status) != 0)
			continue;
		if (S_ISDIR(status.st_mode)   ? !link_folder(t, home, copy, source)
		    : S_ISREG(status.st_mode) ? !read_file(source, MAX_SETTINGS_BYTES, &content) ||
							!write_copy(t, home, copy, &content)
					      : false)
			return cannot_copy(t, source, home);
	}
	return true;
}

static bool write_text(struct task *t, const char *home, const char *name, const char *text)
{
	AUTO_BUF struct buf content = { 0 };

	buf_add_str(&content, text);
	return write_copy(t, home, path_join(t, home, name), &content) ||
	       cannot_copy(t, name, home);
}

/* Reads one side of a login. A missing file has an empty digest. */
static bool read_login(const char *path, struct buf *content, struct sha256 *digest)
{
	const bool exists = read_file(path, MAX_LOGIN_BYTES, content);

	*digest = exists ? sha256_of(buf_str(content), content->len) : (struct sha256){ "" };
	return exists || errno == ENOENT;
}

static bool sync_login(const char *home, struct login *login)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf users = { .wipe = true };
	AUTO_BUF struct buf copy = { .wipe = true };
	struct sha256 digest;

	if (!read_login(login->users, &users, &digest))
		return false;
	if (!text_equal(digest.hex, login->agreed.hex)) {
		AUTO_FD int dir = open_folder(&t, home, path_parent(&t, login->copy));

		if (digest.hex[0] ? !write_copy(&t, home, login->copy, &users)
				  : !file_remove_tree(dir, basename(login->copy)))
			return false;
		login->agreed = digest;
	} else if (read_login(login->copy, &copy, &digest) && copy.len > 0 &&
		   !text_equal(digest.hex, login->agreed.hex)) {
		AUTO_FD int dir = path_make_exact(path_parent(&t, login->users));

		if (!write_file(&t, dir, login->users, &copy))
			return false;
		login->agreed = digest;
	}
	return true;
}

const char *agent_home_sync(struct logins *logins)
{
	const char *failed = NULL;
	int cause = 0;

	for (size_t i = 0; i < logins->count; i++) {
		if (sync_login(logins->home, &logins->files[i]))
			continue;
		failed = logins->files[i].users;
		cause = errno;
	}
	errno = cause;
	return failed;
}

static struct logins *copy_logins(struct task *t, const struct plan *plan)
{
	const struct agent_plan *agent = plan->agent;
	struct logins *logins = task_alloc(t, 1, sizeof(*logins));

	logins->home = agent->home;
	logins->files = task_alloc(t, (size_t)json_object_object_length(agent->login) + 1,
				   sizeof(*logins->files));
	json_object_object_foreach(agent->login, name, users) {
		const char *path = json_object_get_string(users);
		const char *real = path_exists(path) ? readable_resolve_unasked(t, plan, path)
						     : path_resolve(t, path);

		/* No file has this digest, so the user's side counts at first. */
		if (real && !path_within_any(real, plan->hidden))
			logins->files[logins->count++] =
				(struct login){ real, path_join(t, agent->home, name), { "-" } };
	}
	const char *failed = agent_home_sync(logins);

	return !failed || cannot_copy(t, failed, agent->home) ? logins : NULL;
}

struct logins *agent_home_fill(struct task *t, const struct plan *plan)
{
	struct agent_plan *agent = plan->agent;

	agent->home = path_join(t, plan->caches, agent->home_name);
	/* An earlier run may have left it closed. */
	if ((mkdir(agent->home, 0700) != 0 && errno != EEXIST) || chmod(agent->home, 0700) != 0) {
		task_set_error(t, E_STATE_UNAVAILABLE, "cannot make %s: %s", agent->home,
			       strerror(errno));
		return NULL;
	}
	return write_text(t, agent->home, ".gitconfig", agent->git_config) &&
			       write_text(t, agent->home, ".profile", PROFILE) &&
			       copy_settings(t, plan)
		       ? copy_logins(t, plan)
		       : NULL;
}
