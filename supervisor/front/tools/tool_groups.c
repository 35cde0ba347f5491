#include "supervisor/front/tools/tool_groups.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/args/grant.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/call/caller.h"
#include "supervisor/front/client/link.h"
#include "supervisor/front/tools/background.h"
#include "supervisor/front/tools/tools.h"

#define VARIABLE "PGSANDBOX_TOOLS"
#define EVERY_GROUP "all"

static const char *const group_names[GROUP_COUNT] = {
	[GROUP_CORE] = "core",	     [GROUP_SCHEMA] = "schema", [GROUP_MIGRATIONS] = "migrations",
	[GROUP_REPO] = "repo",	     [GROUP_COPIES] = "copies", [GROUP_UPKEEP] = "upkeep",
	[GROUP_INSIGHT] = "insight", [GROUP_WRITES] = "writes",
};

/* The tools of other groups that `core` has too, so that it alone does the whole job. */
static const struct tool *const also_core[] = {
	&tool_run_repo_command,
	&tool_generate_rows,
	&tool_explain_query,
	&tool_check_migration,
};

/* The tools that PGSANDBOX_TOOLS leaves out, indexed like tools[]. */
static bool left_out[TOOL_COUNT];

const char *tool_group_name(const struct tool *tool)
{
	return group_names[tool->group];
}

bool tool_is_in_group(const struct tool *tool, const char *group)
{
	for (size_t i = 0; i < COUNT_OF(also_core); i++)
		if (tool == also_core[i] && !strcasecmp(group, group_names[GROUP_CORE]))
			return true;
	return !strcasecmp(group, tool_group_name(tool));
}

/* Includes the tool or group called `name`. Returns false if there is none. */
static bool include_by_name(const char *name)
{
	const struct tool *named = tool_spelled(name);
	bool known = false;

	for (size_t i = 0; i < TOOL_COUNT; i++) {
		if (tools[i] == named || !strcasecmp(name, EVERY_GROUP) ||
		    tool_is_in_group(tools[i], name)) {
			left_out[i] = false;
			known = true;
		}
	}
	return known;
}

static bool refuse_name(struct task *t, const char *name)
{
	AUTO_BUF struct buf names = { 0 };
	struct nearest nearest = { 0 };

	for (size_t g = 0; g < GROUP_COUNT; g++) {
		buf_join(&names, ", ", group_names[g]);
		text_nearest(&nearest, name, group_names[g]);
	}
	for (const struct tool *const *tool = tools; *tool; tool++)
		text_nearest(&nearest, name, (*tool)->name);
	task_set_error(t, E_INVALID_CONFIG,
		       VARIABLE ": no group or tool is named \"%.80s\"; the nearest is \"%s\"",
		       name, nearest.name);
	return with_hint(t,
			 "List tools or groups, with commas. The groups are: %s, " EVERY_GROUP ".",
			 buf_str(&names));
}

bool tool_groups_choose(struct task *t)
{
	static const char separators[] = "," WHITESPACE;
	char *list = task_strdup(t, getenv(VARIABLE)), *rest = NULL;
	const char *name = list ? strtok_r(list, separators, &rest) : NULL;

	memset(left_out, name != NULL, sizeof(left_out));
	for (; name; name = strtok_r(NULL, separators, &rest))
		if (!include_by_name(name))
			return refuse_name(t, name);
	return true;
}

bool tool_may_use_repositories(void)
{
	return !launch_limits.over_http || launch_limits.repo_root[0];
}

bool tool_input_is_offered(const struct param *p)
{
	static const char *const command_inputs[] = { "repoPath",
						      "command",
						      "downCommand",
						      "databaseUrlEnvNames",
						      "databaseUrlScheme",
						      "connectionMode",
						      "dumpPath",
						      "migrated",
						      "name",
						      NULL };

	if (text_equal(p->key, BACKGROUND_KEY))
		return tool_is_offered(&tool_wait_operation);
	if (launch_limits.over_http && text_equal(p->key, "sourceDatabaseUrl"))
		return false;
	return tool_may_use_repositories() || !text_in(p->key, command_inputs);
}

static bool needs_repository(const struct tool *tool)
{
	const struct param *path = param_find(tool->params, "repoPath");

	return path && path->required;
}

static bool caller_may_use(const struct tool *tool)
{
	for (size_t g = 0; g < GROUP_COUNT; g++)
		if (tool_is_in_group(tool, group_names[g]) && caller_may_use_group(group_names[g]))
			return true;
	return false;
}

static bool is_chosen(const struct tool *tool)
{
	size_t i = 0;

	while (tools[i] != tool)
		i++;
	return !left_out[i] && caller_may_use(tool);
}

/* Asks an admin worker whether any source has allowWrites. Returns false if it does not answer. */
static bool ask_settings(bool *offered)
{
	AUTO_TASK struct task t = task_new();
	struct link link;

	if (!link_open_settings(&t, &link))
		return false;
	if (link_wait(&link, -1, now_ms() + SETTINGS_TIMEOUT_MS) != WAIT_READY) {
		link_kill(&link);
		return false;
	}
	const struct source_settings *settings =
		link_decode(&t, &source_settings_params, link_receive(&t, &link, NULL));

	link_close(&link);
	*offered = settings && settings->allow_writes;
	return settings != NULL;
}

/* Returns whether any source has allowWrites, asking only until an answer has come. */
static bool any_source_allows_writes(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool known, offered;

	if (!launch_limits.has_config_file)
		return false;
	pthread_mutex_lock(&lock);
	known = known || ask_settings(&offered);
	const bool answer = offered;

	pthread_mutex_unlock(&lock);
	return answer;
}

/* Returns why a tool is unavailable whatever PGSANDBOX_TOOLS says, or NULL. */
static const char *why_unavailable(const struct tool *tool)
{
	if (launch_limits.is_client)
		return NULL; /* that is for the server to say */
	if (launch_limits.over_http && tool == &tool_ensure_postgres)
		return "nothing is installed over HTTP; run `pgsandbox ensure-postgres` on the "
		       "server";
	if (!tool_may_use_repositories() && needs_repository(tool))
		return "over HTTP no repository is used, unless `pgsandbox serve` is given "
		       "--repo-root";
	if (tool->group == GROUP_WRITES && !any_source_allows_writes())
		return "no source is configured with allowWrites";
	return NULL;
}

bool tool_is_offered(const struct tool *tool)
{
	return is_chosen(tool) && !why_unavailable(tool);
}

const char *tool_why_withheld(struct task *t, const struct tool *tool)
{
	const char *why = why_unavailable(tool);

	if (why || is_chosen(tool))
		return why;
	if (!caller_may_use(tool))
		return task_printf(t, "your token lacks its group, %s", tool_group_name(tool));
	return task_printf(
		t, VARIABLE " leaves it out; add it or its group, %s, and restart the server",
		tool_group_name(tool));
}

size_t tool_count_offered(void)
{
	size_t count = 0;

	for (const struct tool *const *tool = tools; *tool; tool++)
		count += tool_is_offered(*tool);
	return count;
}
