/* Copying a sandbox into a dedicated one: the whole cluster if it can be, or else by a dump. */
#ifndef WORKERS_ADMIN_COPY_CLUSTER_COPY_H
#define WORKERS_ADMIN_COPY_CLUSTER_COPY_H

#include "workers/admin/copy/copy.h"

/*
 * Begins the dedicated sandbox `fresh`, in place of create_begin(), and fills it from `source`,
 * settings included. It ends no client's session on the source.
 */
MUST_USE bool cluster_copy_sandbox(struct task *t, const struct job *job, struct new_sandbox *fresh,
				   const struct sandbox *source);
/* Dumps the database of a dedicated sandbox that has been entered and, if it has a superuser, its
 * roles. */
MUST_USE bool cluster_copy_dump(struct task *t, const struct job *job, const struct sandbox *source,
				struct archive *archive);
/* Reads the roles and settings of a dedicated sandbox that has been entered. */
MUST_USE json_object *cluster_copy_globals(struct task *t, const struct job *job,
					   const struct sandbox *source);

#endif
