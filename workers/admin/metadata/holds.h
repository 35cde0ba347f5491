/*
 * Holds, which keep cleanup away from a sandbox while a command or a call uses it.
 *
 * A hold is an entry in the sandbox's row, so it needs no connection and outlasts a restart of the
 * server. Its holder also has one byte of a file in the state directory locked. Processes that
 * share the file can thus tell at once whether the holder lives. All others go by `held_until`,
 * which the holder renews, and never take a holder for dead.
 */
#ifndef WORKERS_ADMIN_METADATA_HOLDS_H
#define WORKERS_ADMIN_METADATA_HOLDS_H

#include "workers/admin/metadata/connection.h"

/* Returns the id of this boot of the kernel, or "" if it cannot be read. */
const char *holds_boot_id(void) NEVER_NULL;

/*
 * Takes a hold on a sandbox. It ends once every copy of *lock is closed, and a `disposable` sandbox
 * is then reclaimed. Without a usable state directory *lock is -1, and the hold ends only by
 * lapsing. `id` may be NULL.
 */
MUST_USE bool holds_take(struct task *t, const struct server *server, const char *sandbox,
			 bool disposable, int *lock, int64_t *id);
/* Extends the hold `id` on the sandbox, so that it does not lapse. */
MUST_USE bool holds_renew(struct task *t, const struct server *server, const char *sandbox,
			  int64_t id);
/* Ends the hold `id`. If its holder has `died`, a disposable sandbox becomes due for deletion. */
MUST_USE bool holds_release(struct task *t, const struct server *server, const char *sandbox,
			    int64_t id, bool died);
/* Ends the holds whose holders are known to have died, and renews those known to live. */
MUST_USE bool holds_review(struct task *t, const struct server *server);

/* How a sandbox is in use. One that is not ready counts as unused. */
enum sandbox_use {
	USE_NONE,
	USE_SESSION, /* some client is connected */
	USE_BUSY,    /* it is held, or a call's or a copy's session is in it */
};

MUST_USE bool holds_find_use(struct task *t, const struct server *server, const char *sandbox,
			     enum sandbox_use *use);

#endif
