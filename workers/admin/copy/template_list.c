#include "workers/admin/copy/template_list.h"

#include "ipc/args/copy.h"
#include "ipc/args/template.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/template_uses.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"

json_object *template_shown(const json_object *metadata)
{
	json_object *copy = json_new_object();

	put_all(copy, metadata);
	json_object_object_del(copy, "globals"); /* they hold password verifiers */
	if (get(metadata, "builtFrom")) {
		json_object *from = put_object(copy, "builtFrom");

		put_all(from, get_typed(metadata, "builtFrom", json_type_object));
		json_object_object_del(from, "files");
	}
	return copy;
}

/*
 * Whether to look in every profile's templates. No server is asked, so a version narrows "auto" to
 * the profile that declares it.
 */
static bool spans_profiles(const struct admin *a, const struct target *target)
{
	return profiles_is_auto(a, target) && !target->postgres_version;
}

/* Lists one folder. Of the operator's, a token is shown those that its own do not hide. */
static bool list_folder(struct task *t, struct template_files files, json_object *list)
{
	const json_object *names = template_files_names(t, &files);

	for (size_t i = 0; i < json_count(names); i++) {
		AUTO_TASK struct task one = task_new();
		json_object *metadata = NULL;

		files.name = json_string_at(names, i);
		if (files.shared &&
		    !template_files_to_read(&one, files.state, files.profile, files.name).shared)
			continue;
		if (!template_files_read(&one, &files, &metadata))
			task_warn(t, "Template %s is left out: %s", files.name, one.error.message);
		if (one.error.code != E_NONE || !metadata)
			continue;
		if (files.shared)
			put_bool(metadata, "shared", true);
		push(list, template_shown(metadata));
	}
	return names != NULL;
}

static bool list_template_files(struct task *t, const struct admin *a,
				const struct profile *profile, json_object *list)
{
	const struct template_files own = { &a->state, profile->name };
	const struct template_files shared = { &a->state, profile->name, .shared = true };

	return list_folder(t, own, list) && (!identity_name() || list_folder(t, shared, list));
}

bool verb_list_templates(struct task *t, struct admin *a, const void *input)
{
	const struct target *target = &((const struct copy_args *)input)->selector.target;
	json_object *list = put_array(t->result, "templates");
	struct profile_list known = { .count = 1 };

	if (spans_profiles(a, target))
		profiles_known(t, a, &known);
	else if (!(known.items[0] = profiles_resolve_or_default(t, a, target)))
		return false;
	for (size_t i = 0; i < known.count; i++)
		if (!list_template_files(t, a, known.items[i], list))
			return false;
	put_string(t->result, "profile", known.count == 1 ? known.items[0]->name : PROFILE_AUTO);
	return true;
}

/* Returns whether the folder has a template of that name, or a build under it. */
static bool has_template(struct task *t, const struct template_files *files)
{
	return template_files_has_dump(t, files) || json_count(template_files_builds(t, files)) > 0;
}

/* Returns the one profile that has the template, or the default profile if none has. */
static const struct profile *find_holder(struct task *t, struct admin *a, const char *name)
{
	const struct profile *holder = NULL;
	struct profile_list known;

	profiles_known(t, a, &known);
	for (size_t i = 0; i < known.count; i++) {
		const struct template_files files = { &a->state, known.items[i]->name, name };

		if (!has_template(t, &files))
			continue;
		if (holder) {
			task_set_error(t, E_AMBIGUOUS_SELECTOR,
				       "both profile %s and profile %s have a template \"%s\"",
				       holder->name, known.items[i]->name, name);
			return NULL;
		}
		holder = known.items[i];
	}
	return holder ? holder : a->config.default_profile;
}

bool template_remove(struct task *t, struct admin *a, struct server *server, const char *id,
		     bool *removed)
{
	const struct job job = job_new(a, TEMPLATE_DELETE_WAIT_S);
	const struct template_files files = { &a->state, server->profile->name, id };
	const char *cache = template_files_cache_name(t, &files);
	bool existed = false;
	AUTO_FD int lock = -1;

	if (!template_files_lock(t, &job, &files, "files", &lock) ||
	    !cache_retire(t, server, cache, CACHES_ALL) ||
	    !template_files_remove(t, &files, &existed))
		return false;
	close_at(&lock);
	if (template_id_is_built(id))
		template_uses_forget(t, &files);
	cache_drop_retired(t, server, cache);
	*removed |= existed;
	return true;
}

bool verb_delete_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;
	const char *name = template_id_check(t, args->template_name);

	if (!name)
		return false;
	const struct target *target = &args->selector.target;
	const struct profile *profile = spans_profiles(a, target)
						? find_holder(t, a, name)
						: profiles_resolve_or_default(t, a, target);
	struct server *server = profile ? server_open(t, a, profile, START_ALWAYS) : NULL;
	json_object *ids =
		server ? template_files_builds(
				 t, &(struct template_files){ &a->state, profile->name, name })
		       : NULL;
	bool removed = false;

	if (!ids)
		return false;
	push_string(ids, name);
	for (size_t i = 0; i < json_count(ids); i++)
		if (!template_remove(t, a, server, json_string_at(ids, i), &removed))
			return false;
	if (!removed && identity_name() &&
	    has_template(t, &(struct template_files){ &a->state, profile->name, name, true }))
		return fail(t, E_PERMISSION_DENIED, "template \"%s\" is the operator's", name) ||
		       with_hint(t, "A named token can copy it, but delete only its own.");
	put_string(t->result, "profile", profile->name);
	template_id_put(t, t->result, name);
	put_bool(t->result, "deleted", removed);
	return true;
}
