/* Deciding who has sent a request, and whether that caller may. */
#ifndef WORKERS_ADMIN_CORE_ADMISSION_H
#define WORKERS_ADMIN_CORE_ADMISSION_H

#include "ipc/wire/frame.h"
#include "workers/admin/core/admin.h"

/*
 * Checks the request's proof and verb, and assumes its caller's identity, which the task owns. For
 * a named token, the request's `owner` becomes the token's name. `params` are the verb's.
 */
MUST_USE bool admission_check(struct task *t, const struct admin *a, const struct frame *request,
			      const struct params *params);

#endif
