/* The supervisor's part in `pgsandbox agent run`, outside the agent's confinement and inside. */
#ifndef SUPERVISOR_AGENT_H
#define SUPERVISOR_AGENT_H

#include <sys/types.h>

#include "ipc/wire/control.h"
#include "supervisor/intake.h"

/* If the command is `agent run`, sets its limits, and takes the profile's name out of argv. */
void agent_take_arguments(struct intake *intake);
/* If we were started inside an agent's run, points PGSANDBOX_URL and its token at that run. */
void agent_join_run(void);

/*
 * Forks the run's endpoint: a second supervisor with limits of its own, which has no terminal and
 * dies with this one. Its front answers once on *channel. Returns its pid, or -1 with errno set.
 */
pid_t agent_start_endpoint(const struct intake *intake, const struct endpoint_request *request,
			   int *channel);
/* Stops our job, as Ctrl-Z would. Once it goes on, returns whether it is in the foreground. */
bool agent_suspend_job(void);

#endif
