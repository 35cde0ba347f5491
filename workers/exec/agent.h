/* What the exec worker does for an agent, beyond what it does for any command. */
#ifndef WORKERS_EXEC_AGENT_H
#define WORKERS_EXEC_AGENT_H

#include "ipc/args/exec.h"
#include "workers/exec/confine/agent_home.h"
#include "workers/exec/watch.h"

/*
 * In the inner process: makes the run's token, and adds to the task's result what the front needs
 * to start the endpoint. That is the token's digest, so the token stays in here.
 */
const char *agent_make_token(struct task *t, const struct plan *plan) NEVER_NULL;
/* Sets the agent's variables, and puts its profile's program before the command. */
MUST_USE bool agent_export(struct task *t, struct watch *watch, struct exec_args *args,
			   const char *token);
/* In the outer process: keeps the login in step until the inner process has ended. */
void agent_await(pid_t inner, struct logins *logins);

#endif
