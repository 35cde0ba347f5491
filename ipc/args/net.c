#include "ipc/args/net.h"

#include <stdlib.h>
#include <strings.h>

#include "ipc/args/exec.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"

const struct params fetch_params =
	PARAM_TABLE(fetch_args, { PARAM("name", fetch_args, name), .required = true, .max = 200 });

/* Only the checked JSON is used, so all properties of one type decode into one member. */
struct property {
	bool flag;
	int64_t number;
	const char *choice;
};

#define FLAG(name) PARAM(name, property, flag)
#define NUMBER(name, most) PARAM(name, property, number), .max = (most)
#define CHOICE(name, list) PARAM(name, property, choice), .choices = (list)

enum {
	MAX_ELAPSED_MS = 3600000,
	MAX_COUNT = 100,
};

/* clang-format off */
static const char *const tool_names[] = {
#define TOOL(name) #name,
#include "ipc/args/tools.def"
	NULL
};
static const char *const command_names[] = {
	"doctor", "ensure-postgres", "list-extensions", "setup", "smoke-test", "upgrade", NULL
};
static const char *const clients[] = {
	"all", "claude-code", "claude-desktop", "codex", "cursor", "gemini", "opencode",
	"vscode", "windsurf", "zed", NULL
};
static const char *const scopes[] = { "user", "project", NULL };
static const char *const install_sources[] = { "direct-release", NULL };

static const struct param no_rows[] = { { 0 } };

static const struct param tool_rows[] = {
	{ CHOICE("tool", tool_names), .required = true },
	{ FLAG("success"), .required = true },
	{ NUMBER("elapsedMs", MAX_ELAPSED_MS), .required = true },
	{ FLAG("hasProfile") },
	{ FLAG("hasPostgresVersion") },
	{ FLAG("hasDatabaseId") },
	{ FLAG("hasDatabaseName") },
	{ FLAG("hasDatabaseSelector") },
	{ FLAG("hasNameHint") },
	{ FLAG("hasOwner") },
	{ FLAG("hasOwnerFilter") },
	{ FLAG("hasTtlMinutes") },
	{ FLAG("hasRowLimit") },
	{ FLAG("hasNotes") },
	{ FLAG("hasCreatedBy") },
	{ FLAG("hasCommand") },
	{ FLAG("hasTimeout") },
	{ FLAG("hasStdin") },
	{ NUMBER("extensionCount", MAX_COUNT) },
	{ NUMBER("excludeSourceExtensionCount", MAX_COUNT) },
	{ NUMBER("labelCount", MAX_COUNT) },
	{ NUMBER("labelFilterCount", MAX_COUNT) },
	{ NUMBER("databaseUrlEnvNameCount", MAX_COUNT) },
	{ FLAG("includeDiscoveredLocal") },
	{ FLAG("installMissing") },
	{ FLAG("schemaOnly") },
	{ FLAG("includeCredentials") },
	{ FLAG("readonly") },
	{ FLAG("includeAllVersions") },
	{ FLAG("includeExpired") },
	{ FLAG("dryRun") },
	{ CHOICE("connectionMode", connection_modes) },
	{ FLAG("stripAnsi") },
	{ NUMBER("stdoutLimit", MAX_OUTPUT_BYTES) },
	{ NUMBER("stderrLimit", MAX_OUTPUT_BYTES) },
	{ NUMBER("tailLines", 1000) },
	{ FLAG("suppressDockerLifecycle") },
	{ 0 }
};

static const struct param command_rows[] = {
	{ CHOICE("command", command_names), .required = true },
	{ FLAG("success"), .required = true },
	{ NUMBER("elapsedMs", MAX_ELAPSED_MS), .required = true },
	{ CHOICE("client", clients) },
	{ CHOICE("scope", scopes) },
	{ FLAG("dryRun") },
	{ FLAG("hasAdminUrl") },
	{ FLAG("hasProfile") },
	{ FLAG("hasPostgresVersion") },
	{ FLAG("hasDatabaseSelector") },
	{ FLAG("installMissing") },
	{ CHOICE("installSource", install_sources) },
	{ 0 }
};

const struct event_kind event_kinds[EVENT_COUNT] = {
	[EVENT_SERVER_STARTED] =
		{ "pgsandbox_server_started", { no_rows, sizeof(struct property) } },
	[EVENT_TOOL_COMPLETED] =
		{ "pgsandbox_tool_completed", { tool_rows, sizeof(struct property) } },
	[EVENT_COMMAND_COMPLETED] =
		{ "pgsandbox_cli_command_completed", { command_rows, sizeof(struct property) } },
};
/* clang-format on */

json_object *event_decode(struct task *t, json_object *request, enum event *event)
{
	json_object *given = get(request, "properties"), *checked = task_object(t);

	for (*event = 0; *event < EVENT_COUNT; ++*event) {
		const struct event_kind *kind = &event_kinds[*event];

		if (!text_equal(get_string(request, "event"), kind->name))
			continue;
		if (!params_decode(t, &kind->properties, given))
			return NULL;
		for (const struct param *p = kind->properties.rows; p->key; p++)
			if (get(given, p->key))
				put(checked, p->key, json_object_get(get(given, p->key)));
		return checked;
	}
	task_set_error(t, E_INVALID_ARGUMENTS, "there is no such event");
	return NULL;
}

/* Returns true if a boolean variable is unset or equals `wanted`. Any other value opts out. */
static bool is_unset_or(const char *name, bool wanted)
{
	const char *text = getenv(name);
	bool value = false;

	return text_blank(text) || (text_to_bool(text, &value) && value == wanted);
}

const char *telemetry_why_off(void)
{
	const char *url = getenv("PGSANDBOX_TELEMETRY_URL");

	if (launch_limits.is_client)
		return "PGSANDBOX_URL leaves it to the server";
	if (!url || text_blank(url))
		return "PGSANDBOX_TELEMETRY_URL is not set";
	if (text_blank(getenv("PGSANDBOX_TELEMETRY_KEY")))
		return "PGSANDBOX_TELEMETRY_KEY is not set";
	if (strncasecmp(url, "https://", sizeof("https://") - 1) != 0)
		return "PGSANDBOX_TELEMETRY_URL is not an https:// URL";
	if (!is_unset_or("PGSANDBOX_TELEMETRY", true))
		return "PGSANDBOX_TELEMETRY turns it off";
	if (!is_unset_or("PGSANDBOX_NO_TELEMETRY", false))
		return "PGSANDBOX_NO_TELEMETRY turns it off";
	if (!is_unset_or("PGSANDBOX_DISABLE_TELEMETRY", false))
		return "PGSANDBOX_DISABLE_TELEMETRY turns it off";
	return is_unset_or("DO_NOT_TRACK", false) ? NULL : "DO_NOT_TRACK turns it off";
}
