#include "supervisor/front/tools/migrated.h"

#include "ipc/args/admin.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/template_choice.h"

static bool read_project(struct call *c, struct project *project)
{
	const char *path = get_string(c->input, "repoPath");

	if (!path)
		return fail(&c->task, E_INVALID_ARGUMENTS, "migrated needs repoPath") ||
		       with_hint(&c->task, "Pass the repository that has the migrations.");
	return project_read(c, path, project);
}

/* Returns a request for a sandbox, with what `input` and the project ask of it. */
static json_object *request_of(struct task *t, const json_object *input,
			       const struct project *project)
{
	json_object *request = task_object(t);

	for (const struct param *p = create_params.rows; p->key; p++)
		put(request, p->key, json_object_get(get(input, p->key)));
	project_add_needs(project, request);
	return request;
}

static json_object *build_and_copy(struct call *c, const struct project *project, enum verb verb,
				   const json_object *request, struct built_template *template)
{
	struct template_recipe recipe;

	if (!template_recipe_of_project(&c->task, project, &recipe))
		return NULL;
	json_object *made = template_build_and_copy(&(struct migrator){ c, project }, &recipe,
						    request, verb, template);

	if (made)
		put_bool(made, "templateBuilt", template->built);
	else
		project_explain_refusal(&c->task, project);
	return made;
}

bool migrated_create(struct call *c)
{
	struct project project;
	struct built_template template;

	if (!read_project(c, &project))
		return false;
	const json_object *made =
		build_and_copy(c, &project, VERB_FROM_TEMPLATE,
			       request_of(&c->task, c->input, &project), &template);

	put_all(c->task.result, made);
	return made != NULL;
}

/* Returns the request that would make a sandbox like this one, or one on this server. */
static const json_object *request_like(struct call *c, const struct selector *where)
{
	json_object *request = selector_to_json(&c->task, where);

	if (!selector_names_sandbox(where))
		return request;
	return admin_ask(&c->task, c->cancel_fd, VERB_DESCRIBE_SPEC, request);
}

const char *migrated_build(struct call *c, const struct project *project,
			   const struct template_recipe *recipe, struct selector *where)
{
	const json_object *like = request_like(c, where);
	struct built_template template;

	if (!like)
		return NULL;
	if (!template_build(&(struct migrator){ c, project }, recipe,
			    request_of(&c->task, like, project), &template)) {
		project_explain_refusal(&c->task, project);
		return NULL;
	}
	if (!selector_names_sandbox(where))
		where->target = (struct target){ template.profile };
	return template.id;
}

const char *migrated_template(struct call *c, struct selector *where)
{
	struct project project;
	struct template_recipe recipe;

	if (!get_bool(c->input, "migrated"))
		return template_choose(c, where, get_string(c->input, "templateName"),
				       get_string(c->input, "repoPath"));
	return read_project(c, &project) && template_recipe_of_project(&c->task, &project, &recipe)
		       ? migrated_build(c, &project, &recipe, where)
		       : NULL;
}

const json_object *migrated_create_for_command(struct call *c, const struct project *project,
					       const json_object **origin)
{
	json_object *request = request_of(&c->task, c->input, project);
	struct built_template template = { .request = request };
	struct selector where = call_selector(c);
	const json_object *made = NULL;

	put_string(request, "nameHint", "command");
	if (get_bool(c->input, "migrated")) {
		made = build_and_copy(c, project, VERB_CREATE_FOR_COMMAND, request, &template);
	} else if ((template.id = migrated_template(c, &where))) {
		put_string(request, "templateName", template.id);
		if (!(made = admin_ask_long(c, VERB_CREATE_FOR_COMMAND, request)))
			project_explain_refusal(&c->task, project);
	}
	*origin = template.request;
	return made;
}
