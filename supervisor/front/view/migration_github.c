/*
 * check_migration's report as annotations for GitHub Actions. The runner takes a line of the log
 * for a command if it starts with "::", or has "##[" anywhere. So each line here starts with our
 * own words, and data can neither end a line nor hold "##[".
 */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/redact.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "supervisor/front/view/console.h"
#include "supervisor/front/view/migration.h"
#include "supervisor/front/view/migration_phrases.h"

enum {
	/* A step shows ten of each level. One says what was left out, and the runner adds one. */
	MAX_ANNOTATIONS = 8,
	MAX_MESSAGE_BYTES = 4000, /* the runner cuts at 4,096 characters */
	MAX_TITLE_BYTES = 200,
};

enum level {
	LEVEL_ERROR,
	LEVEL_WARNING,
	LEVEL_NOTICE,
	LEVEL_COUNT
};

static const char *const level_names[LEVEL_COUNT] = { "error", "warning", "notice" };

struct annotator {
	struct task *t;
	struct buf out;
	size_t counts[LEVEL_COUNT];
};

/* Appends text with the characters of `reserved` as %XX. Any other line break becomes a space. */
static void add_escaped(struct buf *out, const char *text, size_t max_len, const char *reserved)
{
	const size_t len = text ? strlen(text) : 0, kept = text ? utf8_cut(text, len, max_len) : 0;
	AUTO_BUF struct buf printable = { 0 };

	utf8_add_printable(&printable, text, kept);
	for (const char *at = buf_str(&printable); *at; at++) {
		if (*at == '[' && out->len >= 2 && text_equal(out->data + out->len - 2, "##"))
			buf_add_char(out, ' ');
		if (strchr(reserved, *at))
			buf_printf(out, "%%%02X", (unsigned)*at);
		else
			buf_add_char(out, (char)(*at == '\n' ? ' ' : *at));
	}
	buf_add_str(out, kept < len ? " [cut]" : "");
}

static void add_log_line(struct buf *out, const char *label, const char *text)
{
	if (!text)
		return;
	buf_printf(out, "%s: ", label);
	add_escaped(out, text, MAX_MESSAGE_BYTES, "");
	buf_add_char(out, '\n');
}

/* `place` may have a file and a line. */
static void add_command(struct buf *out, enum level level, const json_object *place,
			const char *title, const char *message)
{
	static const char in_property[] = "%\n:,";

	buf_printf(out, "::%s ", level_names[level]);
	if (!text_blank(get_string(place, "file"))) {
		buf_add_str(out, "file=");
		add_escaped(out, get_string(place, "file"), MAX_MESSAGE_BYTES, in_property);
		buf_printf(out, ",line=%" PRId64 ",", phrase_line(place));
	}
	buf_add_str(out, "title=");
	add_escaped(out, title, MAX_TITLE_BYTES, in_property);
	buf_add_str(out, "::");
	add_escaped(out, message, MAX_MESSAGE_BYTES, "%\n");
	buf_add_char(out, '\n');
}

/* Adds an annotation, or past GitHub's limit a line of the log, which shows no title or file. */
static void annotate(struct annotator *a, enum level level, const json_object *place,
		     const char *title, const char *text)
{
	const char *where = phrase_place(a->t, place);
	const char *message = task_printf(a->t, "%s%s%s: %s", title, where ? " at " : "",
					  where ? where : "", text ? text : "");

	if (a->counts[level]++ < MAX_ANNOTATIONS)
		add_command(&a->out, level, place, title, message);
	else
		add_log_line(&a->out, level_names[level], message);
}

static void add_findings(struct annotator *a, const json_object *result, const char *key)
{
	const json_object *findings = get(result, key);

	for (size_t i = 0; i < json_count(findings); i++) {
		const json_object *finding = json_at(findings, i);
		const char *severity = phrase_severity(finding);

		annotate(a,
			 get(finding, "acceptedBy") || text_equal(severity, "note") ? LEVEL_NOTICE
			 : text_equal(severity, "warning")			    ? LEVEL_WARNING
										    : LEVEL_ERROR,
			 finding, phrase_title(a->t, finding), phrase_body(a->t, result, finding));
	}
}

static void add_not_checked(struct annotator *a, const json_object *gaps)
{
	for (size_t i = 0; i < json_count(gaps); i++) {
		const json_object *gap = json_at(gaps, i);
		const char *code = get_string(gap, "code");

		if (get_bool(gap, "preventsPass"))
			annotate(a, LEVEL_WARNING, gap,
				 task_printf(a->t, "Not checked (%s)", code ? code : ""),
				 get_string(gap, "message"));
		else
			add_log_line(&a->out, "Not checked", phrase_gap(a->t, gap));
	}
}

const char *migration_view_github(struct task *t, const json_object *result)
{
	AUTO_TASK struct task scratch = task_new();
	struct annotator a = { &scratch };

	add_findings(&a, result, "findings");
	add_findings(&a, result, "acceptedFindings");
	add_not_checked(&a, get(result, "notChecked"));
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		if (a.counts[level] > MAX_ANNOTATIONS)
			add_command(&a.out, level, NULL, "Migration check",
				    task_printf(a.t, "And %zu more in this step's log.",
						a.counts[level] - MAX_ANNOTATIONS));
	add_log_line(&a.out, "Not listed",
		     phrase_more_findings(a.t, result, json_count(get(result, "findings"))));
	for (char *rest = task_strdup(a.t, phrase_output(a.t, result)); rest;)
		add_log_line(&a.out, "Output", strsep(&rest, "\n"));
	for (size_t i = 0; i < json_count(get(result, "files")); i++)
		add_log_line(&a.out, "Checked", phrase_file(a.t, json_at(get(result, "files"), i)));
	add_log_line(&a.out, "Schema", phrase_schema(a.t, result));
	add_log_line(&a.out, "Rollback", phrase_rollback(a.t, result));
	add_log_line(&a.out, "Queries", phrase_queries(a.t, result));
	add_log_line(&a.out, "Ignored", phrase_ignored(a.t, result));
	add_log_line(&a.out, phrase_verdict(result), phrase_counts(a.t, result));
	const char *text = task_printf(t, "%s", buf_str(&a.out));

	buf_free(&a.out);
	return text;
}

static void push_problem(json_object *lines, enum level level, const char *message)
{
	AUTO_BUF struct buf redacted = { 0 };
	AUTO_BUF struct buf line = { 0 };

	text_add_redacted(&redacted, message);
	add_command(&line, level, NULL, "pgsandbox", buf_str(&redacted));
	buf_resize(&line, line.len - 1);
	push_string(lines, line.data);
}

int migration_view_github_problems(const struct task *t)
{
	AUTO_TASK struct task scratch = task_new();
	json_object *lines = task_array(&scratch);

	for (size_t i = 0; i < json_count(t->warnings); i++)
		push_problem(lines, LEVEL_WARNING, json_string_at(t->warnings, i));
	/* The findings have said why the check failed. */
	if (t->error.code != E_NONE && t->error.code != E_MIGRATION_CHECK_FAILED)
		push_problem(lines, LEVEL_ERROR,
			     task_printf(&scratch, "%s (%s)", t->error.message, t->error.hint));
	console_note_lines(lines);
	return t->error.code != E_NONE;
}
