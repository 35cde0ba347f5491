/*
 * What the self-test works in: a temporary home with a repository, planted files, listeners and a
 * cluster. While it stands, it is this process's HOME, state and working directory.
 */
#ifndef SUPERVISOR_SETUP_SELF_TEST_SCENE_H
#define SUPERVISOR_SETUP_SELF_TEST_SCENE_H

#include "supervisor/front/call/call.h"
#include "supervisor/setup/self_test/probe.h"

#define ARGUMENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct scene {
	struct call *call;
	struct task *t; /* the call's */
	const char *program, *home, *state;
	struct targets targets;
	int listeners[ATTEMPT_COUNT]; /* -1 for an attempt that has none */
	const char *no_name_server;   /* why REACH_DNS has no target; or NULL */
	int bystander_channel;
	const char *admin_password;
	const char *sandbox_id, *sandbox_url, *other_database;
};

/* Builds the scene. Call scene_remove() afterwards, whether or not this succeeds. */
MUST_USE bool scene_build(struct scene *s, struct call *c);
/* Stops the cluster and removes the home, even if the call has been cancelled. */
MUST_USE bool scene_remove(struct scene *s);

/*
 * Runs this executable to its end, and returns the JSON that it prints, whatever its exit status.
 * Returns NULL, with the error set, if it prints none.
 */
MUST_USE json_object *scene_run(struct scene *s, const char *const *arguments);
/* Runs a tool, and returns its result; or NULL, with the tool's error set. */
MUST_USE json_object *scene_call(struct scene *s, const char *const *arguments);
/* Starts `pgsandbox COMMAND` with *channel as stdin and stdout. Returns -1, with the error set. */
MUST_USE pid_t scene_start(struct scene *s, const char *command, int *channel);

/*
 * Returns which attempts of `tried` got through, and resets the scene for the next. It goes by the
 * files and listeners, and believes the prober's `claimed` only where an attempt leaves no trace.
 */
uint64_t scene_witness(struct scene *s, uint64_t tried, uint64_t claimed);

#endif
