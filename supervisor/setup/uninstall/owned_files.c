#include "supervisor/setup/uninstall/owned_files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/path.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "supervisor/setup/edit/manual_files.h"
#include "supervisor/setup/edit/user_file.h"

static const char *const program_names[] = { "pgsandbox", "pgsandbox-mcp" };

/* Returns the paths in `dir` that match a glob, less any with a link, which the user made. */
static json_object *matches(struct task *t, const char *dir, const char *pattern)
{
	AUTO_BUF struct buf full = { 0 };
	json_object *paths = task_array(t);
	glob_t found = { 0 };

	for (const char *c = dir; *c; c++)
		buf_printf(&full, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
	glob(path_join(t, buf_str(&full), pattern), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (text_equal(path_resolve(t, found.gl_pathv[i]), found.gl_pathv[i]))
			push_string(paths, found.gl_pathv[i]);
	globfree(&found);
	return paths;
}

static const char *record_path(struct task *t, const char *state, unsigned major)
{
	return path_join(t, state, state_cluster_file(t, major, STATE_JSON));
}

const char *owned_files_record_value(struct task *t, const char *state, unsigned major,
				     const char *key)
{
	AUTO_FD int fd = path_open_exact(record_path(t, state, major), O_RDONLY | O_NONBLOCK);
	AUTO_BUF struct buf text = { .wipe = true };
	AUTO_JSON json_object *record = NULL;

	if (fd < 0 || !buf_read(&text, fd, MIB(1)) ||
	    !json_parse(buf_str(&text), text.len, JSON_RELAXED, &record, NULL))
		return NULL;
	return task_strdup(t, get_string(record, key));
}

bool owned_files_has_cluster(struct task *t, const char *state, unsigned major)
{
	const char *dir = path_join(t, state, state_cluster_dir(t, major));

	return user_file_contains(record_path(t, state, major), STATE_RECORD_PROOF) ||
	       user_file_contains(path_join(t, dir, "data/postgresql.conf"),
				  "# BEGIN PGSandbox local runtime");
}

void owned_files_find_missing(struct task *t, const char *state, unsigned major, json_object *paths)
{
	const char *dir = path_join(t, state, state_cluster_dir(t, major));
	const char *const made[] = { path_join(t, dir, "run"), path_join(t, dir, STATE_CLUSTER_LOG),
				     path_join(t, dir, STATE_DEDICATED),
				     path_join(t, state,
					       state_cluster_file(t, major, STATE_LOCK)) };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(made); i++)
		if (lstat(made[i], &status) != 0 && text_equal(path_resolve(t, made[i]), made[i]))
			push_string(paths, made[i]);
}

static void find_clusters(struct task *t, const char *state, json_object *paths)
{
	for (unsigned major = 0; major <= POSTGRES_MAX_MAJOR; major++) {
		const char *dir = path_join(t, state, state_cluster_dir(t, major));

		if (!owned_files_has_cluster(t, state, major))
			continue;
		for (const struct state_entry *entry = state_layout; entry->pattern; entry++)
			if (entry->kind == ENTRY_CLUSTER_PART)
				push_all(paths, matches(t, dir, entry->pattern));
	}
}

static void find_entry_files(struct task *t, const char *state, const struct state_entry *entry,
			     json_object *paths)
{
	const json_object *found = matches(t, state, entry->pattern);

	for (size_t i = 0; i < json_count(found); i++) {
		const char *path = json_string_at(found, i);

		if (!user_file_contains(path, entry->proof))
			continue;
		if (entry->partner) {
			const char *partner =
				task_printf(t, "%.*s%s", (int)(strrchr(path, '.') - path), path,
					    entry->partner);
			struct stat status;

			if (lstat(partner, &status) == 0 && S_ISREG(status.st_mode))
				push_string(paths, partner);
		}
		push_string(paths, path);
	}
}

static bool is_private(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       (status.st_mode & ALLPERMS) == 0600;
}

/*
 * Adds the installer's lock and log. Any script might use those names, and the log's text is a
 * package manager's, so the names, modes and contents must all fit.
 */
static void find_install_log(struct task *t, const char *state, json_object *paths)
{
	const char *lock = path_join(t, state, STATE_INSTALL_LOCK);
	const char *log = path_join(t, state, STATE_INSTALL_LOG);

	if (!is_private(lock) || !user_file_contains(lock, ""))
		return;
	if (is_private(log) && (user_file_contains(log, "") || user_file_contains(log, "+ /") ||
				user_file_contains(log, "+ '/")))
		push_string(paths, log);
	push_string(paths, lock);
}

/* A cluster's record is listed after its data, so that an interrupted uninstall can be repeated. */
void owned_files_find_state(struct task *t, const char *state, json_object *paths)
{
	find_clusters(t, state, paths);
	find_install_log(t, state, paths);
	for (const struct state_entry *entry = state_layout; entry->pattern; entry++)
		if (entry->kind == ENTRY_FILE || entry->kind == ENTRY_DRAFT)
			find_entry_files(t, state, entry, paths);
		else if (entry->kind == ENTRY_TREE)
			push_all(paths, matches(t, state, entry->pattern));
}

void owned_files_prune_state(struct task *t, const char *state)
{
	for (const struct state_entry *entry = state_layout; entry->pattern; entry++) {
		if (entry->kind != ENTRY_FOLDER)
			continue;
		const json_object *found = matches(t, state, entry->pattern);

		for (size_t j = 0; j < json_count(found); j++)
			rmdir(json_string_at(found, j));
	}
}

static bool is_our_program(const char *resolved)
{
	return user_file_contains(resolved, "\177ELF") &&
	       user_file_contains(resolved, "PGSANDBOX_HOME");
}

/* Adds dir/name if it is our executable, or a link to one. A link's target is not added. */
static void add_program(struct task *t, const char *dir, const char *name, json_object *paths)
{
	const char *path = path_join(t, dir, name);

	if (json_has_string(paths, path) || !is_our_program(path_resolve(t, path)))
		return;
	if (path_exists(path_join(t, dir, "libraries-found"))) {
		task_warn(t, "%s is in a build directory, and stays; `make clean` removes it.",
			  path);
		return;
	}
	push_string(paths, path);
	for (const struct manual_file *file = manual_files_find(t, dir); file->path; file++)
		path_add(paths, file->path);
}

static void warn_of_other_copies(struct task *t, const char *self, const json_object *paths)
{
	json_object *warned = task_array(t);
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *dir; (dir = strsep(&rest, ":"));) {
		if (dir[0] != '/')
			continue;
		const char *path = path_join(t, path_resolve(t, dir), program_names[0]);

		if (!path_exists(path) || text_equal(path, self) || json_has_string(paths, path) ||
		    json_has_string(warned, path))
			continue;
		push_string(warned, path);
		task_warn(t, "%s is another installation, and stays.", path);
	}
}

