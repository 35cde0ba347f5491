/* Starts a command, and watches it until all its processes have ended. */
#ifndef WORKERS_EXEC_RUN_H
#define WORKERS_EXEC_RUN_H

#include "ipc/args/grant.h"
#include "workers/exec/io/streams.h"
#include "workers/exec/watch.h"

/*
 * Runs the command, and fills t->result with its status and output. Fails only if it cannot be
 * started. Signals that arrive as VERB_SIGNAL on `front` are passed on, and the command is killed
 * if the front or our parent ends.
 */
MUST_USE bool run_command(struct task *t, int front, const struct exec_args *args,
			  struct streams *streams, struct watch *watch,
			  const struct sandbox_rights *rights);

#endif
