#include "supervisor/front/tools/migration/runs.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "supervisor/front/tools/commands.h"
#include "supervisor/front/tools/migration/app_queries.h"
#include "supervisor/front/tools/migration/observed.h"

enum {
	MAX_CAUSE_BYTES = 500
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
	bool connected;	      /* a command did, to the copy */
};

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
	put_bool(request, "transactionGiven", check->args.transaction_given);
	put_bool(request, "oneMessage", check->args.one_message);
	put_bool(request, "wayBack", run->compare_verb == VERB_BASELINE_DOWN);
	const json_object *result = migration_ask(check, session, VERB_MIGRATE, request);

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
	struct observation seen;

	if (!migration_observe(check, run->command, &seen))
		return false;
	json_object *output = run->output = seen.output;

	run->connected = seen.connected;
	collect_replaced(t, output);
	json_object_object_del(output, "databaseId");
	json_object_object_del(output, "databaseName");
	if (commands_passed(output))
		return true;
	if (get(output, "revertedFiles") ||
	    (!get_bool(output, "timedOut") && call_cancelled(check->c)))
		return commands_fail(check->c, &check->args.run, PURPOSE_MIGRATE, output,
				     seen.advice);
	run->failure = seen.failure ? seen.failure : task_object(t);
	put_string(run->failure, "message",
		   get_bool(output, "timedOut")
			   ? out_of_time(check)
			   : task_printf(t, "the command %s: %s", commands_describe_exit(t, output),
					 find_cause(t, output)));
	return true;
}

static void add_failure(const struct migration_check *check, const struct run *run)
{
	const bool is_first = run->code == F_MIGRATION_FAILED;
	const char *sql = get_string(run->failure, "sql"),
		   *cause = get_string(run->failure, "message");
	json_object *finding = finding_add(
		check->evidence.findings, run->code, NULL,
		is_first ? get_int(run->failure, "statementIndex") : 0,
		task_printf(&check->c->task, "%s failed: %s", run->subject, cause ? cause : ""));

	put_string(finding, "sql", sql);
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
		migration_explain_step(check, "during", run->name);
		return NULL;
	}
	if (!call_check_not_cancelled(check->c))
		return NULL;
	put_bool(request, "failed", run->failure != NULL);
	const json_object *comparison =
		migration_ask(check, check->baseline, run->compare_verb, request);

	if (!comparison) {
		migration_explain_step(check, "comparing after", run->name);
	} else if (run->failure) {
		add_failure(check, run);
	} else if (!run->sql && !run->connected) {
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
	put(request, "newTables", json_object_get(check->args.new_tables.object));
	put_string(request, "lockTimeout", check->args.lock_timeout);
	put(request, "bookkeepingTables", json_object_get(check->args.bookkeeping.items));
	if (!migration_try_code(check) ||
	    !(check->baseline = sql_session_open(check->c, &check->args.run.selector)) ||
	    !(check->evidence.start =
		      migration_ask(check, check->baseline, VERB_BASELINE_START, request))) {
		migration_explain_step(check, "reading", "the starting point's copy");
		return false;
	}
	return true;
}

bool migration_run_all(struct migration_check *check)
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
		check->branch.file ? "The file has no way back."
				   : "No way back was given. Pass downSql or downCommand.");
	return true;
}

bool migration_apply(struct migration_check *check)
{
	struct run up = { check->args.sql, .compare_verb = VERB_BASELINE_AGAIN, F_MIGRATION_FAILED,
			  "The migration", "the migration" };

	if (!run_sql(check, &up)) {
		migration_explain_step(check, "during", up.name);
		return false;
	}
	if (up.failure)
		add_failure(check, &up);
	return call_check_not_cancelled(check->c);
}
