#include "workers/admin/copy/built_template.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/args/copy.h"
#include "ipc/args/repo.h"
#include "ipc/args/schema.h"
#include "ipc/args/template.h"
#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/copy/template_list.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/template_uses.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/placement/placement.h"
#include "workers/admin/sandbox/sandbox.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"

/* The bounds on a profile's built templates. */
#define MAX_BUILDS 16
#define MAX_DUMP_BYTES (INT64_C(2) << 30)

struct build {
	const char *id;
	int64_t used_us;
	int64_t bytes;
};

const char *built_template_id(struct task *t, const struct server *server, const char *name,
			      const char **key)
{
	const char *both = task_printf(t, "%s:%s", *key, task_decimal(t, pg_major(server->conn)));
	const struct sha256 hash = sha256_of(both, strlen(both));

	*key = task_strdup(t, hash.hex);
	return task_printf(t, "%s@%.*s", name, TEMPLATE_HASH_DIGITS, *key);
}

/* Reads a template's metadata. One that is damaged, or has lost its dump, counts as absent. */
static bool read_if_whole(struct task *t, const struct template_files *files,
			  json_object **metadata)
{
	AUTO_TASK struct task aside = task_new();
	json_object *found = NULL;

	*metadata = NULL;
	if (template_files_read(&aside, files, &found) && found &&
	    template_files_has_dump(t, files))
		*metadata = task_own_json(t, json_object_get(found));
	return aside.error.code != E_UNSUPPORTED_FORMAT || task_inherit(t, &aside);
}

static bool is_built(const json_object *metadata)
{
	return text_equal(get_string(metadata, "createdBy"), TEMPLATE_BUILDER);
}

static int by_last_use(const void *one, const void *other)
{
	const int64_t a = ((const struct build *)one)->used_us,
		      b = ((const struct build *)other)->used_us;

	return (a < b) - (a > b);
}

static bool evict(struct task *t, struct admin *a, struct server *server, const char *newest)
{
	struct template_files files = { &a->state, server->profile->name,
					template_id_name(t, newest) };
	const json_object *ids = template_files_names(t, &files);
	struct build *builds = task_alloc(t, json_count(ids) + 1, sizeof(*builds));
	json_object *metadata = NULL;
	size_t count = 0;
	int64_t bytes = 0;
	bool removed = false;

	if (!ids || !read_if_whole(t, &files, &metadata) ||
	    (is_built(metadata) && !text_equal(files.name, MIGRATED_TEMPLATE) &&
	     !template_remove(t, a, server, files.name, &removed)))
		return false;
	for (size_t i = 0; i < json_count(ids); i++) {
		files.name = json_string_at(ids, i);
		if (!template_id_is_built(files.name))
			continue;
		if (!read_if_whole(t, &files, &metadata)) {
			task_clear_error(t); /* a newer pgsandbox's is left alone */
			continue;
		}
		builds[count++] = (struct build){ files.name,
						  text_equal(files.name, newest)
							  ? INT64_MAX
							  : template_uses_last(t, &files, NULL),
						  get_int(metadata, "sizeBytes") };
	}
	qsort(builds, count, sizeof(*builds), by_last_use);
	for (size_t i = 0; i < count; i++) {
		bytes += builds[i].bytes;
		if (i == 0 || (i < MAX_BUILDS && bytes <= MAX_DUMP_BYTES))
			continue;
		files.name = builds[i].id;
		AUTO_FD int unused = template_uses_exclude(t, &files);

		if (unused >= 0 && !template_remove(t, a, server, files.name, &removed))
			return false;
		bytes -= unused >= 0 ? builds[i].bytes : 0;
	}
	return true;
}

/* A build that saved nothing has left its lock file. */
static void forget_failed_builds(struct task *t, const struct admin *a, const char *profile)
{
	struct template_files files = { &a->state, profile };
	const json_object *ids =
		state_list(t, &a->state, template_files_lock_folder(t, &files), ".build");

	for (size_t i = 0; i < json_count(ids); i++) {
		files.name = json_string_at(ids, i);
		if (template_id_is_built(files.name) && !template_files_has_dump(t, &files))
			template_uses_forget(t, &files);
	}
}

void built_templates_evict(struct task *t, struct admin *a, struct server *server, const char *id)
{
	AUTO_TASK struct task aside = task_new();

	forget_failed_builds(&aside, a, server->profile->name);
	if (!evict(&aside, a, server, id))
		task_warn(t, "Older built templates were not removed: %s", aside.error.message);
	task_take_warnings(t, &aside);
}

static bool pass_to_front(struct task *t, const struct admin *a, int lock)
{
	return frame_send(a->front,
			  &(struct frame){ .verb = VERB_LOCKED, .fds = { { lock }, 1 } }) ||
	       fail(t, E_CANCELLED, "the front has gone");
}

/* A build may not take the name of a template that a user saved, which a bare name would mean. */
static bool check_not_saved(struct task *t, const struct template_files *files)
{
	json_object *metadata = NULL;

	if (text_equal(files->name, MIGRATED_TEMPLATE))
		return true;
	return read_if_whole(t, files, &metadata) &&
	       (!metadata || is_built(metadata) ||
		fail(t, E_TEMPLATE_EXISTS,
		     "template \"%s\" was not built by --template-command, which would replace it",
		     files->name) ||
		with_hint(t, "Choose another name, delete that template, or leave out "
			     "--template-command to use it."));
}

