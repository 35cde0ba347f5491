#include "workers/exec/confine/agent.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args/agent.h"
#include "ipc/args/exec.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/places.h"
#include "workers/exec/confine/git.h"
#include "workers/exec/confine/git_identity.h"

static json_object *values_of(struct task *t, const struct buf *guards, enum agent_field field)
{
	json_object *values = task_array(t);

	for (const char *at = NULL; (at = guard_next(guards, at));)
		if (at[0] == GUARD_AGENT && at[1] == (char)field)
			path_append(values, at + 2);
	return values;
}

/* Returns where the user keeps `path`, which starts with ~/. The first folder that is set counts.
 */
static const char *users_path(struct task *t, const json_object *folders, const char *path)
{
	for (size_t i = 0; i < json_count(folders); i++) {
		const char *row = json_string_at(folders, i), *usual = strchr(row, '=');
		const char *moved =
			usual && path_within(path, usual + 1)
				? places_substitute(t, task_printf(t, "$%.*s%s", (int)(usual - row),
								   row, path + strlen(usual + 1)))
				: NULL;

		if (moved)
			return moved;
	}
	return places_substitute(t, path);
}

static bool is_plain_home_path(struct task *t, const char *path)
{
	const char *closed = task_printf(t, "%s/", path);

	return text_starts(path, "~/") && !strstr(closed, "//") && !strstr(closed, "/./") &&
	       !strstr(closed, "/../");
}

static bool locate_all(struct task *t, const json_object *folders, const json_object *paths,
		       json_object *located)
{
	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i);

		if (!is_plain_home_path(t, path))
			return fail(t, E_INVALID_CONFIG,
				    "the agent's profile names \"%s\", which is no path beneath ~/",
				    path);
		const char *users = users_path(t, folders, path);

		if (users)
			path_put(located, path + strlen("~/"), json_object_new_string(users));
	}
	return true;
}

bool agent_plan_read(struct task *t, const struct buf *guards, struct plan *plan)
{
	const char *name = json_string_at(values_of(t, guards, AGENT_NAME), 0);
	json_object *folders = values_of(t, guards, AGENT_FOLDER);

	for (const struct list_rule *rule = exec_agent_folders; rule->name; rule++)
		push_string(folders, rule->name);
	plan->project_settings = values_of(t, guards, AGENT_PROJECT_SETTING);
	plan->user_settings = task_object(t);
	if (!locate_all(t, folders, values_of(t, guards, AGENT_SETTING), plan->user_settings))
		return false;
	if (!name)
		return true;
	const char *program = launch_limits.agent.program;
	struct agent_plan *agent = plan->agent = task_alloc(t, 1, sizeof(*agent));

	*agent = (struct agent_plan){
		.home_name = name[0] ? task_printf(t, "agent-%s", name)
				     : task_printf(t, "program-%.200s",
						   program ? basename(program) : ""),
		.executable = path_resolve(t, "/proc/self/exe"),
		.command = values_of(t, guards, AGENT_PROGRAM),
		.variables = values_of(t, guards, AGENT_VARIABLE),
		.environment = values_of(t, guards, AGENT_ENVIRONMENT),
		.reads = values_of(t, guards, AGENT_READ),
		.project_file = json_string_at(values_of(t, guards, AGENT_PROJECT_FILE), 0),
		.needs_proxy = json_count(values_of(t, guards, AGENT_NEEDS_PROXY)) > 0,
		.login = task_object(t),
	};
	push_all(agent->command, values_of(t, guards, AGENT_ARGUMENT));
	for (const struct list_rule *rule = exec_agent_variables; rule->name; rule++)
		push_string(agent->variables, rule->name);
	for (const struct list_rule *rule = exec_agent_settings; rule->name; rule++)
		if (users_path(t, folders, rule->name))
			path_put(plan->user_settings, rule->name + strlen("~/"),
				 json_object_new_string(users_path(t, folders, rule->name)));
	return locate_all(t, folders, values_of(t, guards, AGENT_LOGIN), agent->login);
}

/* Without its .git file, `git worktree prune` would take another worktree for gone. */
static void show_worktrees(struct task *t, const char *top, json_object *shown)
{
	const json_object *dirs = git_find_worktree_dirs(t, top);

	for (size_t i = 0; i < json_count(dirs); i++) {
		const char *checkout = git_checkout_of(t, json_string_at(dirs, i));

		if (checkout && text_equal(git_dir_of(t, checkout), json_string_at(dirs, i)))
			path_add(shown, path_join(t, checkout, ".git"));
	}
}

/* If this fails, the agent will say what it lacks. */
static void make_project_file(struct task *t, const char *dir, const char *project_file)
{
	char *text = task_strdup(t, project_file);
	const char *path = path_join(t, dir, strsep(&text, "="));
	AUTO_FD int folder = path_open_exact(path_parent(t, path), O_PATH | O_DIRECTORY);
	AUTO_FD int fd =
		openat(folder, basename(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd >= 0 && !write_all(fd, text, strlen(text)))
		unlinkat(folder, basename(path), 0);
}

bool agent_plan_paths(struct task *t, struct plan *plan, json_object *opened, json_object *shown)
{
	struct agent_plan *agent = plan->agent;
	const char *program = json_string_at(agent->command, 0);
	struct stat status;

	if (!plan->top)
		return fail(t, E_REPO_NOT_FOUND, "an agent cannot be given %s", plan->repo) ||
		       with_hint(t, "Start it in a project's directory, or give --repo-path.");
	const char *outside = git_outside_dir(t, plan->top), *git = path_join(t, plan->top, ".git");

	/* A .git file stays frozen, since it says where the Git directory is. */
	if (outside || (lstat(git, &status) == 0 && S_ISDIR(status.st_mode)))
		path_add(opened, outside ? outside : git);
	show_worktrees(t, plan->top, shown);
	for (const char *dir = plan->repo;
	     agent->project_file && dir && path_within(dir, plan->top); dir = path_parent(t, dir))
		make_project_file(t, dir, agent->project_file);
	if (program && program[0] == '/')
		path_add(shown, program);
	for (size_t i = 0; i < json_count(agent->reads); i++) {
		const char *given = json_string_at(agent->reads, i);
		const char *path =
			given[0] && strchr("/~$", given[0]) ? places_substitute(t, given) : NULL;

		if (path)
			path_add(shown, path);
	}
	json_object_object_foreach(plan->user_settings, name, users) {
		(void)name;
		if (stat(json_object_get_string(users), &status) == 0 && S_ISDIR(status.st_mode))
			path_add(shown, json_object_get_string(users));
	}
	agent->git_config = git_identity_config(t, plan, shown);
	return true;
}
