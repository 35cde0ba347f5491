/*
 * What the inner process does for a command besides running it: it answers the calls that the
 * command's filter hands over, and afterwards undoes the changes that may not last.
 */
#ifndef WORKERS_EXEC_WATCH_H
#define WORKERS_EXEC_WATCH_H

#include "workers/exec/confine/tier.h"
#include "workers/exec/leases.h"
#include "workers/exec/network/broker.h"

enum {
	WATCH_MAX_FDS = BROKER_MAX_FDS + 2
};

struct watch {
	/* The caller sets these. */
	const struct plan *plan;
	enum tier tier;
	const struct destinations *allowed;
	int resolver; /* its channel */
	struct leases leases;
	struct address endpoint; /* an agent's */

	struct broker *broker;
	struct revert *revert;	 /* NULL in the host tier */
	struct journal *journal; /* NULL unless changes must be undone, and no overlay takes them */
	int64_t sweep_at_ms;	 /* when an agent's changes to protected files are next undone */
	int filter;		 /* on which the questions come; or -1 */
	bool was_asked;		 /* there has been such a filter */
};

bool watch_restricts_network(const struct watch *w);
/* Prepares all that must be done before the command starts. This may wait for another command. */
MUST_USE bool watch_begin(struct task *t, struct watch *w, int cancel_fd, int64_t deadline_ms);
/* Runs in the command's process: enters its own phases, and sets *filter to the descriptor or -1.
 */
MUST_USE bool watch_confine_child(struct task *t, const struct watch *w, int *filter);
/* Fills `fds` with what it waits for and returns their number. May make *deadline_ms earlier. */
size_t watch_poll(const struct watch *w, struct pollfd *fds, int64_t *deadline_ms);
/* Handles what poll() found in `fds`. */
void watch_step(struct watch *w, const struct pollfd *fds);
/*
 * Undoes and reports, once every process of the command has ended. `is_in_container` says that the
 * command's connections were to come from a container, unseen.
 */
void watch_end(struct task *t, struct watch *w, bool is_in_container);
/* Takes the place of watch_end() if the command could not be started. */
void watch_cancel(struct task *t, const struct watch *w);

#endif
