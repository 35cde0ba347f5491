#include "supervisor/front/tools/migration/base.h"

#include <fnmatch.h>
#include <string.h>

#include "ipc/args/template.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/sql/file_order.h"
#include "ipc/sql/migration_file.h"
#include "supervisor/front/client/base_export.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/migration/changes.h"

#define MAX_NEW_BYTES MIB(64)

/* What is known while the two trees are compared. */
struct survey {
	struct migration_check *check;
	struct base_export export;
	struct project *base;
	const json_object *before, *after; /* the inventories */
	struct changes changes;
};

static const json_object *list_inventory(struct call *c, const struct project *project)
{
	struct task *t = &c->task;
	struct link *files = project_open_files(c, project->path);
	json_object *request = task_object(t);

	if (!files)
		return NULL;
	push_all(put_array(request, "paths"), project->migration_paths);
	push_all(put_array(request, "mentioned"), migrator_mentioned_paths(t, project));
	const json_object *inventory = project_ask_files(c, files, VERB_LIST_INVENTORY, request);

	link_close(files);
	return inventory;
}

/*
 * The base is built by the branch's project.json, which it may not have yet. Only if it lacks one
 * of those paths, as when the branch has moved the migrations, are its own commands taken.
 */
static bool read_base(struct survey *s)
{
	struct call *c = s->check->c;
	struct project *base = s->base, own;

	*base = s->check->project;
	base->path = s->export.path;
	if (!(s->before = list_inventory(c, base)))
		return false;
	if (json_count(get(s->before, "paths")) < json_count(base->migration_paths)) {
		if (!base_export_rest(c, &s->export) || !project_read(c, base->path, &own))
			return false;
		if (json_count(own.migration_paths) > 0) {
			base->migration_paths = own.migration_paths;
			base->migration_command = own.migration_command;
			base->seed_command = own.seed_command;
			base->command_directory = own.command_directory;
			base->env = own.env;
		}
		s->before = list_inventory(c, base);
	}
	base->migration_paths = get_typed(s->before, "paths", json_type_array);
	return s->before != NULL;
}

/* A path that neither side has is misspelt, and would make every branch pass. */
static bool check_paths(const struct survey *s)
{
	const struct project *project = &s->check->project;
	struct task *t = &s->check->c->task;

	for (size_t i = 0; i < json_count(project->migration_paths); i++) {
		const char *path = json_string_at(project->migration_paths, i);

		if (!json_has_string(get(s->after, "paths"), path) &&
		    !json_has_string(get(s->before, "paths"), path))
			return fail(t, E_INVALID_PROJECT_CONFIG,
				    "migrationPaths names %s, which %s lacks", path, project->path);
	}
	return true;
}

/* The base tree shows a submodule as it is now, so no change within one would be seen. */
static bool check_submodules(const struct survey *s)
{
	struct task *t = &s->check->c->task;

	json_object_object_foreach(get(s->after, "all"), name, file) {
		const char *submodule = path_within_any(name, s->export.submodules);

		(void)file;
		if (submodule)
			return fail(t, E_BASE_UNAVAILABLE, "%s is in the submodule %s", name,
				    submodule) ||
			       with_hint(t,
					 "Run the check in that submodule, against its own base.");
	}
	return true;
}

static const char *from_top(const struct survey *s, const char *name)
{
	return name ? task_printf(&s->check->c->task, "%s%s", s->export.prefix, name) : NULL;
}

static void report_altered(const struct survey *s, const json_object *altered)
{
	struct task *t = &s->check->c->task;
	const char *file = from_top(s, get_string(altered, "file")),
		   *renamed = from_top(s, get_string(altered, "renamedTo"));
	const char *what = renamed ? task_printf(t,
						 "renames it to %s. A database that has run it "
						 "may run it again",
						 renamed)
			   : get_bool(altered, "removed")
				   ? "removes it. A database that has run it keeps its effects"
				   : "edits it. A database that has run it will not get the edit";

	put_string(
		finding_add(s->check->evidence.findings, F_MERGED_MIGRATION_CHANGED, NULL, 0,
			    task_printf(t,
					"%s is already in %s, and this branch %s. Restore it, and "
					"put any change in a new migration.",
					file, s->check->args.base, what)),
		"file", file);
}

