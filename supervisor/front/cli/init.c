/* `pgsandbox init` is prepare_for_repo with detect, and a report for a person. */
#include "ipc/args/repo.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/tools/tools.h"

static void show_detected(const json_object *detected)
{
	const json_object *values = get_typed(detected, "values", json_type_object);
	const json_object *reasons = get(detected, "reasons");

	if (!values)
		return;
	console_print("Found %s.\n\n", get_string(detected, "migrator"));
	json_object_object_foreach(values, key, value) {
		console_print("  %-20s %s%s\n", key, json_text(value),
			      json_has_string(get(detected, "kept"), key)
				      ? " (not stored: yours is kept)"
				      : "");
	}
	console_print("\nWhy:\n");
	for (size_t i = 0; i < json_count(reasons); i++)
		console_print("  %s\n", json_string_at(reasons, i));
	console_print("\n");
}

static bool prepare_on_server(struct call *c, const char *repo_path)
{
	put_bool(c->input, "detect", true);
	put_string(c->input, "repoPath", repo_path);
	return tool_call(c, &tool_prepare_for_repo, c->input);
}

static bool init_run(const struct invocation *in)
{
	struct call *c = in->call;
	struct prepare_args args = *(const struct prepare_args *)in->args;

	args.detect = true;
	args.repo_path = args.repo_path ? args.repo_path : ".";
	c->args = &args;
	const bool ok = launch_limits.is_client ? prepare_on_server(c, args.repo_path)
						: tool_prepare_for_repo.run(c);
	const json_object *result = c->task.result;

	c->args = in->args;
	if (!ok || in->json)
		return ok;
	show_detected(get(result, "detected"));
	if (get(result, "postgresVersion"))
		console_print("The repository uses Postgres %s (%s).\n",
			      get_string(result, "postgresVersion"),
			      get_string(result, "postgresVersionSource"));
	console_print("%s Nothing was run. Next:\n  pgsandbox with-database --migrated -- YOUR "
		      "TEST COMMAND\n",
		      c->summary);
	return true;
}

const struct command command_init = {
	.name = "init",
	.help = "Recognise the repository's migrator, and write .pgsandbox/project.json. Shows "
		"what it found and why, runs nothing, and replaces only the values that you pass.",
	.params = &init_params,
	.has_envelope = true,
	.run = init_run,
};
