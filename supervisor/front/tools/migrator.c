#include "supervisor/front/tools/migrator.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/client/hold.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/commands.h"

enum {
	MAX_MENTIONED_BYTES = 255,
};

json_object *migrator_mentioned_paths(struct task *t, const struct project *project)
{
	json_object *words = task_array(t), *paths = task_array(t);

	push_all(words, project->migration_command);
	push_all(words, project->seed_command);
	for (size_t i = 0; i < json_count(words); i++) {
		const char *word = json_string_at(words, i), *equals = strchr(word, '=');

		word = word[0] == '-' && equals ? equals + 1 : word;
		if (text_blank(word) || strlen(word) > MAX_MENTIONED_BYTES)
			continue;
		push_string(paths,
			    project->command_directory && word[0] != '/'
				    ? task_printf(t, "%s/%s", project->command_directory, word)
				    : word);
	}
	return paths;
}

static json_object *run_as_tool(const struct migrator *m, const struct selector *sandbox,
				json_object *command, bool disposable)
{
	const struct command_args args = { *sandbox, .timeout_seconds = MAX_TIMEOUT_S,
					   .output = { .strip_ansi = true,
						       .stdout_limit = MAX_OUTPUT_BYTES / 4,
						       .stderr_limit = MAX_OUTPUT_BYTES / 4 } };
	const struct hold *hold = command_check(&m->call->task, command)
					  ? hold_sandbox(m->call, sandbox, disposable)
					  : NULL;
	const char *advice = NULL;

	if (!hold)
		return NULL;
	json_object *outcome = commands_run(m->call, &args, m->project, command, &advice);

	if (!disposable)
		hold_release(hold);
	return outcome;
}

static void quote_output(struct task *t, const json_object *outcome, const char *stream)
{
	char *text = task_strdup(t, get_string(outcome, stream));

	if (!text_blank(text))
		task_extend_error(t, "Its %s:\n%s", stream, text_trim(text));
}

bool migrator_run(const struct migrator *m, const struct selector *sandbox, json_object *command,
		  const char *what, bool disposable)
{
	struct task *t = &m->call->task;
	const bool is_seed = text_equal(what, "seed");
	const json_object *outcome = m->run ? m->run(m->context, sandbox, command, disposable)
					    : run_as_tool(m, sandbox, command, disposable);
	const bool stayed_away = get(outcome, "connected") && !get_bool(outcome, "connected");

	if (!outcome)
		return false;
	if (call_cancelled(m->call))
		return fail(t, E_CANCELLED, "the %s command was interrupted", what);
	if (get(outcome, "revertedFiles")) {
		task_set_error(t, E_PROTECTED_FILE_CHANGED,
			       "the %s command changed a protected file", what);
	} else if (get_bool(outcome, "timedOut")) {
		task_set_error(t, E_COMMAND_TIMEOUT, "the %s command timed out", what);
	} else if (!commands_passed(outcome)) {
		task_set_error(t, is_seed ? E_SEED_FAILED : E_REPO_COMMAND_FAILED,
			       "the %s command %s", what, commands_describe_exit(t, outcome));
		task_set_hint(
			t, "%s",
			disposable ? "No template was saved or changed; the next run tries again."
				   : "Its output should say why.");
	} else if (stayed_away && !is_seed) {
		task_set_error(t, E_COMMAND_NOT_CONNECTED,
			       "the %s command exited with 0, but never connected to its sandbox",
			       what);
	} else {
		if (stayed_away)
			task_warn(t, "The seed command never connected to its sandbox.");
		return true;
	}
	if (!m->shows_output) {
		quote_output(t, outcome, "stdout");
		quote_output(t, outcome, "stderr");
	}
	return false;
}

static bool fail_in_file(struct task *t, const char *name, const json_object *failure)
{
	const char *message = get_string(failure, "message");
	const int64_t line = get_int(failure, "line");

	task_set_error(t, E_SQL_ERROR, "%s%s: %s", name,
		       line > 0 ? task_printf(t, ", line %" PRId64, line) : "",
		       message ? message : "it failed");
	if (get_string(failure, "sqlstate"))
		task_set_sqlstate(t, get_string(failure, "sqlstate"));
	return with_hint(t, "Mend that file, and try again.");
}

