#include "supervisor/front/mcp/prompts.h"

#include "ipc/base/text.h"
#include "supervisor/front/mcp/instructions.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

#define MAX_TEXT_BYTES KIB(256)

struct prompt_args {
	const char *subject;
	const char *rollback;
	const char *start;
};

/* clang-format off */
static const struct param migration_rows[] = {
	{ PARAM("migration", prompt_args, subject), .required = true, .max = MAX_TEXT_BYTES,
	  .help = "The migration's SQL, or where to find it." },
	{ PARAM("rollback", prompt_args, rollback), .max = MAX_TEXT_BYTES,
	  .help = "The SQL that undoes it, or where to find that." },
	{ PARAM("databaseId", prompt_args, start),
	  .help = "A sandbox that has the schema and rows to start from." },
	{ 0 }
};

static const struct passage migration_steps[] = {
	{ "Start from the sandbox whose databaseId is below. It is not yours: do not change or "
	  "delete it.", .with = "databaseId" },
	{ "If the migration is a file in a repository, call check_migration with repoPath, "
	  "and as base the branch that it is to be merged into. That needs no sandbox: go on to its "
	  "findings.", .without = "databaseId", .needs_repository = true },
	{ "For a sandbox to start from, call create_database, and build the schema as it is before the "
	  "migration: with migrated and repoPath, or with run_sql.",
	  "Call create_database, and build the schema as it is before the migration, with run_sql.",
	  .without = "databaseId", .needs_repository = true },
	{ "Call generate_rows. Then insert what production may hold and the migration may trip on, "
	  "such as NULLs, duplicates and long values.",
	  "Insert rows like production's into each table that the migration touches, with NULLs, "
	  "duplicates and long values wherever they are allowed. An empty table hides most faults.",
	  .without = "databaseId" },
	{ "Call check_migration with that databaseId and the migration as sql. It works on a "
	  "throwaway copy. Read the verdict, each finding, and what it could not observe.",
	  "In a sandbox that you made with create_database, with the starting schema and "
	  "realistic rows, run the migration with run_sql. Compare columns and row counts before "
	  "and after. This does not show locks or table rewrites; say so in your report." },
	{ "If a migrator applies it, give check_migration command and repoPath in place of sql.",
	  .needs_repository = true },
	{ "If list_profiles names production as a source, give check_migration that source, for real "
	  "sizes and the rows that would fail." },
	{ "Give check_migration the rollback too, as downSql.",
	  "Run the rollback with run_sql, and check that the schema and the rows are as they were.",
	  .with = "rollback" },
	{ "If a check may take over a minute, pass background, and call wait_operation for it." },
	{ "If it fails, loses data or blocks other sessions, write a safer version and check that "
	  "in the same way. Accept a finding only if the user has said that it is meant." },
	{ "Call delete_database on each sandbox that you made, also after a failure." },
	{ "Report whether it is safe, what you ran and saw, and what was not checked." },
	{ 0 }
};

static const struct param bug_rows[] = {
	{ PARAM("symptom", prompt_args, subject), .required = true, .max = MAX_TEXT_BYTES,
	  .help = "What goes wrong: the query, the error, and what was expected." },
	{ PARAM("source", prompt_args, start),
	  .help = "The name of a configured source where it happens." },
	{ 0 }
};

