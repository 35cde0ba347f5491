/* The tools that clone, fork and reset sandboxes, and that manage templates. */
#include "ipc/args/copy.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/exec_session.h"
#include "supervisor/front/tools/lifecycle.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/table.h"

#define COPY_KEYS "that of `create_database`, with `method`, `skipped[{kind, name, reason}]`"
#define METADATA_KEYS \
	"`templateName`, `profile`, `sourceSandboxId`, `sourceDatabaseName`, `createdAt`, " \
	"`createdBy`, `owner`, `postgresVersion`, `sizeBytes`, `notes`, `privacyWarning`, `key`, " \
	"`extensions`, `settings`, `locale`, `skipped`, `forcedRowSecurity`, `lacksPublic`, " \
	"`formatVersion`, and for a built one `templateId` and `builtFrom`"

static void add_handle(struct call *c, const json_object *from)
{
	json_object *handle =
		call_handle(c, get(from, "templateName") ? "template" : "template-list");

	put_string(handle, "profile", get_string(from, "profile"));
	if (get(from, "templateName"))
		put_string(handle, "templateName", get_string(from, "templateName"));
}

/* Gives the call the descriptor of its dumpPath, if it has one. */
static bool open_dump(struct call *c)
{
	const struct copy_args *args = c->args;

	if (!args->dump_path)
		return true;
	if (c->file >= 0)
		return fail(&c->task, E_INVALID_ARGUMENTS,
			    "--dump-file takes the place of dumpPath");
	if (!args->repo_path)
		return fail(&c->task, E_INVALID_ARGUMENTS, "dumpPath needs repoPath") ||
		       with_hint(&c->task, "Pass the repository that holds the dump. In a shell, "
					   "--dump-file takes any file.");
	c->file = exec_open_dump(c, args->repo_path, args->dump_path);
	return c->file >= 0;
}

static bool clone_run(struct call *c)
{
	const struct copy_args *args = c->args;

	if (!open_dump(c) || !admin_forward_long(c, VERB_CLONE))
		return false;
	return args->dry_run ? call_done(c, "Columns masked: %zu; kept: %zu. Nothing was copied.",
					 json_count(get(c->task.result, "masked")),
					 json_count(get(c->task.result, "kept")))
			     : lifecycle_finish_create(c);
}

const struct tool tool_clone_database = {
	.name = "clone_database",
	.group = GROUP_COPIES,
	.help = "Copy a database, or load a dump, into a new sandbox, whose role owns it all. The "
		"source "
		"is only read. Whatever is left out or changed is listed in skipped.",
	.result = COPY_KEYS
	", `source`, `sourceName`, `schemaOnly`, `sourceSizeBytes`, `excludedSourceExtensions`; "
	"for a subset also `tables[{table, rows, reason}]`; "
	"for a masked source `masked[{column, as}]` and `kept`, which with `sourceName` are all of "
	"a `dryRun`; "
	"for a dump also `dumpFormat`, `dumpDatabase`, `otherDatabases`.",
	.effect = EFFECT_FETCHES,
	.params = &clone_params,
	.run = clone_run,
};

static bool fork_run(struct call *c)
{
	return admin_forward_long(c, VERB_FORK) && lifecycle_finish_create(c);
}

const struct tool tool_fork_database = {
	.name = "fork_database",
	.group = GROUP_COPIES,
	.help = "Copy a sandbox, with its rows, into a new one. Sessions on the source go on.",
	.result = COPY_KEYS " and `sourceDatabaseId`.",
	.effect = EFFECT_ADDS,
	.params = &fork_params,
	.run = fork_run,
};

/* Forwards the call, with the id of the template that its input asks for, if it asks for one. */
static bool forward_with_template(struct call *c, enum verb verb)
{
	const struct copy_args *args = c->args;
	struct selector where = call_selector(c);
	json_object *request = task_object(&c->task);

	put_all(request, c->input);
	if (args->template_name || args->migrated) {
		const char *id = migrated_template(c, &where);

		if (!id)
			return false;
		put_string(request, "templateName", id);
	}
	const json_object *result = admin_ask_long(c, verb, request);

	put_all(c->task.result, result);
	return result != NULL;
}

