/* with-database's --name: the sandbox is made once for a worktree, and kept. */
#include "supervisor/front/client/named.h"

#include "ipc/base/text.h"
#include "supervisor/front/cli/with_database/run.h"
#include "supervisor/front/client/admin_pool.h"

bool with_database_check_name(const struct with_database *w)
{
	const struct with_database_args *args = w->args;
	struct task *t = &w->call->task;

	if (!args->name)
		return true;
	if (args->spec.ttl_minutes.set || !text_equal(args->cleanup, "keep"))
		return fail(t, E_INVALID_ARGUMENTS, "--name cannot be given with --%s",
			    args->spec.ttl_minutes.set ? "ttl-minutes" : "cleanup") ||
		       with_hint(t, "A named sandbox is kept until 30 days after its worktree is "
				    "gone, or until `pgsandbox delete-database --name NAME`.");
	return selector_check_name(t, args->name);
}

static void list_missing_settings(struct buf *missing, const json_object *asked,
				  const json_object *has)
{
	if (!asked)
		return;
	json_object_object_foreach(asked, key, value) {
		/* A list is stored as text, and so cannot be compared. */
		if (!get(has, key) ||
		    (json_count(value) == 0 &&
		     !text_equal(json_object_get_string(value), get_string(has, key))))
			buf_join(missing, ", ", key);
	}
}

/* What a sandbox may do is fixed when it is made, but the flags and project.json can change. */
static void warn_of_unmet_needs(const struct with_database *w, const json_object *sandbox)
{
	/* Whether the role of a dedicated sandbox may create databases is not reported. */
	const char *const rights[] = { "superuser", "dedicated",
				       get(sandbox, "dedicated") ? NULL : "allowCreateDatabase",
				       NULL };
	const json_object *request = with_database_sandbox_request(w);
	const json_object *extensions = get(request, "extensions");
	AUTO_BUF struct buf missing = { 0 };

	for (size_t i = 0; rights[i]; i++)
		if (get_bool(request, rights[i]) && !get_bool(sandbox, rights[i]))
			buf_join(&missing, ", ", rights[i]);
	for (size_t i = 0; i < json_count(extensions); i++)
		if (!json_has_string(get(sandbox, "installedExtensions"),
				     json_string_at(extensions, i)))
			buf_join(&missing, ", ", json_string_at(extensions, i));
	list_missing_settings(&missing, get(request, "serverSettings"),
			      get(sandbox, "serverSettings"));
	if (missing.len > 0)
		task_warn(&w->call->task,
			  "Sandbox %s was made without what is now asked for: %s. To make it anew, "
			  "and lose its rows, run `pgsandbox delete-database --name %s` first.",
			  w->args->name, missing.data, w->args->name);
}

/* Returns the sandbox if it exists. NULL without an error means that it does not. */
static json_object *find(struct with_database *w)
{
	json_object *sandbox = named_find(w->call, &w->project, w->args->name);

	if (w->call->task.error.code == E_DATABASE_NOT_FOUND)
		task_clear_error(&w->call->task);
	if (!sandbox)
		return NULL;
	w->existed = true;
	w->origin = NULL;
	warn_of_unmet_needs(w, sandbox);
	return sandbox;
}

/*
 * A sandbox is named only once it is complete, so a run that is killed leaves an ordinary one,
 * which expires. Of two first runs at once, the slower deletes its own and uses the other's.
 */
json_object *with_database_open_named(struct with_database *w,
				      json_object *(*provision)(struct with_database *w))
{
	struct task *t = &w->call->task;
	json_object *sandbox = NULL;

	while (!(sandbox = find(w)) && t->error.code == E_NONE && (sandbox = provision(w))) {
		const struct selector made = admin_sandbox_selector(sandbox);
		const json_object *named =
			named_assign(w->call, &w->project, w->args->name, sandbox);

		if (!named)
			return NULL;
		if (!get_bool(named, "taken")) {
			put_string(sandbox, "expiresAt", get_string(named, "expiresAt"));
			if (!w->json)
				console_note("made sandbox %s for this worktree", w->args->name);
			break;
		}
		const char *why_left = admin_discard_sandbox(t, &made);

		if (why_left)
			task_warn(t, "Sandbox %s is not needed, and is left until it expires: %s.",
				  made.database_id, why_left);
	}
	if (!w->existed || !w->args->migrated || with_database_migrate(w, sandbox))
		return sandbox;
	task_extend_error(t, "Sandbox %s is kept; leave out --migrated to use it as it is.",
			  w->args->name);
	return NULL;
}
