/* The exec worker's part in a migration check: it points the command at the observer. */
#ifndef WORKERS_EXEC_OBSERVED_H
#define WORKERS_EXEC_OBSERVED_H

#include "ipc/args/exec.h"
#include "workers/exec/watch.h"

/*
 * Makes a listening socket, lets the command reach it, and sends it to the front for the observer.
 * Returns `url` with that address, which the task owns, and makes libpq's `options` agree.
 */
MUST_USE const char *observed_divert(struct task *t, int front, struct watch *watch,
				     const struct exec_args *args, const char *url,
				     json_object **options);

#endif
