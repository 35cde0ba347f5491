/* The few files of a repository that matter. They are opened first, and read once confined. */
#ifndef WORKERS_REPO_FILES_H
#define WORKERS_REPO_FILES_H

#include <sys/types.h>

#include "ipc/task.h"

#define REPO_MAX_FILE_BYTES MIB(1)

enum {
	REPO_SOURCE_COUNT = 5
};

struct repo_file {
	const char *name;    /* relative to the repository */
	int fd;		     /* -1 if it is absent, or there is a problem */
	const char *problem; /* why it cannot be used, or NULL */
	mode_t mode;
};

/* Its descriptors stay open until the process ends. */
struct repo {
	const char *path;
	int root; /* -1 unless it came from repo_open_root() */
	bool writable;
	struct repo_file project;
	struct repo_file sources[REPO_SOURCE_COUNT]; /* that may name an image, best first */
};

/*
 * As root, first becomes the directory's owner. If `writable`, makes .pgsandbox and leaves it as
 * the working directory. The task owns what `repo` points at.
 */
MUST_USE bool repo_open(struct task *t, const char *given, bool writable, struct repo *repo);
/* The first half of that: opens the directory, and no file in it. */
MUST_USE bool repo_open_root(struct task *t, const char *given, bool writable, struct repo *repo);
/* Fills `text` with UTF-8, or leaves it empty if the file is absent. Returns a problem, or NULL. */
MUST_USE const char *repo_read(struct task *t, const struct repo_file *file, struct buf *text);
/* JSON as people write it; a blank text gives an empty object. Returns a problem, or NULL. */
MUST_USE const char *repo_parse_json(struct task *t, const struct buf *text, json_object **root);
/* Replaces project.json in one step. */
MUST_USE bool repo_replace_project(struct task *t, const struct repo *repo, const struct buf *text);

#endif
