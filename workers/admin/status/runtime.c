/* The verbs that describe and manage servers rather than sandboxes. */
#include "ipc/args/admin.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/cleanup/clusters.h"
#include "workers/admin/cluster/cluster.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/cluster/installer.h"
#include "workers/admin/core/source.h"
#include "workers/admin/core/url.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/helper.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"
#include "workers/admin/status/queries.h"

static void describe_profile(struct task *t, const struct admin *a, json_object *list,
			     const struct profile *profile, const char *source)
{
	json_object *entry = push_object(list);
	const char *port_text = pg_option(&profile->options, "port");
	int64_t port = 0;

	put_string(entry, "name", profile->name);
	put_bool(entry, "default",
		 profile == a->config.default_profile && !a->config.default_is_auto);
	put_string(entry, "postgresVersion",
		   profile->major ? task_decimal(t, profile->major) : NULL);
	if (port_text && text_to_int(port_text, &port))
		put_int(entry, "port", port);
	else
		put(entry, "port", NULL);
	put_bool(entry, "managedLocal", profile->managed);
	put(entry, "allowedExtensions", json_object_get(profile->allowed_extensions));
	put_bool(entry, "allowCreateDatabase", profile->allow_create_database);
	put_string(entry, "adminUrl",
		   profile->managed ? "(managed; starts on demand)"
				    : url_redacted(t, &profile->options));
	put_string(entry, "source", source);
	put_int(entry, "defaultTtlMinutes", profile->default_ttl_minutes);
	put_int(entry, "poolSize", profile->pool_size);
	put_int(entry, "maxTtlMinutes", profile->max_ttl_minutes);
	put_optional(entry, "maxActiveDatabases", profile->max_active);
	put_optional(entry, "maxActiveDatabasesPerOwner", profile->max_active_per_owner);
}

bool verb_list_profiles(struct task *t, struct admin *a, const void *input)
{
	const struct list_profiles_args *args = input;
	json_object *installed =
		args->include_discovered ? installs_discover(t, a) : task_object(t);
	json_object *versions = put_array(t->result, "availablePostgresVersions");
	json_object *list = put_array(t->result, "profiles");

	if (!installed)
		return false;
	source_put_names(&a->config, t->result);
	source_put_details(t, &a->config);
	put_bool(t->result, "managedMode", a->config.managed_mode);
	put_string(t->result, "defaultProfile", profiles_default_name(a));
	for (size_t i = 0; i < a->config.count; i++) {
		const struct profile *profile = a->config.profiles[i];
		const char *version = task_decimal(t, profile->major);

		describe_profile(t, a, list, profile, "configured");
		if (profile->managed && profile->major && !get(installed, version) &&
		    !json_has_string(versions, version))
			push_string(versions, version);
	}
	json_object_object_foreach(installed, version, bin_dir) {
		const struct profile *profile =
			a->config.managed_mode
				? profiles_resolve(t, a, &(struct target){ NULL, version })
				: NULL;

		push_string(versions, version);
		if (profile && profile != a->config.default_profile)
			describe_profile(t, a, list, profile, json_object_get_string(bin_dir));
	}
	json_sort_strings(versions);
	return true;
}

static bool start_dedicated(struct task *t, struct admin *a, unsigned major)
{
	if (json_count(dedicated_list(t, a, major)) == 0)
		return t->error.code == E_NONE;
	struct profile_list known;

	profiles_known(t, a, &known);
	for (size_t i = 0; i < known.count; i++) {
		if (!known.items[i]->managed || known.items[i]->major != major)
			continue;
		struct server *server = server_open(t, a, known.items[i], START_NEVER);

		if (server)
			clusters_start_all(t, server);
	}
	return t->error.code == E_NONE;
}

/* The managed cluster is down by now, so a refill that still runs can begin no further cluster. */
static bool stop_dedicated(struct task *t, const struct admin *a, unsigned major)
{
	if (json_count(dedicated_list(t, a, major)) == 0)
		return t->error.code == E_NONE;
	state_await_refills(&a->state);
	return dedicated_stop_all(t, a, major);
}

static bool run_action(struct task *t, struct admin *a, const char *action, struct cluster *c,
		       bool *running)
{
	if (text_equal(action, "init"))
		return cluster_init(t, a, c, running);
	if (text_equal(action, "start"))
		return cluster_start(t, a, c, running) && start_dedicated(t, a, c->major);
	if (text_equal(action, "stop"))
		return cluster_stop(t, a, c, running) && stop_dedicated(t, a, c->major);
	return cluster_status(t, a, c, running);
}

