/* Starts a migrator as the project's package manager would, in a way that downloads nothing. */
#include <string.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/repo/detect/detection.h"

/* For each toolchain, the first row applies whose file is at or above the command's folder. */
static const struct launcher {
	enum toolchain toolchain;
	const char *file;	/* NULL for the toolchain's default */
	const char *program;	/* "./" begins a path that is relative to that file's folder */
	const char *run_script; /* runs a script of package.json */
} launchers[] = {
	{ TOOLCHAIN_PYTHON, "uv.lock", "uv run --no-sync python" },
	{ TOOLCHAIN_PYTHON, "poetry.lock", "poetry run python" },
	{ TOOLCHAIN_PYTHON, "pdm.lock", "pdm run python" },
	{ TOOLCHAIN_PYTHON, "Pipfile.lock", "pipenv run python" },
	{ TOOLCHAIN_PYTHON, ".venv/pyvenv.cfg", "./.venv/bin/python" },
	{ TOOLCHAIN_PYTHON, "venv/pyvenv.cfg", "./venv/bin/python" },
	{ TOOLCHAIN_PYTHON, NULL, "python3" },
	{ TOOLCHAIN_NODE, "pnpm-lock.yaml", "pnpm exec", "pnpm run" },
	{ TOOLCHAIN_NODE, "yarn.lock", "yarn run", "yarn run" },
	{ TOOLCHAIN_NODE, "bun.lock", "bun run", "bun run" },
	{ TOOLCHAIN_NODE, "bun.lockb", "bun run", "bun run" },
	{ TOOLCHAIN_NODE, NULL, "npx --no-install", "npm run" },
	{ TOOLCHAIN_RUBY, "bin/rails", "./bin/rails" },
	{ TOOLCHAIN_RUBY, NULL, "bundle exec rake" },
	{ TOOLCHAIN_MAVEN, "mvnw", "./mvnw" },
	{ TOOLCHAIN_MAVEN, NULL, "mvn" },
	{ TOOLCHAIN_GRADLE, "gradlew", "./gradlew" },
	{ TOOLCHAIN_GRADLE, NULL, "gradle" },
};

/* A new version of a dependency can bring migrations of its own, or write other SQL. */
static const struct {
	enum toolchain toolchain;
	const char *names;
} lock_files[] = {
	{ TOOLCHAIN_PYTHON,
	  "uv.lock poetry.lock pdm.lock Pipfile.lock requirements.txt requirements" },
	{ TOOLCHAIN_NODE, "pnpm-lock.yaml yarn.lock bun.lock bun.lockb package-lock.json" },
	{ TOOLCHAIN_RUBY, "Gemfile.lock" },
};

static const struct launcher *find_launcher(const struct detection *d, const char **dir)
{
	for (size_t i = 0; i < COUNT_OF(launchers); i++)
		if (launchers[i].toolchain == d->toolchain &&
		    (!launchers[i].file || (*dir = detect_above(d, launchers[i].file))))
			return &launchers[i];
	return NULL;
}

/* Whether go.mod has a tool directive for the program, as Go 1.24 allows. */
static bool is_go_tool(const struct detection *d, const char *program)
{
	const char *text = detect_read(d->task, d->repo, detect_path(d, ".", "go.mod"));
	const char *tools = strstr(text, "\ntool ");

	return tools && strstr(tools, task_printf(d->task, "/cmd/%s", program));
}

/* Replaces a placeholder, which can only end a word. */
static const char *fill(const struct detection *d, const char *word)
{
	const char *brace = strchr(word, '{');

	if (!brace)
		return word;
	const char *path = detect_relative(
		d, text_equal(brace, "{marker}") ? d->marker : json_string_at(d->folders, 0));

	return task_printf(d->task, "%.*s%s%s", (int)(brace - word), word,
			   path[0] == '-' ? "./" : "", path);
}

static void push_words(const struct detection *d, json_object *command, const char *words)
{
	for (const char **word = detect_words(d->task, words); *word; word++)
		push_string(command, fill(d, *word));
}

json_object *toolchain_command(const struct detection *d, const char *words)
{
	json_object *command = task_array(d->task);
	const char *dir = NULL;
	const struct launcher *launcher = find_launcher(d, &dir);

	if (launcher && dir && text_starts(launcher->program, "./")) {
		const char *path = detect_relative(
			d, repo_join(d->task, text_equal(dir, ".") ? "" : dir, launcher->program));

		push_string(command, strchr(path, '/') ? path : path_join(d->task, ".", path));
	} else if (launcher) {
		push_words(d, command, launcher->program);
	} else if (d->toolchain == TOOLCHAIN_GO && is_go_tool(d, detect_words(d->task, words)[0])) {
		push_words(d, command, "go tool");
	}
	push_words(d, command, words);
	return command;
}

static json_object *script_command(const struct detection *d, const struct launcher *launcher)
{
	json_object *command = task_array(d->task);

	push_words(d, command, launcher->run_script);
	push_string(command, d->script);
	push_words(d, command, d->command);
	return command;
}

void toolchain_set_command(const struct detection *d)
{
	const char *dir = NULL;
	const struct launcher *launcher = find_launcher(d, &dir);

	put(d->values, "migrationCommand",
	    json_object_get(launcher && d->script ? script_command(d, launcher)
						  : toolchain_command(d, d->command)));
	if (launcher && dir)
		detect_explain(d, "migrationCommand: the project has %s.",
			       detect_path(d, dir, launcher->file));
	if (!text_equal(d->directory, "."))
		put_string(d->values, "commandDirectory", d->directory);
	for (size_t i = 0; i < COUNT_OF(lock_files); i++) {
		if (lock_files[i].toolchain != d->toolchain)
			continue;
		for (const char **name = detect_words(d->task, lock_files[i].names); *name; name++)
			if ((dir = detect_above(d, *name)))
				detect_add_path(d, detect_path(d, dir, *name));
	}
}
