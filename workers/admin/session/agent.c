#include "workers/admin/session/agent.h"

#include "ipc/args/agent.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/session/agent_profiles.h"

static void add_value(struct buf *guards, enum agent_field field, const char *value)
{
	if (!value)
		return;
	buf_printf(guards, "%c%c%s", GUARD_AGENT, field, value);
	buf_add_char(guards, '\0');
}

static void add_list(struct buf *guards, enum agent_field field, const char *const *values)
{
	for (; values && *values; values++)
		add_value(guards, field, *values);
}

static void add_settings(struct buf *guards, const struct agent_profile *profile)
{
	add_list(guards, AGENT_SETTING, profile->settings);
	add_list(guards, AGENT_FOLDER, profile->folders);
	add_list(guards, AGENT_PROJECT_SETTING, profile->project_settings);
}

bool agent_guard_settings(struct task *t, const struct admin *a, struct buf *guards)
{
	const char *name = launch_limits.agent.profile;
	const struct agent_profile *profile = name ? agent_profile_find(t, a, name) : NULL;

	if (profile)
		add_settings(guards, profile);
	return profile || !name;
}

bool agent_add_guards(struct task *t, const struct admin *a, struct buf *guards)
{
	static const struct agent_profile none = { .name = "" };
	const char *name = launch_limits.agent.profile;

	if (!launch_limits.agent.may_run)
		return launch_limits_refuse_verb(t, "agent run");
	const struct agent_profile *profile = name ? agent_profile_find(t, a, name) : &none;

	if (!profile)
		return false;
	add_value(guards, AGENT_NAME, profile->name);
	add_value(guards, AGENT_PROGRAM, profile->program);
	add_list(guards, AGENT_ARGUMENT, profile->arguments);
	add_list(guards, AGENT_HOST, profile->hosts);
	add_list(guards, AGENT_VARIABLE, profile->variables);
	add_list(guards, AGENT_ENVIRONMENT, profile->environment);
	add_list(guards, AGENT_LOGIN, profile->login);
	add_list(guards, AGENT_READ, profile->reads);
	add_settings(guards, profile);
	add_value(guards, AGENT_PROJECT_FILE, profile->project_file);
	add_value(guards, AGENT_NEEDS_PROXY, profile->needs_proxy ? "" : NULL);
	return true;
}

static bool has_source(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->source_count; i++)
		if (text_equal(config->sources[i]->name, name))
			return true;
	return false;
}

/* Checks the names on the command line, before a sandbox is made for the run. */
bool verb_check_agent(struct task *t, struct admin *a, const void *input)
{
	AUTO_BUF struct buf guards = { 0 };

	(void)input;
	for (char *const *name = launch_limits.agent.sources; name && *name; name++)
		if (!has_source(&a->config, *name))
			return fail(t, E_INVALID_ARGUMENTS,
				    "--allow-source names %.80s, which is no configured source",
				    text_shown_name(*name)) ||
			       with_hint(t, "`pgsandbox list-profiles` shows the sources.");
	return agent_add_guards(t, a, &guards);
}
