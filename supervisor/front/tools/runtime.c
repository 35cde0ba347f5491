/* The tools that describe and start servers: list_profiles, ensure_postgres and list_extensions. */
#include "ipc/args/admin.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/cluster.h"
#include "supervisor/front/view/console.h"
#include "supervisor/front/view/table.h"

static bool list_profiles_run(struct call *c)
{
	static const char restart[] =
		"Settings are read at start: restart the MCP server after changing them.";
	json_object *result = c->task.result;

	put_string(result, "serverVersion", PGSANDBOX_VERSION);
	put_int(result, "toolCount", (int64_t)tool_count_offered());
	if (!admin_forward(c, VERB_LIST_PROFILES))
		return false;
	put_string(result, "restartRequiredAfterSetupNote", restart);
	json_object *hints = put_array(result, "hints");

	push_string(hints, restart);
	if (!get_bool(result, "managedMode"))
		push_string(hints, "postgresVersion can only choose a profile that declares that "
				   "version, unless profile is \"auto\".");
	return call_done(c, "Profiles: %zu.", json_count(get(result, "profiles")));
}

static void list_profiles_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "NAME", "name" },
		{ "DEFAULT", "default" },
		{ "POSTGRES", "postgresVersion" },
		{ "CAP", "maxActiveDatabases" },
		{ "ADMIN URL", "adminUrl" },
		{ "SOURCE", "source" },
		{ 0 },
	};

	table_view_print(c, get(c->task.result, "profiles"), columns);
}

const struct tool tool_list_profiles = {
	.name = "list_profiles",
	.group = GROUP_UPKEEP,
	.help = "List the Postgres servers and versions that sandboxes can be made on. Starts "
		"nothing.",
	.result = "`serverVersion`, `toolCount`, `availablePostgresVersions`, `managedMode`, "
		  "`defaultProfile`, `sources`, `sourceDetails[{name, allowSuperuser, allowWrites, "
		  "approval, masked}]`, `profiles[{name, default, postgresVersion, port, "
		  "managedLocal, "
		  "allowedExtensions, adminUrl, source, defaultTtlMinutes, maxTtlMinutes, "
		  "allowCreateDatabase, maxActiveDatabases, maxActiveDatabasesPerOwner}]`, "
		  "`restartRequiredAfterSetupNote`, `hints`.",
	.effect = EFFECT_READS,
	.params = &list_profiles_params,
	.run = list_profiles_run,
	.show = list_profiles_show,
};

static bool ensure_postgres_run(struct call *c)
{
	const struct ensure_postgres_args *args = c->args;
	const json_object *result = c->task.result;

	if (!admin_forward_long(c, VERB_ENSURE_POSTGRES))
		return false;
	if (args->dry_run)
		return call_done(c, "Dry run: nothing was installed or started.");
	return call_done(c, "Postgres %s runs as profile %s.",
			 get_string(result, "postgresVersion"), get_string(result, "profileName"));
}

static void ensure_postgres_show(const struct call *c)
{
	const json_object *result = c->task.result, *plan = get(result, "installPlan");

	if (!get_bool(result, "dryRun")) {
		cluster_view_print(result, "running");
		return;
	}
	console_print("State root: %s\nProfile: %s\n", get_string(result, "stateRoot"),
		      get_string(result, "profileName"));
	if (get_bool(result, "alreadyInstalled"))
		console_print("Postgres is installed already.\n");
	else if (json_count(plan) == 0)
		console_print("Postgres is missing, and would not be installed.\n");
	for (size_t i = 0; i < json_count(plan); i++) {
		const json_object *commands = get(json_at(plan, i), "commands");

		console_print("%s:\n", i == 0 ? "Would run" : "If that does not provide it");
		for (size_t j = 0; j < json_count(commands); j++)
			console_print("  %s\n", json_string_at(commands, j));
	}
	console_print("%s\n", c->summary);
}

const struct tool tool_ensure_postgres = {
	.name = "ensure_postgres",
	.group = GROUP_UPKEEP,
	.help = "Start the managed cluster of a Postgres major, installing it if it is missing. "
		"A tool call installs from conda-forge; the command `ensure-postgres` tries the "
		"system's package manager first.",
	.result = "`serverVersion`, `profileName`, `postgresVersion`, `installMissing`, "
		  "`installMethod` and `installedPackage` (null if nothing was installed), `port`, "
		  "`dataDir`, `socketDir`, `configPath`, `logFile`, `stateRoot`, "
		  "`adminUrlRedacted`. A dry run has `alreadyInstalled` and `installPlan[{"
		  "installMethod, package, commands}]` in place of the cluster's keys. As "
		  "`ensure-postgres` with no `--json`, `--input` or `--set`, the CLI prints plain "
		  "lines, and `--no-install` turns `installMissing` off.",
	.effect = EFFECT_FETCHES,
	.params = &ensure_postgres_params,
	.run = ensure_postgres_run,
	.show = ensure_postgres_show,
	.shows_in_pipe = true,
};

static bool list_extensions_run(struct call *c)
{
	return admin_forward(c, VERB_LIST_EXTENSIONS) &&
	       call_done(c, "Extensions available: %zu.",
			 json_count(get(c->task.result, "availableExtensions")));
}

static void list_extensions_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "NAME", "name" },
		{ "VERSION", "defaultVersion" },
		{ "INSTALLED", "installedVersion" },
		{ "TRUSTED", "trusted" },
		{ "COMMENT", "comment" },
		{ 0 },
	};

	table_view_print(c, get(c->task.result, "availableExtensions"), columns);
}

const struct tool tool_list_extensions = {
	.name = "list_extensions",
	.group = GROUP_UPKEEP,
	.help = "List the extensions that a server has, and those installed in a sandbox if you "
		"name one. A new sandbox can have those that are trusted or in allowedExtensions.",
	.result =
		"`scope`, `profile`, `resolvedProfile`, `resolvedPostgresVersion`, `databaseId`, "
		"`databaseName`, `allowedExtensions`, `availableExtensions[{name, defaultVersion, "
		"installedVersion, comment, trusted}]`, `installedExtensions[{name, version}]`.",
	.effect = EFFECT_READS,
	.params = &selector_params,
	.run = list_extensions_run,
	.show = list_extensions_show,
};
