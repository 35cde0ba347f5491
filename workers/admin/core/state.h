/* Reading, replacing and locking files in the state directory (PGSANDBOX_HOME). */
#ifndef WORKERS_ADMIN_CORE_STATE_H
#define WORKERS_ADMIN_CORE_STATE_H

#include "ipc/base/task.h"

struct state {
	const char *path;
	int dir;	     /* -1 if it could not be opened */
	const char *problem; /* why not; only work that needs it fails */
	int cause;	     /* the problem's errno value, or 0 */
};

/* Opens the directory, creating it if need be. Call it before the policy is applied. */
void state_open(struct task *scope, struct state *state);
/* Whether the directory has been removed, replaced or created since state_open(). */
bool state_was_replaced(const struct state *state);

/* Reads a JSON object, which the task owns. *json is NULL if there is no such file. */
MUST_USE bool state_read_json(struct task *t, const struct state *state, const char *name,
			      json_object **json);
/* Replaces the file atomically, with mode 0600. The caller holds a lock that covers it. */
MUST_USE bool state_write(struct task *t, const struct state *state, const char *name,
			  const struct buf *text);
MUST_USE bool state_write_json(struct task *t, const struct state *state, const char *name,
			       json_object *json);
/* Waits for an exclusive lock on the file `name`. It lasts until every copy of *lock is closed. */
MUST_USE bool state_lock(struct task *t, const struct state *state, const char *name, int *lock);
/*
 * Waits a while until no refill runs, and keeps others from beginning until this process ends. Any
 * number of them thus cost the server one connection.
 */
bool state_await_refills(const struct state *state);
MUST_USE bool state_make_folder(struct task *t, const struct state *state, const char *folder);
/* Lists the names in `folder` that have `ending`, sorted and without it. No folder, no names. */
MUST_USE json_object *state_list(struct task *t, const struct state *state, const char *folder,
				 const char *ending);
MUST_USE bool state_rename(struct task *t, const struct state *state, const char *from,
			   const char *to);
/* Removes a file, if it exists. `removed` may be NULL. */
MUST_USE bool state_remove(struct task *t, const struct state *state, const char *name,
			   bool *removed);
/* Removes a folder and all that it holds, if it exists. */
MUST_USE bool state_remove_folder(struct task *t, const struct state *state, const char *folder);
/* Opens an unlinked temporary file, whose descriptor the task owns. Returns -1 on failure. */
MUST_USE int state_scratch(struct task *t, const struct state *state);
bool state_has(const struct state *state, const char *name);
/*
 * Unless the file exists, writes `prefix` and a random secret to it. A lock makes processes that
 * start together agree on one. The prefix lets a scanner recognise a secret that has leaked.
 */
MUST_USE bool state_ensure_secret(struct task *t, const struct state *state, const char *name,
				  const char *prefix);
/* Formats seconds since the epoch as our files hold a time: RFC 3339, in UTC. The task owns it. */
const char *state_time(struct task *t, int64_t seconds) NEVER_NULL;

#endif
