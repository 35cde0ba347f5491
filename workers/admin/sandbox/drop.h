/*
 * Removing a sandbox, whatever its role has done to resist. It is first closed, so that nobody can
 * get in, and then dropped. The caller holds the sandbox's lock, and each step is safe to repeat.
 *
 * The drop may be deferred to a refill worker. The row then has the state `deleting` and the expiry
 * -infinity, so that no call finds, lists or counts it, and any cleanup takes it for due.
 */
#ifndef WORKERS_ADMIN_SANDBOX_DROP_H
#define WORKERS_ADMIN_SANDBOX_DROP_H

#include "workers/admin/sandbox/sandbox.h"

enum {
	MAX_DEFERRED_DROPS = 16 /* for each profile; beyond that, callers wait for their own */
};

/* What is left of a sandbox that has been closed. */
struct remains {
	bool has_role;
	bool has_privileges; /* the admin's own session has those of the role */
	bool has_sessions;   /* some would not end in time */
	bool is_frozen;	     /* its database is a template's cache */
	bool is_deferred;    /* an earlier delete was answered, and left the drop for later */
	bool may_wait;	     /* nothing speaks against deferring the drop */
};

/*
 * Marks the row as `deleting`, makes the role NOLOGIN and ends its sessions, or its whole cluster.
 * Fails with database_not_found if the sandbox is gone or, with `only_if_due`, is ready and has not
 * expired.
 */
MUST_USE bool drop_close(struct task *t, const struct sandbox *s, bool only_if_due,
			 struct remains *remains);
/* Drops a closed sandbox's role and every database that the role owns, and marks it deleted. */
MUST_USE bool drop_finish(struct task *t, const struct sandbox *s, const struct remains *remains);

/* Closes the sandbox, and drops it at once. */
MUST_USE bool drop_locked(struct task *t, const struct sandbox *s, bool only_if_due);
/* Closes the sandbox, and defers the drop where that saves the caller a wait. */
MUST_USE bool drop_soon(struct task *t, const struct sandbox *s);
bool drop_is_deferred(const struct sandbox *s);

#endif
