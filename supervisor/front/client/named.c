#include "supervisor/front/client/named.h"

#include <string.h>

#include "ipc/base/utf8.h"
#include "supervisor/front/client/admin_pool.h"

static json_object *ask_about_name(struct call *c, enum verb verb, const struct selector *selector,
				   const struct project *project, const char *name)
{
	struct task *t = &c->task;
	json_object *request = selector_to_json(t, selector);
	const size_t len = strlen(project->path);

	if (utf8_valid_len(project->path, len) != len) {
		task_set_error(t, E_INVALID_ARGUMENTS,
			       "a named sandbox needs a worktree whose path is UTF-8");
		return NULL;
	}
	put_string(request, "name", name);
	put_string(request, "repoPath", project->path);
	return selector_check_name(t, name) ? admin_ask(t, c->cancel_fd, verb, request) : NULL;
}

json_object *named_find(struct call *c, const struct project *project, const char *name)
{
	return ask_about_name(c, VERB_FIND, &(struct selector){ call_selector(c).target }, project,
			      name);
}

json_object *named_assign(struct call *c, const struct project *project, const char *name,
			  const json_object *sandbox)
{
	const struct selector selector = admin_sandbox_selector(sandbox);

	return ask_about_name(c, VERB_NAME, &selector, project, name);
}

json_object *named_find_by_prefix(struct call *c, const char *prefix)
{
	const struct selector selector = { call_selector(c).target, prefix };

	return admin_ask(&c->task, c->cancel_fd, VERB_FIND, selector_to_json(&c->task, &selector));
}

static const json_object *find_input_name(struct call *c, const char *name)
{
	static const char *const others[] = { "databaseId", "databaseName", "source" };
	const char *repo_path = get_string(c->input, "repoPath");
	struct task *t = &c->task;
	struct project project;

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (get(c->input, others[i])) {
			task_set_error(t, E_INVALID_ARGUMENTS, "name cannot be given with %s",
				       others[i]);
			task_set_hint(t, "Pass one or the other. name chooses a sandbox that "
					 "`pgsandbox with-database --name` has made.");
			return NULL;
		}
	if (!repo_path) {
		task_set_error(t, E_INVALID_ARGUMENTS, "name needs repoPath");
		task_set_hint(t,
			      "Each worktree has its own named sandboxes. Pass its directory, or "
			      "pass databaseId in place of name.");
		return NULL;
	}
	return project_read(c, repo_path, &project) ? named_find(c, &project, name) : NULL;
}

bool named_resolve_input(struct call *c, const struct params *params)
{
	const char *name = get_string(c->input, "name"), *id = get_string(c->input, "databaseId");
	const bool is_short = selector_is_id_prefix(id) && strlen(id) < SANDBOX_ID_LEN;

	if (!name && (!is_short || get(c->input, "source")))
		return true;
	const json_object *found = name ? find_input_name(c, name) : named_find_by_prefix(c, id);

	if (!found)
		return false;
	json_object_object_del(c->input, "name");
	put_string(c->input, "databaseId", get_string(found, "databaseId"));
	c->args = params_decode(&c->task, params, c->input);
	return c->args != NULL;
}