/* Returns the SQL worker's reply. `former_name` may be NULL. */
static const json_object *apply_file(struct call *c, struct link *files,
				     struct sql_session *session, const char *name,
				     const char *former_name)
{
	struct task *t = &c->task;
	json_object *wanted = task_object(t);

	push_string(put_array(wanted, "paths"), name);
	json_object *request = project_ask_files(c, files, VERB_READ_MIGRATION, wanted);

	if (!request)
		return NULL;
	put_string(request, "fileName", name);
	if (former_name)
		put_string(request, "formerName", former_name);
	const json_object *reply = sql_session_ask(
		c, session, &(struct frame){ VERB_APPLY_FILE, request }, MAX_TIMEOUT_S, NULL);

	call_release_reply(c);
	put(request, "sql", NULL); /* so that only one file at a time is in memory */
	if (t->error.code == E_PSQL_COMMAND)
		task_set_hint(t, "Remove it, or store psql as the migrationCommand.");
	if (!reply)
		task_add_context(t, "%s", name);
	else if (!call_check_not_cancelled(c) ||
		 (get(reply, "failure") && !fail_in_file(t, name, get(reply, "failure"))))
		return NULL;
	return reply;
}

/* Of the applied files with the same text, returns one that the repository lacks, or else `name`.
 */
static const char *former_name_of(struct task *t, const char *name, const json_object *twins,
				  const json_object *names)
{
	for (size_t i = 0; i < json_count(twins); i++) {
		const char *twin = json_string_at(twins, i);

		if (twin && !json_has_string(names, twin))
			return task_strdup(t, twin);
	}
	return name;
}

static bool apply_files(const struct migrator *m, struct hold *hold, struct link *files,
			const json_object *names)
{
	struct call *c = m->call;
	struct sql_session *session = sql_session_open(c, &hold->sandbox);
	const json_object *reply = NULL;

	for (size_t i = 0; session && i < json_count(names); i++) {
		const char *name = json_string_at(names, i);

		name = name ? name : "";
		reply = apply_file(c, files, session, name, NULL);
		if (get(reply, "twins"))
			reply = apply_file(
				c, files, session, name,
				former_name_of(&c->task, name, get(reply, "twins"), names));
		if (!reply)
			break;
		if (m->note && get_bool(reply, "applied"))
			m->note(m->context, task_printf(&c->task, "applied %s", name));
		if (now_ms() >= hold->renew_at_ms)
			hold_renew(hold);
	}
	if (session)
		link_close(&session->link);
	if (get_int(reply, "filesInHistory") > (int64_t)json_count(names))
		task_warn(
			&c->task,
			"The sandbox has had migrations that the repository lacks, perhaps another "
			"branch's; pgsandbox_migrations.applied lists them.");
	return reply != NULL;
}

bool migrator_apply_folder(const struct migrator *m, const struct selector *sandbox,
			   bool disposable)
{
	struct call *c = m->call;
	struct task *t = &c->task;
	struct link *files = project_open_files(c, m->project->path);
	json_object *request = task_object(t);

	push_all(put_array(request, "paths"), m->project->migration_paths);
	push_all(put_array(request, "mentioned"), migrator_mentioned_paths(t, m->project));
	const json_object *listed =
		files ? project_ask_files(c, files, VERB_LIST_MIGRATIONS, request) : NULL;

	if (!listed)
		return false;
	if (json_count(get(listed, "files")) == 0)
		return fail(t, E_MISSING_SCHEMA_CHANGE_COMMAND,
			    "the repository stores no migrationCommand, and its migrationPaths "
			    "hold "
			    "no .sql file to apply") ||
		       with_hint(t, "Run `pgsandbox init`, or mend " PROJECT_PATH ".");
	struct hold *hold = hold_sandbox(c, sandbox, disposable);
	const bool applied = hold && apply_files(m, hold, files, get(listed, "files"));

	if (hold && !disposable)
		hold_release(hold);
	link_close(files);
	return applied;
}

bool migrator_update(const struct migrator *m, const struct selector *sandbox)
{
	json_object *command = m->project->migration_command;

	return command ? migrator_run(m, sandbox, command, "migration", false)
		       : migrator_apply_folder(m, sandbox, false);
}
