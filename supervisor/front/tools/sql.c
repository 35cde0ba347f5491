/* run_sql runs a caller's statement or script. */
#include <inttypes.h>
#include <string.h>

#include "ipc/args/sql.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "supervisor/front/client/capture.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/tools.h"

static bool run_sql_run(struct call *c)
{
	const struct run_sql_args *args = c->args;
	AUTO_BUF struct buf text = { 0 };

	if (args->selector.source && json_count(args->capture.items) > 0)
		return fail(&c->task, E_INVALID_ARGUMENTS,
			    "capture cannot be given with source, where no row can change");
	struct capture *capture =
		capture_begin(c, &args->selector, args->capture.items, args->timeout_seconds);

	if (!capture)
		return false;
	const json_object *counts = sql_session_run_sql(c, args->timeout_seconds, &text);
	json_object *captured = capture_end(c, capture);

	if (!counts) {
		if (json_object_object_length(captured) > 0)
			put_all(task_details(&c->task), captured);
		return false;
	}
	/* The result stays text, so that every digit and key of a json value survives. */
	if (buf_str(&text)[0] != '{' || !json_check(text.data, text.len))
		return fail(&c->task, E_WORKER_FAILED,
			    "the SQL ran, but its result is not valid JSON");
	if (json_object_object_length(captured) > 0) {
		buf_resize(&text, (size_t)(strrchr(text.data, '}') - text.data));
		buf_printf(&text, ",%s", json_text(captured) + 1);
	}
	json_free_at(&c->task.result);
	c->task.result = json_new_raw(buf_take(&text));
	return call_done(c, "Statements run%s: %" PRId64 ".",
			 args->role ? task_printf(&c->task, " as %s", text_shown_name(args->role))
				    : "",
			 get_int(counts, "statementCount"));
}

const struct tool tool_run_sql = {
	.name = "run_sql",
	.group = GROUP_CORE,
	.help = "Run a statement or a script in a sandbox, or read-only on a source. Each call is "
		"a new session, and each statement commits unless you BEGIN. The first error ends "
		"the call. bigint and numeric come back as strings.",
	.result = "see [Results](results.md#run_sql).",
	.effect = EFFECT_ANY,
	.params = &run_sql_params,
	.run = run_sql_run,
};
