#include "workers/admin/copy/template.h"

#include <sys/stat.h>

#include "ipc/args/schema.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/copy/cluster_copy.h"
#include "workers/admin/copy/restore.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/pool/cluster_cache.h"
#include "workers/admin/pool/spare.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"

#define PRIVACY_WARNING \
	"A template keeps all of its source's rows on this machine, with no expiry. Delete it " \
	"when you are done."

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
		cache_retire(&build, server, template->name,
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

bool template_open(struct task *t, const struct job *job, const struct sandbox *into,
		   const char *name, struct template *template)
{
	struct server *server = into->server;
	const struct template_files files = { server->state, server->profile->name,
					      artifact_name(t, name) };
	struct cache_key key = { files.name, .is_cluster = into->dedicated != NULL };
	AUTO_FD int lock = -1;

	*template = (struct template){ files.name, .archive = { .keep_grants = true },
				       .skipped = task_array(t) };
	if (!files.name || !template_files_lock(t, job, &files, "files", &lock) ||
	    !template_files_open(t, &files, &template->metadata, &template->archive.fd, &key.stamp))
		return false;
	template->archive.source_major =
		config_parse_major(get_string(template->metadata, "postgresVersion"));
	template->archive.lacks_public = get_bool(template->metadata, "lacksPublic");
	template->archive.forced =
		get_typed(template->metadata, "forcedRowSecurity", json_type_array);
	template->archive.settings = get_typed(template->metadata, "settings", json_type_object);
	template->archive.locale = get_typed(template->metadata, "locale", json_type_object);
	template->archive.globals = get_typed(template->metadata, "globals", json_type_object);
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
	cache_drop_retired(t, server, files.name);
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

static bool begin_copy(struct task *t, const struct job *job, const struct copy_args *args,
		       struct new_sandbox *fresh, const struct template *template)
{
	const bool complete =
		!args->observed && (!template->archive.settings ||
				    json_object_object_length(template->archive.settings) == 0);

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
					    artifact_name(t, args->template_name) };

	return needs.template_name && placement_run(t, a, &needs, attempt, args);
}

/* Returns the request, with the cluster that the template asks for. template_open() reports errors.
 */
static const struct sandbox_spec *spec_for(struct task *t, const struct admin *a,
					   const struct profile *profile,
					   const struct copy_args *args)
{
	AUTO_TASK struct task probe = task_new();
	const struct template_files files = { &a->state, profile->name,
					      artifact_name(&probe, args->template_name) };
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
	    begin_copy(t, &job, args, fresh, &template) && template_copy(t, &job, fresh, &template))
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
	const char *name = artifact_name(t, args.template_name);

	args.spec.name_hint = args.spec.name_hint ? args.spec.name_hint : name;
	if (!name || !template_place(t, a, &args, copy_in))
		return false;
	put_string(t->result, "templateName", name);
	task_warn(t, PRIVACY_WARNING);
	return true;
}

static json_object *describe(struct task *t, const struct sandbox *source,
			     const struct template_files *files, const struct copy_args *args,
			     const struct archive *archive)
{
	const PGresult *row = pg_query(t, source->server->conn, "SELECT now()", PG_NO_PARAMS);
	json_object *metadata = task_object(t);
	const bool has_cluster = source->dedicated && !source->dedicated->implied;
	struct stat status = { .st_size = 0 };

	if (!row)
		return NULL;
	fstat(archive->fd, &status);
	put_int(metadata, "formatVersion", has_cluster ? TEMPLATE_FORMAT : 1);
	put_string(metadata, "templateName", files->name);
	put_string(metadata, "profile", files->profile);
	put_string(metadata, "sourceSandboxId", source->id);
	put_string(metadata, "sourceDatabaseName", source->name);
	put_string(metadata, "createdAt", metadata_time(t, row, 0, "now"));
	put_string(metadata, "createdBy", args->created_by);
	put_string(metadata, "owner", source->owner);
	put_string(metadata, "postgresVersion",
		   PQparameterStatus(source->server->conn, "server_version"));
	put_int(metadata, "sizeBytes", status.st_size);
	put_string(metadata, "notes", args->notes);
	put_string(metadata, "privacyWarning", PRIVACY_WARNING);
	put_string(metadata, "key", args->key);
	put(metadata, "locale", json_object_get(archive->locale));
	put_bool(metadata, "lacksPublic", archive->lacks_public);
	put(metadata, "forcedRowSecurity", json_object_get(archive->forced));
	dedicated_describe(metadata, has_cluster ? source->dedicated : NULL);
	if (archive->globals)
		put(metadata, "globals", json_object_get(archive->globals));
	return metadata;
}

