/* The repo worker. */
#include "policy/policy.h"

const struct policy repo_policy = { .comm = "pgsb-repo" };
