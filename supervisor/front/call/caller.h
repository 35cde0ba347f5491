/*
 * The caller on whose behalf a thread of the front works. Under `serve` that is the holder of a
 * bearer token; elsewhere it is always the operator.
 *
 * A job inherits the caller of the thread that queued it, and link_send() adds the caller's proof
 * to each request to an admin worker, so a tool need not know who calls it. Whatever the front
 * keeps from one call for another must be kept under the caller's name.
 */
#ifndef SUPERVISOR_FRONT_CALL_CALLER_H
#define SUPERVISOR_FRONT_CALL_CALLER_H

#include "ipc/wire/token.h"

/* May be copied. Zero is the operator without a proof, whom the workers of `serve` refuse. */
struct caller {
	char name[TOKEN_NAME_SIZE];	/* of a named token; empty for the operator */
	char groups[TOKEN_GROUPS_SIZE]; /* its groups of tools, each between commas; empty for all
					 */
	struct sha256 proof;		/* empty unless a token was presented */
};

const struct caller *caller_current(void) NEVER_NULL;
/* Makes this thread work for a copy of `caller`, or with NULL for nobody in particular. */
void caller_become(const struct caller *caller);
/* Returns whether the current caller's token allows the group of tools that has this name. */
bool caller_may_use_group(const char *group);

#endif