static const struct passage bug_steps[] = {
	{ "Call clone_database with the source below, and a subset that names the rows that show the "
	  "bug; or schemaOnly, if you do not know them. A masked source gives made-up values, which "
	  "may hide a bug that depends on one.",
	  "Call create_database. Read the definitions that matter with run_sql on the source below, "
	  "and build the same in the sandbox.", .with = "source" },
	{ "Call create_database, with the postgresVersion where it happens if you know that. Get the "
	  "schema with migrated and repoPath, or build it with run_sql.",
	  "Call create_database, with the postgresVersion where it happens if you know that. Build "
	  "the schema with run_sql.", .without = "source", .needs_repository = true },
	{ "Insert any further rows, and run the failing statements, with run_sql. Each call is a new "
	  "session, so keep a transaction within one call." },
	{ "If it takes the application to show the bug, call run_repo_command with capture, which "
	  "reports its queries and the rows that it changed." },
	{ "If the trouble is speed, call generate_rows for enough rows, and explain_query with "
	  "analyze. Try an index in its setupSql.",
	  "If the trouble is speed, insert enough rows, and run ANALYZE and EXPLAIN ANALYZE." },
	{ "Take away rows, columns and statements until nothing more can go without losing the "
	  "symptom. If it does not appear, say so, and do not guess at a fix." },
	{ "Call fork_database, apply the fix to the copy, and show that the same statements now "
	  "give the expected result.",
	  "Apply the fix, and show that the same statements now give the expected result." },
	{ "Call delete_database on each sandbox that you made, also after a failure." },
	{ "Report the smallest script that shows the bug, its output, the cause and the fix." },
	{ 0 }
};

static const struct prompt {
	const char *name;
	const char *description;
	const char *opening;
	struct params params;
	const struct passage *steps;
} prompts[] = {
	{ "validate_migration",
	  "Find out on a disposable database whether a migration is safe for production.",
	  "Find out whether the migration below is safe for production. Run it only in a sandbox.",
	  { migration_rows, sizeof(struct prompt_args) }, migration_steps },
	{ "reproduce_bug",
	  "Reproduce a database bug on a disposable database, and prove a fix.",
	  "Reproduce the bug below in a sandbox, and prove a fix. Change no other database.",
	  { bug_rows, sizeof(struct prompt_args) }, bug_steps },
};
/* clang-format on */

/* Returns a tool that every prompt needs but that is not offered, or NULL. */
static const struct tool *lacking_tool(void)
{
	static const struct tool *const needed[] = { &tool_create_database, &tool_run_sql,
						     &tool_delete_database };

	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (!tool_is_offered(needed[i]))
			return needed[i];
	return NULL;
}

void prompts_put_list(json_object *result)
{
	json_object *list = put_array(result, "prompts");

	if (lacking_tool())
		return;
	for (size_t i = 0; i < COUNT_OF(prompts); i++) {
		json_object *entry = push_object(list);

		put_string(entry, "name", prompts[i].name);
		put_string(entry, "description", prompts[i].description);
		json_object *arguments = put_array(entry, "arguments");

		for (const struct param *p = prompts[i].params.rows; p->key; p++) {
			json_object *argument = push_object(arguments);

			put_string(argument, "name", p->key);
			put_string(argument, "description", p->help);
			put_bool(argument, "required", p->required);
		}
	}
}

static void put_message(json_object *result, const struct prompt *prompt,
			const json_object *arguments)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%s\n\n", prompt->opening);
	instructions_add_steps(&text, prompt->steps, arguments);
	for (const struct param *p = prompt->params.rows; p->key; p++)
		if (get(arguments, p->key))
			buf_printf(&text, "\n<%s>\n%s\n</%s>\n", p->key,
				   get_string(arguments, p->key), p->key);
	put_string(result, "description", prompt->description);
	json_object *message = push_object(put_array(result, "messages"));

	put_string(message, "role", "user");
	json_object *content = put_object(message, "content");

	put_string(content, "type", "text");
	put_string(content, "text", buf_str(&text));
}

bool prompts_get(struct task *t, const char *name, json_object *arguments)
{
	const struct prompt *prompt = NULL;
	const struct tool *lacking = lacking_tool();

	for (size_t i = 0; i < COUNT_OF(prompts); i++)
		if (text_equal(name, prompts[i].name))
			prompt = &prompts[i];
	if (!prompt)
		return fail(t, E_INVALID_ARGUMENTS, "there is no prompt named \"%.80s\"",
			    text_shown_name(name ? name : ""));
	if (lacking)
		return fail(t, E_INVALID_ARGUMENTS, "%s needs %s, which is not offered: %s", name,
			    lacking->name, tool_why_withheld(t, lacking));
	if (!arguments)
		arguments = task_object(t);
	if (!params_decode(t, &prompt->params, arguments))
		return false;
	put_message(t->result, prompt, arguments);
	return true;
}
