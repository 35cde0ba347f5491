/* Hashes the files that a template is built from, to tell when it must be rebuilt. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args/template.h"
#include "ipc/base/path.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "workers/repo/imports.h"
#include "workers/repo/jobs.h"

enum {
	MAX_DEPTH = 100,
};

struct walk {
	struct task *t;
	const struct repo *repo;
	EVP_MD_CTX *digest;
	json_object *seen; /* directories by inode, so that links cannot make a loop */
	EVP_MD_CTX *stamp; /* of the times at which they last changed */
	struct buf *entries;
	json_object *hashed;   /* the files' names, as keys */
	json_object *imported; /* likewise, of the files that those import */
	bool in_imports;       /* whether it has come to those */
};

static void check_openssl(bool worked)
{
	if (!worked)
		die("OpenSSL failed");
}

static void digest_free(void *digest)
{
	EVP_MD_CTX_free(digest);
}

static EVP_MD_CTX *digest_new(struct task *t)
{
	EVP_MD_CTX *digest = EVP_MD_CTX_new();

	check_openssl(digest && EVP_DigestInit_ex(digest, EVP_sha256(), NULL));
	return task_own(t, digest, digest_free);
}

static const char *digest_finish(struct task *t, EVP_MD_CTX *digest)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];
	struct buf hex = { 0 };

	check_openssl(EVP_DigestFinal_ex(digest, bytes, NULL));
	buf_add_hex(&hex, bytes, sizeof(bytes));
	return task_own(t, buf_take(&hex), free);
}

void hash_prepare(void)
{
	AUTO_TASK struct task t = task_new();

	digest_new(&t);
}

/* Adds three strings to the hash, each with its NUL, so no two lists of records are confused. */
static bool record(const struct walk *walk, const char *kind, const char *name, const char *value)
{
	const char *const parts[] = { kind, name, value };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		check_openssl(EVP_DigestUpdate(walk->digest, parts[i], strlen(parts[i]) + 1));
	return true;
}

static bool refuse(const struct walk *walk, const char *name, const char *why)
{
	return fail(walk->t, E_INVALID_ARGUMENTS, "cannot use %s to build a template in %s: %s",
		    name, walk->repo->path, why) ||
	       with_hint(walk->t,
			 "migrationPaths and --template-key take files or directories inside the "
			 "repository.");
}

static void add_to_stamp(const struct walk *walk, const struct stat *status)
{
	const int64_t parts[] = { (int64_t)status->st_ino, status->st_ctim.tv_sec,
				  status->st_ctim.tv_nsec };

	check_openssl(EVP_DigestUpdate(walk->stamp, parts, sizeof(parts)));
}

static bool add_file(const struct walk *walk, const char *name, int fd)
{
	AUTO_TASK struct task scope = task_new();
	EVP_MD_CTX *digest = digest_new(&scope);
	char chunk[KIB(32)];
	ssize_t got = 0;

	while ((got = read(fd, chunk, sizeof(chunk))) > 0)
		check_openssl(EVP_DigestUpdate(digest, chunk, (size_t)got));
	if (got != 0)
		return refuse(walk, name, strerror(errno));
	const char *contents = digest_finish(&scope, digest);
	const struct sha256 of_name = sha256_of(name, strlen(name));

	buf_add(walk->entries, of_name.hex, FILE_DIGEST_DIGITS);
	buf_add(walk->entries, contents, FILE_DIGEST_DIGITS);
	return record(walk, "file", name, contents);
}

static bool has_python(const char *const *names)
{
	for (; *names; names++)
		if (text_equal(strrchr(*names, '.'), ".py"))
			return true;
	return false;
}

