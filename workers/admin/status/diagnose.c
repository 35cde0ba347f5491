/* doctor's checks of the Postgres binaries, the clusters and the servers. */
#include <inttypes.h>

#include "ipc/args/admin.h"
#include "ipc/wire/doctor_check.h"
#include "policy/enforce/dedicated_tier.h"
#include "workers/admin/cluster/cluster.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/core/source.h"
#include "workers/admin/core/url.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/helper.h"
#include "workers/admin/metadata/connection.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/metadata/queries.h"
#include "workers/admin/sandbox/quota.h"
#include "workers/admin/server/lock_table.h"
#include "workers/admin/server/ping.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"
#include "workers/admin/status/queries.h"

#define CONNECT_TIMEOUT_S "3"

enum {
	MAX_HOLDERS_NAMED = 5,
	WARN_AT_PERCENT = 90,
};

static const char *name_holders(struct task *t, const PGresult *holders)
{
	AUTO_BUF struct buf list = { 0 };

	for (int i = 0; i < PQntuples(holders) && i < MAX_HOLDERS_NAMED; i++) {
		const char *id = pg_text(holders, i, "database_id");

		buf_printf(&list, "%s%" PRId64 " by ", i > 0 ? ", " : "",
			   pg_int(holders, i, "connections"));
		if (id)
			buf_printf(&list, "sandbox %s (%s)", id,
				   pg_text(holders, i, "database_name"));
		else if (!pg_text(holders, i, "role_name"))
			buf_add_str(&list, "others");
		else
			buf_printf(&list, "role \"%s\"", pg_text(holders, i, "role_name"));
	}
	if (PQntuples(holders) > MAX_HOLDERS_NAMED)
		buf_printf(&list, ", the rest by %d more", PQntuples(holders) - MAX_HOLDERS_NAMED);
	return task_strdup(t, buf_str(&list));
}

static bool check_connections(struct task *t, struct task *probe, const struct server *server,
			      int64_t slots)
{
	const PGresult *holders =
		metadata_query(probe, server, sql_connection_holders, PG_NO_PARAMS);
	int64_t taken = 0;

	for (int i = 0; i < PQntuples(holders); i++)
		taken += pg_int(holders, i, "connections");
	if (taken * 100 >= slots * WARN_AT_PERCENT)
		doctor_check_add(
			t, "server", taken >= slots ? HEALTH_FAIL : HEALTH_WARN,
			pg_text(holders, 0, "database_id")
				? "Stop the program that holds them, or delete its sandbox."
				: "Stop the program that holds them, or raise max_connections.",
			"%s has %" PRId64 " of its %" PRId64
			" unreserved connections free; taken are %s",
			server->profile->name, taken < slots ? slots - taken : 0, slots,
			name_holders(probe, holders));
	return holders != NULL;
}

static bool check_cap(struct task *t, struct task *probe, struct server *server)
{
	const struct profile *profile = server->profile;
	int64_t active = 0;

	if (!profile->max_active.set)
		return true;
	if (!quota_count(probe, &(struct sandbox){ server, .id = "" }, &active))
		return false;
	if (active >= profile->max_active.value)
		doctor_check_add(
			t, "server", HEALTH_WARN,
			"Delete sandboxes that are not needed, or raise maxActiveDatabases.",
			"%s takes no new sandbox: it has %" PRId64
			" active, and its maxActiveDatabases is %" PRId64,
			profile->name, active, profile->max_active.value);
	return true;
}

/* Adds a check if the server is a standby, or is short of connections or of room for sandboxes. */
static void check_capacity(struct task *t, struct server *server)
{
	AUTO_TASK struct task probe = task_new();
	const PGresult *row = pg_query(&probe, server->conn, sql_server_capacity, PG_NO_PARAMS);

	if (row && pg_bool(row, 0, "standby"))
		doctor_check_add(t, "server", HEALTH_FAIL, "Give the admin URL of the primary.",
				 "%s is a standby, where no sandbox can be made",
				 server->profile->name);
	if (!row || !check_connections(t, &probe, server, pg_int(row, 0, "slots")) ||
	    !check_cap(t, &probe, server))
		doctor_check_add_error(t, "server", server->profile->name, &probe);
}

static void check_binaries(struct task *t, struct admin *a, const struct profile *chosen)
{
	AUTO_TASK struct task probe = task_new();
	const json_object *installed = installs_discover(&probe, a);
	json_object *versions = put_array(t->result, "availablePostgresVersions");

	if (!installed) {
		doctor_check_add_error(t, "binaries", NULL, &probe);
		return;
	}
	json_object_object_foreach(installed, version, bin_dir) {
		push_string(versions, version);
		doctor_check_add(t, "binaries", HEALTH_OK, NULL, "Postgres %s is in %s", version,
				 json_object_get_string(bin_dir));
	}
	if (json_count(versions) == 0 && chosen->managed && !cluster_exists(t, a, chosen->major))
		doctor_check_add(t, "binaries", HEALTH_FAIL, "Run `pgsandbox ensure-postgres`.",
				 "no Postgres server is installed");
}

