/* `pgsandbox agent list` shows what each agent's profile lets it reach. */
#ifndef SUPERVISOR_FRONT_CLI_AGENT_LIST_H
#define SUPERVISOR_FRONT_CLI_AGENT_LIST_H

#include "supervisor/front/cli/command.h"

MUST_USE bool agent_list(const struct invocation *in);

#endif
