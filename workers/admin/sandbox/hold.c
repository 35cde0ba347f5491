/* The verb by which the front takes, renews and releases a hold on a sandbox. */
#include "ipc/args/admin.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/holds.h"
#include "workers/admin/sandbox/sandbox.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"

/* Takes a hold and passes its lock to the front, so that the hold outlives this worker. */
static bool take_for_front(struct task *t, struct admin *a, const struct hold_args *args)
{
	AUTO_FD int lock = -1;
	struct sandbox s;
	int64_t id = 0;

	if (!sandbox_find(t, a, &args->selector, &s) ||
	    !holds_take(t, s.server, s.id, args->disposable, &lock, &id))
		return false;
	put_string(t->result, "profile", s.server->profile->name);
	put_string(t->result, "databaseId", s.id);
	put_int(t->result, "hold", id);
	return lock < 0 ||
	       frame_send(a->front,
			  &(struct frame){ .verb = VERB_LOCKED, .fds = { { lock }, 1 } }) ||
	       fail(t, E_CANCELLED, "the front has gone");
}

bool verb_hold(struct task *t, struct admin *a, const void *input)
{
	const struct hold_args *args = input;

	if (!args->hold.set)
		return take_for_front(t, a, args);
	const struct profile *profile = profiles_resolve(t, a, &args->selector.target);
	const struct server *server = profile ? server_open_at_once(t, a, profile) : NULL;

	if (!server)
		return fail(t, E_CONNECTION_FAILED, "the sandbox's cluster is stopped");
	if (!sandbox_check_visible(t, a, &args->selector))
		return false;
	return args->release ? holds_release(t, server, args->selector.database_id,
					     args->hold.value, false)
			     : holds_renew(t, server, args->selector.database_id, args->hold.value);
}
