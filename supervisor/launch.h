/* Forks the supervisor's children, leaving each only the descriptors and variables it needs. */
#ifndef SUPERVISOR_LAUNCH_H
#define SUPERVISOR_LAUNCH_H

#include <sys/types.h>

#include "supervisor/intake.h"

/* Whether the supervisor has been asked to kill a child, and why. */
enum kill_reason {
	KILL_NONE,
	KILL_UNNEEDED,
	KILL_FAILED, /* it had died or hung */
};

/* A child, and the supervisor's ends of its channels. A channel that the role lacks is -1. */
struct child {
	pid_t pid;
	enum role role;
	enum kill_reason kill_reason;
	uint32_t id;
	int control;	/* for the child's requests to the supervisor */
	int requests;	/* handed to the process that asked for the worker */
	int credential; /* handed to the admin worker that claims the worker */
	int leases;	/* of an exec worker: handed to the admin worker that serves its leases */
};

/* Added to a cluster helper's `cluster`, for requests about that one's dedicated clusters. */
#define LAUNCH_DEDICATED (UINT32_C(1) << 16)

/* Whether `cluster` is 0, for the default one, or a major that we support. */
bool launch_is_cluster(unsigned cluster);
/* Forks a child for `role`. `cluster` is as in struct control_request. Sets errno on failure. */
MUST_USE bool launch(const struct intake *intake, enum role role, unsigned cluster,
		     struct child *child);
/* Forks a detached admin worker that refills a pool and then ends. Returns its pid, or -1. */
pid_t launch_refill(const struct intake *intake, unsigned pool);
void launch_close_channels(struct child *child);

#endif
