#include "supervisor/front/tools/template_build.h"

#include "ipc/args/admin.h"
#include "ipc/args/template.h"
#include "ipc/base/text.h"
#include "supervisor/front/client/admin_pool.h"

enum {
	MAX_BUILDS = 2,
	MAX_LOOKUPS = 8, /* each after a build, or after files changed during a wait */
};

/* The files at one moment. */
struct snapshot {
	const char *hash;
	const char *stamp;
	const char *files;
};

struct build {
	const struct migrator *migrator;
	const struct template_recipe *recipe;
	json_object *request; /* for a sandbox; names the profile once "auto" has chosen one */
	struct snapshot snapshot;
	int count; /* of the builds so far */
	struct built_template *template;
};

bool template_refuse_without_paths(struct task *t, const char *input, const struct project *project)
{
	return fail(t, E_MISSING_SCHEMA_CHANGE_COMMAND,
		    "%s needs migrationPaths in %s/" PROJECT_PATH, input, project->path) ||
	       with_hint(t, "If the project's top is another folder, run from there or give it as "
			    "repoPath. Otherwise run `pgsandbox init`, or call prepare_for_repo "
			    "with detect.");
}

bool template_recipe_of_project(struct task *t, const struct project *project,
				struct template_recipe *recipe)
{
	*recipe = (struct template_recipe){ MIGRATED_TEMPLATE, project->migration_paths,
					    migrator_mentioned_paths(t, project),
					    project->migration_command, project->seed_command };
	return json_count(recipe->paths) > 0 ||
	       template_refuse_without_paths(t, "migrated", project);
}

static const char *checkout_of(const struct build *b)
{
	return b->recipe->checkout ? b->recipe->checkout : b->migrator->project->path;
}

static json_object *copy_of(struct task *t, const json_object *object)
{
	json_object *copy = task_object(t);

	put_all(copy, object);
	return copy;
}

/* Returns an object's members in the order of their keys, as an array. The caller owns it. */
static json_object *sorted_members(const json_object *object)
{
	json_object *members = json_new_array();

	for (struct lh_entry *e = object ? lh_table_head(json_object_get_object(object)) : NULL; e;
	     e = lh_entry_next(e)) {
		AUTO_BUF struct buf member = { 0 };

		buf_printf(&member, "%s=%s", (const char *)lh_entry_k(e), json_text(lh_entry_v(e)));
		push_string(members, member.data);
	}
	json_sort_strings(members);
	return members;
}

/* Returns all but the files and the major that the template's contents depend on, as text. */
static const char *describe_recipe(const struct build *b)
{
	const struct project *project = b->migrator->project;
	json_object *text = task_object(&b->migrator->call->task);
	json_object *extensions = put_array(text, "extensions");

	push_all(extensions, get(b->request, "extensions"));
	json_sort_strings(extensions);
	put(text, "command", json_object_get(b->recipe->command));
	put(text, "seedCommand", json_object_get(b->recipe->seed_command));
	if (!b->recipe->command) /* a plain folder's paths are applied in their order */
		push_all(put_array(text, "paths"), b->recipe->paths);
	put_string(text, "directory", project->command_directory);
	put(text, "env", sorted_members(project->env));
	put_string(text, "urlEnv", project->url_env);
	put_string(text, "locale", get_string(b->request, "locale"));
	put_bool(text, "dedicated", get_bool(b->request, "dedicated"));
	put_bool(text, "superuser", get_bool(b->request, "superuser"));
	put(text, "serverSettings",
	    sorted_members(get_typed(b->request, "serverSettings", json_type_object)));
	return json_text(text);
}

static bool take_snapshot(const struct build *b, struct snapshot *snapshot)
{
	struct call *c = b->migrator->call;
	struct link *files = project_open_files(c, b->migrator->project->path);
	json_object *request = task_object(&c->task);

	if (!files)
		return false;
	push_all(put_array(request, "paths"), b->recipe->paths);
	push_all(put_array(request, "mentioned"), b->recipe->mentioned);
	put_string(request, "recipe", describe_recipe(b));
	const json_object *reply = project_ask_files(c, files, VERB_HASH_FILES, request);

	link_close(files);
	*snapshot = (struct snapshot){ get_string(reply, "hash"), get_string(reply, "stamp"),
				       get_string(reply, "files") };
	return (snapshot->hash && snapshot->stamp) ||
	       fail(&c->task, E_WORKER_FAILED, "the repo worker gave no hash");
}

static bool fill(const struct build *b, const struct selector *scratch)
{
	const struct migrator *m = b->migrator;
	const struct template_recipe *r = b->recipe;
	const char *what = r->command == m->project->migration_command ? "migration" : "template";

	if (!r->paths)
		return true;
	return (r->command ? migrator_run(m, scratch, r->command, what, true)
			   : migrator_apply_folder(m, scratch, true)) &&
	       (!r->seed_command || migrator_run(m, scratch, r->seed_command, "seed", true));
}

static bool save(const struct build *b, const struct selector *scratch)
{
	json_object *request = selector_to_json(&b->migrator->call->task, scratch);
	json_object *from = put_object(request, "builtFrom");

	put_string(request, "templateName", b->recipe->name);
	put_string(request, "key", b->snapshot.hash);
	put_string(from, "repoPath", checkout_of(b));
	push_all(put_array(from, "paths"), b->recipe->paths);
	push_all(put_array(from, "mentioned"), b->recipe->mentioned);
	put_string(from, "locale", get_string(b->request, "locale"));
	put_string(from, "files", b->snapshot.files);
	return b->template->built =
		       admin_ask_long(b->migrator->call, VERB_SAVE_BUILT_TEMPLATE, request) != NULL;
}

