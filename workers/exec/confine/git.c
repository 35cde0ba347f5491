#include "workers/exec/confine/git.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/places.h"
#include "workers/exec/confine/git_index.h"

#define MAX_FILE_BYTES MIB(4)
#define MAX_INDEX_BYTES MIB(256)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-" DIGITS
#define OPTIONAL ":(optional)" /* before a path that need not exist */

enum {
	MAX_DEPTH = 8,		/* of the folders that hold submodules */
	MAX_INCLUDE_DEPTH = 10, /* as in Git */
};

static char unescape(char letter)
{
	return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'b' ? '\b' : letter);
}

/* Appends a value, as Git reads it, and returns the end of its last line or its comment's start. */
static const char *read_value(const char *at, struct buf *value)
{
	size_t kept = 0; /* the length without the blanks at the end */

	for (bool quoted = false; *at && *at != '\n' && (quoted || !strchr("#;", *at)); at++) {
		if (text_starts(at, "\\\n") || text_starts(at, "\\\r\n")) {
			at = strchr(at, '\n');
			kept = value->len;
		} else if (!quoted && strchr(" \t\r", *at)) {
			buf_add(value, at, value->len > 0);
		} else {
			if (*at == '"')
				quoted = !quoted;
			else if (*at == '\\' && at[1])
				buf_add_char(value, unescape(*++at));
			else
				buf_add_char(value, *at);
			kept = value->len;
		}
	}
	if (value->len > kept)
		buf_resize(value, kept);
	return at;
}

/*
 * Reads a heading, such as [includeIf "gitdir:/a]"], into `section`, without its subsection.
 * Returns what follows it.
 */
static const char *read_heading(const char *at, struct buf *section)
{
	buf_free(section);
	buf_add(section, at + 1, strspn(at + 1, NAME_CHARACTERS));
	for (bool quoted = false; *at && *at != '\n' && (quoted || *at != ']'); at++) {
		if (*at == '"')
			quoted = !quoted;
		else if (quoted && *at == '\\' && at[1] && at[1] != '\n')
			at++;
	}
	return at + strspn(at, "] \t\r");
}

