#include "supervisor/front/view/migration.h"

#include <limits.h>
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/view/console.h"
#include "supervisor/front/view/migration_phrases.h"

enum {
	MAX_FINDINGS = 20,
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
	const char *table = get_string(finding, "table");
	const char *safer_way = get_string(finding, "saferWay");

	console_paint(text_equal(severity, "error") ? RED : YELLOW, "%s %s", severity,
		      one_line(t, get_string(finding, "code")));
	console_print("%s%s%s\n", table ? " on " : "", one_line(t, table),
		      phrase_origin(t, finding));
	print_lines("  | ", phrase_statement(t, result, finding), MAX_STATEMENT_LINES);
	print_lines("  ", get_string(finding, "message"), INT_MAX);
	if (!text_blank(safer_way)) {
		console_paint(GREEN, "  Safer:");
		console_print("\n");
		print_lines("    ", safer_way, INT_MAX);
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

static void print_not_checked(struct task *t, const json_object *entries)
{
	const size_t count = json_count(entries);

	if (count > 0)
		console_print("Not checked:\n");
	for (size_t i = 0; i < count && i < MAX_NOT_CHECKED; i++)
		console_print("  %s: %s\n", one_line(t, get_string(json_at(entries, i), "code")),
			      one_line(t, get_string(json_at(entries, i), "message")));
	if (count > MAX_NOT_CHECKED)
		console_print("  ... and %zu more; see --json.\n", count - MAX_NOT_CHECKED);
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
	print_fact(t, "Schema", phrase_schema(t, result));
	print_fact(t, "Rollback", phrase_rollback(t, result));
	print_fact(t, "Ignored", phrase_ignored(t, result));
	for (size_t i = 0; i < json_count(get(result, "replacedFiles")); i++)
		print_fact(t, "Files",
			   task_printf(t, "put back as they were; the changed versions are in %s",
				       get_string(json_at(get(result, "replacedFiles"), i),
						  "directory")));
	print_not_checked(t, get(result, "notChecked"));
	console_paint(text_equal(verdict, "PASS")   ? GREEN
		      : text_equal(verdict, "WARN") ? YELLOW
						    : RED,
		      "%s", verdict);
	console_print(": %s\n", phrase_counts(t, result));
}

void migration_view_show(const struct call *c)
{
	AUTO_TASK struct task scratch = task_new();
	const char *markdown = get_string(c->task.result, "markdown");

	if (markdown)
		console_print("%s", markdown);
	else
		print_report(&scratch, c->task.result);
}