/*
 * Saves a filled sandbox, unless its files were written meanwhile: even if they are as before, the
 * commands may have read another version. A command may itself write them, as Rails does schema.rb.
 * So the last build is saved if their contents held still, and else under a key that nobody seeks.
 */
static bool save_if_current(struct build *b, const struct selector *scratch)
{
	struct task *t = &b->migrator->call->task;
	struct snapshot after;

	if (!take_snapshot(b, &after))
		return false;
	const bool same = text_equal(after.hash, b->snapshot.hash);

	if (b->count < MAX_BUILDS && !(same && text_equal(after.stamp, b->snapshot.stamp)))
		return true;
	if (!same) {
		b->snapshot = (struct snapshot){ scratch->database_id };
		task_warn(t,
			  "The template's files changed during each build, so it serves this run "
			  "alone. Leave what its commands write out of its paths.");
	}
	return save(b, scratch);
}

static bool build_once(struct build *b)
{
	const struct migrator *m = b->migrator;
	struct task *t = &m->call->task;
	json_object *request = copy_of(t, b->request);

	if (m->note)
		m->note(m->context,
			task_printf(t, "building template %s%s", b->recipe->name,
				    b->count > 0 ? " again, since its files were written meanwhile"
						 : ""));
	b->count++;
	put_string(request, "nameHint", "template build");
	put(request, "ttlMinutes", NULL); /* that of the copy may be too short for a build */
	const json_object *made =
		admin_ask(t, m->call->cancel_fd, VERB_CREATE_FOR_COMMAND, request);

	if (!made)
		return false;
	const struct selector scratch = admin_sandbox_selector(made);
	const bool ok = fill(b, &scratch) && save_if_current(b, &scratch);
	const char *why_left = admin_discard_sandbox(t, &scratch);

	if (why_left)
		task_warn(t, "The template's scratch sandbox %s is left until it expires: %s.",
			  scratch.database_id, why_left);
	return ok;
}

/* Builds until the template is saved, or its files no longer have the hash that is locked. */
static bool build_while_locked(struct build *b)
{
	const char *locked = b->snapshot.hash;

	for (b->template->built = false; !b->template->built;) {
		if (!take_snapshot(b, &b->snapshot))
			return false;
		if (!text_equal(b->snapshot.hash, locked))
			break;
		if (!build_once(b))
			return false;
	}
	return true;
}

/* Looks the template up. *lock then keeps it if it exists, and else keeps others from building it.
 */
static const json_object *look_up(struct build *b, int *lock)
{
	struct call *c = b->migrator->call;
	json_object *request = copy_of(&c->task, b->request);

	put_string(request, "templateName", b->recipe->name);
	put_string(request, "key", b->snapshot.hash);
	put_string(request, "repoPath", checkout_of(b));
	const json_object *found = admin_ask_for_lock(c, VERB_LOCK_TEMPLATE, request, lock);

	if (get(found, "selection")) {
		b->template->selection = get(found, "selection");
		put_string(b->request, "profile", get_string(found, "profile"));
		put(b->request, "postgresVersion", NULL);
	}
	return found;
}

bool template_build(const struct migrator *m, const struct template_recipe *recipe,
		    const json_object *request, struct built_template *template)
{
	struct task *t = &m->call->task;
	struct build b = { m, recipe, task_object(t), .template = template };

	*template = (struct built_template){ .request = copy_of(t, request) };
	for (const struct param *p = create_params.rows; p->key; p++)
		put(b.request, p->key, json_object_get(get(request, p->key)));
	if (!take_snapshot(&b, &b.snapshot))
		return false;
	for (int i = 0; i < MAX_LOOKUPS; i++) {
		AUTO_FD int lock = -1;
		const json_object *found = look_up(&b, &lock);

		if (!found || (!get_bool(found, "exists") && !build_while_locked(&b)))
			return false;
		if (!get_bool(found, "exists"))
			continue;
		task_own_fd(t, take_fd(&lock));
		template->id = get_string(found, "templateId");
		template->profile = get_string(found, "profile");
		put_string(template->request, "templateName", template->id);
		put_string(template->request, "profile", get_string(b.request, "profile"));
		put_string(template->request, "postgresVersion",
			   get_string(b.request, "postgresVersion"));
		put(template->request, "locale", NULL); /* it has it, which allows a quick copy */
		return true;
	}
	return fail(t, E_REPO_COMMAND_FAILED, "the template's files keep changing") ||
	       with_hint(t, "Try again once nothing writes to them.");
}

json_object *template_build_and_copy(const struct migrator *m, const struct template_recipe *recipe,
				     const json_object *request, enum verb verb,
				     struct built_template *template)
{
	struct task *t = &m->call->task;

	/* The profile that "auto" chose may fill up or go down during the wait or the build. */
	for (size_t tries = 1;; tries++) {
		json_object *sandbox = template_build(m, recipe, request, template)
					       ? admin_ask_long(m->call, verb, template->request)
					       : NULL;
		const enum error_code code = t->error.code;

		if (sandbox && template->selection)
			put(sandbox, "selection", json_object_get(template->selection));
		if (sandbox || tries >= json_count(template->selection) ||
		    (code != E_NO_CAPACITY && code != E_QUOTA_EXCEEDED &&
		     code != E_CONNECTION_FAILED))
			return sandbox;
		task_clear_error(t);
	}
}
