/* The tools that describe and compare the schema of a sandbox or a source, and explain_query. */
#include "supervisor/front/tools/schema.h"

#include <inttypes.h>

#include "ipc/args/schema.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/diff.h"
#include "supervisor/front/view/table.h"

/* Adds a hint to the error if the call ran out of time. Returns false. */
static bool explain_timeout(struct call *c)
{
	if (c->task.error.code != E_STATEMENT_TIMEOUT)
		return false;
	if (get(c->input, "source"))
		return with_hint(&c->task,
				 "Raise timeoutSeconds, up to %d. Another session may also hold a "
				 "lock on a table.",
				 MAX_TIMEOUT_S);
	return with_hint(&c->task, "Another session probably holds a lock on a table. End its "
				   "transaction, and try again.");
}

/* Checks that a worker's blob is JSON, and takes over its text without parsing it into a tree. */
static json_object *take_json(struct call *c, struct buf *text)
{
	if (text->len > 0 && json_check(text->data, text->len))
		return json_new_raw(buf_take(text));
	task_set_error(&c->task, E_WORKER_FAILED, "the SQL worker's answer is not valid JSON");
	return NULL;
}

/*
 * Sends one request as a step of a workflow tool, and closes the session, which may be NULL if it
 * could not be opened. Reports failures under the codes that workflow tools promise.
 */
static json_object *ask_in_workflow(struct call *c, struct sql_session *session,
				    const struct frame *request, struct buf *blob)
{
	struct task *t = &c->task;
	json_object *result = NULL;

	if (session) {
		result = sql_session_ask(c, session, request, SCHEMA_TIMEOUT_S, blob);
		link_close(&session->link);
	}
	const enum error_code code = result ? E_NONE : t->error.code;

	call_release_reply(c); /* a command may follow, and take minutes */
	explain_timeout(c);
	if (code == E_STATEMENT_TIMEOUT || code == E_LOCK_TIMEOUT)
		task_report_as(t, E_SCHEMA_SNAPSHOT_TIMEOUT);
	if (code == E_SCHEMA_CHANGING || code == E_INVALID_BASE_DIGEST)
		task_report_as(t, E_SCHEMA_SNAPSHOT_FAILED);
	if (code == E_INVALID_BASE_DIGEST)
		task_set_hint(t, "The snapshot is damaged; make it again.");
	return result;
}

json_object *schema_capture(struct call *c, const struct selector *selector, struct buf *digest,
			    struct selector *resolved)
{
	struct sql_session *session = sql_session_open(c, selector);

	if (session)
		*resolved = (struct selector){ { session->profile, NULL }, session->database_id };
	return ask_in_workflow(c, session, &(struct frame){ .verb = VERB_CAPTURE }, digest);
}

json_object *schema_compare(struct call *c, const struct selector *selector,
			    const struct buf *digest)
{
	const struct frame request = { .verb = VERB_DIFF_BY_OBJECT, .blob = *digest };
	json_object *diff = ask_in_workflow(c, sql_session_open(c, selector), &request, NULL);

	c->changed_objects = get(diff, "changedObjects");
	return diff;
}

const char *schema_summary(struct task *t, const json_object *diff)
{
	const char *counts = diff_view_counts(t, diff);

	if (counts)
		return task_printf(t, "Schema changes: %s.", counts);
	return get_bool(diff, "changed") ? "The schema has changed."
					 : "The schema has not changed.";
}

static bool list_tables_run(struct call *c)
{
	if (!sql_forward(c, VERB_LIST_TABLES))
		return explain_timeout(c);
	return call_done(c, "Tables and views: %" PRId64 ".",
			 get_int(c->task.result, "tableCount"));
}

static void list_tables_show(const struct call *c)
{
	static const struct table_column columns[] = {
		{ "SCHEMA", "schema" },
		{ "NAME", "name" },
		{ "KIND", "kind" },
		{ "ROWS (EST.)", "estimatedRows", CELL_COUNT },
		{ "SIZE", "sizeBytes", CELL_BYTES },
		{ "COMMENT", "comment" },
		{ 0 },
	};

	table_view_print(c, get(c->task.result, "tables"), columns);
}

const struct tool tool_list_tables = {
	.name = "list_tables",
	.group = GROUP_CORE,
	.help = "List a sandbox's or source's tables and views, one short row each. Start here, "
		"then use describe_table.",
	.result =
		"`databaseId` or `source`, `databaseName`, `tables[{schema, name, kind, sizeBytes, "
		"estimatedRows, comment, partitionCount}]`, `tableCount`, `truncated`.",
	.effect = EFFECT_READS,
	.params = &list_tables_params,
	.run = list_tables_run,
	.show = list_tables_show,
};