static bool is_listed(const json_object *paths, const char *name)
{
	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i);

		path = path && text_starts(path, "./") ? path + 2 : path;
		if (path && (fnmatch(path, name, FNM_LEADING_DIR) == 0 || text_equal(path, ".") ||
			     (path[0] && path[strlen(path) - 1] == '/' && text_starts(name, path))))
			return true;
	}
	return false;
}

static void warn_if_behind(const struct survey *s)
{
	for (size_t i = 0; i < json_count(s->export.added_since); i++) {
		const char *name = json_string_at(s->export.added_since, i);

		if (!name || !changes_looks_like_migration(name) ||
		    !is_listed(s->base->migration_paths, name))
			continue;
		task_warn(&s->check->c->task,
			  "%s has migrations that this branch lacks, such as %s. The check starts "
			  "without them; merge or rebase to include them.",
			  s->check->args.base, from_top(s, name));
		return;
	}
}

/* Returns whether only its migrator can run a script, as when it has variables to fill in. */
static bool needs_expanding(struct task *t, const char *sql)
{
	return strstr(sql, "${") || strstr(sql, "{{") || sql[0] == '\\' || strstr(sql, "\n\\") ||
	       migration_file_read(t, sql, strlen(sql)).flaw;
}

/* Adds a file to check->new_files. Only a .sql file can be read. */
static bool read_file(struct survey *s, struct link *files, const char *name, size_t *total)
{
	struct call *c = s->check->c;
	struct task *t = &c->task;
	json_object *request = task_object(t);
	const char *sql = NULL;

	push_string(put_array(request, "paths"), name);
	if (file_order_is_sql(name) &&
	    !(sql = get_string(project_ask_files(c, files, VERB_READ_MIGRATION, request), "sql")))
		return fail(t, E_WORKER_FAILED, "the repo worker gave no text");
	put_string(s->check->new_files, from_top(s, name), sql);
	s->changes.needs_migrator |=
		sql && s->check->project.migration_command && needs_expanding(t, sql);
	return (*total += sql ? strlen(sql) : 0) <= MAX_NEW_BYTES ||
	       fail(t, E_MIGRATION_FILE, "the branch's migrations take over 64 MiB") ||
	       with_hint(t, "Name a later commit as base.");
}

/* Reads the new migrations, and names them from the top of the checkout. */
static bool read_added(struct survey *s)
{
	static const char *const keys[] = { "file", "downFile" };
	struct link *files = project_open_files(s->check->c, s->check->project.path);
	size_t total = 0;

	for (size_t i = 0; files && i < json_count(s->changes.added); i++) {
		json_object *entry = json_at(s->changes.added, i);

		for (size_t k = 0; k < COUNT_OF(keys); k++) {
			const char *name = get_string(entry, keys[k]);

			if (name && !read_file(s, files, name, &total))
				return false;
			put_string(entry, keys[k], from_top(s, name));
		}
	}
	if (files && s->changes.needs_migrator) {
		/* A migration that is code may run these, and findings can then point into them. */
		json_object_object_foreach(get(s->after, "all"), name, file) {
			if (get_bool(file, "inFolder") && file_order_is_sql(name) &&
			    !get(get(s->before, "all"), name) &&
			    !get(s->check->new_files, from_top(s, name)) &&
			    !read_file(s, files, name, &total))
				return false;
		}
	}
	if (files)
		link_close(files);
	return files != NULL;
}

