/*
 * check_migration runs a migration on a throwaway copy, and then perhaps its rollback and the
 * migration again. A separate SQL session, the baseline, reads the copy first and compares it after
 * each run.
 */
#include "ipc/base/text.h"
#include "supervisor/front/tools/migration/acceptances.h"
#include "supervisor/front/tools/migration/app_queries.h"
#include "supervisor/front/tools/migration/base.h"
#include "supervisor/front/tools/migration/branch.h"
#include "supervisor/front/tools/migration/causes.h"
#include "supervisor/front/tools/migration/copies.h"
#include "supervisor/front/tools/migration/fill.h"
#include "supervisor/front/tools/migration/inputs.h"
#include "supervisor/front/tools/migration/production.h"
#include "supervisor/front/tools/migration/settings.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/migration.h"

/* Runs the check on a new copy; and again from the start, if generated rows may have failed it. */
static bool run_on_copies(struct migration_check *check)
{
	const struct evidence start = check->evidence;

	if (check->branch.files && json_count(check->branch.files) == 0)
		return migration_run_branch(check); /* with nothing to run, it needs no copy */
	if (!migration_try_source(check))
		return false;
	for (;;) {
		struct check_copy copy;

		check->evidence = (struct evidence){ task_array(&check->c->task),
						     task_array(&check->c->task) };
		push_all(check->evidence.findings, start.findings);
		push_all(check->evidence.gaps, start.gaps);
		if (!migration_make_copy(check, &copy))
			return false;
		const bool ran = migration_fill(check) && migration_run_branch(check);
		const bool again = ran && migration_refill(check);
		const bool judged = ran && !again && migration_judge_by_production(check);

		migration_remove_copy(check, &copy);
		if (!again)
			return judged;
	}
}

static void warn_if_version_differs(const struct migration_check *check)
{
	struct task *t = &check->c->task;
	const char *actual = get_string(check->evidence.start, "postgresVersion");

	if (actual)
		project_warn_of_version(t, &check->project, project_major(t, actual));
}

static bool report(struct migration_check *check)
{
	struct evidence *evidence = &check->evidence;

	warn_if_version_differs(check);
	evidence->findings = migration_merge_findings(&check->c->task, evidence->findings,
						      get(evidence->up, "statements"));
	return migration_report(check->c, &check->args, evidence);
}

static bool check_migration_run(struct call *c)
{
	struct migration_check check = { c, *(const struct migration_args *)c->args,
					 .evidence = { task_array(&c->task),
						       task_array(&c->task) } };

	check.args.transaction_given = get(c->input, "transaction") != NULL;
	if (!migration_check_inputs(&c->task, &check.args) || !migration_open_base(&check) ||
	    !migration_read_scripts(&check) || !migration_prepare_commands(&check) ||
	    !migration_read_settings(&check) || !migration_check_acceptances(&check))
		return false;
	const bool passed = migration_collect_queries(&check) && run_on_copies(&check) &&
			    migration_count_queries(&check) && migration_accept(&check) &&
			    report(&check);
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
	.help = "Run a migration on a throwaway copy, to see what it would do to production. "
		"Reports locks, rewrites, lost data and whether the way back works, with safer "
		"SQL. Its starting point is never changed.",
	.result = "`verdict`, `findings`, `notChecked`, `rollback`, `statements`, `schemaDiff` and "
		  "more, also when the verdict fails the call; see "
		  "[Result](migration-check.md#result).",
	.effect = EFFECT_RUNS,
	.workflow = true,
	.params = &check_migration_params,
	.run = check_migration_run,
	.show = migration_view_show,
};
