#include "workers/exec/watch.h"

#include "policy/enforce/landlock.h"
#include "workers/exec/confine/domain.h"
#include "workers/exec/confine/seed.h"
#include "workers/exec/network/sockets.h"
#include "workers/exec/undo/journal.h"
#include "workers/exec/undo/revert.h"

enum {
	SWEEP_MS = 500,
	SWEEP_SHARE =
		50, /* in a large repository, sweeps take no more than this part of the time */
};

bool watch_restricts_network(const struct watch *w)
{
	return w->tier != TIER_HOST && !w->allowed->any;
}

/* Without the broker, only Landlock from ABI 9 can tell one Unix socket from another. */
static bool has_blind_sockets(const struct watch *w)
{
	return w->tier == TIER_LANDLOCK && w->allowed->any && landlock_abi() < LANDLOCK_SOCKETS_ABI;
}

/* A datagram's address is out of a filter's sight, so only Landlock or a private root can check it.
 */
static bool has_blind_datagrams(const struct watch *w)
{
	return landlock_abi() <
	       (w->tier == TIER_NAMESPACES ? LANDLOCK_SCOPES_ABI : LANDLOCK_SOCKETS_ABI);
}

bool watch_begin(struct task *t, struct watch *w, int cancel_fd, int64_t deadline_ms)
{
	const struct plan *plan = w->plan;

	w->filter = -1;
	if (!watch_restricts_network(w))
		close_at(&w->resolver);
	w->broker = broker_new(t, plan, w->allowed, w->resolver);
	w->sweep_at_ms = plan->agent ? now_ms() + SWEEP_MS : NO_DEADLINE;
	if (plan->agent)
		broker_allow(w->broker, (struct destination){ .address = w->endpoint });
	if (has_blind_sockets(w) && plan->sockets_were_allowed)
		task_warn(t,
			  "On this kernel, with `any` network, PGSANDBOX_EXEC_SOCKETS opens every "
			  "Unix socket to the command, Docker's and the user bus too.");
	if (w->tier != TIER_HOST)
		seed_caches(t, plan);
	if (plan->keeps_repo && plan->top && !plan->is_overlaid &&
	    !(w->journal = journal_new(t, plan, cancel_fd, deadline_ms)))
		return false;
	return w->tier == TIER_HOST ||
	       (w->revert = revert_prepare(t, plan, w->tier == TIER_NAMESPACES));
}

bool watch_confine_child(struct task *t, const struct watch *w, int *filter)
{
	const char *asking[6] = { "command" };
	size_t count = 1;
	AUTO_TASK struct task attempt = task_new();

	if (watch_restricts_network(w) && has_blind_datagrams(w))
		asking[count++] = "no-datagrams";
	if (watch_restricts_network(w) && !sockets_can_be_taken())
		asking[count++] = "substitutes";
	asking[count++] = watch_restricts_network(w) ? "network" : "any-network";
	asking[count] = w->journal ? "journal" : NULL;
	if ((w->tier != TIER_HOST && !domain_nest(t, watch_restricts_network(w))) ||
	    (has_blind_sockets(w) && !w->plan->sockets_were_allowed &&
	     !policy_tighten(t, ROLE_EXEC, "no-sockets")))
		return false;
	if (policy_tighten_ordered(&attempt, ROLE_EXEC, asking, filter))
		return true;
	if (!watch_restricts_network(w))
		return policy_tighten_ordered(t, ROLE_EXEC,
					      (const char *const[]){ "command", NULL }, filter);
	return fail(t, E_ISOLATION_UNAVAILABLE, "the command's network cannot be confined: %s",
		    attempt.error.message) ||
	       with_hint(t, "WSL's mirrored networking and some container runtimes cause this. "
			    "--allow-network any runs commands with their files confined, but not "
			    "their connections.");
}

size_t watch_poll(const struct watch *w, struct pollfd *fds, int64_t *deadline_ms)
{
	fds[0] = (struct pollfd){ broker_has_room(w->broker) ? w->filter : -1, POLLIN, 0 };
	fds[1] = leases_poll(&w->leases);
	if (w->sweep_at_ms < *deadline_ms)
		*deadline_ms = w->sweep_at_ms;
	return 2 + broker_poll(w->broker, fds + 2, deadline_ms);
}

/* An agent runs for hours, beside the user's own Git and editor, so its end is too late. */
static void sweep(struct watch *w)
{
	const clock_t started = clock();

	revert_sweep(w->revert);
	w->sweep_at_ms =
		now_ms() + SWEEP_MS + (clock() - started) * SWEEP_SHARE * 1000 / CLOCKS_PER_SEC;
}

void watch_step(struct watch *w, const struct pollfd *fds)
{
	struct question q;

	if (now_ms() >= w->sweep_at_ms)
		sweep(w);
	broker_step(w->broker, fds + 2);
	if (fds[1].revents)
		leases_step(&w->leases);
	if (fds[0].revents & POLLIN) {
		if (question_receive(w->filter, &q) && !broker_take(w->broker, &q))
			journal_answer(w->journal, &q);
	} else if (fds[0].revents) {
		close_at(&w->filter); /* no process has the filter any more */
	}
}

void watch_cancel(struct task *t, const struct watch *w)
{
	if (w->revert)
		revert_cancel(t, w->revert);
}

void watch_end(struct task *t, struct watch *w, bool is_in_container)
{
	leases_close(&w->leases);
	/* Protected files go first, or the journal would hide what the command tried. */
	if (w->revert)
		revert_changes(t, w->revert);
	if (w->journal)
		journal_undo(t, w->journal);
	if (w->journal && !w->was_asked)
		task_warn(t, "What the command changed in the repository could not be put back, "
			     "since another program already answers for its system calls.");
	broker_report(t, w->broker, w->was_asked && !is_in_container);
}