/* Returns the metadata as a result shows it: the globals hold password verifiers. The caller owns
 * it. */
static json_object *shown(const json_object *metadata)
{
	json_object *copy = metadata ? json_new_object() : NULL;

	if (copy) {
		put_all(copy, metadata);
		json_object_object_del(copy, "globals");
	}
	return copy;
}

/* Freezes the scratch copy as the new template's cache. A failure is a warning. */
static bool keep_as_cache(struct task *t, const struct new_sandbox *fresh,
			  const struct template_files *files)
{
	AUTO_TASK struct task aside = task_new();
	json_object *stored = NULL;
	const char *stamp = NULL;
	int dump = -1;

	if (cache_retire(&aside, fresh->sandbox.server, files->name, CACHES_ALL) &&
	    template_files_open(&aside, files, &stored, &dump, &stamp) &&
	    cache_freeze(&aside, fresh, stamp))
		return true;
	task_warn(t, "The template has no cache, so copies of it will be slower: %s",
		  aside.error.message);
	return false;
}

/* Fails if the template exists. One that is damaged, or has lost its dump, counts as absent. */
static bool check_name_is_free(struct task *t, const struct template_files *files)
{
	AUTO_TASK struct task probe = task_new();
	json_object *metadata = NULL;

	if (!template_files_read(&probe, files, &metadata))
		return probe.error.code != E_UNSUPPORTED_FORMAT || task_inherit(t, &probe);
	return !metadata || !template_files_has_dump(t, files) ||
	       fail(t, E_TEMPLATE_EXISTS, "profile %s already has a template \"%s\"",
		    files->profile, files->name);
}

/* Copies the source into a scratch sandbox of its own kind, and dumps that. */
static bool copy_and_dump(struct task *t, const struct job *job, struct new_sandbox *fresh,
			  const struct sandbox *source, const char *name, struct archive *archive)
{
	if (source->dedicated)
		return cluster_cache_scratch(t, job, source->dedicated, name, fresh) &&
		       cluster_copy_sandbox(t, job, fresh, source) &&
		       cluster_copy_dump(t, job, &fresh->sandbox, archive) &&
		       restore_analyze(t, job, fresh, archive->settings);
	json_object *settings = copy_settings_of(t, source);

	if (!settings || !create_scratch(t, source->server, name, fresh) ||
	    !copy_sandbox(t, job, fresh, source, settings) ||
	    !copy_dump(t, job, fresh, &fresh->sandbox, archive))
		return false;
	archive->settings = settings;
	return true;
}

/* Copies the source and stores a dump of the copy, so that cache and dump cannot differ. */
static bool save(struct task *t, const struct job *job, struct new_sandbox *fresh,
		 const struct sandbox *source, const struct template_files *files,
		 const struct copy_args *args, bool *cached)
{
	json_object *extensions = copy_extensions_of(t, source), *metadata = NULL;
	struct archive archive;
	AUTO_FD int lock = -1;

	if (!extensions || !copy_and_dump(t, job, fresh, source, files->name, &archive) ||
	    !(metadata = describe(t, source, files, args, &archive)))
		return false;
	create_put_skipped(t, fresh);
	put(metadata, "extensions", json_object_get(extensions));
	put(metadata, "settings", json_object_get(archive.settings));
	put(metadata, "skipped", json_object_get(fresh->skipped));
	fresh->skipped = task_array(t); /* the cache lacks nothing that the dump has */
	put(t->result, "metadata", shown(metadata));
	if (!template_files_lock(t, job, files, "files", &lock) || !job_check(t, job) ||
	    !(args->replace ||
	      (template_files_recover(t, files) && check_name_is_free(t, files))) ||
	    !template_files_store(t, files, metadata, archive.fd))
		return false;
	*cached = keep_as_cache(t, fresh, files);
	return true;
}

bool verb_create_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;
	const struct job job = job_new(a, args->timeout_seconds);
	const char *name = artifact_name(t, args->template_name);
	struct sandbox source;
	struct new_sandbox fresh = { .locked = false };

	if (!name || !sandbox_find(t, a, &args->selector, &source))
		return false;
	const struct template_files files = { &a->state, source.server->profile->name, name };
	bool cached = false;

	/* Fail early, before the copy. The name is checked again under the lock. */
	if (!args->replace && !check_name_is_free(t, &files))
		return false;
	const bool saved = save(t, &job, &fresh, &source, &files, args, &cached);

	create_release(t, &fresh, cached);
	if (!saved)
		return false;
	cache_drop_retired(t, source.server, name);
	task_warn(t, PRIVACY_WARNING);
	return true;
}

