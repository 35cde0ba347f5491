/* What servers there are. */
#include "ipc/args_admin.h"
#include "supervisor/front/admin_pool.h"
#include "supervisor/front/table_view.h"
#include "supervisor/tools/tools.h"

static bool list_profiles_run(struct call *c, const void *args)
{
	static const char restart[] =
		"Settings are read at start: restart the MCP server after changing them.";
	json_object *result = c->task.result;

	(void)args;
	put_string(result, "serverVersion", PGSANDBOX_VERSION);
	put_int(result, "toolCount", (int64_t)tool_count());
	if (!admin_forward(c, VERB_LIST_PROFILES))
		return false;
	put_string(result, "restartRequiredAfterSetupNote", restart);
	json_object *hints = put_array(result, "hints");

	push_string(hints, restart);
	if (!get_bool(result, "managedMode"))
		push_string(
			hints,
			"postgresVersion can only choose a profile that declares that version.");
	return call_done(c, "Profiles: %zu.", json_count(get(result, "profiles")));
}

static void list_profiles_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "NAME", "name" },
		{ "DEFAULT", "default" },
		{ "POSTGRES", "postgresVersion" },
		{ "ADMIN URL", "adminUrl" },
		{ "SOURCE", "source" },
		{ 0 },
	};

	table_view_print(c, get(c->task.result, "profiles"), columns);
}

const struct tool tool_list_profiles = {
	.name = "list_profiles",
	.help = "List the Postgres servers and versions that sandboxes can be made on. Starts "
		"nothing.",
	.result =
		"`serverVersion`, `toolCount`, `availablePostgresVersions`, `managedMode`, "
		"`sources`, "
		"`profiles[{name, default, postgresVersion, port, managedLocal, allowedExtensions, "
		"adminUrl, source, defaultTtlMinutes, maxTtlMinutes, allowCreateDatabase}]`, "
		"`restartRequiredAfterSetupNote`, `hints`.",
	.effect = EFFECT_READS,
	.params = &list_profiles_params,
	.run = list_profiles_run,
	.show = list_profiles_show,
};

static bool list_extensions_run(struct call *c, const void *args)
{
	(void)args;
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
	.help = "List the extensions that a server has, and those installed in a sandbox if you "
		"name one. "
		"A new sandbox can have those that are trusted or in allowedExtensions.",
	.result = "`scope`, `profile`, `resolvedProfile`, `resolvedPostgresVersion`, `databaseId`, "
		  "`databaseName`, "
		  "`allowedExtensions`, `availableExtensions[{name, defaultVersion, "
		  "installedVersion, comment, "
		  "trusted}]`, `installedExtensions[{name, version}]`. As `list-extensions` with "
		  "no `--json`, "
		  "`--input` or `--set`, the CLI prints this without the envelope.",
	.effect = EFFECT_READS,
	.params = &selector_params,
	.run = list_extensions_run,
	.show = list_extensions_show,
};
