#include "supervisor/front/tools/migration/copies.h"

#include "ipc/args/template.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/migration/base.h"

/* Copies the template, or if that is NULL the sandbox that the selector names. */
static const json_object *begin(struct migration_check *check, const char *template,
				struct check_copy *copy)
{
	json_object *request = selector_to_json(&check->c->task, &check->args.run.selector);

	put_string(request, "templateName", template);
	put_bool(request, "allowCreateDatabase", check->project.needs.allow_create_database);
	put_int(request, "timeoutSeconds", check->args.run.timeout_seconds);
	const json_object *made =
		admin_begin_check_copy(check->c, request, copy->is_side, &copy->owner);

	if (!made)
		return NULL;
	copy->before = check->args.run.selector;
	check->args.run.selector = admin_sandbox_selector(made);
	return made;
}

bool migration_make_copy(struct migration_check *check, struct check_copy *copy)
{
	struct task *t = &check->c->task;

	if (!check->template && !selector_names_sandbox(&check->args.run.selector) &&
	    !(check->template = check->base_project && !check->args.template_name
					? migration_base_template(check)
					: migrated_template(check->c, &check->args.run.selector)))
		return false;
	if (check->template && template_id_is_built(check->template))
		put_string(t->result, "templateId", check->template);
	copy->is_side = false;
	const json_object *made = begin(check, check->template, copy);

	check->evidence.skipped = get(made, "skipped");
	if (get(made, "selection"))
		put(t->result, "selection", json_object_get(get(made, "selection")));
	return made != NULL;
}

bool migration_make_side_copy(struct migration_check *check, struct check_copy *copy)
{
	copy->is_side = true;
	return begin(check, NULL, copy) != NULL;
}

void migration_remove_copy(struct migration_check *check, struct check_copy *copy)
{
	AUTO_TASK struct task end_request = task_new();
	const struct selector sandbox = check->args.run.selector;

	migration_end_baseline(check);
	check->args.run.selector = copy->before;
	if (admin_end_check_copy(&end_request, copy->is_side, &copy->owner))
		return;
	/* The worker that owns the copy may have died, or lost its connection. */
	const char *why_left = admin_discard_sandbox(&check->c->task, &sandbox);

	if (why_left)
		task_warn(&check->c->task, "The copy, sandbox %s, could not be deleted: %s",
			  sandbox.database_id, why_left);
}
