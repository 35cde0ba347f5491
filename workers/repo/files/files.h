/* Opens a repository's files. Their contents are read only once the worker is confined. */
#ifndef WORKERS_REPO_FILES_FILES_H
#define WORKERS_REPO_FILES_FILES_H

#include <fcntl.h>
#include <sys/types.h>

#include "ipc/base/task.h"

#define REPO_MAX_FILE_BYTES MIB(1)

/* The only flags that the policy allows: with them, opening has no side effect and never waits. */
#define REPO_OPEN_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

struct repo_file {
	const char *name;    /* relative to the repository */
	int fd;		     /* -1 if it is absent, or there is a problem */
	const char *problem; /* why it cannot be used, or NULL */
	mode_t mode;
	bool is_directory;
	const struct repo_file *next;
};

/* A repository. Its descriptors stay open until the process ends. */
struct repo {
	const char *path;
	int root; /* -1 unless it came from repo_open_root() */
	bool writable;
	struct repo_file project;
	const struct repo_file *early; /* the list that repo_open_early() makes */
	json_object *hidden; /* if launched to hash: the real paths that the user has hidden */
};

/*
 * Opens the repository and its project.json; root first becomes the directory's owner. If
 * `writable`, creates .pgsandbox and makes it the working directory. The task owns the strings.
 */
MUST_USE bool repo_open(struct task *t, const char *given, bool writable, struct repo *repo);
/* Opens the repository as repo_open() does, but no file in it. */
MUST_USE bool repo_open_root(struct task *t, const char *given, bool writable, struct repo *repo);
/* Opens these files for repo_find() before the policy is entered, since links may lead out. */
void repo_open_early(struct task *t, struct repo *repo, const char *const *names);

/* These join and split relative paths, in which "" is the repository. The task owns them. */
const char *repo_join(struct task *t, const char *dir, const char *path) NEVER_NULL;
const char *repo_folder(struct task *t, const char *path) NEVER_NULL;
/* Resolves the links in a path. Returns it relative to the repository, or NULL if outside. */
const char *repo_locate(struct task *t, const struct repo *repo, const char *path);
/* Opens a path one part at a time, so as to follow no link made since repo_locate(). */
int repo_open_beneath(int dir, const char *path);
/*
 * Returns a file that was opened early, rewound, or else opens one within the repository. The task
 * owns it. A file that cannot be opened now has no name, so no message can quote a secret `path`.
 */
struct repo_file repo_find(struct task *t, const struct repo *repo, const char *path);
/* Returns the sorted names in a directory, less . and .., ending with NULL; or NULL with errno. */
const char **repo_list(struct task *t, int dir);
void repo_sort_names(const char **names, size_t count);
bool repo_is_absent(const struct repo_file *file);

/*
 * Reads the file as UTF-8; an absent one is empty. Returns what is wrong, or NULL. `lax` allows
 * bytes that are not UTF-8, as a password may have.
 */
MUST_USE const char *repo_read(struct task *t, const struct repo_file *file, bool lax,
			       struct buf *text);
/* Parses an object, allowing comments; blank text is {}. Returns what is wrong, or NULL. */
MUST_USE const char *repo_parse_json(struct task *t, const struct buf *text, json_object **root);
/* Replaces project.json atomically. */
MUST_USE bool repo_replace_project(struct task *t, const struct repo *repo, const struct buf *text);

#endif
