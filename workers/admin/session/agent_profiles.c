#include "workers/admin/session/agent_profiles.h"

#include "ipc/base/text.h"

const struct agent_profile *agent_profile_find(struct task *t, const struct admin *a,
					       const char *name)
{
	(void)a;
	for (const struct agent_profile *profile = agent_profiles; profile->name; profile++)
		if (text_equal(profile->name, name))
			return profile;
	task_set_error(t, E_INVALID_ARGUMENTS, "there is no agent named %.80s",
		       text_shown_name(name));
	task_set_hint(t, "Run any other program with `pgsandbox agent run -- PROGRAM`.");
	return NULL;
}