static void describe_profile(struct task *t, const struct profile *profile)
{
	const struct pg_options *options = &profile->options;
	const json_object *hosts = url_hosts(t, options);
	const char *where = profile->managed ? "a managed cluster" : url_redacted(t, options);
	const char *quota = profile->max_active_per_owner.set
				    ? task_printf(t, "up to %" PRId64 " sandboxes for each owner",
						  profile->max_active_per_owner.value)
				    : "no quota";
	const char *cap = profile->max_active.set ? task_printf(t, "; up to %" PRId64 " in all",
								profile->max_active.value)
						  : "";
	bool external = false;

	for (size_t i = 0; i < json_count(hosts); i++)
		external |= !url_is_loopback(json_string_at(hosts, i));
	doctor_check_add(t, "config", HEALTH_OK, NULL, "profile %s is %s; %s; %s%s", profile->name,
			 where, external ? "its external host is allowed" : "on this machine",
			 quota, cap);
}

/* Tries to log in as the admin without a secret, as a repository's command could. */
static void check_password(struct task *t, const struct server *server)
{
	AUTO_TASK struct task attempt = task_new();
	struct pg_options bare = server->address;
	const char *name = server->profile->name;

	pg_option_set(&bare, "user", PQuser(server->conn));
	pg_option_set(&bare, "dbname", PQdb(server->conn));
	pg_option_set(&bare, "passfile", PG_NO_FILE);
	pg_option_set(&bare, "sslcert", PG_NO_FILE);
	pg_option_set(&bare, "gssencmode", "disable");
	pg_option_set(&bare, "connect_timeout", CONNECT_TIMEOUT_S);
	if (PQconnectionUsedPassword(server->conn) ? !pg_connect_for(&attempt, &bare)
						   : pg_option(&server->login, "sslkey") != NULL) {
		doctor_check_add(t, "password", HEALTH_OK, NULL,
				 "the admin of %s needs its secret to log in", name);
		return;
	}
	doctor_check_add(
		t, "password", HEALTH_FAIL,
		server->profile->managed
			? "Run `pgsandbox local stop`; the next start writes pg_hba.conf again."
			: "Give the admin a password, and in pg_hba.conf replace trust and peer "
			  "with scram-sha-256.",
		"the admin of %s can log in without a password, so a repository's command can too",
		name);
}

static void check_admin(struct task *t, const struct server *server)
{
	AUTO_TASK struct task probe = task_new();
	const struct profile *profile = server->profile;
	const PGresult *row = pg_query(&probe, server->conn, sql_admin_powers, PG_NO_PARAMS);
	const unsigned major = pg_major(server->conn);

	if (!row)
		doctor_check_add_error(t, "server", profile->name, &probe);
	else if (!pg_bool(row, 0, "enough"))
		doctor_check_add(
			t, "server", HEALTH_FAIL,
			task_printf(t, "As a superuser, run ALTER ROLE %s CREATEDB CREATEROLE.",
				    pg_name(t, server->conn, pg_text(row, 0, "name"))),
			"the admin of %s cannot make roles and databases", profile->name);
	else if (!pg_bool(row, 0, "can_inherit"))
		doctor_check_add(t, "server", HEALTH_FAIL,
				 task_printf(t, "Run ALTER ROLE %s INHERIT.",
					     pg_name(t, server->conn, pg_text(row, 0, "name"))),
				 "the admin of %s is NOINHERIT, which takes Postgres 16 or later",
				 profile->name);
	else if (profile->major && profile->major != major)
		doctor_check_add(t, "server", HEALTH_FAIL,
				 task_printf(t, "Set the profile's postgresVersion to %u.", major),
				 "%s declares Postgres %u, but runs %u", profile->name,
				 profile->major, major);
	else
		doctor_check_add(t, "server", HEALTH_OK, NULL, "%s answers, with Postgres %s",
				 profile->name, PQparameterStatus(server->conn, "server_version"));
	check_password(t, server);
}

static void list_server(struct task *t, const struct admin *a, const struct profile *profile,
			const struct server *server, bool failed)
{
	json_object *entry = push_object(get(t->result, "servers"));
	const char *idle = failed ? "unavailable" : "stopped";

	put_string(entry, "profile", profile->name);
	put_bool(entry, "default",
		 profile == a->config.default_profile && !a->config.default_is_auto);
	put_string(entry, "state", server ? "running" : idle);
	put_string(entry, "postgresVersion",
		   server ? task_decimal(t, pg_major(server->conn)) : NULL);
	put_int(entry, "defaultTtlMinutes", profile->default_ttl_minutes);
	put_int(entry, "maxTtlMinutes", profile->max_ttl_minutes);
	put_optional(entry, "maxActiveDatabases", profile->max_active);
	put_optional(entry, "maxActiveDatabasesPerOwner", profile->max_active_per_owner);
}

