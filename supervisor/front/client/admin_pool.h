/*
 * The front's side of the admin worker. A few workers are started on first use and shared by all
 * calls; a slow request, such as a copy, gets a worker to itself.
 */
#ifndef SUPERVISOR_FRONT_CLIENT_ADMIN_POOL_H
#define SUPERVISOR_FRONT_CLIENT_ADMIN_POOL_H

#include "supervisor/front/client/link.h"

/*
 * Runs a tool in the admin worker: sends the call's input as the request `verb`, and adds the
 * reply's keys to the call's result.
 */
MUST_USE bool admin_forward(struct call *c, enum verb verb);
/* Works like admin_forward(), but through admin_ask_long(), for work such as a copy. */
MUST_USE bool admin_forward_long(struct call *c, enum verb verb);

/*
 * Sends one request and returns the result, which the task owns. A cancellation is passed on, and
 * the reply is still awaited, so that the caller learns what was done. `cancel_fd` may be -1.
 */
MUST_USE json_object *admin_ask(struct task *t, int cancel_fd, enum verb verb,
				json_object *request);
/* Works like admin_ask(), with blobs. The caller frees `blob`, which may be NULL. */
MUST_USE json_object *admin_exchange(struct task *t, int cancel_fd, const struct frame *request,
				     struct buf *blob);
/* Sends a slow request, with no time limit, and passes the worker's progress to the call. */
MUST_USE json_object *admin_ask_long(struct call *c, enum verb verb, json_object *request);
/*
 * Works like admin_ask_long(), for a verb that may also send the descriptor of a file lock. The
 * caller sets *lock to -1 first, and closes it to release the lock.
 */
MUST_USE json_object *admin_ask_for_lock(struct call *c, enum verb verb, json_object *request,
					 int *lock);
/*
 * Makes the copy on which a migration is checked. On success `owner` is the worker that made the
 * copy, and that deletes it even if the front is killed. admin_end_check_copy() must follow.
 * A side copy is one that a check makes while it has another.
 */
MUST_USE json_object *admin_begin_check_copy(struct call *c, json_object *request, bool is_side,
					     struct link *owner);
/* Has `owner` delete its copy, and returns the worker to the pool. */
MUST_USE bool admin_end_check_copy(struct task *t, bool is_side, struct link *owner);
/*
 * Deletes a sandbox that the call made for its own use, even if the call has failed or been
 * cancelled, and leaves the task's error alone. Returns NULL if the sandbox is gone, and otherwise
 * the reason why it is left, which the task owns.
 */
const char *admin_discard_sandbox(struct task *t, const struct selector *sandbox);
/* Returns a selector for the sandbox that a reply names by `profile` and `databaseId`. */
struct selector admin_sandbox_selector(const json_object *reply);
/* Ends the idle workers, which closes their connections. */
void admin_retire_idle(void);

#endif
