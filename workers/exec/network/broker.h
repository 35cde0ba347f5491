/*
 * The broker makes a command's connections for it, to the places that are allowed. It connects the
 * command's own socket and then lets go, so no byte passes through it. README.md has the reasons.
 */
#ifndef WORKERS_EXEC_NETWORK_BROKER_H
#define WORKERS_EXEC_NETWORK_BROKER_H

#include <poll.h>

#include "policy/enforce/question.h"
#include "workers/exec/confine/plan.h"
#include "workers/exec/resolver/destinations.h"

enum {
	BROKER_MAX_ATTEMPTS = 128, /* that wait at once; further questions wait in the kernel */
	BROKER_MAX_FDS = BROKER_MAX_ATTEMPTS + 1,
};

struct broker;

/*
 * The task owns the result, which borrows `plan` and `allowed`. Without a `resolver` channel, -1,
 * the broker only watches, and lets every call run.
 */
struct broker *broker_new(struct task *t, const struct plan *plan,
			  const struct destinations *allowed, int resolver) NEVER_NULL;
/* Allows an address of this machine that was not known at the start. There is room for three. */
void broker_allow(struct broker *b, struct destination destination);
/* Whether the command has reached its sandbox's server, or may have done so unseen. */
bool broker_was_connected(const struct broker *b);
bool broker_has_room(const struct broker *b);
/* Takes a call of socket(), connect(), bind(), listen() or sendto(), and no other. */
bool broker_take(struct broker *b, const struct question *q);
/* Fills `fds` with what it waits for and returns their number. May make *deadline_ms earlier. */
size_t broker_poll(const struct broker *b, struct pollfd *fds, int64_t *deadline_ms);
/* Goes on with the attempts that were waiting. `fds` is as poll() left it. */
void broker_step(struct broker *b, const struct pollfd *fds);
/*
 * Adds `connected` and the refusals to the task's result. With `saw_all` false, the sandbox may
 * have been reached by a way that the broker does not see.
 */
void broker_report(struct task *t, const struct broker *b, bool saw_all);

#endif
