/* A dedicated cluster's life: its files are made, it is started and stopped, and it is removed. */
#ifndef WORKERS_ADMIN_DEDICATED_LIFE_H
#define WORKERS_ADMIN_DEDICATED_LIFE_H

#include "workers/admin/dedicated/dedicated.h"

/* Runs initdb. The admin's password is that of dedicated_admin_password(). */
MUST_USE bool dedicated_init(struct task *t, struct dedicated *d);
/*
 * Shuts `origin` down, and copies its files. Sets *bytes to their size, or to 0 if nothing was
 * copied because `origin` is in use. `job` may be NULL.
 */
MUST_USE bool dedicated_copy(struct task *t, const struct job *job, struct dedicated *d,
			     const struct dedicated *origin, int64_t *bytes);

/* Starts the cluster, unless it is listening. It keeps its port if that is free. */
MUST_USE bool dedicated_start(struct task *t, struct dedicated *d);
/* Returns the port on which the cluster runs, or 0. */
unsigned dedicated_port(const struct dedicated *d);
/*
 * Marks the cluster as in use, which keeps cleanup and forks from stopping it, and starts it if it
 * is down. Returns the descriptor whose closing lifts the mark, or -1.
 */
MUST_USE int dedicated_use(struct task *t, struct dedicated *d);
bool dedicated_in_use(const struct dedicated *d);

/* Ends a temporary cluster's time without fsync. If it has to be restarted, its sessions end. */
MUST_USE bool dedicated_keep(struct task *t, struct dedicated *d);
/* Shuts a cluster down and flushes it, so that it can be copied from then on. */
MUST_USE bool dedicated_freeze(struct task *t, struct dedicated *d);
/* Gives `d` the data of `other` in one step, and leaves both stopped. */
MUST_USE bool dedicated_swap(struct task *t, const struct dedicated *d,
			     const struct dedicated *other);
/* Ends the cluster's processes at once. */
MUST_USE bool dedicated_kill(struct task *t, const struct dedicated *d);
/* Ends the cluster's processes, and removes its files. It is safe to repeat. */
MUST_USE bool dedicated_remove(struct task *t, const struct dedicated *d);

/* Shuts down all dedicated clusters of the managed cluster `major`, which need not run. */
MUST_USE bool dedicated_stop_all(struct task *t, const struct admin *a, unsigned major);

/* Returns the password of the admin role in the cluster `id`. It tells nothing of any other. */
const struct secret *dedicated_admin_password(struct task *t, struct server *shared,
					      const char *id) NEVER_NULL;

#endif
