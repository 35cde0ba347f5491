#include "supervisor/front/mcp/instructions.h"

#include <string.h>

#include "ipc/wire/launch_limits.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_"

/* Returns whether every tool that `text` names is offered. */
static bool can_be_followed(const char *text)
{
	for (size_t len = 0; *text; text += len ? len : 1) {
		char word[64];

		len = strspn(text, NAME_CHARACTERS);
		if (len == 0 || len >= sizeof(word))
			continue;
		memcpy(word, text, len);
		word[len] = '\0';
		const struct tool *tool = tool_named(word);

		if (tool && !tool_is_offered(tool))
			return false;
	}
	return true;
}

/* Returns the passage's text, its replacement, or NULL if neither applies. */
static const char *choose(const struct passage *p, const json_object *arguments)
{
	if ((p->with && !get(arguments, p->with)) || (p->without && get(arguments, p->without)))
		return NULL;
	if ((!p->needs_repository || tool_may_use_repositories()) && can_be_followed(p->text))
		return p->text;
	return p->otherwise && can_be_followed(p->otherwise) ? p->otherwise : NULL;
}

void instructions_add_steps(struct buf *out, const struct passage *steps,
			    const json_object *arguments)
{
	unsigned number = 0;

	for (const struct passage *p = steps; p->text; p++)
		if (choose(p, arguments))
			buf_printf(out, "%u. %s\n", ++number, choose(p, arguments));
}

/* clang-format off */
static const struct passage instructions[] = {
	{ "Disposable Postgres databases." },
	{ "Call create_database, keep its databaseId for the other tools, and call delete_database "
	  "when you are done." },
	{ "An input that several tools share is described once. A databaseId is all that a sandbox "
	  "needs: leave out databaseName, name, profile and postgresVersion. A source is an existing "
	  "database, which is only read." },
	{ "With an absolute repoPath, migrated starts from that repository's migrations and seed.",
	  .needs_repository = true },
	{ "To run tests, call run_repo_command with migrated and no sandbox." },
	{ "Use list_tables and describe_table to look around." },
	{ "generate_rows fills empty tables." },
	{ "Each run_sql call is a new session, so a transaction must begin and commit in one call. "
	  "Use params for values." },
	{ "To learn whether a migration is safe for production, call check_migration." },
	{ "Give check_migration a base, such as main, for all that a branch adds.",
	  .needs_repository = true },
	{ "For work that may take over a minute, pass background, and then call wait_operation." },
	{ "Every result is a JSON envelope: if ok is false, act on errors[0].hint; read warnings "
	  "either way. A key that is empty or has its usual value may be left out." },
	{ "Ask get_connection_string for credentials only when a program needs the URL." },
	{ 0 }
};

static const struct passage one_call[] = {
	{ "`run_repo_command` with `migrated` and no sandbox runs tests on a migrated, seeded "
	  "database, in `DATABASE_URL`, and deletes it. Each test can take a copy of its own, a lease, "
	  "with a POST to `PGSANDBOX_LEASE_URL`." },
	{ "`check_migration` with `base` and `repoPath` checks the migrations that a branch adds.",
	  .needs_repository = true },
	{ "If a repository is not set up for `migrated` or `base`, call `prepare_for_repo` with "
	  "`detect`." },
	{ 0 }
};

static const struct passage new_sandbox[] = {
	{ "`create_database` makes an empty sandbox. Give it a `nameHint`, an `owner` and "
	  "`ttlMinutes`, and keep the `databaseId`." },
	{ "With `migrated` and `repoPath`, `create_database` gives the repository's schema and seed.",
	  .needs_repository = true },
	{ "Give `create_database` `superuser` if the project makes roles or extensions, or expects "
	  "Docker's Postgres. The sandbox then has a cluster of its own." },
	{ "`generate_rows` fills its tables. Empty tables hide bugs, and their plans mean nothing." },
	{ "`clone_database` copies a named `source`, and only reads it. Take little: `schemaOnly`, or "
	  "a `subset` of rows, which brings the related ones. A masked source shows rows only in a "
	  "clone, with made-up values." },
	{ "`fork_database` copies a sandbox, so that a risky step leaves the original as it is." },
	{ "`create_template_from_sandbox` saves a prepared sandbox, and "
	  "`create_sandbox_from_template` is then much quicker than preparing another." },
	{ 0 }
};

