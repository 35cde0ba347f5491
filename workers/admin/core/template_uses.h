/*
 * Who uses a built template, and when it was last used. Both are kept as empty files beside its
 * locks: ID.use, on which each user holds a shared lock, and ID.HASH.user for each repository. A
 * file's time is that of the last use, so noting one costs no fsync.
 */
#ifndef WORKERS_ADMIN_CORE_TEMPLATE_USES_H
#define WORKERS_ADMIN_CORE_TEMPLATE_USES_H

#include "workers/admin/core/template_files.h"

/* Notes a use, which lasts until *lock is closed. `repo_path` may be NULL. */
MUST_USE bool template_uses_begin(struct task *t, const struct job *job,
				  const struct template_files *files, const char *repo_path,
				  int *lock);
/* Returns a lock that keeps any use from beginning, or -1 if one is under way. */
int template_uses_exclude(struct task *t, const struct template_files *files);
/* Returns the time of the last use in microseconds, or 0: by that repository, or by any if NULL. */
int64_t template_uses_last(struct task *t, const struct template_files *files,
			   const char *repo_path);
/* Adds a key to `users` for each repository that has used the template. */
void template_uses_add_users(struct task *t, const struct template_files *files,
			     json_object *users);
/* Removes those files of a deleted template, and those of its locks that nobody holds. */
void template_uses_forget(struct task *t, const struct template_files *files);

#endif
