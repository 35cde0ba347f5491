#include "workers/repo/detect/detection.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/repo/detect/code.h"

const char **detect_words(struct task *t, const char *list)
{
	char *rest = task_strdup(t, list);
	const char **words = task_alloc(t, (list ? strlen(list) : 0) + 1, sizeof(*words));
	size_t count = 0;

	for (const char *word; (word = strsep(&rest, " "));)
		if (word[0])
			words[count++] = word;
	return words;
}

const char *detect_path(const struct detection *d, const char *dir, const char *name)
{
	AUTO_TASK struct task scope = task_new();
	const char *path = repo_locate(&scope, d->repo, path_join(&scope, dir, name));
	struct stat status;

	return path && fstatat(d->repo->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0
		       ? task_strdup(d->task, path)
		       : NULL;
}

const char *detect_parent(struct task *t, const char *path)
{
	const char *parent = repo_folder(t, path);

	return parent[0] ? parent : ".";
}

const char *detect_above(const struct detection *d, const char *name)
{
	for (const char *dir = d->directory;; dir = detect_parent(d->task, dir)) {
		if (detect_path(d, dir, name))
			return dir;
		if (text_equal(dir, "."))
			return NULL;
	}
}

const char *detect_relative(const struct detection *d, const char *path)
{
	const char *dir = d->directory, *up = "";

	for (; !text_equal(dir, ".") && !path_within(path, dir); dir = detect_parent(d->task, dir))
		up = task_printf(d->task, "../%s", up);
	if (!text_equal(dir, "."))
		path = text_equal(path, dir) ? "." : path + strlen(dir) + 1;
	return task_printf(d->task, "%s%s", up, path);
}

bool detect_matches(const char *path, const char *pattern, const char **start)
{
	const char *at = basename(path);

	for (const char *slash = pattern; (slash = strchr(slash, '/')); slash++) {
		if (at == path)
			return false;
		for (at--; at > path && at[-1] != '/';)
			at--;
	}
	if (start)
		*start = at;
	return fnmatch(pattern, at, FNM_PATHNAME) == 0;
}

char *detect_read_raw(struct task *owner, const struct repo *repo, const char *path)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_BUF struct buf text = { 0 };

	if (path) {
		const struct repo_file file = repo_find(&scope, repo, path);

		if (repo_read(&scope, &file, true, &text))
			buf_free(&text);
	}
	return task_own(owner, buf_take(&text), free);
}

char *detect_read(struct task *owner, const struct repo *repo, const char *path)
{
	char *text = detect_read_raw(owner, repo, path);

	code_blank_comments(text, path && detect_matches(path, "*.sql", NULL));
	return text;
}

bool detect_add(const struct detection *d, const char *key, const char *item)
{
	json_object *items = get(d->values, key) ? get(d->values, key) : put_array(d->values, key);

	if (json_has_string(items, item))
		return false;
	push_string(items, item);
	return true;
}

void detect_add_path(const struct detection *d, const char *path)
{
	const json_object *paths = get(d->values, "migrationPaths");

	for (size_t i = 0; path && i < json_count(paths); i++)
		if (path_within(path, json_string_at(paths, i)))
			return;
	if (path)
		detect_add(d, "migrationPaths", path);
}

void detect_set_env(const struct detection *d, const char *name, const char *value)
{
	put_string(get(d->values, "env") ? get(d->values, "env") : put_object(d->values, "env"),
		   name, value);
}

void detect_need(const struct detection *d, const char *key, const char *why)
{
	if (why && !get(d->values, key)) {
		put_bool(d->values, key, true);
		detect_explain(d, "%s: %s.", key, why);
	}
}
