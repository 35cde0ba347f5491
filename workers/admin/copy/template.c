#include "workers/admin/copy/template.h"

#include "ipc/base/text.h"
#include "workers/admin/copy/restore.h"
#include "workers/admin/core/template_uses.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/pool/cluster_cache.h"
#include "workers/admin/pool/spare.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/server/server.h"

/*
 * Restores the dump into a new cache. It fails only if the job has ended: the restore that the
 * caller falls back on meets any other trouble again, and reports it.
 */
static bool build_cache(struct task *t, const struct job *job, struct server *server,
			const struct template *template, struct cache_key key)
{
	AUTO_TASK struct task build = task_new();
	struct new_sandbox fresh = { .locked = false };
	const struct sandbox_spec own = dedicated_inherit(
		&build, &(struct sandbox_spec){ .dedicated = true }, template->metadata);
	const struct dedicated *model =
		key.is_cluster ? dedicated_plan(&build, server, &own) : NULL;
	const bool built =
		cache_retire(&build, server, key.name,
			     key.is_cluster ? CACHES_OF_CLUSTERS : CACHES_OF_DATABASES) &&
		(key.is_cluster
			 ? model && cluster_cache_scratch(&build, job, model, key.name, &fresh) &&
				   create_begin(&build, &fresh)
			 : create_scratch(&build, server, key.name, &fresh)) &&
		copy_restore(&build, job, &fresh, &template->archive) &&
		cache_freeze(&build, &fresh, key.stamp);

	create_release(t, &fresh, fresh.recorded && built);
	return !job_was_ended(&build) || task_inherit(t, &build);
}

/* What a superuser or a server setting has touched may only go where it is confined. */
static bool check_confined(struct task *t, const struct template *template, struct dedicated *into)
{
	const json_object *settings =
		get_typed(template->metadata, "serverSettings", json_type_object);
	const bool superuser = get_bool(template->metadata, "superuser");

	if (!superuser && (!settings || json_object_object_length(settings) == 0))
		return true;
	if (!into || (superuser ? !into->superuser : !dedicated_is_hostile(into)))
		return fail(t, E_DEDICATED_UNAVAILABLE, "template %s needs a sandbox with %s",
			    template->name, superuser ? "superuser" : "serverSettings") ||
		       with_hint(t,
				 "Call create_sandbox_from_template, which makes such a sandbox.");
	json_object *both = task_object(t);

	put_all(both, settings);
	put_all(both, into->settings);
	into->settings = both;
	return true;
}

/* Keeps a built template from being evicted until the task ends. */
static bool keep_if_built(struct task *t, const struct job *job, const struct template_files *files)
{
	int lock = -1;

	if (!template_id_is_built(files->name) || !template_files_has_dump(t, files))
		return true;
	const bool kept = template_uses_begin(t, job, files, NULL, &lock);

	task_own_fd(t, lock);
	return kept;
}

bool template_open(struct task *t, const struct job *job, const struct sandbox *into,
		   const char *name, struct template *template)
{
	struct server *server = into->server;
	const struct template_files files = template_files_to_read(
		t, server->state, server->profile->name, template_id_check(t, name));
	struct cache_key key = { .is_cluster = into->dedicated != NULL };
	AUTO_FD int lock = -1;

	*template = (struct template){ files.name, .archive = { .keep_grants = true },
				       .skipped = task_array(t) };
	if (!files.name || !keep_if_built(t, job, &files) ||
	    !template_files_lock(t, job, &files, "files", &lock) ||
	    !template_files_open(t, &files, &template->metadata, &template->archive.fd, &key.stamp))
		return false;
	key.name = template_files_cache_name(t, &files);
	template->archive.source_major =
		config_parse_major(get_string(template->metadata, "postgresVersion"));
	template->archive.lacks_public = get_bool(template->metadata, "lacksPublic");
	template->archive.forced =
		get_typed(template->metadata, "forcedRowSecurity", json_type_array);
	template->archive.settings = get_typed(template->metadata, "settings", json_type_object);
	template->archive.locale = get_typed(template->metadata, "locale", json_type_object);
	template->archive.globals = get_typed(template->metadata, "globals", json_type_object);
	template->archive.extras = get_typed(template->metadata, "cacheOnly", json_type_array);
	template->archive.faithful = template->archive.globals != NULL;
	if (!copy_check_majors(t, template->archive.source_major, server) ||
	    !check_confined(t, template, into->dedicated) ||
	    !cache_find(t, server, key, &template->cache, template->skipped))
		return false;
	if (template->cache.id)
		return true;
	if (!build_cache(t, job, server, template, key) ||
	    !cache_find(t, server, key, &template->cache, template->skipped))
		return false;
	close_at(&lock);
	cache_drop_retired(t, server, key.name);
	return true;
}

