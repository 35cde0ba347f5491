/*
 * check_migration runs a migration on a throwaway copy, and then perhaps its rollback and the
 * migration again. A separate SQL session, the baseline, reads the copy first and compares it after
 * each run.
 */
#include "supervisor/front/view/migration.h"
#include "ipc/args/template.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/migration/inputs.h"
#include "supervisor/front/tools/migration/runs.h"
#include "supervisor/front/tools/migration/settings.h"
#include "supervisor/front/tools/tools.h"

static bool make_copy(struct migration_check *check, struct link *owner)
{
	struct task *t = &check->c->task;
	const char *template = NULL;

	if (!selector_names_sandbox(&check->args.run.selector) &&
	    !(template = migrated_template(check->c, &check->args.run.selector)))
		return false;
	json_object *request = selector_to_json(t, &check->args.run.selector);

	if (template && template_id_is_built(template))
		put_string(t->result, "templateId", template);
	put_string(request, "templateName", template);
	put_bool(request, "observed", !check->args.sql);
	put_int(request, "timeoutSeconds", check->args.run.timeout_seconds);
	const json_object *copy = admin_begin_check_copy(check->c, request, owner);

	check->args.observed = get_bool(copy, "observed");
	check->args.run.selector = admin_sandbox_selector(copy);
	check->evidence.skipped = get(copy, "skipped");
	if (get(copy, "selection"))
		put(t->result, "selection", json_object_get(get(copy, "selection")));
	return copy != NULL;
}

static void remove_copy(struct migration_check *check, struct link *owner)
{
	AUTO_TASK struct task end_request = task_new();

	if (check->baseline)
		link_close(&check->baseline->link);
	if (admin_end_check_copy(&end_request, owner))
		return;
	/* The worker that owns the copy may have died, or lost its connection. */
	const char *why_left = admin_discard_sandbox(&check->c->task, &check->args.run.selector);

	if (why_left)
		task_warn(&check->c->task, "The copy, sandbox %s, could not be deleted: %s",
			  check->args.run.selector.database_id, why_left);
}

static bool check_migration_run(struct call *c)
{
	struct migration_check check = { c, *(const struct migration_args *)c->args,
					 .evidence = { task_array(&c->task),
						       task_array(&c->task) } };
	struct link owner;

	if (!migration_check_inputs(&c->task, &check.args) || !migration_read_scripts(&check) ||
	    !migration_prepare_commands(&check) || !migration_read_settings(&check) ||
	    !make_copy(&check, &owner))
		return false;
	const bool observed = migration_run_all(&check);

	buf_free(&check.trace);
	remove_copy(&check, &owner);
	const bool passed = observed && migration_report(c, &check.args, &check.evidence);
	const json_object *replaced = get(c->task.result, "replacedFiles");

	/* Most errors come without the result, which would have said this. */
	for (size_t i = 0; !passed && !c->has_result && i < json_count(replaced); i++)
		task_warn(&c->task, "Changed files were put back. The changed versions are in %s",
			  get_string(json_at(replaced, i), "directory"));
	return passed;
}

const struct tool tool_check_migration = {
	.name = "check_migration",
	.group = GROUP_MIGRATIONS,
	.help = "Find out what a migration would do to production, by running it on a throwaway "
		"copy. Reports blocking locks, rewrites, lost data and whether the way back works, "
		"with safer SQL. Start from a sandbox or template that has rows; it is never "
		"changed.",
	.result = "`verdict`, `findings`, `notChecked`, `rollback`, `statements`, `schemaDiff` and "
		  "more, also when the verdict fails the call; see "
		  "[Result](../guides/migrations.md#result).",
	.effect = EFFECT_RUNS,
	.workflow = true,
	.params = &check_migration_params,
	.run = check_migration_run,
	.show = migration_view_show,
};
