/* `pgsandbox smoke-test` calls the usual tools to create a sandbox, query it and delete it. */
#include <inttypes.h>
#include <string.h>

#include "ipc/args/common.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/tools/tools.h"

struct smoke_args {
	struct target target;
	bool verbose;
};

static const struct param smoke_rows[] = { TARGET_PARAMS(smoke_args, target),
					   { PARAM("verbose", smoke_args, verbose),
					     .help = "Print each result too." },
					   { 0 } };

#define SAMPLE_ROWS \
	"[{\"amount\":\"12.340\",\"data\":\"\\\\x00ff\",\"at\":\"03:04:05.500\",\"zoned\":\"03:" \
	"04:05-05:00\"}]"

static const struct check {
	const char *name;
	const char *sql;
	bool readonly;
	const char *key; /* of the result */
	const char *expected;
} checks[] = {
	{ "numeric, bytea, time and timetz through RETURNING",
	  "CREATE TABLE smoke (amount numeric(8,3), data bytea, at time, zoned timetz);"
	  "INSERT INTO smoke VALUES (12.34, '\\x00ff', '03:04:05.5', '03:04:05-05') RETURNING *",
	  false, "rows", SAMPLE_ROWS },
	{ "RETURNING with a trailing comment", "UPDATE smoke SET at = at RETURNING amount -- why",
	  false, "rows", "[{\"amount\":\"12.340\"}]" },
	{ "affected count of a plain update", "UPDATE smoke SET at = at", false, "affectedRowCount",
	  "1" },
	{ "the same types through a readonly select", "SELECT * FROM smoke", true, "rows",
	  SAMPLE_ROWS },
	{ "a guard word inside a literal", "SELECT 'commit; rollback' AS word", true, "rows",
	  "[{\"word\":\"commit; rollback\"}]" },
};

/* Calls a tool, and returns its result as a client would parse it, or NULL on failure. */
static json_object *call_tool(const struct invocation *in, int cancel_fd, const struct tool *tool,
			      json_object *input)
{
	struct task *t = &in->call->task;
	AUTO_CALL struct call c = call_new(cancel_fd);
	const bool ran = tool_call(&c, tool, input);
	const char *text = json_text(c.task.result);
	json_object *result = NULL;

	if (((const struct smoke_args *)in->args)->verbose && !in->json)
		console_print_json(in->console, call_envelope(&c));
	if (!task_inherit(t, &c.task) || !ran ||
	    !json_parse(text, strlen(text), JSON_REPLY, &result, NULL))
		return NULL;
	return task_own_json(t, result);
}

static bool run_check(const struct invocation *in, const struct selector *sandbox,
		      const struct check *check)
{
	json_object *input = selector_to_json(&in->call->task, sandbox);

	put_string(input, "sql", check->sql);
	put_bool(input, "readonly", check->readonly);
	const json_object *result = call_tool(in, in->call->cancel_fd, &tool_run_sql, input);
	const char *got = json_text(get(result, check->key));
	const bool passed = text_equal(got, check->expected);
	json_object *row = push_object(get(in->call->task.result, "checks"));

	put_string(row, "name", check->name);
	put_bool(row, "passed", passed);
	put_string(row, "expected", check->expected);
	put_string(row, "got", got);
	if (passed)
		command_say(in, "PASS %s", check->name);
	else
		command_say(in, "FAIL %s: expected %s, got %s", check->name, check->expected, got);
	return passed;
}

static bool smoke_run(const struct invocation *in)
{
	struct task *t = &in->call->task;
	const int64_t start_ms = now_ms();
	struct selector sandbox = { ((const struct smoke_args *)in->args)->target, NULL, NULL };
	json_object *input = task_object(t);

	put_array(t->result, "checks");
	put_string(input, "profile", sandbox.target.profile);
	put_string(input, "postgresVersion", sandbox.target.postgres_version);
	put_string(input, "nameHint", "smoke test");
	/* A server makes a named token the owner, and warns of any other. */
	put_string(input, "owner", launch_limits.is_client ? NULL : "smoke");
	put_int(input, "ttlMinutes", 15);
	sandbox.database_id = get_string(
		call_tool(in, in->call->cancel_fd, &tool_create_database, input), "databaseId");
	bool passed = sandbox.database_id != NULL;

	for (size_t i = 0; passed && i < COUNT_OF(checks); i++)
		passed = run_check(in, &sandbox, &checks[i]);
	if (sandbox.database_id &&
	    !call_tool(in, -1, &tool_delete_database, selector_to_json(t, &sandbox)))
		passed = false;
	put_bool(t->result, "ok", passed);
	in->call->has_result = true;
	call_done(in->call, "Smoke test: %s (%" PRId64 "ms)", passed ? "PASS" : "FAIL",
		  now_ms() - start_ms);
	command_say(in, "%s", in->call->summary);
	return passed;
}

const struct command command_smoke_test = {
	.name = "smoke-test",
	.help = "Create a sandbox, check some SQL in it, and delete it.",
	.params = &(const struct params){ smoke_rows, sizeof(struct smoke_args) },
	.has_envelope = true,
	.run = smoke_run,
};