static bool choose_cluster(struct task *t, const struct admin *a, const char *version,
			   struct cluster *c)
{
	*c = (struct cluster){ 0 };
	if (!profiles_parse_version(t, version, &c->major))
		return false;
	if (c->major == 0 && a->config.default_profile->managed)
		c->major = a->config.default_profile->major;
	return true;
}

static void describe_cluster(struct task *t, const struct admin *a, const struct cluster *c)
{
	static const char *const copied[] = { "postgresVersion", "dataDir", "socketDir", "port",
					      "logFile" };

	put_string(t->result, "stateRoot", a->state.path);
	put_string(t->result, "profileName", config_managed_name(t, c->major));
	if (c->phase < PHASE_STOPPED)
		return;
	for (size_t i = 0; i < COUNT_OF(copied); i++)
		put(t->result, copied[i], json_object_get(get(c->record, copied[i])));
	put_string(t->result, "configPath",
		   task_printf(t, "%s/%s", a->state.path, cluster_record_name(t, c->major)));
	put_string(t->result, "adminUrlRedacted", url_redacted(t, &c->options));
}

bool verb_local(struct task *t, struct admin *a, const void *input)
{
	const struct local_args *args = input;
	struct cluster c;
	bool running = false;

	if (!launch_limits.may_manage_cluster)
		return launch_limits_refuse_verb(t, "local");
	if (args->install_missing && !text_equal(args->action, "start"))
		return fail(t, E_INVALID_ARGUMENTS, "--install-missing goes only with start");
	if (!choose_cluster(t, a, args->postgres_version, &c) ||
	    (args->install_missing && !installer_provide(t, a, c.major)) ||
	    !run_action(t, a, args->action, &c, &running))
		return false;
	const char *idle = text_equal(args->action, "init") ? "initialized" : "stopped";

	put_string(t->result, "state",
		   c.phase < PHASE_STOPPED ? "not initialized"
		   : running		   ? "running"
					   : idle);
	describe_cluster(t, a, &c);
	return true;
}

bool verb_ensure_postgres(struct task *t, struct admin *a, const void *input)
{
	const struct ensure_postgres_args *args = input;
	struct cluster c;
	bool running = false;

	if (!choose_cluster(t, a, args->postgres_version, &c))
		return false;
	put_string(t->result, "serverVersion", PGSANDBOX_VERSION);
	put_bool(t->result, "installMissing", args->install_missing);
	put(t->result, "installMethod", NULL);
	put(t->result, "installedPackage", NULL);
	if (args->dry_run) {
		put_bool(t->result, "dryRun", true);
		describe_cluster(t, a, &c);
		return installer_plan(t, a, c.major, args->install_missing);
	}
	if ((args->install_missing && !installer_provide(t, a, c.major)) ||
	    !cluster_start(t, a, &c, &running))
		return false;
	describe_cluster(t, a, &c);
	return true;
}

/* Returns the profile that a call which names none would start, if no server answered. */
static const struct profile *last_resort(const struct admin *a)
{
	for (size_t i = 0; a->config.default_is_auto && i < a->config.count; i++)
		if (a->config.profiles[i]->managed)
			return a->config.profiles[i];
	return a->config.default_profile;
}

static void name_profiles(struct task *t, struct admin *a)
{
	json_object *names = put_array(t->result, "profiles");
	const struct profile *first = last_resort(a);
	struct profile_list known;

	profiles_known(t, a, &known);
	push_string(names, first->name);
	for (size_t i = 0; i < known.count; i++)
		if (known.items[i] != first)
			push_string(names, known.items[i]->name);
}

static bool count_sandboxes(struct task *t, struct admin *a, const struct server_status_args *args)
{
	const struct profile *profile =
		profiles_resolve(t, a, &(struct target){ .profile = args->profile });

	if (!profile)
		return false;
	server_set_timeout(a, true); /* a busy server is not down */
	const struct server *server =
		server_open(t, a, profile, args->start ? START_ALWAYS : START_NEVER);

	put_bool(t->result, "stopped", !server);
	if (!server)
		return t->error.code == E_NONE;
	const PGresult *row =
		metadata_query(t, server, sql_server_status, PG_PARAMS(profile->name));

	if (!row)
		return false;
	put_int(t->result, "active", pg_int(row, 0, "active"));
	put_int(t->result, "expired", pg_int(row, 0, "expired"));
	return true;
}

/* Reports the profiles' names, or one profile's count of sandboxes: for readiness and metrics. */
bool verb_server_status(struct task *t, struct admin *a, const void *input)
{
	const struct server_status_args *args = input;

	if (args->profile)
		return count_sandboxes(t, a, args);
	name_profiles(t, a);
	return true;
}
