/*
 * Builds templates from a repository's files, for `migrated` and for --template-command. A built
 * template is found by the hash of what built it, so it cannot be stale.
 */
#ifndef SUPERVISOR_FRONT_TOOLS_TEMPLATE_BUILD_H
#define SUPERVISOR_FRONT_TOOLS_TEMPLATE_BUILD_H

#include "supervisor/front/tools/migrator.h"

/*
 * What a template is built from, besides the extensions, locale and settings of the request. With
 * no paths it is empty.
 */
struct template_recipe {
	const char *name;
	const json_object *paths;
	const json_object *mentioned; /* hashed too, if they are files */
	json_object *command;	      /* NULL applies the project's plain folder */
	json_object *seed_command;    /* may be NULL */
	const char *checkout;	      /* to be recorded, if the project's path is a temporary one */
};

/* The call owns the members, and keeps the template from being evicted until it ends. */
struct built_template {
	const char *id;
	const char *profile;
	json_object *selection; /* how "auto" chose the profile, or NULL */
	bool built;		/* by this call */
	json_object *request;	/* the request for the sandbox, changed to copy this template */
};

/* Fails, since the input named needs migrationPaths. */
bool template_refuse_without_paths(struct task *t, const char *input,
				   const struct project *project);
/* Fills the recipe of `migrated`. Fails if the project does not say where its migrations are. */
MUST_USE bool template_recipe_of_project(struct task *t, const struct project *project,
					 struct template_recipe *recipe);
/*
 * Finds the template for a sandbox, and builds it if there is none. `request` has the keys of
 * create_params, with the project's needs among them.
 */
MUST_USE bool template_build(const struct migrator *m, const struct template_recipe *recipe,
			     const json_object *request, struct built_template *template);
/* Does that, and then returns the sandbox that `verb` makes of template->request. */
MUST_USE json_object *template_build_and_copy(const struct migrator *m,
					      const struct template_recipe *recipe,
					      const json_object *request, enum verb verb,
					      struct built_template *template);

#endif