/* Git refuses a whole file for one bad line. We go on at the next, which can only protect more. */
void git_config_values(const char *text, const char *section, const char *key, json_object *values)
{
	AUTO_BUF struct buf current = { 0 };

	if (text_starts(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	for (const char *at = text; *at; at = strchrnul(at, '\n')) {
		AUTO_BUF struct buf value = { 0 };

		at += strspn(at, WHITESPACE);
		while (*at == '[')
			at = read_heading(at, &current);
		const size_t len = strspn(at, NAME_CHARACTERS);
		const bool is_wanted = len == strlen(key) && strncasecmp(at, key, len) == 0 &&
				       strcasecmp(buf_str(&current), section) == 0;

		at += len + strspn(at + len, " \t");
		if (*at == '=')
			at = read_value(at + 1, &value);
		if (is_wanted && value.len > 0)
			path_append(values, value.data);
	}
}

static bool is_plain(const char *line, size_t len, const char *pattern)
{
	AUTO_FREE char *copy = xstrndup(line, len);

	return strlen(copy) == len && fnmatch(pattern, copy, 0) == 0;
}

/* Git takes an unknown remote for a path, and a push there would run that repository's hooks. */
static bool is_tracking(const char *line, size_t len, const char *text)
{
	static const char remote[] = "\tremote = ";

	if (!is_plain(line, len, "\tremote = *"))
		return is_plain(line, len, "\tmerge = refs/*") ||
		       is_plain(line, len, "\trebase = *") ||
		       is_plain(line, len, "\tvscode-merge-base = *");
	AUTO_FREE char *section = xasprintf("\n[remote \"%.*s\"]\n", (int)(len - strlen(remote)),
					    line + strlen(remote));

	return is_plain(line, len, "\tremote = .") || strstr(text, section);
}

/* Lines are dropped only in the very form that Git writes, in which they can hide nothing. */
void git_config_strip_branches(const char *text, size_t len, struct buf *out)
{
	const char *heading = NULL; /* of the branch that we are in, until it has been kept */
	bool in_branch = false;

	for (const char *line = text, *end = NULL; line < text + len; line = end + 1) {
		end = memchr(line, '\n', (size_t)(text + len - line));
		end = end ? end : text + len;
		const size_t line_len = (size_t)(end - line);
		const bool continues = line - text > 1 && (line[-2] == '\\' || line[-2] == '\r');
		const bool is_simple = !continues && !is_plain(line, line_len, "*[\\\\\r]*") &&
				       !is_plain(line, line_len, "*\"*\"*\"*");

		if (is_simple && is_plain(line, line_len, "\\[branch \"*\"]")) {
			heading = line;
			in_branch = true;
		} else if (!is_simple || !in_branch || !is_tracking(line, line_len, text)) {
			/* Without its heading, any other setting would be another section's. */
			if (heading && line[0] != '[')
				buf_add(out, heading, strcspn(heading, "\n") + 1);
			heading = NULL;
			in_branch &= !memchr(line, '[', line_len);
			buf_add(out, line, line_len);
			buf_add_char(out, '\n');
		}
	}
}

static bool read_regular_file(const char *path, size_t max_len, struct buf *content)
{
	struct stat status;
	AUTO_FD int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
				 ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
				 : -1;

	return fd >= 0 && buf_read(content, fd, max_len);
}

/* Returns a regular file's text, which is empty if it cannot be read. */
static char *read_text(struct task *t, const char *path)
{
	AUTO_BUF struct buf text = { 0 };

	return task_strdup(t, read_regular_file(path, MAX_FILE_BYTES, &text) ? buf_str(&text) : "");
}

static const char *absolute(struct task *t, const char *base, const char *path)
{
	const char *in_home = text_starts(path, "~/") ? home_try_expand(t, path) : NULL;

	return in_home ? in_home : path[0] == '/' ? path : path_join(t, base, path);
}

/* Returns where a file such as .git leads, which holds `prefix` and a path; or NULL. */
static const char *follow_pointer(struct task *t, const char *dir, const char *name,
				  const char *prefix)
{
	char *text = read_text(t, path_join(t, dir, name));

	if (!text[0] || !text_starts(text, prefix))
		return NULL;
	return path_resolve(t, absolute(t, dir, text_trim(text + strlen(prefix))));
}

static json_object *config_paths(struct task *t, const char *text, const char *section,
				 const char *key, const char *base)
{
	json_object *values = task_array(t), *paths = task_array(t);

	git_config_values(text, section, key, values);
	for (size_t i = 0; i < json_count(values); i++) {
		const char *value = json_string_at(values, i);

		value += text_starts(value, OPTIONAL) ? strlen(OPTIONAL) : 0;
		path_append(paths, absolute(t, base, value));
	}
	return paths;
}

/* Returns core.worktree, whose last value counts; or NULL. */
static const char *config_checkout(struct task *t, const char *text, const char *dir)
{
	const json_object *paths = config_paths(t, text, "core", "worktree", dir);

	return json_count(paths) > 0 ? json_string_at(paths, json_count(paths) - 1) : NULL;
}

static bool is_git_dir(struct task *t, const char *dir)
{
	return path_exists(path_join(t, dir, "HEAD")) && path_exists(path_join(t, dir, "objects"));
}

const char *git_outside_dir(struct task *t, const char *top)
{
	const char *dir = follow_pointer(t, top, ".git", "gitdir:");
	const char *parent = dir ? path_parent(t, dir) : NULL;

	if (!parent)
		return NULL;
	if (text_equal(strrchr(parent, '/'), "/worktrees") &&
	    is_git_dir(t, path_parent(t, parent)) &&
	    text_equal(follow_pointer(t, dir, "gitdir", ""), path_join(t, top, ".git")))
		return path_parent(t, parent);
	const char *checkout = config_checkout(t, read_text(t, path_join(t, dir, "config")), dir);

	return checkout && is_git_dir(t, dir) && text_equal(path_resolve(t, checkout), top) ? dir
											    : NULL;
}

/*
 * Adds a configuration file, those that it includes, and the hooks that they name for the checkout
 * at `top`. `seen` holds the files that have been read for it. Git follows no link to find the
 * directory from which an include counts, so one file may have to be read in several.
 */
static void add_config(struct task *t, const char *file, const char *top, int depth,
		       json_object *seen, json_object *paths)
{
	const char *dir = path_parent(t, file);
	const char *place = dir ? path_join(t, path_resolve(t, dir), strrchr(file, '/') + 1) : NULL;

	if (!place || json_has_string(seen, place))
		return;
	const char *text = read_text(t, file);
	json_object *included = config_paths(t, text, "include", "path", dir);

	path_append(seen, place);
	path_append(paths, file);
	push_all(included, config_paths(t, text, "includeIf", "path", dir));
	push_all(paths, config_paths(t, text, "core", "hooksPath", top));
	for (size_t i = 0; depth < MAX_INCLUDE_DEPTH && i < json_count(included); i++)
		add_config(t, json_string_at(included, i), top, depth + 1, seen, paths);
}

/* Adds the user's and the machine's configuration, whose relative hooks are in every checkout. */
static void add_global_configs(struct task *t, const char *top, json_object *paths)
{
	const json_object *files = places_expand(t, exec_git_configs);
	json_object *seen = task_array(t);

	for (size_t i = 0; i < json_count(files); i++)
		add_config(t, json_string_at(files, i), top, 0, seen, paths);
}

/* Adds a Git directory's own configuration file, the only kind in which core.worktree counts. */
static void add_own_config(struct task *t, const char *file, const char *top, json_object *paths)
{
	const char *checkout = config_checkout(t, read_text(t, file), path_parent(t, file));

	/* A submodule's checkout is found by its .git file. */
	if (checkout && !text_equal(path_resolve(t, checkout), top)) {
		top = path_resolve(t, checkout);
		path_append(paths, path_join(t, top, ".git"));
		add_global_configs(t, top, paths);
	}
	add_config(t, file, top, 0, task_array(t), paths);
}

static void add_git_dir(struct task *t, const char *dir, const char *top, int depth,
			json_object *paths);

/* Adds the Git directories beneath `folder`. A submodule's name may have slashes. */
static void add_git_dirs_in(struct task *t, const char *folder, const char *top, int depth,
			    json_object *paths)
{
	DIR *entries = depth < MAX_DEPTH ? opendir(folder) : NULL;

	for (const struct dirent *entry; (entry = file_next_entry(entries));) {
		const char *dir = path_join(t, folder, entry->d_name);

		if (entry->d_type == DT_LNK)
			path_append(paths, dir);
		else if (path_exists(path_join(t, dir, "HEAD")))
			add_git_dir(t, dir, top, depth + 1, paths);
		else
			add_git_dirs_in(t, dir, top, depth + 1, paths);
	}
	if (entries)
		closedir(entries);
}

static void add_git_dir(struct task *t, const char *dir, const char *top, int depth,
			json_object *paths)
{
	const char *pointer = follow_pointer(t, dir, "gitdir", ""); /* a linked worktree's .git */

	if (pointer && text_equal(strrchr(pointer, '/'), "/.git"))
		path_append(paths, pointer);
	for (const struct list_rule *rule = exec_protected_in_git; rule->name; rule++) {
		if (text_starts(rule->name, "config"))
			add_own_config(t, path_join(t, dir, rule->name), top, paths);
		else
			path_append(paths, path_join(t, dir, rule->name));
	}
	add_git_dirs_in(t, path_join(t, dir, "worktrees"), top, depth, paths);
	add_git_dirs_in(t, path_join(t, dir, "modules"), top, depth, paths);
}

void git_find_protected(struct task *t, const char *top, json_object *paths)
{
	const char *outside = git_outside_dir(t, top);
	const char *pointed_at = outside ? outside : follow_pointer(t, top, ".git", "gitdir:");

	if (pointed_at)
		path_append(paths, path_join(t, top, ".git"));
	add_git_dir(t, pointed_at ? pointed_at : path_join(t, top, ".git"), top, 0, paths);
	add_global_configs(t, top, paths);
}

const char *git_dir_of(struct task *t, const char *top)
{
	const char *dir = follow_pointer(t, top, ".git", "gitdir:");

	return dir ? dir : path_resolve(t, path_join(t, top, ".git"));
}

json_object *git_find_worktree_dirs(struct task *t, const char *top)
{
	const char *outside = git_outside_dir(t, top);
	const char *folder =
		path_join(t, outside ? outside : path_join(t, top, ".git"), "worktrees");
	json_object *dirs = task_array(t);
	DIR *entries = opendir(folder);

	for (const struct dirent *entry; (entry = file_next_entry(entries));)
		path_append(dirs, path_join(t, folder, entry->d_name));
	if (entries)
		closedir(entries);
	return dirs;
}

const char *git_checkout_of(struct task *t, const char *worktree_dir)
{
	const char *pointer = follow_pointer(t, worktree_dir, "gitdir", "");

	return pointer ? path_parent(t, pointer) : NULL;
}

static size_t hash_len_of(struct task *t, const char *dir)
{
	const char *common = follow_pointer(t, dir, "commondir", "");
	json_object *formats = task_array(t);

	git_config_values(read_text(t, path_join(t, common ? common : dir, "config")), "extensions",
			  "objectFormat", formats);
	return json_has_string(formats, "sha256") ? 32 : 20;
}

static void add_indexed(struct task *t, const char *top, json_object *paths)
{
	const char *dir = git_dir_of(t, top), *index = path_join(t, dir, "index");
	json_object *names = task_array(t);
	AUTO_BUF struct buf content = { 0 };

	if (!path_exists(index))
		return;
	if (!read_regular_file(index, MAX_INDEX_BYTES, &content) ||
	    !git_index_submodules(buf_str(&content), content.len, hash_len_of(t, dir), names))
		path_add(paths, index);
	buf_free(&content);
	for (size_t i = 0; i < json_count(names); i++) {
		const char *folder = path_resolve(t, path_join(t, top, json_string_at(names, i)));
		const char *git = path_join(t, folder, ".git");

		if (path_within(top, folder) || json_has_string(paths, git))
			continue;
		path_append(paths, git);
		add_indexed(t, folder, paths);
	}
}

void git_find_submodules(struct task *t, const char *top, json_object *paths)
{
	const char *modules = path_join(t, git_dir_of(t, top), "modules");
	json_object *stored = task_array(t);

	add_indexed(t, top, paths);
	/* `git submodule update` takes up a Git directory that it finds there. */
	add_git_dirs_in(t, modules, top, 0, stored);
	for (size_t i = 0; i < json_count(stored); i++)
		if (path_within(json_string_at(stored, i), modules))
			path_append(paths, path_resolve(t, json_string_at(stored, i)));
}
