/*
 * The origin of a command's leases: a second sandbox, with the contents that the command's own had
 * when the command began. Nobody enters it. Each lease is a further database of its role.
 */
#ifndef WORKERS_ADMIN_LEASE_ORIGIN_H
#define WORKERS_ADMIN_LEASE_ORIGIN_H

#include "ipc/args/copy.h"
#include "workers/admin/sandbox/sandbox.h"

/* The task that made it owns the members. */
struct origin {
	struct sandbox sandbox;	       /* entered; its id is NULL until it exists */
	const struct secret *password; /* that of the command's sandbox, which output never shows */
	int64_t hold;
	int64_t bytes;
	const char *finish_sql; /* gives a copy the origin's settings and grants; see
				   lease_finish.sql */
};

/* Makes the origin as the command's sandbox was made, if that is `fresh`, and otherwise as a fork.
 */
MUST_USE bool origin_make(struct task *t, struct admin *a, const struct copy_args *args,
			  struct origin *origin);
/* Deletes the origin, if it exists, and all its leases. */
MUST_USE bool origin_delete(struct task *t, struct admin *a, const struct origin *origin);

#endif
