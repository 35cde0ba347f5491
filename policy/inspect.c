#include "policy/policy.h"

const struct policy inspect_policy = {
	.comm = "pgsb-inspect",
	.holds = "nothing",
	.unfiltered = "TO BE WRITTEN",
	.verbs = (const struct verb_rule[]){ { 0 } },
};
