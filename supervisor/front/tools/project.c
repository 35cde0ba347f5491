/* prepare_for_repo stores a repository's settings in .pgsandbox/project.json. */
#include "supervisor/front/client/project.h"

#include "ipc/args/exec.h"
#include "ipc/args/repo.h"
#include "ipc/base/path.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/tools.h"

#define NO_MIGRATION_COMMAND \
	"No migration command is stored. Call prepare_for_repo with migrationCommand, or give " \
	"each run its command."

/* Checks the settings and adds them to `changes`, with null for each that was not given. */
static bool collect_changes(struct task *t, const struct prepare_args *args, json_object *changes)
{
	const struct project_settings *settings = &args->settings;
	json_object *migrate = settings->migration_command.items,
		    *seed = settings->seed_command.items, *paths = settings->migration_paths.items;
	const char *version = args->selector.target.postgres_version;
	const char *major = version ? project_major(t, version) : NULL;

	if (version && !major)
		return fail(t, E_INVALID_ARGUMENTS,
			    "postgresVersion must be a major version such as 17");
	put_string(changes, "postgresVersion", major);
	put_string(changes, "databaseUrlEnv", settings->url_env);
	put_string(changes, "databaseUrlScheme", settings->url_scheme);
	put(changes, "migrationCommand", json_object_get(migrate));
	put(changes, "seedCommand", json_object_get(seed));
	put(changes, "migrationPaths", json_object_get(paths));
	for (size_t i = 0; i < json_count(paths); i++)
		if (!project_path_is_inside(json_string_at(paths, i)))
			return fail(
				t, E_INVALID_ARGUMENTS,
				"migrationPaths must be relative to the repository, and have no "
				"\"..\"");
	return (!migrate || command_check(t, migrate)) && (!seed || command_check(t, seed)) &&
	       project_check_url(t, settings);
}

static bool prepare_run(struct call *c)
{
	const struct prepare_args *args = c->args;
	struct task *t = &c->task;
	json_object *changes = task_object(t);
	const json_object *sandbox = NULL;
	struct project project;

	if (!collect_changes(t, args, changes))
		return false;
	if (selector_names_sandbox(&args->selector)) {
		sandbox = admin_ask(t, c->cancel_fd, VERB_CONNECTION_STRING,
				    selector_to_json(t, &args->selector));
		if (!sandbox)
			return false;
	}
	if (!project_write(c, args->repo_path, changes, &project))
		return false;
	const char *config_path = path_join(t, project.path, PROJECT_PATH);

	put_string(t->result, "repoPath", project.path);
	put_string(t->result, "postgresVersion", project.postgres_version);
	put_string(t->result, "postgresVersionSource",
		   args->selector.target.postgres_version ? "input postgresVersion"
							  : project.version_source);
	put_string(t->result, "configPath", config_path);
	put_string(t->result, "sandboxTarget", get_string(sandbox, "connectionStringRedacted"));
	put_bool(t->result, "migrationCommandConfigured", project.migration_command != NULL);
	put_bool(t->result, "seedCommandConfigured", project.seed_command != NULL);
	put_string(t->result, "actionNeeded",
		   project.migration_command ? NULL : NO_MIGRATION_COMMAND);
	if (!project.migration_command)
		task_warn(t, NO_MIGRATION_COMMAND);
	call_handle(c, "repo-config");
	return call_done(c, "Wrote %s.", config_path);
}

const struct tool tool_prepare_for_repo = {
	.name = "prepare_for_repo",
	.group = GROUP_REPO,
	.help = "Store a repository's migration and seed commands in .pgsandbox/project.json. "
		"Keeps what you leave out, runs nothing, and reports the Postgres version that the "
		"repository uses.",
	.result = "`repoPath`, `postgresVersion`, `postgresVersionSource`, `configPath`, "
		  "`sandboxTarget`, `migrationCommandConfigured`, `seedCommandConfigured`, "
		  "`actionNeeded`.",
	.effect = EFFECT_ADJUSTS,
	.workflow = true,
	.params = &prepare_params,
	.run = prepare_run,
};
