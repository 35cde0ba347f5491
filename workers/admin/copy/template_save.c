/* Saving a sandbox as a template: a user's under its name, and a built one under its hash. */
#include <sys/stat.h>

#include "ipc/args/schema.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/copy/built_template.h"
#include "workers/admin/copy/cluster_copy.h"
#include "workers/admin/copy/restore.h"
#include "workers/admin/copy/template.h"
#include "workers/admin/copy/template_list.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/pool/cluster_cache.h"
#include "workers/admin/sandbox/database.h"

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
	template_id_put(t, metadata, files->name);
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
	if (args->built_from.object)
		put(metadata, "builtFrom", json_object_get(args->built_from.object));
	put(metadata, "locale", json_object_get(archive->locale));
	put_bool(metadata, "lacksPublic", archive->lacks_public);
	put(metadata, "forcedRowSecurity", json_object_get(archive->forced));
	dedicated_describe(metadata, has_cluster ? source->dedicated : NULL);
	if (json_count(archive->extras) > 0)
		put(metadata, "cacheOnly", json_object_get(archive->extras));
	if (archive->globals)
		put(metadata, "globals", json_object_get(archive->globals));
	return metadata;
}

/* Freezes the scratch copy as the new template's cache. A failure is a warning. */
static bool keep_as_cache(struct task *t, const struct new_sandbox *fresh,
			  const struct template_files *files)
{
	AUTO_TASK struct task aside = task_new();
	json_object *stored = NULL;
	const char *stamp = NULL;
	int dump = -1;

	if (cache_retire(&aside, fresh->sandbox.server, template_files_cache_name(t, files),
			 CACHES_ALL) &&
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

	if (!extensions ||
	    !copy_and_dump(t, job, fresh, source, template_files_cache_name(t, files), &archive) ||
	    !(metadata = describe(t, source, files, args, &archive)))
		return false;
	create_put_skipped(t, fresh);
	put(metadata, "extensions", json_object_get(extensions));
	put(metadata, "settings", json_object_get(archive.settings));
	put(metadata, "skipped", json_object_get(fresh->skipped));
	fresh->skipped = task_array(t); /* the cache lacks nothing that the dump has */
	put(t->result, "metadata", template_shown(metadata));
	if (!template_files_lock(t, job, files, "files", &lock) || !job_check(t, job) ||
	    !(args->replace ||
	      (template_files_recover(t, files) && check_name_is_free(t, files))) ||
	    !template_files_store(t, files, metadata, archive.fd))
		return false;
	*cached = keep_as_cache(t, fresh, files);
	return true;
}

static bool save_as(struct task *t, struct admin *a, const struct sandbox *source, const char *id,
		    const struct copy_args *args)
{
	const struct job job = job_new(a, args->timeout_seconds);
	const struct template_files files = { &a->state, source->server->profile->name, id };
	struct new_sandbox fresh = { .locked = false };
	bool cached = false;

	/* Fail early, before the copy. The name is checked again under the lock. */
	if (!args->replace && !check_name_is_free(t, &files))
		return false;
	const bool saved = save(t, &job, &fresh, source, &files, args, &cached);

	create_release(t, &fresh, cached);
	if (saved)
		cache_drop_retired(t, source->server, template_files_cache_name(t, &files));
	return saved;
}

bool verb_create_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;
	const char *name = artifact_name(t, args->template_name);
	struct sandbox source;
	bool removed = false;

	if (!name || !sandbox_find(t, a, &args->selector, &source))
		return false;
	const struct template_files files = { &a->state, source.server->profile->name, name };
	/* The builds of `migrated` are found by their ids, and leave that name free. */
	const json_object *builds = text_equal(name, MIGRATED_TEMPLATE)
					    ? task_array(t)
					    : template_files_builds(t, &files);

	if (!builds)
		return false;
	if (!args->replace && json_count(builds) > 0)
		return fail(t, E_TEMPLATE_EXISTS, "profile %s already has a template \"%s\"",
			    files.profile, name);
	if (!save_as(t, a, &source, name, args))
		return false;
	for (size_t i = 0; i < json_count(builds); i++)
		if (!template_remove(t, a, source.server, json_string_at(builds, i), &removed))
			return false;
	task_warn(t, PRIVACY_WARNING);
	return true;
}

bool verb_save_built_template(struct task *t, struct admin *a, const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;
	struct sandbox source;

	if (!launch_limits_allow(ROLE_EXEC))
		return launch_limits_refuse(t, ROLE_EXEC);
	const char *name = artifact_name(t, args.template_name);

	if (!name || !sandbox_find(t, a, &args.selector, &source))
		return false;
	const char *id = built_template_id(t, source.server, name, &args.key);

	args.created_by = TEMPLATE_BUILDER;
	args.replace = true;
	if (!save_as(t, a, &source, id, &args))
		return false;
	built_templates_evict(t, a, source.server, id);
	return true;
}