/*
 * Whether to look in every profile's templates. No server is asked, so a version narrows "auto" to
 * the profile that declares it.
 */
static bool spans_profiles(const struct admin *a, const struct target *target)
{
	return profiles_is_auto(a, target) && !target->postgres_version;
}

static bool list_template_files(struct task *t, const struct admin *a,
				const struct profile *profile, json_object *list)
{
	const json_object *names = template_files_names(t, &a->state, profile->name);

	if (!names)
		return false;
	for (size_t i = 0; i < json_count(names); i++) {
		AUTO_TASK struct task one = task_new();
		json_object *metadata = NULL;

		if (!template_files_read(&one,
					 &(struct template_files){ &a->state, profile->name,
								   json_string_at(names, i) },
					 &metadata))
			task_warn(t, "Template %s is left out: %s", json_string_at(names, i),
				  one.error.message);
		else if (metadata)
			push(list, shown(metadata));
	}
	return true;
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

/* Returns the one profile that has the template, or the default profile if none has. */
static const struct profile *find_holder(struct task *t, struct admin *a, const char *name)
{
	const struct profile *holder = NULL;
	struct profile_list known;

	profiles_known(t, a, &known);
	for (size_t i = 0; i < known.count; i++) {
		if (!template_files_has_dump(
			    t, &(struct template_files){ &a->state, known.items[i]->name, name }))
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

static struct server *open_template_files(struct task *t, struct admin *a,
					  const struct profile *profile,
					  const struct copy_args *args,
					  struct template_files *files)
{
	const char *name = profile ? artifact_name(t, args->template_name) : NULL;

	if (!name)
		return NULL;
	*files = (struct template_files){ &a->state, profile->name, name };
	put_string(t->result, "profile", profile->name);
	put_string(t->result, "templateName", name);
	return server_open(t, a, profile, START_ALWAYS);
}

bool verb_delete_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;
	const struct job job = job_new(a, TEMPLATE_DELETE_WAIT_S);
	const char *name = artifact_name(t, args->template_name);

	if (!name)
		return false;
	const struct target *target = &args->selector.target;
	const struct profile *profile = spans_profiles(a, target)
						? find_holder(t, a, name)
						: profiles_resolve_or_default(t, a, target);
	struct template_files files;
	struct server *server = open_template_files(t, a, profile, args, &files);
	bool removed = false;
	AUTO_FD int lock = -1;

	if (!server || !template_files_lock(t, &job, &files, "files", &lock) ||
	    !cache_retire(t, server, files.name, CACHES_ALL) ||
	    !template_files_remove(t, &files, &removed))
		return false;
	close_at(&lock);
	cache_drop_retired(t, server, files.name);
	put_bool(t->result, "deleted", removed);
	return true;
}

/* Takes the template's build lock, passes it to the front, and reports the template that exists. */
static bool lock_in(struct task *t, struct admin *a, const struct profile *profile,
		    const void *input)
{
	const struct job job = job_new(a, TEMPLATE_BUILD_WAIT_S);
	AUTO_TASK struct task aside = task_new();
	struct template_files files;
	const struct server *server = open_template_files(t, a, profile, input, &files);
	json_object *metadata = NULL;
	AUTO_FD int lock = -1;

	if (!server)
		return false;
	put_string(t->result, "postgresVersion", task_decimal(t, pg_major(server->conn)));
	server_release_all(a, true); /* whoever builds it may need the connection */
	if (!template_files_lock(t, &job, &files, "build", &lock))
		return false;
	/* A template that is damaged, or has lost its dump, counts as absent. */
	put(t->result, "metadata",
	    template_files_read(&aside, &files, &metadata) && template_files_has_dump(t, &files)
		    ? shown(metadata)
		    : NULL);
	if (aside.error.code == E_UNSUPPORTED_FORMAT)
		return task_inherit(t, &aside);
	return frame_send(a->front,
			  &(struct frame){ .verb = VERB_LOCKED, .fds = { { lock }, 1 } }) ||
	       fail(t, E_CANCELLED, "the front has gone");
}

/* Any profile that could take the copy will do, since the front builds what is missing. */
bool verb_lock_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;

	if (!launch_limits.may_key_templates)
		return launch_limits_refuse_verb(t, "with-database");
	return placement_run(t, a, &(struct requirements){ &args->selector.target, &args->spec },
			     lock_in, args);
}
