#include "supervisor/front/view/migration.h"

#include <limits.h>
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/view/console.h"
#include "supervisor/front/view/migration_phrases.h"

enum {
	MAX_FINDINGS = 20,
	MAX_FILES = 20,
	MAX_NOT_CHECKED = 10,
	MAX_STATEMENT_LINES = 6,
};

/* Prints each line after `margin`, so that data cannot pass for a line of the report. */
static void print_lines(const char *margin, const char *text, int max_lines)
{
	for (int len; text && *text; text += len + (text[len] != '\0')) {
		if (max_lines-- == 0) {
			console_print("%s...\n", margin);
			return;
		}
		len = (int)strcspn(text, "\n");
		console_print("%s%.*s\n", margin, len, text);
	}
}

static const char *one_line(struct task *t, const char *text)
{
	char *line = task_strdup(t, text ? text : "");

	for (char *at = line; (at = strchr(at, '\n'));)
		*at = ' ';
	return line;
}

static void print_finding(struct task *t, const json_object *result, const json_object *finding)
{
	const char *severity = phrase_severity(finding);
	const char *table = get_string(finding, "table"), *place = phrase_place(t, finding);

	console_paint(text_equal(severity, "error")	? RED
		      : text_equal(severity, "warning") ? YELLOW
							: NO_COLOUR,
		      "%s %s", severity, one_line(t, get_string(finding, "code")));
	console_print("%s%s%s\n", table ? " on " : "", one_line(t, table),
		      phrase_origin(t, finding));
	if (place)
		console_print("  at %s\n", one_line(t, place));
	print_lines("  | ", phrase_statement(t, result, finding), MAX_STATEMENT_LINES);
	print_lines("  ", get_string(finding, "message"), INT_MAX);
	print_lines("  ", phrase_size(t, finding), INT_MAX);
	for (const struct finding_block *block = finding_blocks; block->key; block++) {
		const char *lines = phrase_block(t, finding, block);

		if (!lines)
			continue;
		console_paint(text_equal(block->key, "saferWay") ? GREEN : NO_COLOUR,
			      "  %s:", block->label);
		console_print("\n");
		print_lines("    ", lines, INT_MAX);
	}
	console_print("\n");
}

static void print_findings(struct task *t, const json_object *result)
{
	const json_object *findings = get(result, "findings");
	size_t shown = 0;

	for (; shown < json_count(findings) && shown < MAX_FINDINGS; shown++)
		print_finding(t, result, json_at(findings, shown));
	const char *more = phrase_more_findings(t, result, shown);

	if (more)
		console_print("... and %s; see --json.\n\n", more);
}

/* Prints a heading, and one line for each of the first entries. */
static void print_list(struct task *t, const char *heading, const json_object *entries, size_t max,
		       const char *(*describe)(struct task *, const json_object *))
{
	const size_t count = json_count(entries);

	if (count > 0)
		console_print("%s:\n", heading);
	for (size_t i = 0; i < count && i < max; i++)
		console_print("  %s\n", one_line(t, describe(t, json_at(entries, i))));
	if (count > max)
		console_print("  ... and %zu more; see --json.\n", count - max);
}

static void print_fact(struct task *t, const char *label, const char *text)
{
	if (text)
		console_print("%s: %s\n", label, one_line(t, text));
}

/* Prints the report. The verdict comes last, so that it is still on the screen after a long one. */
static void print_report(struct task *t, const json_object *result)
{
	const char *verdict = phrase_verdict(result);
	const char *output = phrase_output(t, result);

	if (output) {
		console_print("The command's last output:\n");
		print_lines("  | ", output, INT_MAX);
		console_print("\n");
	}
	print_findings(t, result);
	print_list(t, "Accepted", get(result, "acceptedFindings"), MAX_FINDINGS, phrase_accepted);
	print_list(t, "Checked", get(result, "files"), MAX_FILES, phrase_file);
	print_fact(t, "Schema", phrase_schema(t, result));
	print_fact(t, "Rollback", phrase_rollback(t, result));
	print_fact(t, "Queries", phrase_queries(t, result));
	print_fact(t, "Ignored", phrase_ignored(t, result));
	for (size_t i = 0; i < json_count(get(result, "replacedFiles")); i++)
		print_fact(t, "Files",
			   task_printf(t, "put back as they were; the changed versions are in %s",
				       get_string(json_at(get(result, "replacedFiles"), i),
						  "directory")));
	print_list(t, "Not checked", get(result, "notChecked"), MAX_NOT_CHECKED, phrase_gap);
	console_paint(text_equal(verdict, "PASS")   ? GREEN
		      : text_equal(verdict, "WARN") ? YELLOW
						    : RED,
		      "%s", verdict);
	console_print(": %s\n", phrase_counts(t, result));
}

void migration_view_show(const struct call *c)
{
	AUTO_TASK struct task scratch = task_new();
	const json_object *result = c->task.result;
	const char *text = get_string(result, get(result, "github") ? "github" : "markdown");

	if (get(result, "sarif"))
		console_print("%s\n", json_text(get(result, "sarif")));
	else if (text)
		console_print("%s", text);
	else
		print_report(&scratch, result);
}