static bool can_use_cache(const struct new_sandbox *fresh, const struct template *template)
{
	return template->cache.id && !copy_needs_restore(fresh);
}

bool template_begin(struct task *t, const struct job *job, struct new_sandbox *fresh,
		    const struct template *template)
{
	fresh->job = job;
	if (fresh->sandbox.dedicated && can_use_cache(fresh, template))
		fresh->origin = &template->cache;
	return create_begin(t, fresh);
}

static bool copy_contents(struct task *t, const struct job *job, struct new_sandbox *fresh,
			  const struct template *template)
{
	job_progress(job, "Copying");
	push_all(fresh->skipped, get_typed(template->metadata, "skipped", json_type_array));
	if (fresh->claimed || fresh->copied ||
	    (!fresh->sandbox.dedicated && can_use_cache(fresh, template) &&
	     native_copy(fresh, &template->cache))) {
		fresh->method = "native";
		push_all(fresh->skipped, template->skipped);
		return fresh->sandbox.ready || job_check(t, job);
	}
	if (copy_restore(t, job, fresh, &template->archive))
		return true;
	if (!job_was_ended(t) && t->error.code != E_DUMP_TOOLS_UNAVAILABLE &&
	    t->error.code != E_DISK_FULL && !error_kinds[t->error.code].field)
		task_reclassify(t, E_TEMPLATE_RESTORE_FAILED);
	return false;
}

bool template_copy(struct task *t, const struct job *job, struct new_sandbox *fresh,
		   const struct template *template)
{
	return copy_contents(t, job, fresh, template) && extensions_install_rest(t, fresh) &&
	       (template->archive.globals || copy_settings(t, fresh, template->archive.settings));
}

static bool begin_copy(struct task *t, const struct job *job, struct new_sandbox *fresh,
		       const struct template *template)
{
	const bool complete = !template->archive.settings ||
			      json_object_object_length(template->archive.settings) == 0;

	fresh->template_name = template->name;
	push_all(fresh->inherited, get_typed(template->metadata, "extensions", json_type_array));
	return (!can_use_cache(fresh, template) ||
		spare_claim(t, job->admin, fresh, &template->cache, complete)) &&
	       (fresh->claimed || template_begin(t, job, fresh, template));
}

bool template_place(struct task *t, struct admin *a, const struct copy_args *args,
		    placement_attempt *attempt)
{
	const struct requirements needs = { &args->selector.target, &args->spec,
					    template_id_check(t, args->template_name) };

	return needs.template_name && placement_run(t, a, &needs, attempt, args);
}

/* Returns the request, with the cluster that the template asks for. template_open() reports errors.
 */
static const struct sandbox_spec *spec_for(struct task *t, const struct admin *a,
					   const struct profile *profile,
					   const struct copy_args *args)
{
	AUTO_TASK struct task probe = task_new();
	const struct template_files files = template_files_to_read(
		t, &a->state, profile->name, template_id_check(&probe, args->template_name));
	struct sandbox_spec *spec = task_alloc(t, 1, sizeof(*spec));
	json_object *metadata = NULL;

	*spec = dedicated_inherit(
		t, &args->spec,
		files.name && template_files_read(&probe, &files, &metadata) ? metadata : NULL);
	return spec;
}

void template_fill(struct task *t, struct admin *a, const struct profile *profile,
		   const struct copy_args *args, struct new_sandbox *fresh)
{
	const struct job job = job_new(a, args->timeout_seconds);
	struct template template = { .name = NULL };

	if (create_prepare(t, a, profile, spec_for(t, a, profile, args),
			   "create_sandbox_from_template", fresh) &&
	    template_open(t, &job, &fresh->sandbox, args->template_name, &template) &&
	    begin_copy(t, &job, fresh, &template) && template_copy(t, &job, fresh, &template))
		fresh->inherited = get_typed(template.metadata, "extensions", json_type_array);
}

static bool copy_in(struct task *t, struct admin *a, const struct profile *profile,
		    const void *input)
{
	struct new_sandbox fresh;

	template_fill(t, a, profile, input, &fresh);
	return create_finish(t, &fresh);
}

bool verb_from_template(struct task *t, struct admin *a, const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;
	const char *name = template_id_check(t, args.template_name);

	if (!name)
		return false;
	args.spec.name_hint = args.spec.name_hint ? args.spec.name_hint : template_id_name(t, name);
	if (!template_place(t, a, &args, copy_in))
		return false;
	template_id_put(t, t->result, name);
	if (!text_starts(name, MIGRATED_TEMPLATE "@"))
		task_warn(t, PRIVACY_WARNING);
	return true;
}
