/*
 * The databases behind a command's leases. Two connections make them ahead of need, and a third
 * drops those that are given back. Nothing here waits for the server.
 */
#ifndef WORKERS_ADMIN_LEASE_COPIES_H
#define WORKERS_ADMIN_LEASE_COPIES_H

#include <poll.h>

#include "ipc/wire/lease.h"
#include "workers/admin/lease/origin.h"

enum {
	COPIES_LANES = 3 /* connections */
};

struct copies;

/* The task owns the result, which borrows the origin. A later failure becomes that task's error. */
MUST_USE struct copies *copies_new(struct task *t, const struct origin *origin);
/* Returns the number of a copy that nobody has had, or 0 if none is ready. */
uint32_t copies_take(struct copies *c);
/* Has a copy dropped. Returns false unless that number is out on lease. */
bool copies_give_back(struct copies *c, uint32_t number);
size_t copies_on_lease(const struct copies *c);

/* Starts what work there is, given that so many clients wait, and says what to wait for. */
void copies_poll(struct copies *c, size_t waiting, struct pollfd fds[static COPIES_LANES]);
/* Handles what poll() found. */
void copies_step(struct copies *c, const struct pollfd fds[static COPIES_LANES]);
/* Waits for the statements under way, so that no database appears after the origin's end. */
void copies_settle(struct copies *c);

#endif
