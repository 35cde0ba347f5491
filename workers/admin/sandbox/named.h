/*
 * Named sandboxes. Each belongs to one worktree on one host, and lasts as long as that does.
 *
 * While the worktree exists, the sandbox's expiry is NAMED_NO_EXPIRY. Only a process on that host
 * can see that the worktree is gone, and start the last 30 days. So neither a long absence nor
 * another machine's cleanup can delete the sandbox of a worktree that still exists.
 */
#ifndef WORKERS_ADMIN_SANDBOX_NAMED_H
#define WORKERS_ADMIN_SANDBOX_NAMED_H

#include "workers/admin/sandbox/sandbox.h"

/* As metadata_time() spells it. It is finite, since infinity marks an internal sandbox. */
#define NAMED_NO_EXPIRY "9999-01-01T00:00:00.000000Z"

/*
 * Starts the expiry of this host's named sandboxes whose worktree is gone, and lifts that of any
 * whose worktree is back. Whatever deletes expired sandboxes calls this first.
 */
MUST_USE bool named_review(struct task *t, const struct server *server);

#endif
