#include "policy/policy.h"

const struct policy net_policy = {
	.comm = "pgsb-net",
	.holds = "nothing",
	.unfiltered = "TO BE WRITTEN",
	.verbs = (const struct verb_rule[]){ { 0 } },
};
