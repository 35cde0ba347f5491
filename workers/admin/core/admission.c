#include "workers/admin/core/admission.h"

#include <string.h>

#include "ipc/args/token.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/token.h"
#include "policy/enforce/policy.h"
#include "workers/admin/core/token_store.h"
#include "workers/admin/core/verbs.h"

/*
 * Returns the holder of the token that the server was started with: the operator, or an agent. An
 * agent is named after its worktree, so that a later run there finds what it made.
 */
static const struct identity *launch_caller(struct task *t)
{
	const struct agent_limits *agent = &launch_limits.agent;
	const char *worktree = launch_limits.repo_root;
	struct identity *who = task_alloc(t, 1, sizeof(*who));

	if (!agent->is_endpoint)
		return who;
	json_object *sources = task_array(t);

	for (char *const *name = agent->sources; name && *name; name++)
		push_string(sources, *name);
	who->name = task_printf(t, "agent:%.16s", sha256_of(worktree, strlen(worktree)).hex);
	who->sources = sources;
	who->granted = agent->sandbox_id;
	return who;
}

/* Looks the proof up anew each time, so that a revocation or an expiry counts at once. */
static const struct identity *identify(struct task *t, const struct admin *a,
				       const struct secret *proof)
{
	if (!proof) {
		task_set_error(t, E_TOKEN_REFUSED, "the request has no proof of its caller");
		return NULL;
	}
	const struct sha256 digest = token_digest(secret_reveal(proof));

	if (token_digests_match(&launch_limits.token_digest, &digest))
		return launch_caller(t);
	if (!launch_limits.agent.is_endpoint)
		return token_store_identify(t, &a->state, &digest);
	task_set_error(t, E_TOKEN_REFUSED, "an agent's endpoint takes only the token of its run");
	return NULL;
}

static bool may_ask(struct task *t, const struct identity *who, enum verb verb)
{
	const enum callers callers = policy_callers(verb);

	if (callers == TOKENS ||
	    (callers == WRITERS && (!who->groups || strstr(task_printf(t, ",%s,", who->groups),
							   "," TOKEN_WRITE_TOOLS ","))))
		return true;
	return fail(t, E_PERMISSION_DENIED, "the token %s may not ask for %s", who->name,
		    verb_name(t, verb)) ||
	       with_hint(t, "Ask the server's operator.");
}

/* Makes the token the owner of what it creates. In a list or a cleanup, `owner` is a filter. */
static void set_owner(struct task *t, const struct frame *request, const char *name)
{
	const char *given = get_string(request->body, "owner");

	if (request->verb == VERB_LIST || request->verb == VERB_CLEANUP)
		return;
	if (!text_blank(given) && !text_equal(given, name))
		task_warn(t, "The owner is %s, the name of your token, and not the one you gave.",
			  name);
	put_string(request->body, "owner", name);
}

bool admission_check(struct task *t, const struct admin *a, const struct frame *request,
		     const struct params *params)
{
	if (!launch_limits.over_http || policy_callers(request->verb) == ANYONE)
		return true;
	const struct identity *who = identify(t, a, request->secret);

	if (!who || (who->name && !may_ask(t, who, request->verb)))
		return false;
	identity_assume(who);
	if (who->name && param_find(params, "owner"))
		set_owner(t, request, who->name);
	return true;
}

/* Tells the front who has presented a token. admission_check() has refused a wrong one. */
bool verb_identify(struct task *t, struct admin *a, const void *args)
{
	(void)a;
	(void)args;
	put_string(t->result, "name", identity_name());
	put_string(t->result, "groups", identity_current()->groups);
	return true;
}
