/* Lists and reads the .sql files of a project that has migrationPaths but no migrator. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/args/sql.h"
#include "ipc/args/template.h"
#include "ipc/base/path.h"
#include "ipc/base/utf8.h"
#include "ipc/sql/file_order.h"
#include "workers/repo/jobs.h"

enum {
	MAX_DEPTH = 100,
};

struct listing {
	struct task *t;
	const struct repo *repo;
	json_object *files;
	json_object *passed; /* the real names that have been met, or are a command's */
};

static bool refuse(struct task *t, const char *name, const char *why)
{
	return fail(t, E_MIGRATION_FILE, "cannot apply %s: %s", name, why) ||
	       with_hint(t, "Mend that, or store a migrationCommand that applies the files.");
}

static int by_order(const void *a, const void *b)
{
	return file_order_compare(*(const char *const *)a, *(const char *const *)b);
}

static bool add_file(const struct listing *l, const char *name)
{
	push_string(l->files, name);
	if (strcmp(json_string_at(l->files, json_count(l->files) - 1), name) != 0)
		return refuse(l->t, name, "its name is not UTF-8");
	return json_count(l->files) <= MAX_FILE_ENTRIES ||
	       refuse(l->t, name, task_printf(l->t, "there are over %d files", MAX_FILE_ENTRIES));
}

static bool add_path(const struct listing *l, const char *name, unsigned depth)
{
	const char *real = repo_locate(l->t, l->repo, name);
	struct stat status;

	if (!real || depth > MAX_DEPTH)
		return refuse(l->t, name,
			      real ? "it is nested too deeply" : "it leads out of the repository");
	if (fstatat(l->repo->root, real, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return (depth > 0 && !file_order_is_sql(name)) ||
		       refuse(l->t, name, strerror(errno));
	if (get(l->passed, real) || (!S_ISDIR(status.st_mode) && !file_order_is_sql(name)))
		return true;
	put_bool(l->passed, real, true);
	if (!S_ISDIR(status.st_mode))
		return add_file(l, name);
	AUTO_FD int fd = repo_open_beneath(l->repo->root, real);
	const char **names = fd >= 0 ? repo_list(l->t, fd) : NULL;
	size_t count = 0;

	if (!names)
		return refuse(l->t, name, strerror(errno));
	while (names[count])
		count++;
	qsort((void *)names, count, sizeof(*names), by_order);
	for (size_t i = 0; i < count; i++)
		if (names[i][0] != '.' && !file_order_is_undo(names[i], names) &&
		    !add_path(l, repo_join(l->t, real, names[i]), depth + 1))
			return false;
	return true;
}

bool sql_folder_list(struct task *t, const struct repo *repo, const struct hash_args *args)
{
	const struct listing l = { t, repo, put_array(t->result, "files"), task_object(t) };

	for (size_t i = 0; i < json_count(args->mentioned.items); i++) {
		const char *real = repo_locate(t, repo, json_string_at(args->mentioned.items, i));

		if (real && file_order_is_sql(real))
			put_bool(l.passed, real, true);
	}
	for (size_t i = 0; i < json_count(args->paths.items); i++) {
		const char *given = json_string_at(args->paths.items, i),
			   *real = repo_locate(t, repo, given);

		if (!add_path(&l, real && file_order_is_sql(real) ? real : given, 0))
			return false;
	}
	return true;
}

bool sql_folder_read(struct task *t, const struct repo *repo, const char *name)
{
	const char *real = repo_locate(t, repo, name);
	AUTO_BUF struct buf text = { 0 };
	struct stat status;
	size_t line = 0;

	/* By its real name, so that no link makes the front see another kind of file. */
	if (!real || !file_order_is_sql(real) ||
	    fstatat(repo->root, real, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISREG(status.st_mode))
		return refuse(t, name, "it is not a .sql file in the repository");
	if (path_within_any(path_join(t, repo->path, real), repo->hidden))
		return refuse(t, name, "PGSANDBOX_EXEC_HIDE_PATHS hides it");
	AUTO_FD int fd = repo_open_beneath(repo->root, real);

	if (fd < 0 || !buf_read(&text, fd, SQL_MAX_SCRIPT_BYTES))
		return refuse(t, name,
			      errno == EFBIG ? "it is larger than 8 MiB" : strerror(errno));
	if (!utf8_decode_file(&text, &line))
		return refuse(t, name, task_printf(t, "line %zu is not UTF-8 text", line));
	put_string(t->result, "sql", buf_str(&text));
	return true;
}
