#include "workers/repo/imports.h"

#include <string.h>
#include <sys/stat.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"

#define QUOTES "\"'`"

enum {
	MAX_PATH_LEN = 1024,
};

static const char *const scripts[] = { ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", NULL };
/* No other kind counts, since a string may also name a log that the command writes. */
static const char *const data[] = { ".json", ".sql", NULL };

static bool has_suffix(const char *name, const char *const *suffixes)
{
	const char *dot = strrchr(name, '.');

	return dot && text_in(dot, suffixes);
}

static void try_file(struct task *t, const struct repo *repo, const char *path, json_object *found)
{
	const char *real = repo_locate(t, repo, path);
	struct stat status;

	/* A lock file stands for the dependencies. */
	if (real && !strstr(real, "node_modules/") &&
	    fstatat(repo->root, real, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode))
		path_put(found, real, json_object_new_boolean(true));
}

/* An import may leave out the suffix, name a folder, or say .js for a .ts file. */
static void resolve(const struct repo *repo, const char *path, json_object *found)
{
	AUTO_TASK struct task t = task_new();
	const char *stem = has_suffix(path, scripts)
				   ? task_printf(&t, "%.*s", (int)(strrchr(path, '.') - path), path)
				   : path;

	if (has_suffix(path, data))
		try_file(&t, repo, path, found);
	try_file(&t, repo, task_printf(&t, "%s.json", path), found);
	for (const char *const *suffix = scripts; *suffix; suffix++) {
		try_file(&t, repo, task_printf(&t, "%s%s", stem, *suffix), found);
		try_file(&t, repo, task_printf(&t, "%s/index%s", path, *suffix), found);
	}
}

void imports_find(const struct repo *repo, const char *name, json_object *found)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf text = { 0 };

	if (!has_suffix(name, scripts))
		return;
	const struct repo_file file = repo_find(&t, repo, name);

	if (repo_read(&t, &file, true, &text))
		return;
	const char *folder = repo_folder(&t, name);

	for (const char *at = buf_str(&text); (at = strpbrk(at, QUOTES));) {
		const char quote = *at++;
		const size_t len = strcspn(at, QUOTES "\n");

		if (at[len] == quote && len <= MAX_PATH_LEN &&
		    (text_starts(at, "./") || text_starts(at, "../")))
			resolve(repo, repo_join(&t, folder, task_printf(&t, "%.*s", (int)len, at)),
				found);
	}
}
