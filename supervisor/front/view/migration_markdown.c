/*
 * The Markdown report of check_migration. GitHub looks for mentions, references and addresses after
 * it has undone backslash escapes, so data is safe only as code. Anything but a plain word
 * therefore goes into a code span or a fenced block.
 */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "supervisor/front/view/migration.h"
#include "supervisor/front/view/migration_phrases.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define CUT_MARK " [cut]"

enum {
	/* GitHub's parser allows 80 backticks around a code span, and 255 in a fence. */
	MAX_BACKTICKS = 16,
	/* A number of seven digits or more may be linked as a commit. */
	MAX_PLAIN_DIGITS = 6,
	MAX_LINE_BYTES = 1500,
	MAX_BLOCK_BYTES = 4000,
	/* The lists are cut at these offsets, so that the whole fits a comment's 65,536 bytes. */
	FINDINGS_END = 40000,
	ACCEPTED_END = 46000,
	FILES_END = 49000,
	NOT_CHECKED_END = 60000,
};

/* Returns the code point at `text` if it breaks a line or reorders text, and otherwise 0. */
static unsigned layout_character(const char *text)
{
	const unsigned char *s = (const unsigned char *)text;

	if (s[0] != 0xe2)
		return 0;
	const unsigned point = 0x2000 | (s[1] & 0x3fU) << 6 | (s[2] & 0x3fU);

	return (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ? point
											    : 0;
}

/* Spells what cannot be shown as \u escapes, and cuts the text at about `max_len` bytes. */
static void add_visible(struct buf *out, const char *text, size_t max_len)
{
	AUTO_BUF struct buf printable = { 0 };
	size_t backticks = 0;

	utf8_add_printable(&printable, text, utf8_cut(text, strlen(text), max_len + 4));
	for (const char *at = buf_str(&printable); *at; at += utf8_char_len(at, strnlen(at, 4))) {
		if (out->len >= max_len) {
			buf_add_str(out, CUT_MARK);
			return;
		}
		backticks = *at == '`' ? (backticks + 1) % MAX_BACKTICKS : 0;
		if (*at == '`' && backticks == 0)
			buf_add_str(out, "\\u0060");
		else if (layout_character(at))
			buf_printf(out, "\\u%04x", layout_character(at));
		else
			buf_add(out, at, utf8_char_len(at, strnlen(at, 4)));
	}
}

static void add_visible_line(struct buf *out, const char *text)
{
	add_visible(out, text, MAX_LINE_BYTES);
	for (size_t i = 0; i < out->len; i++)
		if (out->data[i] == '\n' || out->data[i] == '\t')
			out->data[i] = ' ';
}

/* Appends a run of backticks that is longer than any in `text`. */
static void add_fence(struct buf *out, const char *text, size_t len, size_t at_least)
{
	size_t count = at_least;

	for (size_t i = 0, run = 0; i < len; i++) {
		run = text[i] == '`' ? run + 1 : 0;
		count = run >= count ? run + 1 : count;
	}
	while (count-- > 0)
		buf_add_char(out, '`');
}

static void add_span(struct buf *out, const char *text, size_t len)
{
	const char *padding = text[0] == '`' || text[len - 1] == '`' ? " " : "";

	add_fence(out, text, len, 1);
	buf_printf(out, "%s%.*s%s", padding, (int)len, text, padding);
	add_fence(out, text, len, 1);
}

static void add_name(struct buf *out, const char *before, const char *name)
{
	AUTO_BUF struct buf line = { 0 };

	if (text_blank(name))
		return;
	add_visible_line(&line, name);
	buf_add_str(out, before);
	add_span(out, buf_str(&line), line.len);
}

static void add_block(struct buf *out, const char *language, const char *text)
{
	AUTO_BUF struct buf lines = { 0 };

	add_visible(&lines, text, MAX_BLOCK_BYTES);
	buf_add_char(out, '\n');
	add_fence(out, lines.data, lines.len, 3);
	buf_printf(out, "%s\n%s\n", language, buf_str(&lines));
	add_fence(out, lines.data, lines.len, 3);
	buf_add_char(out, '\n');
}

/* Returns whether a word is safe outside a code span. */
static bool is_plain(const char *word, size_t len)
{
	const size_t digits = strspn(word, "()" DIGITS);

	if (memmem(word, len, "www", 3)) /* GitHub links "www." even with nothing after it */
		return false;
	return strspn(word, "()'-" LETTERS) >= len || (digits >= len && len <= MAX_PLAIN_DIGITS);
}

/*
 * Appends text word by word, with each unsafe word in a code span. Must not be called at the start
 * of a line, where even "1." or "-" is markup.
 */
static void add_prose(struct buf *out, const char *text)
{
	AUTO_BUF struct buf line = { 0 };

	add_visible_line(&line, text ? text : "");
	for (const char *word = buf_str(&line); *(word += strspn(word, " "));) {
		const size_t len = strcspn(word, " ");
		size_t core = len;

		while (core > 1 && strchr(",.:;", word[core - 1]))
			core--;
		buf_add_char(out, ' ');
		if (is_plain(word, core))
			buf_add(out, word, core);
		else
			add_span(out, word, core);
		buf_add(out, word + core, len - core);
		word += len;
	}
}

static void add_finding(struct task *t, struct buf *out, const json_object *result,
			const json_object *finding)
{
	const char *sql = phrase_statement(t, result, finding);

	buf_printf(out, "\n**%s**", phrase_severity(finding));
	add_name(out, " ", get_string(finding, "code"));
	add_name(out, " on ", get_string(finding, "table"));
	add_name(out, " at ", phrase_place(t, finding));
	buf_printf(out, "%s:", phrase_origin(t, finding));
	add_prose(out, get_string(finding, "message"));
	add_prose(out, phrase_size(t, finding));
	buf_add_char(out, '\n');
	if (!text_blank(sql))
		add_block(out, "sql", sql);
	for (const struct finding_block *block = finding_blocks; block->key; block++) {
		const char *lines = phrase_block(t, finding, block);

		if (!lines)
			continue;
		buf_printf(out, "\n%s:\n", block->label);
		add_block(out, block->language, lines);
	}
}

/* Returns whether `out` ends by `end`. If not, truncates `out` to `start`. */
static bool fits(struct buf *out, size_t start, size_t end)
{
	if (out->len <= end)
		return true;
	buf_resize(out, start);
	return false;
}

static void add_findings(struct task *t, struct buf *out, const json_object *result)
{
	const json_object *findings = get(result, "findings");
	size_t shown = 0;

	for (; shown < json_count(findings); shown++) {
		const size_t start = out->len;

		add_finding(t, out, result, json_at(findings, shown));
		if (!fits(out, start, FINDINGS_END))
			break;
	}
	const char *more = phrase_more_findings(t, result, shown);

	if (more)
		buf_printf(out, "\n*Cut to fit a comment: %s.*\n", more);
}

static void add_gap(struct task *t, struct buf *out, const json_object *gap)
{
	add_name(out, "",
		 text_blank(get_string(gap, "code")) ? "unknown" : get_string(gap, "code"));
	add_name(out, " in ", phrase_place(t, gap));
	buf_add_char(out, ':');
	add_prose(out, get_string(gap, "message"));
}

static void add_accepted(struct task *t, struct buf *out, const json_object *finding)
{
	add_name(out, "",
		 text_blank(get_string(finding, "code")) ? "unknown" : get_string(finding, "code"));
	add_name(out, " on ", get_string(finding, "table"));
	add_name(out, " at ", phrase_place(t, finding));
	buf_add_char(out, ':');
	add_prose(out, get_string(finding, "reason"));
}

static void add_file(struct task *t, struct buf *out, const json_object *file)
{
	const char *done = phrase_file_outcome(t, file);

	add_name(out, "", get_string(file, "file"));
	buf_add_str(out, done ? ":" : "");
	add_prose(out, done);
}

/* Appends a heading and as many items as end by the offset `end`. */
static void add_list(struct task *t, struct buf *out, const char *heading,
		     const json_object *entries, size_t end,
		     void (*add_item)(struct task *, struct buf *, const json_object *))
{
	if (json_count(entries) > 0)
		buf_printf(out, "\n**%s:**\n\n", heading);
	for (size_t i = 0; i < json_count(entries); i++) {
		const size_t start = out->len;

		buf_add_str(out, "- ");
		add_item(t, out, json_at(entries, i));
		buf_add_char(out, '\n');
		if (!fits(out, start, end)) {
			buf_printf(out, "\n*Cut to fit a comment: %zu more.*\n",
				   json_count(entries) - i);
			return;
		}
	}
}

static void add_fact(struct buf *out, const char *label, const char *text)
{
	if (!text)
		return;
	buf_printf(out, "\n**%s:**", label);
	add_prose(out, text);
	buf_add_char(out, '\n');
}

const char *migration_view_markdown(struct task *t, const json_object *result)
{
	const char *output = phrase_output(t, result);
	AUTO_BUF struct buf out = { 0 };

	buf_printf(&out, "### Migration check: %s\n\nFound by running it", phrase_verdict(result));
	add_name(&out, " on Postgres ", get_string(result, "postgresVersion"));
	buf_printf(&out, ": %s.\n", phrase_counts(t, result));
	add_findings(t, &out, result);
	add_list(t, &out, "Accepted", get(result, "acceptedFindings"), ACCEPTED_END, add_accepted);
	add_list(t, &out, "Checked", get(result, "files"), FILES_END, add_file);
	if (output) {
		buf_add_str(&out, "\nThe command's last output:\n");
		add_block(&out, "text", output);
	}
	add_fact(&out, "Schema", phrase_schema(t, result));
	add_fact(&out, "Rollback", phrase_rollback(t, result));
	add_fact(&out, "Queries", phrase_queries(t, result));
	add_fact(&out, "Ignored", phrase_ignored(t, result));
	add_list(t, &out, "Not checked", get(result, "notChecked"), NOT_CHECKED_END, add_gap);
	return task_printf(t, "%s", buf_str(&out));
}
