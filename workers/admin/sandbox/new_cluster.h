/* The steps of making a dedicated sandbox that an ordinary one lacks. */
#ifndef WORKERS_ADMIN_SANDBOX_NEW_CLUSTER_H
#define WORKERS_ADMIN_SANDBOX_NEW_CLUSTER_H

#include "workers/admin/sandbox/new_sandbox.h"

/* Checks that one more dedicated sandbox may be made, and keeps that so until the transaction ends.
 */
MUST_USE bool new_cluster_reserve(struct task *t, const struct sandbox *s);
/*
 * Makes and starts the cluster of a recorded sandbox, and enters it. It is a copy of fresh->origin,
 * which sets `copied`; or of fresh->base, if there is no origin or that is in use.
 */
MUST_USE bool new_cluster_start(struct task *t, struct new_sandbox *fresh);
/*
 * In the cluster that `server` leads to, gives the database and the role of `from` the names and
 * the powers of `to`. With a `password` for the role, the admin gets the password of `to` as well.
 */
MUST_USE bool new_cluster_rename(struct task *t, const struct server *server,
				 const struct sandbox *from, const struct sandbox *to,
				 const struct secret *password, bool createdb);

#endif
