/*
 * check_migration runs a migration on a throwaway copy, and then perhaps its rollback and the
 * migration again. A separate SQL session, the baseline, reads the copy first and compares it after
 * each run.
 */
#include <inttypes.h>
#include <string.h>

#include "ipc/args/template.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "ipc/sql/migration_file.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/commands.h"
#include "supervisor/front/tools/migrated.h"
#include "supervisor/front/tools/migration_report.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/migration.h"

enum {
	MAX_CAUSE_BYTES = 500
};

struct migration_check {
	struct call *c;
	struct migration_args args; /* its selector becomes the copy's */
	struct project project;
	struct sql_session *baseline;
	struct buf trace; /* passed between the baseline session and the session that runs SQL */
	struct evidence evidence;
};

/* One run of the migration or of its rollback: either SQL or a command. */
struct run {
	const char *sql;
	json_object *command;
	enum verb compare_verb;
	enum finding_code code;
	const char *subject; /* the run's name at the start of a sentence */
	const char *name;    /* its name within a sentence */
	/* The outcome: */
	json_object *failure; /* or NULL */
	json_object *output;  /* of a command */
};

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

static bool check_inputs(struct task *t, struct migration_args *args)
{
	const json_object *command = args->run.command.items, *down = args->down_command.items;

	/* Blank SQL is absent only beside a command, or an empty file would run the stored one. */
	if (command && (text_blank(args->sql) || text_equal(args->sql, "null")))
		args->sql = NULL;
	if (selector_names_sandbox(&args->run.selector) + !!args->template_name +
		    args->run.migrated !=
	    1)
		return fail(t, E_INVALID_ARGUMENTS,
			    "give one starting point: databaseId, databaseName, templateName or "
			    "migrated") ||
		       with_hint(t, "It is a sandbox or a template with the schema as it is before "
				    "the migration, and some rows.");
	if (args->run.migrated && !args->sql && !command)
		return fail(t, E_INVALID_ARGUMENTS,
			    "with migrated the stored migrations have already run, so none is left "
			    "to check") ||
		       with_hint(t,
				 "Pass the new migration as sql. If it is among the repository's "
				 "files, pass a worktree of the base branch as repoPath.");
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
	/* Only a finding, since some projects run such files with a program of their own. */
	if (file->cut_line > 0)
		put_string(finding_add(check->evidence.findings, F_STATEMENT_CUT, NULL, 0,
				       task_printf(t,
						   "%s would cut a statement in two at the "
						   "semicolon that ends line %zu of %s. Put it "
						   "between StatementBegin and StatementEnd.",
						   file->migrator, file->cut_line, key)),
			   "evidence", "inferred");
	if (get(check->c->input, "transaction") && file->count > 0 &&
	    file->parts[0].mode != TRANSACTION_UNSTATED)
		task_warn(t, "transaction does not apply to %s: a %s file's markers decide that.",
			  key, file->migrator);
	return true;
}

/* Checks both scripts. The Down half of a migrator's file is the rollback, unless one is given. */
static bool read_scripts(struct migration_check *check)
{
	struct migration_args *args = &check->args;
	struct task *t = &check->c->task;
	struct migration_file up, down;

	if (!read_script(check, "sql", args->sql, &up) ||
	    !read_script(check, "downSql", args->down_sql, &down))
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

static bool prepare_commands(struct migration_check *check)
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
	       (check->args.sql || (run->command.items = commands_prepare(
					    check->c, run, PURPOSE_MIGRATE, &check->project)));
}

/* Names the failed step in the error, and replaces hints that assume the caller's own SQL. */
static void explain_step(const struct migration_check *check, const char *doing, const char *what)
{
	static const char less[] = "Check fewer migrations at once, or start from fewer tables.";
	static const char *const hints[E_COUNT] = {
		[E_STATEMENT_TIMEOUT] =
			"Raise timeoutSeconds, up to 600, or start from fewer rows.",
		[E_RESULT_TOO_LARGE] = less,
		[E_WORKER_FAILED] = less,
		[E_CONNECTION_FAILED] =
			"Check the server, and that the migration ends no other sessions.",
		[E_AUTH_FAILED] = "The migration must not change its own role's password.",
	};
	struct task *t = &check->c->task;
	const enum error_code code = t->error.code;

	if (code == E_CANCELLED || code == E_INVALID_ARGUMENTS)
		return;
	task_add_context(t, "%s %s", doing, what);
	if (code == E_WORKER_FAILED)
		task_default_hint(t, hints[code]);
	else if (hints[code])
		task_set_hint(t, "%s", hints[code]);
}

