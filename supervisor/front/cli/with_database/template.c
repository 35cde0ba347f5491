/*
 * with-database's --template. A template stores a key, which hashes the command and the files that
 * built it. The template is rebuilt when the key changes, and then copied.
 */
#include "ipc/args/exec.h"
#include "ipc/args/repo.h"
#include "ipc/base/text.h"
#include "supervisor/front/cli/with_database/run.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/commands.h"

#define BUILDER "with-database" /* only templates with this createdBy may be replaced */

bool with_database_check_template(const struct with_database *w)
{
	const struct with_database_args *args = w->args;
	struct task *t = &w->call->task;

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

/*
 * Returns a request for a sandbox in the profile where the template was locked, which "auto" may
 * have chosen. `locked` is the reply to VERB_LOCK_TEMPLATE, or NULL before the lock is taken.
 */
static json_object *request_in(const struct with_database *w, const json_object *locked)
{
	json_object *request = with_database_sandbox_request(w);

	if (get(locked, "selection")) {
		put_string(request, "profile", get_string(locked, "profile"));
		put(request, "postgresVersion", NULL);
	}
	return request;
}

static json_object *copy_request(struct with_database *w, const json_object *locked)
{
	json_object *request = request_in(w, locked);

	put_string(request, "templateName", w->args->template_name);
	if (w->args->template_command.items)
		put(request, "locale", NULL); /* the template has it, which allows a quick copy */
	w->origin = request;
	return request;
}

static const char *current_key(const struct with_database *w, const char *version)
{
	struct task *t = &w->call->task;
	json_object *recipe = task_object(t), *extensions = put_array(recipe, "extensions");
	const json_object *request = with_database_sandbox_request(w);

	push_all(extensions, get(request, "extensions"));
	json_sort_strings(extensions);
	push_all(put_array(recipe, "command"), w->args->template_command.items);
	put_string(recipe, "major", version ? project_major(t, version) : NULL);
	if (w->args->spec.locale)
		put_string(recipe, "locale", w->args->spec.locale);
	if (w->args->spec.dedicated)
		put_bool(recipe, "dedicated", true);
	if (get_bool(request, "superuser"))
		put_bool(recipe, "superuser", true);
	if (w->args->spec.server_settings.object)
		put(recipe, "serverSettings",
		    json_object_get(w->args->spec.server_settings.object));
	return project_hash(w->call, w->project.path, w->args->template_keys.items, recipe);
}

static void quote_output(struct task *t, const json_object *outcome, const char *stream)
{
	char *text = task_strdup(t, get_string(outcome, stream));

	if (!text_blank(text))
		task_extend_error(t, "Its %s:\n%s", stream, text_trim(text));
}

static bool check_outcome(const struct with_database *w, const json_object *outcome)
{
	struct task *t = &w->call->task;

	/* A command that exits with 0 when it is told to stop has still not finished. */
	if (w->signal)
		return fail(t, E_CANCELLED, "the template command was interrupted");
	if (get(outcome, "revertedFiles"))
		task_set_error(t, E_PROTECTED_FILE_CHANGED,
			       "the template command changed a protected file");
	else if (get_bool(outcome, "timedOut"))
		task_set_error(t, E_COMMAND_TIMEOUT, "the template command timed out");
	else if (!commands_passed(outcome))
		task_set_error(t, E_REPO_COMMAND_FAILED, "the template command %s",
			       commands_describe_exit(t, outcome));
	else
		return true;
	if (w->json) {
		quote_output(t, outcome, "stdout");
		quote_output(t, outcome, "stderr");
	}
	return with_hint(t, "No template was saved or changed; the next run tries again.");
}

static bool save(const struct with_database *w, const json_object *scratch, const char *key,
		 bool replace)
{
	const struct selector selector = admin_sandbox_selector(scratch);
	json_object *request = selector_to_json(&w->call->task, &selector);

	put_string(request, "templateName", w->args->template_name);
	put_string(request, "createdBy", BUILDER);
	put_bool(request, "replace", replace);
	put_string(request, "key", key);
	return admin_ask_long(w->call, VERB_CREATE_TEMPLATE, request) != NULL;
}

/* Runs the template command in a scratch sandbox, and saves that sandbox as the template. */
static bool build(struct with_database *w, const json_object *locked, const char *key)
{
	struct task *t = &w->call->task;
	json_object *request = request_in(w, locked);

	put_string(request, "nameHint", "template build");
	put(request, "ttlMinutes", NULL); /* the main command's TTL may be too short for a build */
	const json_object *scratch =
		admin_ask(t, w->call->cancel_fd, VERB_CREATE_FOR_COMMAND, request);

	if (!scratch)
		return false;
	const json_object *outcome = with_database_run(w, scratch, CHILD_TEMPLATE);

	w->template_built = outcome && check_outcome(w, outcome) &&
			    save(w, scratch, key, get(locked, "metadata") != NULL);
	const struct selector selector = admin_sandbox_selector(scratch);
	const char *why_left = admin_discard_sandbox(t, &selector);

	if (why_left)
		task_warn(t, "The template's scratch sandbox %s is left until it expires: %s.",
			  selector.database_id, why_left);
	return w->template_built;
}

/* Builds the template if it is missing or its key is stale. */
static bool refresh(struct with_database *w, const json_object *locked)
{
	const json_object *metadata = get(locked, "metadata");
	const char *key = current_key(w, get_string(locked, "postgresVersion"));

	if (!key)
		return false;
	if (text_equal(key, get_string(metadata, "key")))
		return true;
	if (metadata && !text_equal(get_string(metadata, "createdBy"), BUILDER))
		return fail(&w->call->task, E_TEMPLATE_EXISTS,
			    "template \"%s\" was not built by --template-command, which would "
			    "replace it",
			    w->args->template_name) ||
		       with_hint(&w->call->task, "Choose another name, delete that template, or "
						 "leave out --template-command to use it.");
	if (!w->json)
		console_note("%s template %s", metadata ? "rebuilding" : "building",
			     w->args->template_name);
	return build(w, locked, key);
}

/* Locks, refreshes and copies the template. Sets *selection if "auto" chose the profile. */
static json_object *refresh_and_copy(struct with_database *w, json_object **selection)
{
	/* The lock covers the copy too, or another checkout could replace the template first. */
	AUTO_FD int lock = -1;
	const json_object *locked =
		admin_ask_for_lock(w->call, VERB_LOCK_TEMPLATE, copy_request(w, NULL), &lock);

	*selection = get(locked, "selection");
	if (!locked || !refresh(w, locked))
		return NULL;
	return admin_ask_long(w->call, VERB_CREATE_FOR_COMMAND, copy_request(w, locked));
}

json_object *with_database_copy_template(struct with_database *w)
{
	struct task *t = &w->call->task;

	if (!w->args->template_command.items)
		return admin_ask_long(w->call, VERB_CREATE_FOR_COMMAND, copy_request(w, NULL));
	/* The profile that "auto" chose may fill up or go down during the wait or the build. */
	for (size_t tries = 1;; tries++) {
		json_object *selection = NULL, *sandbox = refresh_and_copy(w, &selection);
		const enum error_code code = t->error.code;

		if (sandbox && selection)
			put(sandbox, "selection", json_object_get(selection));
		if (sandbox || tries >= json_count(selection) ||
		    (code != E_NO_CAPACITY && code != E_QUOTA_EXCEEDED &&
		     code != E_CONNECTION_FAILED))
			return sandbox;
		task_clear_error(t);
	}
}
