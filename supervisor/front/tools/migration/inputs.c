#include "supervisor/front/tools/migration/inputs.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/migration_file.h"
#include "supervisor/front/tools/commands.h"

static bool check_codes(struct task *t, const json_object *ignore)
{
	for (size_t i = 0; i < json_count(ignore); i++) {
		const char *code = json_string_at(ignore, i);
		struct nearest nearest = { 0 };

		if (text_in(code, finding_codes) || text_in(code, gap_codes))
			continue;
		for (const char *const *known = finding_codes; *known; known++)
			text_nearest(&nearest, code, *known);
		for (const char *const *known = gap_codes; *known; known++)
			text_nearest(&nearest, code, *known);
		task_set_error(t, E_INVALID_ARGUMENTS, "ignore: there is no code \"%.80s\"",
			       text_shown_name(code));
		return strchr(code, ',') ? with_hint(t, "Give each code by itself.")
					 : with_hint(t, "Did you mean %s?", nearest.name);
	}
	return true;
}

/* Beside a sandbox or a template, `base` only says which migrations are the branch's own. */
static bool check_start(struct task *t, const struct migration_args *args)
{
	const int given = selector_names_sandbox(&args->run.selector) + !!args->template_name +
			  args->run.migrated;

	if (given > 1 || (args->base ? args->run.migrated : given == 0))
		return fail(t, E_INVALID_ARGUMENTS,
			    "give one starting point: databaseId, databaseName, templateName, "
			    "migrated or base") ||
		       with_hint(t, "It is a sandbox or a template with the schema as it is before "
				    "the migration, and some rows.");
	if (args->base && !args->run.repo_path)
		return fail(t, E_INVALID_ARGUMENTS, "base needs repoPath") ||
		       with_hint(t, "Pass the repository that has the migrations.");
	return !args->base || !args->down_sql || args->sql || args->run.command.items ||
	       fail(t, E_INVALID_ARGUMENTS, "with base, downSql needs sql or command") ||
	       with_hint(t, "Leave it out: each new file's own way back is found.");
}

bool migration_check_inputs(struct task *t, struct migration_args *args)
{
	const json_object *command = args->run.command.items, *down = args->down_command.items;

	/* Blank SQL is absent only beside a command, or an empty file would run the stored one. */
	if (command && (text_blank(args->sql) || text_equal(args->sql, "null")))
		args->sql = NULL;
	if (!check_start(t, args))
		return false;
	if (args->run.migrated && !args->sql && !command)
		return fail(t, E_INVALID_ARGUMENTS,
			    "with migrated the stored migrations have already run, so none is left "
			    "to check") ||
		       with_hint(t,
				 "Pass the new migration as sql. If it is among the repository's "
				 "files, pass base in place of migrated.");
	if (args->sql ? command != NULL : !command && !args->run.repo_path)
		return fail(t, E_INVALID_ARGUMENTS, "give either sql, or command with repoPath");
	if (args->sql && text_blank(args->sql))
		return fail(t, E_INVALID_ARGUMENTS, "sql is empty");
	if (args->down_sql && down)
		return fail(t, E_INVALID_ARGUMENTS, "give either downSql or downCommand");
	if ((command || down) && !args->run.repo_path)
		return fail(t, E_INVALID_ARGUMENTS, "a command needs repoPath") ||
		       with_hint(t, "Pass the directory that it is to run in.");
	return check_codes(t, args->ignore.items);
}

/* Only a finding, since some projects run such files with a program of their own. */
static void add_cut(const struct migration_check *check, const char *key,
		    const struct migration_file *file)
{
	json_object *finding = finding_add(
		check->evidence.findings, F_STATEMENT_CUT, NULL, 0,
		task_printf(
			&check->c->task,
			"%s would cut a statement in two at the semicolon that ends line %zu of "
			"%s. Put it between StatementBegin and StatementEnd.",
			file->migrator, file->cut_line, key));

	put_string(finding, "evidence", "inferred");
	/* init stores a command wherever it finds that migrator. */
	if (check->branch.file && !check->project.migration_command)
		put_string(finding, "severity", "note");
}

/* Parses `sql`, the input named `key`, as a migration file, and checks its markers. */
static bool read_script(const struct migration_check *check, const char *key, const char *sql,
			struct migration_file *file)
{
	struct task *t = &check->c->task;

	*file = migration_file_read(t, sql ? sql : "", sql ? strlen(sql) : 0);
	if (file->flaw)
		return fail(t, E_MIGRATION_FILE, "%s is a %s file, and its %s", key, file->migrator,
			    file->flaw) ||
		       with_hint(t, "Mend the file, or run %s itself, as the command.",
				 file->migrator);
	if (file->cut_line > 0)
		add_cut(check, key, file);
	if (get(check->c->input, "transaction") && file->count > 0 &&
	    file->parts[0].mode != TRANSACTION_UNSTATED)
		task_warn(t, "transaction does not apply to %s: a %s file's markers decide that.",
			  key, file->migrator);
	return true;
}

bool migration_read_scripts(struct migration_check *check)
{
	struct migration_args *args = &check->args;
	struct task *t = &check->c->task;
	struct migration_file up, down;

	if (!read_script(check, check->branch.file ? "the file" : "sql", args->sql, &up) ||
	    !read_script(check, check->branch.file ? "its down file" : "downSql", args->down_sql,
			 &down))
		return false;
	if (down.migrator && down.down_line == 0)
		return fail(t, E_MIGRATION_FILE,
			    "downSql is a %s file with no statement in a Down half",
			    down.migrator) ||
		       with_hint(t, "Give downSql as plain SQL, or leave it out.");
	if (up.down_line > 0 && !args->down_sql && !args->down_command.items)
		args->down_sql = args->sql;
	return true;
}

bool migration_prepare_commands(struct migration_check *check)
{
	struct command_args *run = &check->args.run;
	struct command_args down = *run;

	run->output = (struct output_options){ .strip_ansi = true,
					       .stdout_limit = MAX_OUTPUT_BYTES,
					       .stderr_limit = MAX_OUTPUT_BYTES };
	run->keeps_repo = true;
	down.command = check->args.down_command;
	return (!down.command.items ||
		commands_prepare(check->c, &down, PURPOSE_MIGRATE, &check->project)) &&
	       (check->args.sql || check->branch.files ||
		(run->command.items =
			 commands_prepare(check->c, run, PURPOSE_MIGRATE, &check->project)));
}