static const struct passage proving[] = {
	{ "`list_tables`, then `describe_table`, show what is there." },
	{ "`run_sql` takes a statement or a script. Each call is a new session, so begin and commit "
	  "in one call. Pass `params` for values, and `readonly` for a check. A `truncated` result "
	  "proves nothing about the rows left out: count those that break the rule, and expect 0." },
	{ "`explain_query` gives a plan; with `analyze` it runs the statement and rolls it back. "
	  "`setupSql` tries an index first." },
	{ "`run_repo_command` runs a repository's program on a sandbox; `capture` reports its queries "
	  "or the rows that it changed." },
	{ "`check_migration` runs a migration on a throwaway copy, and reports locks, rewrites, lost "
	  "rows, broken queries and whether the way back works. It fills empty tables itself. Read "
	  "`notChecked` too, and never `accept` a finding just to pass." },
	{ "`validate_schema_change` runs a repository's migration command, and says what changed." },
	{ "`create_schema_snapshot` before any other change, and `diff_schema_snapshot` after it, say "
	  "what it did to the schema." },
	{ "`get_connection_string` gives the URL. Pass `includeCredentials` only when a program "
	  "needs it, and keep the password out of your report." },
	{ 0 }
};

static const struct passage comparing[] = {
	{ "`list_profiles` names the sources. With several servers, `profile: \"auto\"` puts a new "
	  "sandbox on the one with most room." },
	{ "`run_sql` with a `source` in place of a `databaseId` reads an existing database, and "
	  "cannot change it." },
	{ "`schema_digest` of a `source`, given to `schema_diff` on a sandbox, says how the two "
	  "differ." },
	{ "`slow_queries`, `table_bloat` and `index_suggestions` read the statistics of a source or "
	  "a sandbox. Each says how old they are; try a remedy in a sandbox first." },
	{ "`execute_write` only plans a write to a source. `confirm_write` runs it once a person has "
	  "approved, and `cancel_write` discards it. Never give that approval yourself." },
	{ 0 }
};

static const struct passage waiting[] = {
	{ "For work that may take over a minute, pass `background`, and call `wait_operation` with the "
	  "`operationId` until its result no longer has `running`. Do not start the work again." },
	{ 0 }
};

static const struct passage finishing[] = {
	{ "`delete_database` when you are done, also after a failure. If a person should look "
	  "first, give them the `databaseId` and `expiresAt` instead." },
	{ "`extend_ttl` gives a sandbox more time." },
	{ "`list_databases` with your `owner` finds what you left behind." },
	{ 0 }
};
/* clang-format on */

void instructions_add(struct buf *out)
{
	for (const struct passage *p = instructions; p->text; p++)
		if (choose(p, NULL))
			buf_join(out, " ", p->text);
	if (launch_limits.agent.is_endpoint)
		buf_printf(out,
			   " You already have a sandbox, which is DATABASE_URL in your shell. Its "
			   "databaseId is %s. The user keeps it, so do not delete it.",
			   launch_limits.agent.sandbox_id);
}

static void add_section(struct buf *out, const char *title, const struct passage *passages)
{
	bool begun = false;

	for (const struct passage *p = passages; p->text; p++) {
		const char *text = choose(p, NULL);

		if (!text)
			continue;
		if (!begun)
			buf_printf(out, "\n## %s\n\n", title);
		begun = true;
		buf_printf(out, "- %s\n", text);
	}
}

void instructions_add_workflow(struct buf *out)
{
	buf_add_str(out,
		    "# Working with pgsandbox\n\n"
		    "Try things in a sandbox, never in a shared or production database. Report "
		    "what ran and what came back.\n\n"
		    "Every result is a JSON envelope. If `ok` is false, act on `errors[0].hint`; "
		    "read `warnings` either way. pgsandbox://capabilities has this server's "
		    "versions and limits, and says what it lacks.\n");
	add_section(out, "One call is often enough", one_call);
	add_section(out, "Make a sandbox", new_sandbox);
	add_section(out, "Prove the claim", proving);
	add_section(out, "Existing databases", comparing);
	add_section(out, "Long calls", waiting);
	add_section(out, "Finish", finishing);
}
