/* prepare_for_repo stores a repository's settings in .pgsandbox/project.json. */
#include "supervisor/front/client/project.h"

#include "ipc/args/exec.h"
#include "ipc/args/repo.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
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

/* Returns the value that the caller gave, or else the one that is stored, or NULL. */
static json_object *own_value(const struct project *before, const json_object *changes,
			      const char *key)
{
	json_object *stored = get(before->stored, key);

	if (get(changes, key))
		return get(changes, key);
	/* Every write stores this default, and DATABASE_URL is set in any case. */
	return text_equal(key, "databaseUrlEnv") &&
			       text_equal(json_text(stored), "\"DATABASE_URL\"")
		       ? NULL
		       : stored;
}

/* Adds to `changes` each detected value that has none yet, and lists the others that differ. */
static void fill_in(struct task *t, const struct project *before, json_object *values,
		    json_object *changes, json_object *kept)
{
	json_object *command = own_value(before, changes, "migrationCommand");

	if (command && !json_object_equal(command, get(values, "migrationCommand"))) {
		json_object_object_del(values, "commandDirectory"); /* it suits only our command */
		if (!own_value(before, changes, "migrationPaths"))
			task_warn(t, "Check that migrationPaths has all that your migrationCommand "
				     "reads.");
	}
	if (get(values, "commandDirectory") && !before->command_directory &&
	    own_value(before, changes, "seedCommand"))
		task_warn(t, "Your seedCommand will run in %s too.",
			  get_string(values, "commandDirectory"));
	json_object_object_foreach(values, key, value) {
		json_object *own = own_value(before, changes, key);

		if (!own)
			put(changes, key, json_object_get(value));
		else if (!json_object_equal(own, value))
			push_string(kept, key);
	}
}

/* Completes `changes` from the repository's files, and puts `detected` into the result. */
static bool detect(struct call *c, const struct prepare_args *args, json_object *changes)
{
	struct task *t = &c->task;
	struct project before;

	if (!project_read(c, args->repo_path, &before))
		return false;
	const json_object *found = project_detect(c, before.path, args->migrator);

	if (!found) {
		/* Whoever has named the migrations needs no migrator to be found. */
		if (args->migrator || !own_value(&before, changes, "migrationPaths") ||
		    (t->error.code != E_MIGRATOR_NOT_FOUND &&
		     t->error.code != E_AMBIGUOUS_MIGRATOR))
			return false;
		task_warn(t, "Only your own values are stored: %s.", t->error.message);
		task_clear_error(t);
		return true;
	}
	json_object *detected = put_object(t->result, "detected");

	put_string(detected, "migrator", get_string(found, "migrator"));
	put(detected, "values", json_object_get(get(found, "values")));
	push_all(put_array(detected, "reasons"), get(found, "reasons"));
	fill_in(t, &before, get(found, "values"), changes, put_array(detected, "kept"));
	return true;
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
	if ((args->detect || args->migrator) && !detect(c, args, changes))
		return false;
	if (!project_write(c, args->repo_path, changes, &project))
		return false;
	const char *config_path = path_join(t, project.path, PROJECT_PATH);
	const bool can_migrate = project.migration_command || project.migration_paths;

	put_string(t->result, "repoPath", project.path);
	put_string(t->result, "postgresVersion", project.postgres_version);
	put_string(t->result, "postgresVersionSource",
		   args->selector.target.postgres_version ? "input postgresVersion"
							  : project.version_source);
	put_string(t->result, "configPath", config_path);
	put_string(t->result, "sandboxTarget", get_string(sandbox, "connectionStringRedacted"));
	put_bool(t->result, "migrationCommandConfigured", project.migration_command != NULL);
	put_bool(t->result, "seedCommandConfigured", project.seed_command != NULL);
	put_string(t->result, "actionNeeded", can_migrate ? NULL : NO_MIGRATION_COMMAND);
	if (!can_migrate)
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
		  "`actionNeeded`; with `detect`, `detected{migrator, values, reasons, kept}`.",
	.effect = EFFECT_ADJUSTS,
	.workflow = true,
	.params = &prepare_params,
	.run = prepare_run,
};