/* If the template exists, sets *lock to a lock that keeps it from being evicted. */
static bool use_if_there(struct task *t, const struct job *job, const struct template_files *files,
			 const char *repo_path, int *lock)
{
	json_object *metadata = NULL;

	if (!template_files_has_dump(t, files))
		return true;
	if (!template_uses_begin(t, job, files, repo_path, lock) ||
	    !read_if_whole(t, files, &metadata))
		return false;
	if (!metadata)
		close_at(lock);
	return true;
}

/* Passes the front a shared lock if the template exists, and else the lock for building it. */
static bool lock_in(struct task *t, struct admin *a, const struct profile *profile,
		    const void *input)
{
	const struct copy_args *args = input;
	const struct job job = job_new(a, TEMPLATE_BUILD_WAIT_S);
	struct template_files files = { &a->state, profile->name,
					artifact_name(t, args->template_name) };
	const struct server *server = files.name ? server_open(t, a, profile, START_ALWAYS) : NULL;
	const char *key = args->key;
	AUTO_FD int use = -1;
	AUTO_FD int build = -1;

	if (!server || !check_not_saved(t, &files))
		return false;
	files.name = built_template_id(t, server, files.name, &key);
	const struct template_files built =
		template_files_to_read(t, &a->state, profile->name, files.name);

	if (!use_if_there(t, &job, &built, args->repo_path, &use))
		return false;
	if (use < 0) {
		server_release_all(a, true); /* whoever builds it may need the connection */
		if (!template_files_lock(t, &job, &files, "build", &build) ||
		    !use_if_there(t, &job, &files, args->repo_path, &use))
			return false;
	}
	put_string(t->result, "profile", profile->name);
	put_string(t->result, "templateId", files.name);
	put_bool(t->result, "exists", use >= 0);
	return pass_to_front(t, a, use >= 0 ? use : build);
}

/* Any profile that could take the copy will do, since the front builds what is missing. */
bool verb_lock_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;

	if (!launch_limits_allow(ROLE_EXEC))
		return launch_limits_refuse(t, ROLE_EXEC);
	return placement_run(t, a, &(struct requirements){ &args->selector.target, &args->spec },
			     lock_in, args);
}

/* Finds the profiles in which a request with this selector could find its template. */
static bool profiles_for(struct task *t, struct admin *a, const struct selector *selector,
			 struct profile_list *found)
{
	struct sandbox sandbox;

	*found = (struct profile_list){ .count = 1 };
	if (selector_names_sandbox(selector)) {
		if (!sandbox_find(t, a, selector, &sandbox))
			return false;
		found->items[0] = sandbox.server->profile;
		return true;
	}
	if (!profiles_is_auto(a, &selector->target))
		return (found->items[0] = profiles_resolve_or_default(t, a, &selector->target)) !=
		       NULL;
	profiles_known(t, a, found);
	return true;
}

static bool describe_builds(struct task *t, const struct copy_args *args,
			    struct template_files files, json_object *builds, json_object *users)
{
	const json_object *ids = template_files_builds(t, &files);
	const char *version = args->selector.target.postgres_version;
	const char *major = version ? project_major(t, version) : NULL;

	for (size_t i = 0; i < json_count(ids); i++) {
		json_object *metadata = NULL;

		files.name = json_string_at(ids, i);
		if (!read_if_whole(t, &files, &metadata))
			return false;
		if (!metadata ||
		    (major &&
		     !text_equal(major, project_major(t, get_string(metadata, "postgresVersion")))))
			continue;
		json_object *build = put_object(builds, files.name);

		put_all(build, get_typed(metadata, "builtFrom", json_type_object));
		put_string(build, "createdAt", get_string(metadata, "createdAt"));
		put_int(build, "usedAt", template_uses_last(t, &files, NULL));
		put_int(build, "usedHereAt",
			args->repo_path ? template_uses_last(t, &files, args->repo_path) : 0);
		template_uses_add_users(t, &files, users);
	}
	return ids != NULL;
}

/*
 * For a name, answers with the builds that it stands for, which are none if a template is stored
 * under the name itself. For the id of a build, passes the front a lock that keeps the build.
 */
bool verb_find_template(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;
	const struct job job = job_new(a, TEMPLATE_DELETE_WAIT_S);
	const char *name = template_id_check(t, args->template_name);
	json_object *builds = task_object(t), *users = task_object(t);
	struct profile_list profiles;
	AUTO_FD int use = -1;

	if (!name || !profiles_for(t, a, &args->selector, &profiles))
		return false;
	for (size_t i = 0; i < profiles.count; i++) {
		const char *profile = profiles.items[i]->name;
		const struct template_files files =
			template_files_to_read(t, &a->state, profile, name);
		const struct template_files own = { &a->state, profile, name, false };
		const struct template_files shared = { &a->state, profile, name, true };
		/* A token's builds hide a template that the operator saved under their name. */
		const bool hidden = files.shared && json_count(template_files_builds(t, &own)) > 0;

		if (!hidden && template_files_has_dump(t, &files))
			return !template_id_is_built(name) ||
			       (use_if_there(t, &job, &files, NULL, &use) &&
				(use < 0 || pass_to_front(t, a, use)));
		if ((identity_name() && !describe_builds(t, args, shared, builds, users)) ||
		    !describe_builds(t, args, own, builds, users))
			return false;
	}
	put(t->result, "builds", json_object_get(builds));
	put_int(t->result, "repositories", json_object_object_length(users));
	return true;
}
