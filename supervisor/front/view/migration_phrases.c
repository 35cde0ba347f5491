#include "supervisor/front/view/migration_phrases.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/json.h"
#include "ipc/base/text.h"
#include "supervisor/front/view/diff.h"

enum {
	OUTPUT_LINES = 12
};

static const char *text_or_null(struct task *t, const struct buf *text)
{
	return text->len > 0 ? task_strdup(t, text->data) : NULL;
}

/* Reads a count, clamped so that it is not negative and sums cannot overflow. */
static int64_t count_at(const json_object *object, const char *key)
{
	const int64_t count = get_int(object, key);

	return count < 0 ? 0 : count > INT32_MAX ? INT32_MAX : count;
}

static const char *pluralise(struct task *t, int64_t count, const char *noun)
{
	return task_printf(t, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *phrase_verdict(const json_object *result)
{
	const char *verdict = get_string(result, "verdict");

	return text_equal(verdict, "pass") ? "PASS" : text_equal(verdict, "warn") ? "WARN" : "FAIL";
}

const char *phrase_counts(struct task *t, const json_object *result)
{
	const int64_t errors = count_at(get(result, "findingCounts"), "error");
	const int64_t warnings = count_at(get(result, "findingCounts"), "warning");
	const int64_t statements = count_at(result, "statementCount");
	AUTO_BUF struct buf text = { 0 };

	if (errors > 0)
		buf_add_str(&text, pluralise(t, errors, "error"));
	if (warnings > 0)
		buf_join(&text, " and ", pluralise(t, warnings, "warning"));
	if (text.len == 0)
		buf_add_str(&text, "no findings");
	if (statements > 0)
		buf_join(&text, " in ", pluralise(t, statements, "statement"));
	if (errors + warnings == 0 && text_equal(get_string(result, "verdict"), "warn"))
		buf_add_str(&text, ", but not everything could be checked");
	return task_printf(t, "%s", buf_str(&text));
}

const char *phrase_severity(const json_object *finding)
{
	const char *severity = get_string(finding, "severity");

	return text_equal(severity, "note")	 ? "note"
	       : text_equal(severity, "warning") ? "warning"
						 : "error";
}

const char *phrase_origin(struct task *t, const json_object *finding)
{
	const int64_t index = count_at(finding, "statementIndex");
	const bool inferred = text_equal(get_string(finding, "evidence"), "inferred");

	if (index == 0)
		return inferred ? " (inferred)" : "";
	return task_printf(t, " (statement %" PRId64 "%s)", index, inferred ? ", inferred" : "");
}

const char *phrase_rollback(struct task *t, const json_object *result)
{
	static const struct {
		const char *key, *yes, *no;
	} steps[] = {
		{ "schemaRestored", "schema restored", "schema NOT restored" },
		{ "dataRestored", "data restored", "data NOT restored" },
		{ "reapplied", "applied again", "NOT applied again" },
		{ "columnOrderChanged", "columns in another order", NULL },
	};
	const json_object *rollback = get(result, "rollback");
	const size_t with_extra_rows = json_count(get(rollback, "extraRows"));
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		const char *said = get_bool(rollback, steps[i].key) ? steps[i].yes : steps[i].no;

		if (said && get_typed(rollback, steps[i].key, json_type_boolean))
			buf_join(&text, ", ", said);
	}
	if (with_extra_rows > 0) {
		buf_join(&text, ", ", "extra rows left in ");
		buf_add_str(&text, pluralise(t, (int64_t)with_extra_rows, "table"));
	}
	return text_or_null(t, &text);
}

const char *phrase_schema(struct task *t, const json_object *result)
{
	const json_object *diff = get(result, "schemaDiff");
	const char *counts = diff_view_counts(t, diff);

	return !counts && get_typed(diff, "changeCounts", json_type_object) ? "unchanged" : counts;
}

const char *phrase_more_findings(struct task *t, const json_object *result, size_t shown)
{
	const json_object *counts = get(result, "findingCounts");
	const int64_t total = count_at(counts, "error") + count_at(counts, "warning");
	const int64_t listed = (int64_t)json_count(get(result, "findings"));
	const int64_t more = (total > listed ? total : listed) - (int64_t)shown;

	return more > 0 ? pluralise(t, more, "more finding") : NULL;
}

const char *phrase_statement(struct task *t, const json_object *result, const json_object *finding)
{
	const json_object *statements = get(result, "statements");
	const int64_t index = get_int(finding, "statementIndex");

	for (size_t i = 0; index > 0 && i < json_count(statements); i++) {
		const json_object *statement = json_at(statements, i);
		const char *sql = get_string(statement, "sql");

		if (sql && get_int(statement, "index") == index)
			return get_bool(statement, "sqlTruncated") ? task_printf(t, "%s ...", sql)
								   : sql;
	}
	return get_string(finding, "sql");
}

const char *phrase_ignored(struct task *t, const json_object *result)
{
	const json_object *ignored = get(result, "ignoredFindings");
	json_object *codes = task_array(t);
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(ignored) && text.len < KIB(1); i++) {
		const char *code = get_string(json_at(ignored, i), "code");

		if (code && !json_has_string(codes, code)) {
			push_string(codes, code);
			buf_join(&text, ", ", code);
		}
	}
	return text_or_null(t, &text);
}

static const char *last_lines(const char *text)
{
	const char *at = text + strlen(text);

	for (int lines = 0; at > text; at--)
		if (at[-1] == '\n' && ++lines == OUTPUT_LINES)
			break;
	return at;
}

/*
 * Returns the outcome of the last command that ran. For a rollback or a second run, that is in the
 * finding that reports its failure.
 */
static const json_object *last_command(const json_object *result)
{
	const json_object *findings = get(result, "findings");

	for (size_t i = 0; i < json_count(findings); i++)
		if (get(json_at(findings, i), "command"))
			return get(json_at(findings, i), "command");
	return get(result, "command");
}

const char *phrase_output(struct task *t, const json_object *result)
{
	static const char *const streams[] = { "stdout", "stderr" };
	const json_object *command = last_command(result);
	AUTO_BUF struct buf text = { 0 };

	if (get_typed(command, "exitCode", json_type_int) && get_int(command, "exitCode") == 0)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(streams); i++) {
		const char *output = get_string(command, streams[i]);

		if (!text_blank(output))
			buf_join(&text, "\n", last_lines(text_trim(task_strdup(t, output))));
	}
	return text_or_null(t, &text);
}
