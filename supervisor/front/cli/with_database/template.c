/* with-database's --migrated, --template and --template-command. */
#include "ipc/args/exec.h"
#include "supervisor/front/cli/with_database/run.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/template_build.h"
#include "supervisor/front/tools/template_choice.h"

bool with_database_check_template(const struct with_database *w)
{
	const struct with_database_args *args = w->args;
	struct task *t = &w->call->task;

	if (args->migrated && (args->template_name || args->template_command.items))
		return fail(t, E_INVALID_ARGUMENTS,
			    "--migrated takes the place of --template and --template-command");
	if (!args->template_command.items)
		return json_count(args->template_keys.items) == 0 ||
		       fail(t, E_INVALID_ARGUMENTS, "--template-key needs --template-command");
	if (!args->template_name)
		return fail(t, E_INVALID_ARGUMENTS, "--template-command needs --template");
	if (json_count(args->template_keys.items) == 0)
		return fail(t, E_INVALID_ARGUMENTS,
			    "--template-command needs --template-key, or the template would never "
			    "be rebuilt") ||
		       with_hint(t, "Name the files that the command reads, as in --template-key "
				    "db/migrations.");
	return command_check_bounds(t, args->template_command.items);
}

static json_object *run_step(void *context, const struct selector *sandbox, json_object *command,
			     bool disposable)
{
	struct with_database *w = context;

	w->step_command = command;
	json_object *outcome =
		command_check_bounds(&w->call->task, command)
			? with_database_run(w, selector_to_json(&w->call->task, sandbox),
					    disposable ? CHILD_TEMPLATE : CHILD_MIGRATION)
			: NULL;

	/* A command that exits with 0 when it is told to stop has still not finished. */
	if (!outcome || !w->signal)
		return outcome;
	task_set_error(&w->call->task, E_CANCELLED, "the command was interrupted");
	return NULL;
}

static void note(void *context, const char *message)
{
	if (!((const struct with_database *)context)->json)
		console_note("%s", message);
}

static struct migrator migrator_of(struct with_database *w)
{
	return (struct migrator){ w->call, &w->project, run_step, note, w, !w->json };
}

bool with_database_migrate(struct with_database *w, const json_object *sandbox)
{
	const struct migrator migrator = migrator_of(w);
	const struct selector selector = admin_sandbox_selector(sandbox);

	return migrator_update(&migrator, &selector);
}

json_object *with_database_copy_template(struct with_database *w, enum verb verb,
					 json_object *request)
{
	const struct with_database_args *args = w->args;
	const struct migrator migrator = migrator_of(w);
	struct template_recipe recipe = { args->template_name, args->template_keys.items,
					  .command = args->template_command.items };
	struct built_template template;

	if (args->migrated && !template_recipe_of_project(&w->call->task, &w->project, &recipe))
		return NULL;
	if (!args->migrated && !recipe.command) {
		const char *id = template_choose(w->call, &(struct selector){ args->target },
						 args->template_name, w->project.path);

		put_string(request, "templateName", id);
		w->origin = request;
		return id ? admin_ask_long(w->call, verb, request) : NULL;
	}
	json_object *sandbox =
		template_build_and_copy(&migrator, &recipe, request, verb, &template);

	w->template_built = template.built;
	w->origin = template.request;
	return sandbox;
}
