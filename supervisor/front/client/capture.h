/* The front's side of `capture`: notes a sandbox's state before a run, and reports what changed. */
#ifndef SUPERVISOR_FRONT_CLIENT_CAPTURE_H
#define SUPERVISOR_FRONT_CLIENT_CAPTURE_H

#include "supervisor/front/call/call.h"

struct capture;

/*
 * Starts to capture what `kinds` names, which may be NULL for nothing. It fails if that cannot be
 * done, so call it just before the run. Each step has `timeout_s`. The call owns the capture.
 */
MUST_USE struct capture *capture_begin(struct call *c, const struct selector *sandbox,
				       const json_object *kinds, int64_t timeout_s);
/*
 * Returns the keys for the run's result, in an object that the call owns. The run has happened, so
 * a failure here is a warning, and leaves `queries` or `rowChanges` null.
 */
json_object *capture_end(struct call *c, struct capture *capture) NEVER_NULL;

#endif
