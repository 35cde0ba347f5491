/* The steps that every tool takes to run a repository's command against a sandbox. */
#ifndef SUPERVISOR_FRONT_TOOLS_COMMANDS_H
#define SUPERVISOR_FRONT_TOOLS_COMMANDS_H

#include "ipc/args/exec.h"
#include "supervisor/front/client/link.h"
#include "supervisor/front/client/project.h"

/* Chooses the stored command that is the default, and the error codes. */
enum purpose {
	PURPOSE_MIGRATE,
	PURPOSE_SEED,
};

/*
 * Reads the repository's settings into `project`, checks the inputs, and returns the command to
 * run: the one in `args`, or else the stored one. The call owns the command.
 */
MUST_USE json_object *commands_prepare(struct call *c, const struct command_args *args,
				       enum purpose purpose, struct project *project);
/*
 * Runs a command and returns its outcome, which has the keys of run_repo_command's result. The
 * call owns the outcome. A command that fails or times out has an outcome too, and sets no error.
 * What confinement denied it is put in warnings, and the likeliest cause of a failure in *advice.
 */
MUST_USE json_object *commands_run(struct call *c, const struct command_args *args,
				   const struct project *project, json_object *command,
				   const char **advice);
/* The same, for a command that connects through `observer`, unless that is NULL. */
MUST_USE json_object *commands_run_observed(struct call *c, const struct command_args *args,
					    const struct project *project, json_object *command,
					    const char **advice, const struct link *observer);
/* Returns whether the command exited with 0 within its time limit, and changed no protected file.
 */
bool commands_passed(const json_object *outcome);
/* Returns a phrase such as "exited with 1". The task owns it. */
const char *commands_describe_exit(struct task *t, const json_object *outcome) NEVER_NULL;
/* Sets the call's error for a command that did not pass, and returns false. */
bool commands_fail(struct call *c, const struct command_args *args, enum purpose purpose,
		   const json_object *outcome, const char *advice);

#endif