/* Sends a request along with the trace, and collects the reply's trace, findings and gaps. */
static json_object *ask(struct migration_check *check, struct sql_session *session, enum verb verb,
			json_object *body)
{
	AUTO_BUF struct buf trace = check->trace;

	check->trace = (struct buf){ 0 };
	json_object *result =
		sql_session_ask(check->c, session, &(struct frame){ verb, body, trace },
				check->args.run.timeout_seconds, &check->trace);

	call_release_reply(check->c);
	push_all(check->evidence.findings, get(result, "findings"));
	push_all(check->evidence.gaps, get(result, "notChecked"));
	return result;
}

static const char *out_of_time(const struct migration_check *check)
{
	return task_printf(&check->c->task, "it ran out of time after %" PRId64 " s, and was ended",
			   check->args.run.timeout_seconds);
}

static bool run_sql(struct migration_check *check, struct run *run)
{
	struct sql_session *session = sql_session_open(check->c, &check->args.run.selector);
	json_object *request = task_object(&check->c->task);

	if (!session)
		return false;
	put_string(request, "sql", run->sql);
	put_bool(request, "transaction", check->args.transaction);
	put_bool(request, "transactionGiven", get(check->c->input, "transaction") != NULL);
	put_bool(request, "wayBack", run->compare_verb == VERB_BASELINE_DOWN);
	const json_object *result = ask(check, session, VERB_MIGRATE, request);

	link_close(&session->link);
	if (get_bool(result, "leftTransaction") && run->compare_verb != VERB_BASELINE_AGAIN)
		gap_add(check->evidence.gaps, GAP_TRANSACTION, NULL, false,
			task_printf(&check->c->task,
				    "%s has a statement that refuses a transaction, and ran "
				    "outside one. If your migrator opens one, pass transaction: "
				    "true.",
				    run->subject));
	run->failure = get_typed(result, "failure", json_type_object);
	if (get_bool(run->failure, "timedOut"))
		put_string(run->failure, "message", out_of_time(check));
	return result != NULL;
}

/* Returns the first line of a command's output that names an error, or else the last line. */
static const char *find_cause(struct task *t, const json_object *output)
{
	const char *stream = text_blank(get_string(output, "stderr")) ? "stdout" : "stderr";
	const char *text = text_blank(get_string(output, stream))
				   ? "it printed nothing"
				   : text_trim(task_strdup(t, get_string(output, stream)));
	const char *line = strcasestr(text, "error:");

	for (line = line ? line : text + strlen(text); line > text && line[-1] != '\n';)
		line--;
	return task_printf(t, "%.*s", (int)utf8_cut(line, strcspn(line, "\n"), MAX_CAUSE_BYTES),
			   line);
}

/* Moves a command's replacedFiles to the check's result, which lists those of every run. */
static void collect_replaced(struct task *t, json_object *output)
{
	json_object *replaced = get(output, "replacedFiles"),
		    *all = get(t->result, "replacedFiles");

	if (!replaced)
		return;
	push(all ? all : put_array(t->result, "replacedFiles"), json_object_get(replaced));
	json_object_object_del(output, "replacedFiles");
}

static bool run_command(struct migration_check *check, struct run *run)
{
	struct task *t = &check->c->task;
	const char *advice = NULL;
	json_object *output =
		commands_run(check->c, &check->args.run, &check->project, run->command, &advice);

	if (!output)
		return false;
	run->output = output;
	collect_replaced(t, output);
	json_object_object_del(output, "databaseId");
	json_object_object_del(output, "databaseName");
	if (commands_passed(output))
		return true;
	if (get(output, "revertedFiles") ||
	    (!get_bool(output, "timedOut") && call_cancelled(check->c)))
		return commands_fail(check->c, &check->args.run, PURPOSE_MIGRATE, output, advice);
	run->failure = task_object(t);
	put_string(run->failure, "message",
		   get_bool(output, "timedOut")
			   ? out_of_time(check)
			   : task_printf(t, "the command %s: %s", commands_describe_exit(t, output),
					 find_cause(t, output)));
	return true;
}

