/* generate_rows fills a sandbox's tables with made-up rows. */
#include "ipc/args/generate.h"

#include <inttypes.h>

#include "ipc/base/timeouts.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/console.h"
#include "supervisor/front/view/table.h"

/* Has a worker on the source read its statistics, as JSON text for the worker on the sandbox. */
static bool read_statistics(struct call *c, const char *source, struct buf *statistics)
{
	struct sql_session *session = sql_session_open(c, &(struct selector){ .source = source });
	const struct frame request = { .verb = VERB_READ_STATISTICS,
				       .body = task_object(&c->task) };

	if (!session)
		return false;
	put_int(request.body, "timeoutSeconds", SCHEMA_TIMEOUT_S);
	const json_object *result =
		sql_session_ask(c, session, &request, SCHEMA_TIMEOUT_S, statistics);

	link_close(&session->link);
	call_release_reply(c);
	return result != NULL;
}

static bool generate_rows_run(struct call *c)
{
	const struct generate_args *args = c->args;
	struct task *t = &c->task;
	AUTO_BUF struct buf statistics = { 0 };
	int64_t rows = 0;

	if (args->scale > 0 && !args->like)
		return fail(t, E_INVALID_ARGUMENTS, "scale needs like") ||
		       with_hint(t, "Name a source in like, or give rows in place of scale.");
	if (args->tables.object && json_object_object_length(args->tables.object) == 0)
		json_object_object_del(c->input, "tables"); /* some clients send {} for none */
	if (args->like && !read_statistics(c, args->like, &statistics))
		return false;
	const struct frame request = { VERB_GENERATE_ROWS, c->input, statistics };

	if (!sql_forward_frame(c, &request, args->timeout_seconds, NULL))
		return t->error.code == E_STATEMENT_TIMEOUT &&
		       with_hint(t, "Ask for fewer rows, or raise timeoutSeconds.");
	const json_object *tables = get(t->result, "tables");
	const size_t unfilled = json_count(get(t->result, "unfilled"));

	for (size_t i = 0; i < json_count(tables); i++)
		rows += get_int(json_at(tables, i), "inserted");
	return call_done(c, "Rows added: %" PRId64 ", in %zu table%s.%s", rows, json_count(tables),
			 json_count(tables) == 1 ? "" : "s",
			 unfilled ? task_printf(t, " Not filled, or only in part: %zu.", unfilled)
				  : "");
}

static void generate_rows_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "TABLE", "table" },
		{ "INSERTED", "inserted", CELL_COUNT },
		{ 0 },
	};
	const json_object *unfilled = get(c->task.result, "unfilled");

	table_view_print(c, get(c->task.result, "tables"), columns);
	for (size_t i = 0; i < json_count(unfilled); i++)
		console_print("%s: %s\n", get_string(json_at(unfilled, i), "table"),
			      get_string(json_at(unfilled, i), "reason"));
}

const struct tool tool_generate_rows = {
	.name = "generate_rows",
	.group = GROUP_COPIES,
	.help = "Fill a sandbox's tables with made-up rows that satisfy every constraint. Existing "
		"rows stay, and triggers do not fire.",
	.result = "`databaseId`, `databaseName`, `tables[{table, inserted}]`, "
		  "`unfilled[{table, constraint, reason}]`. See [Generating "
		  "rows](../guides/generate.md).",
	.effect = EFFECT_ADDS,
	.params = &generate_params,
	.run = generate_rows_run,
	.show = generate_rows_show,
};