static bool describe_table_run(struct call *c)
{
	if (!sql_forward(c, VERB_DESCRIBE_TABLE))
		return explain_timeout(c);
	return call_done(c, "Columns: %zu.", json_count(get(c->task.result, "columns")));
}

const struct tool tool_describe_table = {
	.name = "describe_table",
	.group = GROUP_CORE,
	.help = "Describe a table or view: its columns, constraints, indexes, triggers, policies, "
		"and the foreign keys to it.",
	.result = "`databaseId` or `source`, `databaseName`, `schema`, `name`, `kind`, the table's "
		  "own attributes, `columns`, `constraints`, `indexes`, `triggers`, `policies`, "
		  "`rules`, `referencedBy`; see [Results](results.md#descriptions).",
	.effect = EFFECT_READS,
	.params = &describe_table_params,
	.run = describe_table_run,
};

static bool describe_schema_run(struct call *c)
{
	if (!sql_forward(c, VERB_DESCRIBE_SCHEMA))
		return explain_timeout(c);
	return call_done(c, "Relations described: %zu.",
			 json_count(get(c->task.result, "relations")));
}

const struct tool tool_describe_schema = {
	.name = "describe_schema",
	.group = GROUP_SCHEMA,
	.help = "Describe a sandbox's or source's relations, columns, constraints, indexes and "
		"other objects. For a large schema, filter it, or use list_tables.",
	.result = "see [Results](results.md#descriptions).",
	.effect = EFFECT_READS,
	.params = &describe_schema_params,
	.run = describe_schema_run,
};

static bool schema_digest_run(struct call *c)
{
	const struct frame request = { .verb = VERB_DIGEST, .body = c->input };
	AUTO_BUF struct buf text = { 0 };

	if (!sql_forward_frame(c, &request, SCHEMA_TIMEOUT_S, &text))
		return explain_timeout(c);
	json_object *digest = take_json(c, &text);

	if (!digest)
		return false;
	call_done(c, "Checksum %s.", json_object_get_string(get(c->task.result, "checksum")));
	json_free_at(&c->task.result);
	c->task.result = digest;
	return true;
}

const struct tool tool_schema_digest = {
	.name = "schema_digest",
	.group = GROUP_SCHEMA,
	.help = "Get a checksum of a sandbox's or source's whole schema, equal wherever the schema "
		"is equal. The result is large, and is the base for schema_diff; within one "
		"sandbox, a snapshot is cheaper.",
	.result = "see [Results](results.md#digests-and-snapshots).",
	.effect = EFFECT_READS,
	.params = &schema_digest_params,
	.run = schema_digest_run,
};

static bool schema_diff_run(struct call *c)
{
	const struct schema_diff_args *args = c->args;
	AUTO_FRAME struct frame request = { .verb = VERB_DIFF_BY_TABLE };

	buf_add_str(&request.blob, args->base.text);
	if (!sql_forward_frame(c, &request, SCHEMA_TIMEOUT_S, NULL))
		return explain_timeout(c);
	return call_done(c, "%s", schema_summary(&c->task, c->task.result));
}

const struct tool tool_schema_diff = {
	.name = "schema_diff",
	.group = GROUP_SCHEMA,
	.help = "Say what differs between an earlier digest and a sandbox's schema now, worst "
		"first.",
	.result = "see [Results](results.md#diffs).",
	.effect = EFFECT_READS,
	.params = &schema_diff_params,
	.run = schema_diff_run,
	.show = diff_view_show,
};

static bool explain_query_run(struct call *c)
{
	const struct explain_args *args = c->args;
	const struct frame request = { .verb = VERB_EXPLAIN, .body = c->input };
	AUTO_BUF struct buf text = { 0 };

	if (!sql_forward_frame(c, &request, args->timeout_seconds, &text))
		return args->selector.source && explain_timeout(c);
	put(c->task.result, "plan", take_json(c, &text));
	return c->task.error.code == E_NONE &&
	       call_done(c, "Plan nodes: %" PRId64 ".%s",
			 get_int(get(c->task.result, "summary"), "nodeCount"),
			 args->analyze ? " The statement ran, and was rolled back." : "");
}

const struct tool tool_explain_query = {
	.name = "explain_query",
	.group = GROUP_SCHEMA,
	.help = "Get the plan of one statement. With analyze it runs, in a transaction that is "
		"always rolled back.",
	.result = "`databaseId` or `source`, `databaseName`, `plan`, `summary{topNode, totalCost, "
		  "planRows, nodeCount, nodeTypes, relations}`; with `analyze`, the summary also "
		  "has `actualRows` and `executionMs`. On a source, `filteredTables` if [row "
		  "security](../guides/sources.md#row-security) applies.",
	.effect = EFFECT_ADJUSTS, /* analyze can advance a sequence */
	.params = &explain_params,
	.run = explain_query_run,
};
