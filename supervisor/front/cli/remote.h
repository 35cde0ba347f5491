/* What the commands other than tools do when PGSANDBOX_URL names a server. */
#ifndef SUPERVISOR_FRONT_CLI_REMOTE_H
#define SUPERVISOR_FRONT_CLI_REMOTE_H

#include "supervisor/front/cli/command.h"

/* Runs the command with the server, or fails with the reason why that cannot be done. */
MUST_USE bool remote_command_run(const struct command *command, const struct invocation *in);

#endif