static void add_failure(const struct migration_check *check, const struct run *run,
			const json_object *comparison)
{
	const bool is_first = run->code == F_MIGRATION_FAILED;
	const char *sql = get_string(run->failure, "sql"),
		   *cause = get_string(run->failure, "message");
	json_object *finding = finding_add(
		check->evidence.findings, run->code, NULL,
		is_first ? get_int(run->failure, "statementIndex") : 0,
		task_printf(&check->c->task, "%s failed: %s", run->subject, cause ? cause : ""));

	put_string(finding, "sql", sql ? sql : get_string(comparison, "unfinished"));
	put_string(finding, "sqlstate", get_string(run->failure, "sqlstate"));
	if (run->output && !is_first)
		put(finding, "command", json_object_get(run->output));
	gap_add(check->evidence.gaps, GAP_NOT_REACHED, NULL, true,
		task_printf(&check->c->task,
			    "What comes after the failure of %s was neither run nor compared.",
			    run->name));
}

/* Does one run and returns the baseline's comparison. A failed run is a finding, not an error. */
static const json_object *run_and_compare(struct migration_check *check, struct run *run)
{
	json_object *request = task_object(&check->c->task);

	if (!(run->sql ? run_sql(check, run) : run_command(check, run))) {
		explain_step(check, "during", run->name);
		return NULL;
	}
	if (!call_check_not_cancelled(check->c))
		return NULL;
	put_bool(request, "failed", run->failure != NULL);
	const json_object *comparison = ask(check, check->baseline, run->compare_verb, request);

	if (!comparison) {
		explain_step(check, "comparing after", run->name);
	} else if (run->failure) {
		add_failure(check, run, comparison);
	} else if (!run->sql && get_bool(comparison, "nobodyConnected")) {
		/* The command may have migrated another database, so run no further one. */
		task_set_error(&check->c->task, E_COMMAND_NOT_CONNECTED,
			       "the command of %s succeeded, but never connected to the copy; its "
			       "output: %s",
			       run->name, find_cause(&check->c->task, run->output));
		return NULL;
	}
	return comparison;
}

static bool roll_back_and_reapply(struct migration_check *check)
{
	const struct migration_args *args = &check->args;
	struct run down = { args->down_sql,    args->down_command.items, VERB_BASELINE_DOWN,
			    F_ROLLBACK_FAILED, "The way back",		 "the way back" };
	struct run again = { args->sql,	       args->run.command.items, VERB_BASELINE_AGAIN,
			     F_REAPPLY_FAILED, "The second run",	"the second run" };
	const json_object *rolled_back = run_and_compare(check, &down);
	const json_object *reapplied =
		rolled_back && !down.failure ? run_and_compare(check, &again) : NULL;
	json_object *rollback = check->evidence.rollback = task_object(&check->c->task);

	put_bool(rollback, "schemaRestored", get_bool(rolled_back, "schemaRestored"));
	put_bool(rollback, "dataRestored", get_bool(rolled_back, "dataRestored"));
	put_bool(rollback, "reapplied", get_bool(reapplied, "reapplied"));
	put_bool(rollback, "columnOrderChanged", get_bool(rolled_back, "columnOrderChanged"));
	push_all(put_array(rollback, "extraRows"), get(rolled_back, "extraRows"));
	return check->c->task.error.code == E_NONE;
}

static bool open_baseline(struct migration_check *check)
{
	json_object *request = task_object(&check->c->task);

	put_string(request, "timeZone", check->args.time_zone);
	put(request, "bookkeepingTables", json_object_get(check->args.bookkeeping.items));
	put_bool(request, "observed", check->args.observed);
	put_bool(request, "hasCommand", !check->args.sql || check->args.down_command.items);
	if (!(check->baseline = sql_session_open(check->c, &check->args.run.selector)) ||
	    !(check->evidence.start = ask(check, check->baseline, VERB_BASELINE_START, request))) {
		explain_step(check, "reading", "the starting point's copy");
		return false;
	}
	if (check->args.observed)
		gap_add(check->evidence.gaps, GAP_COMMAND_STATEMENTS, NULL, false,
			"Of a command's statements only DDL has its text, and a lock shows only in "
			"a transaction that writes and commits.");
	else if (!check->args.sql)
		gap_add(check->evidence.gaps, GAP_NO_SUPERUSER, NULL, true,
			"Watching a command takes a superuser admin, so its statements, locks and "
			"scans were not seen. Pass the migration as sql, or use the managed "
			"cluster.");
	return true;
}