static bool reset_run(struct call *c)
{
	const struct copy_args *args = c->args;

	if (args->migrated && (args->template_name || args->empty))
		return fail(&c->task, E_INVALID_ARGUMENTS,
			    "migrated takes the place of templateName and empty");
	return forward_with_template(c, VERB_RESET) &&
	       call_done(c, "Reset %s.",
			 json_object_get_string(get(c->task.result, "databaseName")));
}

const struct tool tool_reset_database = {
	.name = "reset_database",
	.group = GROUP_COPIES,
	.help = "Put a sandbox back to its template, or to empty if it has none. Its id, URL and "
		"password stay, so a running application only has to reconnect.",
	.result = "`databaseId`, `databaseName`, `profile`, `expiresAt`, `templateName`, `method`, "
		  "`skipped`.",
	.effect = EFFECT_DESTROYS,
	.params = &reset_params,
	.run = reset_run,
};

static bool create_template_run(struct call *c)
{
	if (!admin_forward_long(c, VERB_CREATE_TEMPLATE))
		return false;
	add_handle(c, get(c->task.result, "metadata"));
	return call_done(c, "Saved template %s.",
			 json_object_get_string(get(c->handle, "templateName")));
}

const struct tool tool_create_template_from_sandbox = {
	.name = "create_template_from_sandbox",
	.group = GROUP_COPIES,
	.help = "Save a sandbox, with its rows, as a template that outlives it.",
	.result = "`metadata` with " METADATA_KEYS "; `skipped`.",
	.effect = EFFECT_DESTROYS,
	.workflow = true,
	.params = &create_template_params,
	.run = create_template_run,
};

static bool from_template_run(struct call *c)
{
	if (!forward_with_template(c, VERB_FROM_TEMPLATE))
		return false;
	add_handle(c, c->task.result);
	return lifecycle_finish_create(c);
}

const struct tool tool_create_sandbox_from_template = {
	.name = "create_sandbox_from_template",
	.group = GROUP_COPIES,
	.help = "Create a sandbox as a copy of a template. Much quicker than migrating and seeding "
		"again.",
	.result = COPY_KEYS " and `templateName`.",
	.effect = EFFECT_ADDS,
	.workflow = true,
	.params = &from_template_params,
	.run = from_template_run,
};

static bool list_templates_run(struct call *c)
{
	const json_object *found = admin_ask(&c->task, c->cancel_fd, VERB_LIST_TEMPLATES, c->input);

	if (!found)
		return false;
	json_free_at(&c->task.result);
	c->task.result = json_new_array();
	push_all(c->task.result, get(found, "templates"));
	add_handle(c, found);
	return call_done(c, "Templates: %zu.", json_count(c->task.result));
}

static void list_templates_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "NAME", "templateName" },
		{ "SIZE", "sizeBytes", CELL_BYTES },
		{ "POSTGRES", "postgresVersion" },
		{ "CREATED", "createdAt", CELL_TIME },
		{ "NOTES", "notes" },
		{ "ID", "templateId" },
		{ 0 },
	};

	table_view_print(c, c->task.result, columns);
}

const struct tool tool_list_templates = {
	.name = "list_templates",
	.group = GROUP_COPIES,
	.help = "List a profile's templates, by name.",
	.result = "an array of " METADATA_KEYS ".",
	.effect = EFFECT_READS,
	.workflow = true,
	.params = &list_templates_params,
	.run = list_templates_run,
	.show = list_templates_show,
};

static bool delete_template_run(struct call *c)
{
	if (!admin_forward_long(c, VERB_DELETE_TEMPLATE))
		return false;
	add_handle(c, c->task.result);
	json_object_object_del(c->task.result, "profile");
	return call_done(c, "%s template %s.",
			 get_bool(c->task.result, "deleted") ? "Deleted" : "There was no",
			 json_object_get_string(get(c->handle, "templateName")));
}

const struct tool tool_delete_template = {
	.name = "delete_template",
	.group = GROUP_COPIES,
	.help = "Delete a template, or every build of that name. Sandboxes made from it stay.",
	.result = "`templateName`, `deleted`, which is false if there was none.",
	.effect = EFFECT_DESTROYS,
	.workflow = true,
	.params = &template_params,
	.run = delete_template_run,
};
