/*
 * A template's files in the state directory: templates/PROFILE/NAME.dump and NAME.json. Each named
 * token has a folder of its own instead, PROFILE+TOKEN, and may also read the operator's.
 */
#ifndef WORKERS_ADMIN_CORE_TEMPLATE_FILES_H
#define WORKERS_ADMIN_CORE_TEMPLATE_FILES_H

#include "workers/admin/core/job.h"

#define TEMPLATE_FORMAT 2 /* only that of a dedicated sandbox needs more than 1 */

struct template_files {
	const struct state *state;
	const char *profile;
	const char *name;
	bool shared; /* in the operator's folder, not the caller's own; only for reading */
};

/* Returns the caller's own template of that name if there is one, and else the operator's. */
struct template_files template_files_to_read(struct task *t, const struct state *state,
					     const char *profile, const char *name);
/* Returns the name of the template's caches in the metadata, which differs for each folder. */
const char *template_files_cache_name(struct task *t,
				      const struct template_files *files) NEVER_NULL;

/*
 * Waits for one of the template's locks, for as long as the job may. `purpose` is "files" for
 * reading or changing the two files, or "build" for running a repository's setup command.
 */
MUST_USE bool template_files_lock(struct task *t, const struct job *job,
				  const struct template_files *files, const char *purpose,
				  int *lock);
/* Waits for a lock that others may hold too. */
MUST_USE bool template_files_share(struct task *t, const struct job *job,
				   const struct template_files *files, const char *purpose,
				   int *lock);
/* Returns the folder of the locks, each of which is named NAME.PURPOSE. */
const char *template_files_lock_folder(struct task *t,
				       const struct template_files *files) NEVER_NULL;
/* Reads NAME.json, without a lock. *metadata is NULL if there is no such template. */
MUST_USE bool template_files_read(struct task *t, const struct template_files *files,
				  json_object **metadata);
/* Reads the metadata and opens the dump, for the task. *stamp changes whenever the dump does. */
MUST_USE bool template_files_open(struct task *t, const struct template_files *files,
				  json_object **metadata, int *dump, const char **stamp);
/* Replaces both files in one step, even across a crash. */
MUST_USE bool template_files_store(struct task *t, const struct template_files *files,
				   json_object *metadata, int dump);
bool template_files_has_dump(struct task *t, const struct template_files *files);
MUST_USE bool template_files_remove(struct task *t, const struct template_files *files,
				    bool *removed);
/* Recovers each of the profile's templates that a killed process left, unless it is in use. */
MUST_USE bool template_files_recover_all(struct task *t, struct admin *a, const char *profile);
/* Completes a replacement or removal that a crash interrupted, or rolls it back. */
MUST_USE bool template_files_recover(struct task *t, const struct template_files *files);
/* Lists the templates in the folder of `files`, whose name may be NULL. */
MUST_USE json_object *template_files_names(struct task *t, const struct template_files *files);
/* Lists the ids, NAME@HASH, of the templates that were built under this name. */
MUST_USE json_object *template_files_builds(struct task *t, const struct template_files *files);

#endif
