/* Lists all the files of a project's migrationPaths, to compare those of two commits. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/args/sql.h"
#include "ipc/args/template.h"
#include "ipc/base/path.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "ipc/sql/file_order.h"
#include "workers/repo/files/tree.h"
#include "workers/repo/jobs.h"

#define MAX_HASHED_BYTES MIB(64)

enum {
	MAX_DEPTH = 100,
};

struct inventory {
	struct task *t;
	const struct repo *repo;
	json_object *files;
	json_object *seen; /* the folders' real names */
};

static bool refuse(struct task *t, const char *name, const char *why)
{
	return fail(t, E_MIGRATION_FILE, "cannot read %s: %s", name, why) ||
	       with_hint(t, "Mend that, or leave it out of migrationPaths.");
}

/* Git may give a checkout other line ends than the commit has. */
static struct sha256 hash_text(struct buf *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->len; i++)
		if (text->data[i] != '\r' || text->data[i + 1] != '\n')
			text->data[kept++] = text->data[i];
	return sha256_of(buf_str(text), kept);
}

/* Returns whether a file of settings has a line "key = false". */
static bool turns_off(const struct repo *repo, const char *name, const char *key)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_BUF struct buf text = { 0 };
	const struct repo_file file = repo_find(&scope, repo, name);

	if (repo_read(&scope, &file, true, &text))
		return false;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		const char *left = text_trim(strsep(&line, "="));

		if (line && text_equal(left, key) && text_starts(text_trim(line), "false"))
			return true;
	}
	return false;
}

/*
 * Reads the markers of sqlx, Diesel and Flyway; migration_file.c reads those of other migrators.
 * The first two then still send the script as one message, which Postgres runs in a transaction.
 */
static const char *read_marker(struct task *t, const struct repo *repo, const char *name,
			       const char *sql)
{
	if (text_starts(sql, "-- no-transaction") ||
	    turns_off(repo, repo_join(t, repo_folder(t, name), "metadata.toml"),
		      "run_in_transaction"))
		return "message";
	return turns_off(repo, task_printf(t, "%s.conf", name), "executeInTransaction") ? "none"
											: NULL;
}

static bool add_file(const struct inventory *v, const char *name, const char *real, bool in_folder,
		     bool is_undo)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_BUF struct buf text = { 0 };
	AUTO_FD int fd = repo_open_beneath(v->repo->root, real);

	if (fd < 0 || !buf_read(&text, fd, MAX_HASHED_BYTES))
		return refuse(v->t, name,
			      errno == EFBIG ? "it is larger than 64 MiB" : strerror(errno));
	json_object *file = put_object(v->files, name);

	put_bool(file, "inFolder", in_folder);
	put_bool(file, "isUndo", is_undo);
	if (file_order_is_sql(name))
		put_string(file, "transaction", read_marker(&scope, v->repo, name, buf_str(&text)));
	put_string(file, "hash", hash_text(&text).hex);
	return json_object_object_length(v->files) <= MAX_FILE_ENTRIES ||
	       refuse(v->t, name, task_printf(v->t, "there are over %d files", MAX_FILE_ENTRIES));
}

/* Names files as sql_folder_list() does. A path that the caller gave has depth 0. */
static bool add_path(const struct inventory *v, const char *name, unsigned depth, bool is_undo)
{
	AUTO_TASK struct task scope = task_new();
	const char *real = repo_locate(&scope, v->repo, name);
	struct stat status;

	if (!real || depth > MAX_DEPTH)
		return refuse(v->t, name,
			      real ? "it is nested too deeply" : "it leads out of the repository");
	if (fstatat(v->repo->root, real, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return errno == ENOENT || refuse(v->t, name, strerror(errno));
	if (S_ISREG(status.st_mode))
		return add_file(v, depth > 0 ? name : real, real,
				depth > 0 || get_bool(get(v->files, real), "inFolder"), is_undo);
	if (!S_ISDIR(status.st_mode) || get(v->seen, real))
		return true;
	put_bool(v->seen, real, true);
	AUTO_FD int fd = repo_open_beneath(v->repo->root, real);
	const char **names = fd >= 0 ? repo_list(&scope, fd) : NULL;

	if (!names)
		return refuse(v->t, name, strerror(errno));
	for (const char **entry = names; *entry; entry++)
		if (**entry != '.' && !text_equal(*entry, "__pycache__") &&
		    !add_path(v, repo_join(&scope, real, *entry), depth + 1,
			      is_undo || file_order_is_undo(*entry, names)))
			return false;
	return true;
}

/* Returns whether a path, or the folder with which a pattern begins, is in the repository. */
static bool is_present(struct task *t, const struct repo *repo, const char *path)
{
	const char *mark = strstr(path, ANY_DEPTH);
	const char *real = repo_locate(
		t, repo, mark ? task_printf(t, "%.*s.", (int)(mark - path), path) : path);
	struct stat status;

	return !real || fstatat(repo->root, real, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool inventory_list(struct task *t, const struct repo *repo, const struct hash_args *args)
{
	const struct inventory v = { t, repo, put_object(t->result, "all"), task_object(t) };
	json_object *present = put_array(t->result, "paths");
	struct hash_args expanded = *args;

	for (size_t i = 0; i < json_count(args->paths.items); i++)
		if (is_present(t, repo, json_string_at(args->paths.items, i)))
			push_string(present, json_string_at(args->paths.items, i));
	if (!(expanded.paths.items = tree_expand(t, repo, present)))
		return false;
	for (size_t i = 0; i < json_count(expanded.paths.items); i++)
		if (!add_path(&v, json_string_at(expanded.paths.items, i), 0, false))
			return false;
	return sql_folder_list(t, repo, &expanded);
}