/* Decides between the new files in turn, the migrator's command, and nothing at all. */
static bool choose_work(struct survey *s)
{
	struct migration_check *check = s->check;
	const struct migration_args *args = &check->args;
	struct task *t = &check->c->task;

	for (size_t i = 0; i < json_count(s->changes.altered); i++)
		report_altered(s, json_at(s->changes.altered, i));
	if (!read_added(s))
		return false;
	const bool has_new = json_count(s->changes.added) > 0;

	if (has_new)
		warn_if_behind(s);
	if (has_new && check->branch.base_is_empty)
		task_warn(t, "%s has no migration in migrationPaths, so every table is new.",
			  args->base);
	if (!s->changes.needs_migrator && !args->run.command.items &&
	    !(has_new && args->down_command.items))
		check->branch.files = s->changes.added;
	check->branch.may_be_idle = !has_new;
	return true;
}

static bool may_run_in_base(const struct survey *s)
{
	const struct migration_check *check = s->check;

	return (!check->branch.files || json_count(check->branch.files) > 0) &&
	       (s->base->migration_command || s->base->seed_command ||
		check->args.app_command.items || check->project.checks.app_command.items);
}

bool migration_open_base(struct migration_check *check)
{
	const struct migration_args *args = &check->args;
	struct call *c = check->c;
	struct task *t = &c->task;

	if (!args->base)
		return true;
	struct survey s = { check, .base = task_alloc(t, 1, sizeof(*s.base)) };

	if (!project_read(c, args->run.repo_path, &check->project) ||
	    !project_infer_version(c, &check->project))
		return false;
	if (json_count(check->project.migration_paths) == 0)
		return template_refuse_without_paths(t, "base", &check->project);
	if (!base_export(c, &check->project, args->base, args->run.timeout_seconds, &s.export) ||
	    !(s.after = list_inventory(c, &check->project)))
		return false;
	if (!get_typed(s.after, "all", json_type_object))
		return fail(t, E_WORKER_FAILED, "the repo worker listed no files");
	if (!check_submodules(&s))
		return false;
	if (!read_base(&s)) {
		task_add_context(t, "at %s", args->base);
		return false;
	}
	json_object *result = put_object(t->result, "base");

	put_string(result, "ref", args->base);
	put_string(result, "commit", s.export.commit);
	check->base_project = s.base;
	check->new_files = task_object(t);
	s.changes = changes_find(t, s.before, s.after, check->project.migration_command != NULL);
	check->branch.base_is_empty =
		json_count(s.base->migration_paths) == 0 ||
		(!s.changes.has_merged &&
		 !(s.base->migration_command &&
		   (s.changes.needs_migrator || json_count(s.changes.added) == 0)));
	return check_paths(&s) && (args->sql || choose_work(&s)) &&
	       (!may_run_in_base(&s) || base_export_rest(c, &s.export));
}

const char *migration_base_template(struct migration_check *check)
{
	struct task *t = &check->c->task;
	struct target *target = &check->args.run.selector.target;
	const struct project *base = check->base_project;
	struct template_recipe recipe = { MIGRATED_TEMPLATE };
	const bool may_choose = !target->postgres_version && !target->profile;

	if (may_choose)
		target->postgres_version = check->project.postgres_version;
	if (!check->branch.base_is_empty && !template_recipe_of_project(t, base, &recipe))
		return NULL;
	recipe.checkout = check->project.path;
	const char *id = migrated_build(check->c, base, &recipe, &check->args.run.selector);

	if (t->error.code == E_SPAWN_FAILED && check->branch.files)
		task_default_hint(
			t, "Install the migrator. Or remove migrationCommand from " PROJECT_PATH
			   ", and pgsandbox applies the .sql files itself.");
	if (may_choose && check->project.postgres_version &&
	    (t->error.code == E_VERSION_UNAVAILABLE || t->error.code == E_VERSION_MISMATCH ||
	     t->error.code == E_LOCAL_POSTGRES_UNAVAILABLE))
		task_extend_error(t,
				  "The repository asks for Postgres %s, in %s. Pass profile or "
				  "postgresVersion to choose another.",
				  check->project.postgres_version, check->project.version_source);
	if (!id && t->error.code != E_CANCELLED)
		task_add_context(t, "building the template of %s", check->args.base);
	return id;
}
