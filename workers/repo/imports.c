#include "workers/repo/imports.h"

#include <string.h>
#include <sys/stat.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/repo/import_scan.h"

/* No other kind counts, since a string may also name a log that the command writes. */
static const char *const data[] = { ".json", ".sql", NULL };

struct importer {
	const struct repo *repo;
	const char *folder;
	bool was_imported;
	json_object *found;
};

static bool has_suffix(const char *name, const char *const *suffixes)
{
	const char *dot = strrchr(name, '.');

	return dot && text_in(dot, suffixes);
}

/* Returns the real name of a regular file of the repository, or NULL. */
static const char *locate(struct task *t, const struct repo *repo, const char *path)
{
	const char *real = repo_locate(t, repo, path);
	struct stat status;

	/* A lock file stands for the dependencies. */
	if (!real || strstr(real, "node_modules/") ||
	    fstatat(repo->root, real, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return NULL;
	return S_ISREG(status.st_mode) ? real : NULL;
}

static void try_file(struct task *t, const struct importer *from, const char *path)
{
	const char *real = locate(t, from->repo, path);

	if (real)
		path_put(from->found, real, json_object_new_boolean(true));
}

/* An import may leave out the suffix, name a folder, or say .js for a .ts file. */
static void try_javascript(struct task *t, const struct importer *from, const char *path)
{
	const char *stem = has_suffix(path, import_script_suffixes)
				   ? task_printf(t, "%.*s", (int)(strrchr(path, '.') - path), path)
				   : path;

	if (has_suffix(path, data))
		try_file(t, from, path);
	try_file(t, from, task_printf(t, "%s.json", path));
	for (const char *const *suffix = import_script_suffixes; *suffix; suffix++) {
		try_file(t, from, task_printf(t, "%s%s", stem, *suffix));
		try_file(t, from, task_printf(t, "%s/index%s", path, *suffix));
	}
}

static void try_python(struct task *t, const struct importer *from, const char *module)
{
	const char *const paths[] = { task_printf(t, "%s.py", module),
				      repo_join(t, module, "__init__.py") };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		/* Nearly every guess is wrong, and this tells so in one system call. */
		if (fstatat(from->repo->root, paths[i], &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		const char *real = locate(t, from->repo, paths[i]);

		if (real && (!from->was_imported || text_equal(repo_folder(t, real), from->folder)))
			path_put(from->found, real, json_object_new_boolean(true));
	}
}

/* Python's search path and psql's directory are not known, so each folder above is tried. */
static void try_upwards(struct task *t, const struct importer *from, enum import_kind kind,
			const char *path)
{
	for (const char *dir = from->folder;; dir = repo_folder(t, dir)) {
		if (kind == IMPORT_PSQL) {
			try_file(t, from, repo_join(t, dir, path));
		} else {
			try_python(t, from, repo_join(t, dir, path));
			try_python(t, from, repo_join(t, repo_join(t, dir, "src"), path));
		}
		if (!dir[0])
			return;
	}
}

static void resolve(void *context, enum import_kind kind, const char *path)
{
	AUTO_TASK struct task t = task_new();
	const struct importer *from = context;
	const char *beside = repo_join(&t, from->folder, path);

	switch (kind) {
	case IMPORT_JAVASCRIPT:
		try_javascript(&t, from, beside);
		break;
	case IMPORT_PYTHON_RELATIVE:
		try_python(&t, from, beside);
		break;
	case IMPORT_RUBY:
		try_file(&t, from,
			 text_equal(strrchr(path, '.'), ".rb") ? beside
							       : task_printf(&t, "%s.rb", beside));
		break;
	case IMPORT_PSQL_RELATIVE:
		try_file(&t, from, beside);
		break;
	case IMPORT_PYTHON:
	case IMPORT_PSQL:
		try_upwards(&t, from, kind, path);
		break;
	}
}

void imports_find(const struct repo *repo, const char *name, bool was_imported, json_object *found)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf text = { 0 };
	const struct repo_file file = repo_find(&t, repo, name);
	struct importer from = { repo, repo_folder(&t, name), was_imported, found };

	if (!repo_read(&t, &file, true, &text))
		import_scan(name, buf_str(&text), resolve, &from);
}
