/* The tools that create, find, extend and delete sandboxes. */
#include "supervisor/front/tools/lifecycle.h"

#include "ipc/args/admin.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/table.h"

static const char *result_text(const struct call *c, const char *key)
{
	const char *text = get_string(c->task.result, key);

	return text ? text : "";
}

static size_t result_count(const struct call *c, const char *key)
{
	return json_count(get(c->task.result, key));
}

/* The sandbox exists whatever happens here, so a failure is only a warning. */
static void add_credentials(struct call *c)
{
	static const char *const keys[] = { "connectionString", "connectionStrings" };
	AUTO_TASK struct task aside = task_new();
	const struct selector made = admin_sandbox_selector(c->task.result);
	json_object *request = selector_to_json(&aside, &made);

	put_bool(request, "includeCredentials", true);
	const json_object *urls = admin_ask(&aside, c->cancel_fd, VERB_CONNECTION_STRING, request);

	task_take_warnings(&c->task, &aside);
	if (!urls)
		task_warn(&c->task, "Its URL could not be read; call get_connection_string: %s",
			  aside.error.message);
	for (size_t i = 0; urls && i < COUNT_OF(keys); i++)
		put(c->task.result, keys[i], json_object_get(get(urls, keys[i])));
}

bool lifecycle_finish_create(struct call *c)
{
	if (get_bool(c->input, "includeCredentials"))
		add_credentials(c);
	if (!call_cancelled(c))
		return call_done(c, "Created %s.", result_text(c, "databaseName"));
	const struct selector made = admin_sandbox_selector(c->task.result);

	return admin_ask(&c->task, -1, VERB_DELETE, selector_to_json(&c->task, &made)) &&
	       fail(&c->task, E_CANCELLED, "the call was cancelled, and its sandbox deleted");
}

static bool create_run(struct call *c)
{
	const struct create_args *args = c->args;

	if (args->repo_path && !args->migrated)
		return fail(&c->task, E_INVALID_ARGUMENTS, "repoPath needs migrated") ||
		       with_hint(&c->task, "Pass both, or neither for an empty database.");
	return (args->migrated ? migrated_create(c) : admin_forward(c, VERB_CREATE)) &&
	       lifecycle_finish_create(c);
}

const struct tool tool_create_database = {
	.name = "create_database",
	.group = GROUP_CORE,
	.help = "Create a disposable Postgres database. Returns the databaseId that other tools "
		"take. Delete it when you are done.",
	.result = "`databaseId`, `databaseName`, `profile`, `resolvedProfile`, "
		  "`resolvedPostgresVersion`, `roleName`, `expiresAt`, `connectionStringRedacted`, "
		  "`connectionStringsRedacted{direct, localContainer}`, `connectionUsage`, "
		  "`installedExtensions`, `allowCreateDatabase`; with credentials, "
		  "`connectionString` and `connectionStrings`; if it is dedicated, `dedicated`, "
		  "`superuser`, `serverSettings`; with `migrated`, `templateId`, `templateBuilt`, "
		  "`method`, `skipped`; with `auto`, `selection[{profile, "
		  "verdict, code, reason, activeDatabases, maxActiveDatabases}]`.",
	.effect = EFFECT_ADDS,
	.params = &create_database_params,
	.run = create_run,
};

static bool delete_run(struct call *c)
{
	return admin_forward(c, VERB_DELETE) &&
	       call_done(c, "Deleted %s.", result_text(c, "databaseName"));
}

const struct tool tool_delete_database = {
	.name = "delete_database",
	.group = GROUP_CORE,
	.help = "Delete a sandbox for good. Ends its sessions, and drops its role and every "
		"database that the role owns.",
	.result = "`databaseId`, `databaseName`, `deleted`.",
	.effect = EFFECT_DESTROYS,
	.params = &selector_params,
	.run = delete_run,
};

static bool connection_string_run(struct call *c)
{
	return admin_forward(c, VERB_CONNECTION_STRING) &&
	       call_done(c, "Connection string of %s.", result_text(c, "databaseName"));
}

const struct tool tool_get_connection_string = {
	.name = "get_connection_string",
	.group = GROUP_CORE,
	.help = "Get a sandbox's URL, for an application or psql. The password is hidden unless "
		"you pass includeCredentials.",
	.result = "`databaseId`, `databaseName`, `expiresAt`, `connectionStringRedacted`, "
		  "`connectionStringsRedacted`, `connectionUsage`; with credentials also "
		  "`connectionString` and `connectionStrings{direct, localContainer}`.",
	.effect = EFFECT_ADJUSTS,
	.params = &connection_string_params,
	.run = connection_string_run,
};