/* Fails if a stopped cluster has yet to be made, and its binaries are not installed. */
static void check_startable(struct task *probe, struct admin *a, const struct profile *profile,
			    const json_object *installed)
{
	const char *major = profile->major ? task_decimal(probe, profile->major) : NULL;

	if ((major ? json_has_string(installed, major) : json_count(installed) > 0) ||
	    cluster_exists(probe, a, profile->major))
		return;
	task_set_error(probe, E_LOCAL_POSTGRES_UNAVAILABLE, "Postgres%s%s is not installed",
		       major ? " " : "", major ? major : "");
	task_set_hint(probe, "Run `pgsandbox ensure-postgres%s%s`.",
		      major ? " --postgres-version " : "", major ? major : "");
}

/* Says whether a managed profile can have dedicated sandboxes, and how it copies them. */
static void check_dedicated(struct task *t, const struct admin *a, const struct profile *profile)
{
	AUTO_TASK struct task probe = task_new();
	const struct dedicated_reply *reply =
		dedicated_ask(&probe, a, profile->major, NULL,
			      dedicated_request(&probe, VERB_DEDICATED_PROBE, ""));

	if (reply)
		doctor_check_add(t, "dedicated", HEALTH_OK, NULL,
				 "%s copies a dedicated sandbox %s", profile->name,
				 reply->reflinks
					 ? "by reflink, whatever its size"
					 : "byte by byte, since its file system has no reflinks");
	if (!reply || !dedicated_check_tier(&probe))
		doctor_check_add(t, "dedicated", HEALTH_WARN, probe.error.hint, "%s: %s",
				 profile->name, probe.error.message);
}

static void check_server(struct task *t, struct admin *a, const struct profile *profile,
			 bool silent, bool start)
{
	AUTO_TASK struct task probe = task_new();
	struct server *server = NULL;

	if (silent)
		ping_fail(&probe);
	else if (profile->managed)
		server = server_open(&probe, a, profile, start ? START_ALWAYS : START_NEVER);
	else
		server = server_open_at_once(&probe, a, profile);
	if (!server && probe.error.code == E_NONE)
		check_startable(&probe, a, profile, get(t->result, "availablePostgresVersions"));
	if (lock_table_is_cause(&probe))
		lock_table_explain_error(&probe, a);
	list_server(t, a, profile, server, probe.error.code != E_NONE);
	if (server)
		check_admin(t, server);
	else if (probe.error.code != E_NONE)
		doctor_check_add_error(t, "server", profile->name, &probe);
	else
		doctor_check_add(t, "server", HEALTH_OK, NULL,
				 "%s is stopped, and starts when it is used", profile->name);
	if (server)
		check_capacity(t, server);
	if (server && profile->managed)
		check_dedicated(t, a, profile);
	if (server && profile->managed && a->config.durable && !server->fsync)
		doctor_check_add(t, "server", HEALTH_WARN, CLUSTER_FSYNC_ADVICE,
				 "%s runs without fsync, so a power cut can damage it",
				 profile->name);
}

/* Checks every server, `chosen` first, by a new login: a kept one would hide a bad password. */
static bool check_servers(struct task *t, struct admin *a, const struct profile *chosen, bool start)
{
	struct profile_list known, ordered = { { chosen }, 1 };

	profiles_known(t, a, &known);
	for (size_t i = 0; i < known.count; i++)
		if (known.items[i] != chosen)
			ordered.items[ordered.count++] = known.items[i];
	server_release_all(a, true);
	const bool *silent = ping_servers(t, a, &ordered);

	put_array(t->result, "servers");
	for (size_t i = 0; silent && i < ordered.count; i++)
		check_server(t, a, ordered.items[i], silent[i], start && i == 0);
	return silent != NULL;
}

bool verb_diagnose(struct task *t, struct admin *a, const void *input)
{
	const struct diagnose_args *args = input;
	const struct profile *chosen = profiles_resolve_or_default(t, a, &args->target);

	if (!chosen)
		return false;
	for (size_t i = 0; i < a->config.count; i++)
		describe_profile(t, a->config.profiles[i]);
	check_binaries(t, a, chosen);
	source_put_names(&a->config, t->result);
	put_string(t->result, "defaultProfile", profiles_default_name(a));
	return check_servers(t, a, chosen, args->start);
}
