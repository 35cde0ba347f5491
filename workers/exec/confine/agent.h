/* The part of a plan that only an agent has: its profile, applied to this machine. */
#ifndef WORKERS_EXEC_CONFINE_AGENT_H
#define WORKERS_EXEC_CONFINE_AGENT_H

#include "workers/exec/confine/plan.h"

/* The arrays are as in struct agent_profile. The task owns it all. */
struct agent_plan {
	const char *home_name;	/* of its home, among the repository's caches */
	const char *home;	/* that directory, once agent_home_fill() has made it */
	const char *executable; /* pgsandbox's own */
	json_object *command;	/* the profile's program and arguments; empty without one */
	json_object *variables; /* with those of exec_agent_variables */
	json_object *environment;
	json_object *reads;
	const char *project_file;
	bool needs_proxy;
	/* For a path within the agent's home, the user's own, with its links unresolved. */
	json_object *login;
	const char *git_config; /* the text of its ~/.gitconfig */
};

/* Sets the plan's settings, and plan->agent if the guards are those of an agent itself. */
MUST_USE bool agent_plan_read(struct task *t, const struct buf *guards, struct plan *plan);
/* Once plan->top is known, adds what the agent must write to `opened`, and read to `shown`. */
MUST_USE bool agent_plan_paths(struct task *t, struct plan *plan, json_object *opened,
			       json_object *shown);

#endif
