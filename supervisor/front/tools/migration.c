/*
 * check_migration runs a migration on a throwaway copy, and then perhaps its rollback and the
 * migration again. A separate SQL session, the baseline, reads the copy first and compares it after
 * each run.
 */
#include "supervisor/front/view/migration.h"
#include "supervisor/front/tools/migration/copies.h"
#include "supervisor/front/tools/migration/inputs.h"
#include "supervisor/front/tools/migration/runs.h"
#include "supervisor/front/tools/migration/settings.h"
#include "supervisor/front/tools/tools.h"

static bool check_migration_run(struct call *c)
{
	struct migration_check check = { c, *(const struct migration_args *)c->args,
					 .evidence = { task_array(&c->task),
						       task_array(&c->task) } };
	struct check_copy copy;

	if (!migration_check_inputs(&c->task, &check.args) || !migration_read_scripts(&check) ||
	    !migration_prepare_commands(&check) || !migration_read_settings(&check) ||
	    !migration_make_copy(&check, &copy))
		return false;
	const bool observed = migration_run_all(&check);

	migration_remove_copy(&check, &copy);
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
