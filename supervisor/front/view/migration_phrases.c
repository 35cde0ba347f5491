#include "supervisor/front/view/migration_phrases.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/json.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "supervisor/front/view/diff.h"

enum {
	OUTPUT_LINES = 12,
	MAX_BROKEN_SQL_BYTES = 200,
	MAX_BODY_SQL_BYTES = 500,
};

const struct finding_block finding_blocks[] = {
	{ "broken", "Broken", "text" },
	{ "difference", "Difference", "text" },
	{ "countSql", "Count the rows in production", "sql" },
	{ "saferWay", "Safer", "sql" },
	{ NULL },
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
	const int64_t notes = count_at(get(result, "findingCounts"), "note");
	const int64_t statements = count_at(result, "statementCount");
	const int64_t accepted = count_at(result, "acceptedCount");
	const json_object *files = get_typed(result, "files", json_type_array);
	AUTO_BUF struct buf text = { 0 };

	if (errors > 0)
		buf_add_str(&text, pluralise(t, errors, "error"));
	if (warnings > 0)
		buf_join(&text, notes > 0 ? ", " : " and ", pluralise(t, warnings, "warning"));
	if (notes > 0)
		buf_join(&text, " and ", pluralise(t, notes, "note"));
	if (text.len == 0)
		buf_add_str(&text, accepted > 0 ? "no open findings" : "no findings");
	if (statements > 0)
		buf_join(&text, " in ", pluralise(t, statements, "statement"));
	if (json_count(files) > 1)
		buf_printf(&text, " of %zu files", json_count(files));
	else if (files && json_count(files) == 0 && statements == 0 && !get(result, "command"))
		buf_add_str(&text, ", and no new migration");
	if (accepted > 0)
		buf_printf(&text, " (%" PRId64 " accepted)", accepted);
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

/* Returns a member of a result, unless the result lists files, each of which has its own. */
static const json_object *own_part(const json_object *result, const char *key)
{
	return json_count(get(result, "files")) > 0 ? NULL : get(result, key);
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
	const json_object *rollback = own_part(result, "rollback");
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
	const json_object *diff = own_part(result, "schemaDiff");
	const char *counts = diff_view_counts(t, diff);

	return !counts && get_typed(diff, "changeCounts", json_type_object) ? "unchanged" : counts;
}

const char *phrase_more_findings(struct task *t, const json_object *result, size_t shown)
{
	const json_object *counts = get(result, "findingCounts");
	const int64_t total =
		count_at(counts, "error") + count_at(counts, "warning") + count_at(counts, "note");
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
		const char *file = get_string(statement, "file");

		if (sql && get_int(statement, "index") == index &&
		    (!file || text_equal(file, get_string(finding, "file"))))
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
 * finding that reports its failure. appCommand is in the result only if something was wrong with
 * it.
 */
static const json_object *last_command(const json_object *result)
{
	const json_object *findings = get(result, "findings");

	for (size_t i = 0; i < json_count(findings); i++)
		if (get(json_at(findings, i), "command"))
			return get(json_at(findings, i), "command");
	if (get(result, "appCommand") && get_int(get(result, "command"), "exitCode") == 0 &&
	    !get_bool(get(result, "command"), "timedOut"))
		return get(result, "appCommand");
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

static const char *with_commas(struct task *t, int64_t number)
{
	return number < 1000 ? task_decimal(t, number)
			     : task_printf(t, "%s,%03d", with_commas(t, number / 1000),
					   (int)(number % 1000));
}

static const char *in_bytes(struct task *t, int64_t size)
{
	static const char *const units[] = { "bytes", "kB", "MB", "GB", "TB" };
	size_t unit = 0;

	for (; size >= (int64_t)KIB(10) && unit + 1 < COUNT_OF(units); unit++)
		size = size / 1024 + (size % 1024 >= 512);
	return task_printf(t, "%" PRId64 " %s", size, units[unit]);
}

static const char *in_time(struct task *t, double seconds)
{
	return seconds < 10	 ? task_printf(t, "%.1f s", seconds)
	       : seconds < 600	 ? task_printf(t, "%.0f s", seconds)
	       : seconds < 36000 ? task_printf(t, "%.0f min", seconds / 60)
				 : task_printf(t, "%.0f h", seconds / 3600);
}

static bool has_count(const json_object *object, const char *key)
{
	return get_typed(object, key, json_type_int) && get_int(object, key) >= 0;
}

const char *phrase_size(struct task *t, const json_object *finding)
{
	const char *other = get_string(finding, "workTable");
	const bool is_other = other && !text_equal(other, get_string(finding, "table"));
	const json_object *range = get(finding, "estimatedSeconds");
	const double least = json_object_get_double(get(range, "min")),
		     most = json_object_get_double(get(range, "max"));
	const int64_t rows = get_int(finding, "tableRows");
	AUTO_BUF struct buf text = { 0 };

	if (has_count(finding, "tableRows"))
		buf_printf(&text, "%s row%s", with_commas(t, rows), rows == 1 ? "" : "s");
	if (has_count(finding, "tableBytes"))
		buf_join(&text, ", ", in_bytes(t, get_int(finding, "tableBytes")));
	if (get(range, "max"))
		buf_join(&text, ", ",
			 most < 1 ? "estimated at under a second"
				  : task_printf(t, "estimated at %s to %s", in_time(t, least),
						in_time(t, most)));
	if (text.len == 0)
		return NULL;
	return task_printf(t, "In production%s%s: %s.", is_other ? ", " : "", is_other ? other : "",
			   text.data);
}

int64_t phrase_line(const json_object *finding)
{
	return count_at(finding, "line") > 0 ? count_at(finding, "line") : 1;
}

const char *phrase_place(struct task *t, const json_object *finding)
{
	const char *file = get_string(finding, "file");

	if (text_blank(file))
		return NULL;
	return count_at(finding, "line") > 0
		       ? task_printf(t, "%s:%" PRId64, file, phrase_line(finding))
		       : file;
}

static const char *text_at(const json_object *object, const char *key)
{
	return get_string(object, key) ? get_string(object, key) : "";
}

/* Lists the functions or queries that a finding breaks, unless its message names the only one. */
static const char *list_broken(struct task *t, const json_object *broken)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; json_count(broken) > 1 && i < json_count(broken); i++) {
		const json_object *entry = json_at(broken, i);
		const char *what = text_at(entry, get_string(entry, "name") ? "name" : "sql");
		const size_t kept = utf8_cut(what, strlen(what), MAX_BROKEN_SQL_BYTES);

		buf_join(&text, "\n",
			 task_printf(t, "%.*s%s", (int)kept, what, what[kept] ? " ..." : ""));
		if (count_at(entry, "calls") > 0)
			buf_printf(&text, " (%s)", pluralise(t, get_int(entry, "calls"), "call"));
		buf_printf(&text, ": %s", text_at(entry, "error"));
	}
	return text_or_null(t, &text);
}

const char *phrase_block(struct task *t, const json_object *finding,
			 const struct finding_block *block)
{
	const char *text = text_equal(block->key, "broken")
				   ? list_broken(t, get(finding, block->key))
				   : get_string(finding, block->key);

	return text_blank(text) ? NULL : text;
}

const char *phrase_queries(struct task *t, const json_object *result)
{
	const json_object *queries = get(result, "appQueries");

	return queries ? task_printf(t, "%" PRId64 " tried, %" PRId64 " not tried",
				     count_at(queries, "tried"), count_at(queries, "untried"))
		       : NULL;
}

const char *phrase_title(struct task *t, const json_object *finding)
{
	return task_printf(t, "%s%s%s%s", get(finding, "acceptedBy") ? "accepted " : "",
			   text_at(finding, "code"), get_string(finding, "table") ? " on " : "",
			   text_at(finding, "table"));
}

const char *phrase_body(struct task *t, const json_object *result, const json_object *finding)
{
	const char *size = phrase_size(t, finding), *sql = phrase_statement(t, result, finding);
	const bool is_accepted = get(finding, "acceptedBy") != NULL;
	AUTO_BUF struct buf text = { 0 };

	buf_add_str(&text, text_at(finding, "message"));
	if (size)
		buf_join(&text, "\n", size);
	if (is_accepted)
		buf_printf(&text, "\nReason: %s", text_at(finding, "reason"));
	/* Whoever is shown a line of a file sees its statement. */
	if (!text_blank(sql) && !(get(finding, "line") && get(finding, "statementIndex"))) {
		const size_t kept = utf8_cut(sql, strlen(sql), MAX_BODY_SQL_BYTES);

		buf_printf(&text, "\nStatement:\n%.*s%s", (int)kept, sql, sql[kept] ? " ..." : "");
	}
	for (const struct finding_block *block = finding_blocks; !is_accepted && block->key;
	     block++) {
		const char *lines = phrase_block(t, finding, block);

		if (lines)
			buf_printf(&text, "\n%s:\n%s", block->label, lines);
	}
	return task_printf(t, "%s", buf_str(&text));
}

const char *phrase_accepted(struct task *t, const json_object *finding)
{
	const char *place = phrase_place(t, finding);

	return task_printf(t, "%s%s%s%s%s: %s", text_at(finding, "code"),
			   get_string(finding, "table") ? " on " : "", text_at(finding, "table"),
			   place ? " at " : "", place ? place : "", text_at(finding, "reason"));
}

const char *phrase_gap(struct task *t, const json_object *gap)
{
	const char *file = phrase_place(t, gap);

	return task_printf(t, "%s%s%s: %s", text_at(gap, "code"), file ? " in " : "",
			   file ? file : "", text_at(gap, "message"));
}

const char *phrase_file_outcome(struct task *t, const json_object *file)
{
	const char *schema = phrase_schema(t, file), *rollback = phrase_rollback(t, file);
	AUTO_BUF struct buf text = { 0 };

	if (get(file, "statementCount"))
		buf_add_str(&text, pluralise(t, count_at(file, "statementCount"), "statement"));
	if (schema)
		buf_join(&text, "; ", task_printf(t, "schema: %s", schema));
	if (rollback)
		buf_join(&text, "; ", task_printf(t, "rollback: %s", rollback));
	return text_or_null(t, &text);
}

const char *phrase_file(struct task *t, const json_object *file)
{
	const char *done = phrase_file_outcome(t, file);

	return task_printf(t, "%s%s%s", text_at(file, "file"), done ? ": " : "", done ? done : "");
}
