/* The coding agents that `pgsandbox agent run` knows by name, and what each may reach. */
#include "policy/enforce/agent_profile.h"

const struct agent_profile agent_profiles[] = { { 0 } };
