/* validate_schema_change runs a repository's migration command and diffs the schema around it. */
#include "ipc/base/text.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/hold.h"
#include "supervisor/front/tools/commands.h"
#include "supervisor/front/tools/schema.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/diff.h"

/* Returns whether `profile` is "auto" and no configured profile has that name. */
static bool means_auto(struct call *c, const char *profile)
{
	if (!text_equal(profile, "auto"))
		return false;
	json_object *request = task_object(&c->task);

	put_bool(request, "includeDiscoveredLocal", false);
	const json_object *profiles =
		get(admin_ask(&c->task, c->cancel_fd, VERB_LIST_PROFILES, request), "profiles");

	for (size_t i = 0; i < json_count(profiles); i++)
		if (text_equal(get_string(json_at(profiles, i), "name"), profile))
			return false;
	return true;
}

static bool create_sandbox(struct call *c, const struct project *project, struct selector *selector)
{
	struct task *t = &c->task;
	json_object *request = task_object(t);

	for (const struct param *p = create_params.rows; p->key; p++)
		put(request, p->key, json_object_get(get(c->input, p->key)));
	if (!get(request, "nameHint"))
		put_string(request, "nameHint", "schema change validation");
	project_add_needs(project, request);
	const bool inferred =
		!selector->target.postgres_version && project->postgres_version &&
		(!selector->target.profile || means_auto(c, selector->target.profile));

	if (t->error.code != E_NONE)
		return false;
	if (inferred)
		put_string(request, "postgresVersion", project->postgres_version);
	const json_object *made = admin_ask(t, c->cancel_fd, VERB_CREATE, request);

	if (!made)
		project_explain_refusal(t, project);
	if (!made && inferred)
		task_extend_error(t,
				  "The repository asks for Postgres %s, in %s. Pass profile or "
				  "postgresVersion to choose another.",
				  project->postgres_version, project->version_source);
	if (get(made, "selection"))
		put(t->result, "selection", json_object_get(get(made, "selection")));
	*selector = admin_sandbox_selector(made);
	return made != NULL;
}

/*
 * Runs the command and adds its outcome and the schema's diff to the result. The diff is also
 * taken after a failure, which may have left half of a migration behind. Returns whether the
 * command passed, even if the diff then failed.
 */
static bool run_and_compare(struct call *c, const struct command_args *args,
			    const struct project *project, json_object *command,
			    const struct buf *before, bool created)
{
	struct task *t = &c->task;
	const char *advice = NULL;
	const json_object *outcome = commands_run(c, args, project, command, &advice);
	const bool passed = commands_passed(outcome);

	if (!outcome)
		return false;
	c->has_result = true;
	put_all(t->result, outcome);
	put_bool(t->result, "createdSandbox", created);
	if (passed || !call_cancelled(c))
		put(t->result, "schemaDiff",
		    json_object_get(schema_compare(c, &args->selector, before)));
	if (passed)
		return true;
	if (t->error.code != E_NONE) {
		task_warn(t, "The schema could not be compared afterwards: %s", t->error.message);
		task_clear_error(t); /* the command's failure matters more */
	}
	return commands_fail(c, args, PURPOSE_MIGRATE, outcome, advice);
}

static void delete_own_sandbox(struct call *c, const struct selector *sandbox)
{
	AUTO_TASK struct task deletion = task_new();
	const bool deleted =
		admin_ask(&deletion, -1, VERB_DELETE, selector_to_json(&deletion, sandbox)) != NULL;

	put_bool(c->task.result, "sandboxDeleted", deleted);
	if (deleted)
		task_extend_error(&c->task, "The sandbox that was made for it has been deleted.");
	else
		task_warn(&c->task, "Sandbox %s could not be deleted: %s", sandbox->database_id,
			  deletion.error.message);
}

static bool report_success(struct call *c, bool created)
{
	const json_object *diff = get(c->task.result, "schemaDiff");
	json_object *handle = call_handle(c, "schema-change-validation");

	put_string(handle, "databaseId", get_string(c->task.result, "databaseId"));
	put_bool(handle, "createdSandbox", created);
	if (json_count(get(diff, "changes")) + json_count(get(diff, "recreated")) == 0)
		task_warn(&c->task,
			  "The command exited with 0, but the schema did not change. Check its "
			  "output, and that it takes its database from DATABASE_URL.");
	return call_done(c, "The command exited with 0. %s", schema_summary(&c->task, diff));
}

static bool validate_run(struct call *c)
{
	struct command_args args = *(const struct command_args *)c->args;
	const bool creates = !selector_names_sandbox(&args.selector);
	struct task *t = &c->task;
	AUTO_BUF struct buf before = { 0 };
	struct project project;
	struct selector resolved;
	bool passed = false;
	json_object *command = commands_prepare(c, &args, PURPOSE_MIGRATE, &project);

	if (!command || (creates && (!project_infer_version(c, &project) ||
				     !create_sandbox(c, &project, &args.selector))))
		return false;
	/* A sandbox that we made is disposable until the caller can be told its id. */
	const struct hold *hold = hold_sandbox(c, &args.selector, creates);

	if (hold && schema_capture(c, &args.selector, &before, &resolved)) {
		args.selector = resolved;
		passed = run_and_compare(c, &args, &project, command, &before, creates);
	}
	if (hold)
		hold_release(hold);
	if (call_check_not_cancelled(c) && t->error.code == E_NONE)
		return report_success(c, creates);
	if (passed && t->error.code != E_CANCELLED) {
		task_extend_error(
			t,
			"The command passed, and its sandbox is kept; only the comparison failed.");
		return false;
	}
	if (creates && t->error.code == E_SPAWN_FAILED)
		task_report_as(t, E_SCHEMA_CHANGE_VALIDATION_ERROR);
	if (creates)
		delete_own_sandbox(c, &args.selector);
	return false;
}

const struct tool tool_validate_schema_change = {
	.name = "validate_schema_change",
	.group = GROUP_MIGRATIONS,
	.help = "Run a repository's migration command, and report what it changed in the schema. "
		"Without a databaseId it makes a new sandbox, which is kept on success and deleted "
		"on failure.",
	.result = "that of `run_repo_command`, with `createdSandbox` and `schemaDiff`; also when "
		  "the command fails, and then with `sandboxDeleted` if one was made.",
	.effect = EFFECT_RUNS,
	.workflow = true,
	.params = &validate_params,
	.run = validate_run,
	.show = diff_view_show,
};