static bool extend_ttl_run(struct call *c)
{
	return admin_forward(c, VERB_EXTEND_TTL) &&
	       call_done(c, "%s now expires at %s.", result_text(c, "databaseName"),
			 result_text(c, "expiresAt"));
}

const struct tool tool_extend_ttl = {
	.name = "extend_ttl",
	.group = GROUP_UPKEEP,
	.help = "Set a sandbox to expire ttlMinutes from now. Works on an expired one too, until "
		"cleanup has deleted it.",
	.result = "`databaseId`, `databaseName`, `profile`, `expiresAt`, `previousExpiresAt`.",
	.effect = EFFECT_ADJUSTS,
	.params = &extend_ttl_params,
	.run = extend_ttl_run,
};

static bool list_source(struct call *c, const struct list_args *args)
{
	const char *filter = args->owner	     ? "owner"
			     : args->labels.object   ? "labels"
			     : args->include_expired ? "includeExpired"
			     : args->all_versions    ? "includeAllVersions"
						     : NULL;

	if (filter)
		return fail(&c->task, E_INVALID_ARGUMENTS,
			    "source cannot be given with %s, which is for sandboxes", filter);
	return sql_forward(c, VERB_LIST_DATABASES) &&
	       call_done(c, "Databases on the server of %s: %zu.", result_text(c, "source"),
			 result_count(c, "databases"));
}

static bool list_run(struct call *c)
{
	const struct list_args *args = c->args;

	if (args->source)
		return list_source(c, args);
	if (args->timeout_seconds.set)
		return fail(&c->task, E_INVALID_ARGUMENTS, "timeoutSeconds needs source");
	return admin_forward(c, VERB_LIST) &&
	       call_done(c, "Sandboxes listed: %zu.", result_count(c, "databases"));
}

static void list_databases_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "ID", "databaseId" },
		{ "NAME", "databaseName" },
		{ "NAMED", "name" },
		{ "PROFILE", "profile" },
		{ "OWNER", "owner" },
		{ "EXPIRES IN", "expiresInSeconds", CELL_SECONDS },
		{ "SIZE", "sizeBytes", CELL_BYTES },
		{ "WORKTREE", "worktree" },
		{ 0 },
	};

	table_view_print(c, get(c->task.result, "databases"), columns);
}

const struct tool tool_list_databases = {
	.name = "list_databases",
	.group = GROUP_CORE,
	.help = "List sandboxes, newest first, up to 100; or the databases and sizes on a source's "
		"server.",
	.result =
		"`scope`, `profiles`, `truncated`, `databases[{databaseId, profile, databaseName, "
		"roleName, owner, purpose, labels, createdAt, expiresAt, deletedAt, expired, "
		"ttlStatus, expiresInSeconds, state}]`, and `name` and `worktree` in a named one; "
		"`failures[{profile, category, message}]` "
		"if a profile could not be reached. With `source`: `source`, `databaseName`, "
		"`truncated`, `databases[{databaseName, owner, sizeBytes, current}]`.",
	.effect = EFFECT_READS,
	.params = &list_params,
	.run = list_run,
	.show = list_databases_show,
};

static bool cleanup_run(struct call *c)
{
	const struct cleanup_args *args = c->args;

	if (!admin_forward(c, VERB_CLEANUP))
		return false;
	if (args->dry_run)
		return call_done(c, "Sandboxes that would be deleted: %zu.",
				 result_count(c, "selected"));
	return call_done(c, "Sandboxes deleted: %zu. Failures: %zu.", result_count(c, "deleted"),
			 result_count(c, "failures"));
}

const struct tool tool_cleanup_expired = {
	.name = "cleanup_expired",
	.group = GROUP_UPKEEP,
	.help = "Delete every sandbox whose TTL has passed. Also removes any that a crash left "
		"half made or half deleted. One failure does not stop the rest.",
	.result = "`scope`, `profile`, `profiles`, `remainingProfiles`, `dryRun`, `filters{owner, "
		  "labels}`, `deleted[id]`, `failures[{databaseId, message}]`, `truncated`; a dry "
		  "run gives up to 1,000 metadata rows in `selected`.",
	.effect = EFFECT_DESTROYS,
	.params = &cleanup_params,
	.run = cleanup_run,
};