/* Hashes a file, or a directory and all beneath it. A path that the caller gave has depth 0. */
static bool add_path(const struct walk *walk, const char *name, unsigned depth)
{
	AUTO_TASK struct task scope = task_new();
	const char *real = repo_locate(&scope, walk->repo, name);
	struct stat status;

	if (!real)
		return refuse(walk, name, "it leads out of the repository");
	if (depth > MAX_DEPTH)
		return refuse(walk, name, "it is nested too deeply");
	/* Check the type before opening, since opening a device can have side effects. */
	if (fstatat(walk->repo->root, real, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return depth > 0 && errno == ENOENT ? record(walk, "dangling", name, "")
						    : refuse(walk, name, strerror(errno));
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return depth > 0 ? record(walk, "special", name, "")
				 : refuse(walk, name, "it is neither a file nor a directory");
	AUTO_FD int fd = repo_open_beneath(walk->repo->root, real);

	if (fd < 0)
		return refuse(walk, name, strerror(errno));
	if (S_ISREG(status.st_mode)) {
		add_to_stamp(walk, &status);
		path_put(walk->hashed, name, json_object_new_boolean(true));
		imports_find(walk->repo, real, walk->in_imports, walk->imported);
		return add_file(walk, name, fd);
	}
	const char *inode =
		task_printf(&scope, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);

	if (get(walk->seen, inode))
		return record(walk, "again", name, real);
	put_bool(walk->seen, inode, true);
	const char **names = repo_list(&scope, fd);

	if (!names)
		return refuse(walk, name, strerror(errno));
	/* Python's first run would change the directory's time by making its cache. */
	if (!has_python(names))
		add_to_stamp(walk, &status);
	for (; *names; names++)
		if (!text_equal(*names, "__pycache__") &&
		    !add_path(walk, path_join(&scope, name, *names), depth + 1))
			return false;
	return true;
}

/* Hashes the imported files, and in further rounds those that they import. */
static bool add_imported(const struct walk *walk)
{
	for (size_t done = 0; done < (size_t)json_object_object_length(walk->imported);) {
		AUTO_JSON json_object *names = json_new_array();

		for (const struct lh_entry *e =
			     lh_table_head(json_object_get_object(walk->imported));
		     e; e = lh_entry_next(e))
			path_append(names, lh_entry_k(e));
		for (; done < json_count(names); done++)
			if (!get(walk->hashed, json_string_at(names, done)) &&
			    !add_path(walk, json_string_at(names, done), 1))
				return false;
	}
	return true;
}

bool hash_files(struct task *t, const struct repo *repo, const struct hash_args *args)
{
	AUTO_BUF struct buf entries = { 0 };
	struct walk walk = { t,	       repo,	       digest_new(t), task_object(t), digest_new(t),
			     &entries, task_object(t), task_object(t) };
	const json_object *mentioned = args->mentioned.items;
	size_t count = json_count(args->paths.items);
	const char **names = task_alloc(t, count + json_count(mentioned) + 1, sizeof(*names));

	for (size_t i = 0; i < count; i++) {
		const char *given = json_string_at(args->paths.items, i),
			   *real = repo_locate(t, repo, given);

		/* An empty path, as from an unset variable, would mean the whole repository. */
		if (!given[0])
			return refuse(&walk, "\"\"", "it is empty");
		names[i] = real ? real : given;
	}
	for (size_t i = 0; i < json_count(mentioned); i++) {
		const char *real = repo_locate(t, repo, json_string_at(mentioned, i));
		struct stat status;

		if (real && fstatat(repo->root, real, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode))
			names[count++] = real;
	}
	repo_sort_names(names, count);
	record(&walk, "recipe", "", args->recipe ? args->recipe : "");
	for (size_t i = 0; i < count; i++)
		if ((i == 0 || !text_equal(names[i], names[i - 1])) &&
		    !add_path(&walk, names[i], 0))
			return false;
	walk.in_imports = true;
	if (!add_imported(&walk))
		return false;
	put_string(t->result, "hash", digest_finish(t, walk.digest));
	put_string(t->result, "stamp", digest_finish(t, walk.stamp));
	if (entries.len <= (size_t)MAX_FILE_ENTRIES * FILE_ENTRY_DIGITS)
		put_string(t->result, "files", buf_str(&entries));
	return true;
}