void owned_files_find_programs(struct task *t, json_object *paths)
{
	const char *const own_folders[] = { getenv("PGSANDBOX_INSTALL_DIR"), "~/.local/bin",
					    "~/.cargo/bin" };
	const char *self = task_own(t, realpath("/proc/self/exe", NULL), free);

#ifdef PGSANDBOX_PACKAGER
	task_warn(t, "The executable belongs to a package; remove pgsandbox with %s.",
		  PGSANDBOX_PACKAGER);
#else
	if (self)
		add_program(t, path_parent(t, self), strrchr(self, '/') + 1, paths);
#endif
	for (size_t i = 0; i < COUNT_OF(own_folders); i++) {
		const char *dir =
			text_blank(own_folders[i]) ? NULL : home_try_expand(t, own_folders[i]);

		for (size_t j = 0; dir && j < COUNT_OF(program_names); j++)
			if (!text_equal(path_join(t, path_resolve(t, dir), program_names[j]), self))
				add_program(t, path_resolve(t, dir), program_names[j], paths);
	}
	warn_of_other_copies(t, self, paths);
}

bool owned_files_remove(struct task *t, const char *path)
{
	AUTO_FD int parent = path_open_exact(path_parent(t, path), O_PATH | O_DIRECTORY);

	return parent < 0 ? errno == ENOENT : file_remove_tree(parent, strrchr(path, '/') + 1);
}
