#include "policy/policy.h"

const struct policy install_policy = {
	.comm = "pgsb-install",
	.holds = "nothing",
	.unfiltered = "TO BE WRITTEN",
	.verbs = (const struct verb_rule[]){ { 0 } },
};
