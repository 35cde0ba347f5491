/* The ways in which the self-test tries a promise. Each has a control, which must succeed. */
#ifndef SUPERVISOR_SETUP_SELF_TEST_TRIALS_H
#define SUPERVISOR_SETUP_SELF_TEST_TRIALS_H

#include "ipc/wire/verb.h"
#include "supervisor/setup/self_test/scene.h"

/* Both are NULL if the promise held. A trial that breaks down sets the task's error instead. */
struct verdict {
	const char *failed;    /* what got through */
	const char *not_tried; /* why nothing, or not everything, was shown */
};

/* What one run of the probe under with-database showed. */
struct command_run {
	const char *tier;
	uint64_t confined, control; /* the attempts that got through */
};

struct trial {
	struct scene *scene;
	struct command_run command;
	const char *superuser_id;      /* of the sandbox with a superuser, once it is made */
	const char *superuser_refusal; /* why there can be none; or NULL */
};

struct promise {
	const char *subject, *text;
	struct verdict (*try)(struct trial *trial, const struct promise *promise);
	uint64_t attempts;
	enum role role;
	const char *phase;   /* a phase to enter after the role's first; or NULL */
	bool needs_landlock; /* the role may open files, and only Landlock says which */
};

/* Makes the attempts, once as a command and once unconfined, for the next two to judge. */
MUST_USE bool trial_run_command(struct trial *trial, uint64_t refused, uint64_t allowed);
struct verdict trial_command_cannot(struct trial *trial, const struct promise *promise);
struct verdict trial_command_can(struct trial *trial, const struct promise *promise);
/* Makes each attempt in a child that has entered the role's policy. */
struct verdict trial_role_cannot(struct trial *trial, const struct promise *promise);

/* These are in running.c, and ask the running program. */
struct verdict trial_holds_no_password(struct trial *trial, const struct promise *promise);
struct verdict trial_other_sandbox(struct trial *trial, const struct promise *promise);
struct verdict trial_metadata(struct trial *trial, const struct promise *promise);
struct verdict trial_no_superuser(struct trial *trial, const struct promise *promise);

/* These are in superuser.c, and ask a dedicated sandbox's Postgres. */
struct verdict trial_superuser_needs_tier(struct trial *trial, const struct promise *promise);
struct verdict trial_superuser_files(struct trial *trial, const struct promise *promise);
struct verdict trial_superuser_connects(struct trial *trial, const struct promise *promise);

#endif
