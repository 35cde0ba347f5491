/* The setup process: replaces the front for commands that edit the user's files, never for MCP. */
#include "policy/enforce/policy.h"

/* clang-format off */
static const struct verb_rule verbs[] = {
	{ VERB_REPLY,		ROLE_ADMIN,	"the outcome of a request" },
	{ VERB_NOT_RUN,		ROLE_ADMIN,	"its state directory was replaced, so a new admin worker must run the request" },
	{ VERB_PROGRESS,	ROLE_ADMIN,	"how an installation is going" },
	{ VERB_REPLY,		ROLE_NET,	"the outcome of a download" },
	{ 0 }
};

static const struct limit_rule limits[] = {
	{ LIMIT(CORE), 0, "a core file would hold the admin URL" },
	{ 0 }
};
/* clang-format on */

const struct policy setup_policy = {
	.comm = "pgsb-setup",
	.holds = "the sealed secrets, and clients' admin URLs",
	.capabilities = "kept",
	.unfiltered =
		"It runs only as `setup`, `upgrade`, `uninstall`, `doctor` or `policy --self-test` "
		"from a shell. The first four read or replace the user's own files, wherever they "
		"are. The self-test needs controls that nothing confines.",
	.verbs = verbs,
	.limits = limits,
};