static bool run_all(struct migration_check *check)
{
	const struct migration_args *args = &check->args;
	struct run up = { args->sql,	      args->run.command.items, VERB_BASELINE_UP,
			  F_MIGRATION_FAILED, "The migration",	       "the migration" };

	if (!open_baseline(check) || !(check->evidence.up = run_and_compare(check, &up)))
		return false;
	check->evidence.command = up.output;
	if (up.failure)
		return true;
	if (args->down_sql || args->down_command.items)
		return roll_back_and_reapply(check);
	gap_add(check->evidence.gaps, GAP_ROLLBACK, NULL, false,
		"No way back was given. Pass downSql or downCommand.");
	return true;
}

static bool make_copy(struct migration_check *check, struct link *owner)
{
	struct task *t = &check->c->task;
	const char *template = NULL;

	if (!selector_names_sandbox(&check->args.run.selector) &&
	    !(template = migrated_template(check->c, &check->args.run.selector)))
		return false;
	json_object *request = selector_to_json(t, &check->args.run.selector);

	if (template && template_id_is_built(template))
		put_string(t->result, "templateId", template);
	put_string(request, "templateName", template);
	put_bool(request, "observed", !check->args.sql);
	put_int(request, "timeoutSeconds", check->args.run.timeout_seconds);
	const json_object *copy = admin_begin_check_copy(check->c, request, owner);

	check->args.observed = get_bool(copy, "observed");
	check->args.run.selector = admin_sandbox_selector(copy);
	check->evidence.skipped = get(copy, "skipped");
	if (get(copy, "selection"))
		put(t->result, "selection", json_object_get(get(copy, "selection")));
	return copy != NULL;
}

static void remove_copy(struct migration_check *check, struct link *owner)
{
	AUTO_TASK struct task end_request = task_new();

	if (check->baseline)
		link_close(&check->baseline->link);
	if (admin_end_check_copy(&end_request, owner))
		return;
	/* The worker that owns the copy may have died, or lost its connection. */
	const char *why_left = admin_discard_sandbox(&check->c->task, &check->args.run.selector);

	if (why_left)
		task_warn(&check->c->task, "The copy, sandbox %s, could not be deleted: %s",
			  check->args.run.selector.database_id, why_left);
}

static bool check_migration_run(struct call *c)
{
	struct migration_check check = { c, *(const struct migration_args *)c->args,
					 .evidence = { task_array(&c->task),
						       task_array(&c->task) } };
	struct link owner;

	if (!check_inputs(&c->task, &check.args) || !read_scripts(&check) ||
	    !prepare_commands(&check) || !make_copy(&check, &owner))
		return false;
	const bool observed = run_all(&check);

	buf_free(&check.trace);
	remove_copy(&check, &owner);
	const bool passed = observed && migration_report(c, &check.args, &check.evidence);
	const json_object *replaced = get(c->task.result, "replacedFiles");

	/* Most errors come without the result, which would have said this. */
	for (size_t i = 0; !passed && !c->has_result && i < json_count(replaced); i++)
		task_warn(&c->task, "Changed files were put back. The changed versions are in %s",
			  get_string(json_at(replaced, i), "directory"));
	return passed;
}

const struct tool tool_check_migration = {
	.name = "check_migration",
	.group = GROUP_MIGRATIONS,
	.help = "Find out what a migration would do to production, by running it on a throwaway "
		"copy. Reports blocking locks, rewrites, lost data and whether the way back works, "
		"with safer SQL. Start from a sandbox or template that has rows; it is never "
		"changed.",
	.result = "`verdict`, `findings`, `notChecked`, `rollback`, `statements`, `schemaDiff` and "
		  "more, also when the verdict fails the call; see "
		  "[Result](../guides/migrations.md#result).",
	.effect = EFFECT_RUNS,
	.workflow = true,
	.params = &check_migration_params,
	.run = check_migration_run,
	.show = migration_view_show,
};
