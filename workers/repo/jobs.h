/* The requests that the repo worker serves. Each puts its answer into the task's result. */
#ifndef WORKERS_REPO_JOBS_H
#define WORKERS_REPO_JOBS_H

#include "ipc/args/repo.h"
#include "workers/repo/files/files.h"

/* Checks project.json's known keys, and puts them into the task's result. */
MUST_USE bool project_load(struct task *t, const struct repo *repo);
/* Stores `changes`, and fills the result as project_load() does. A failure changes nothing. */
MUST_USE bool project_store(struct task *t, const struct repo *repo, const json_object *changes);

/* Initialises OpenSSL, which opens files on its first use. Call it before entering the policy. */
void hash_prepare(void);
/*
 * Puts `hash` into the task's result. The hash depends on names and contents, but not on times,
 * modes, the repository's location, or the order and spelling of the paths. `stamp` changes
 * whenever a file is written, and `files` lists them as ipc/args/template.h says.
 */
MUST_USE bool hash_files(struct task *t, const struct repo *repo, const struct hash_args *args);

/*
 * Puts `files` into the task's result: the .sql files at and beneath the paths, in the order in
 * which they are applied. Those that undo a migration, and those that are mentioned, are left out.
 */
MUST_USE bool sql_folder_list(struct task *t, const struct repo *repo,
			      const struct hash_args *args);
/* Puts the text of one such file into the task's result, as `sql`. */
MUST_USE bool sql_folder_read(struct task *t, const struct repo *repo, const char *name);

/*
 * Puts into the task's result the `paths` that exist, their `files` as sql_folder_list() does, and
 * under `all` each file of any kind: its `hash`, whether it is `inFolder` or was named by itself,
 * whether it `isUndo`, and a `transaction` of "none" or "message" if it is marked so.
 */
MUST_USE bool inventory_list(struct task *t, const struct repo *repo, const struct hash_args *args);

/* Opens the usual files, which may be links to anywhere. Call it before entering the policy. */
void infer_prepare(struct task *t, struct repo *repo);
/* Adds the Postgres version and its source to the task's result. Any problem is only a warning. */
void infer_version(struct task *t, const struct repo *repo);

#endif
