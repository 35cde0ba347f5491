/* The first steps of a new sandbox: choosing its profile, by name or by "auto", and connecting. */
#ifndef WORKERS_ADMIN_PLACEMENT_PLACEMENT_H
#define WORKERS_ADMIN_PLACEMENT_PLACEMENT_H

#include "workers/admin/sandbox/new_sandbox.h"

/* What the caller wants of the server. */
struct requirements {
	const struct target *target;
	const struct sandbox_spec *spec;
	const char *template_name; /* a template that the profile must have, or NULL */
};

/* Makes the sandbox in that profile, or else fails and removes what it can. */
typedef bool placement_attempt(struct task *t, struct admin *a, const struct profile *profile,
			       const void *input);

/*
 * Runs `attempt` in the chosen profile. With "auto", it goes on to the next profile if one turns
 * out to be full or unreachable, and adds `selection` to the result.
 */
MUST_USE bool placement_run(struct task *t, struct admin *a, const struct requirements *needs,
			    placement_attempt *attempt, const void *input);

/* Checks the request and connects. The caller must call create_finish(), even after a failure. */
MUST_USE bool create_prepare(struct task *t, struct admin *a, const struct profile *profile,
			     const struct sandbox_spec *spec, const char *operation,
			     struct new_sandbox *fresh);
/* Takes every step of an empty sandbox but create_finish(), which must follow even after an error.
 */
void create_fill(struct task *t, struct admin *a, const struct profile *profile,
		 const struct sandbox_spec *spec, struct new_sandbox *fresh);

#endif
