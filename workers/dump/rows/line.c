/* Applies a table's rewriters to one line of COPY's text format. */
#include <string.h>

#include "workers/dump/rows/rows.h"

/* COPY TO writes each of these bytes as a backslash and the letter below it, and escapes no other.
 */
static const char bytes[] = "\\\b\f\n\r\t\v";
static const char letters[] = "\\bfnrtv";

static void add_unescaped(struct buf *out, const char *field, const char *end)
{
	for (const char *slash;
	     (slash = memchr(field, '\\', (size_t)(end - field))) && slash + 1 < end;
	     field = slash + 2) {
		const char *letter = slash[1] ? strchr(letters, slash[1]) : NULL;

		buf_add(out, field, (size_t)(slash - field));
		buf_add(out, letter ? &bytes[letter - letters] : &slash[1], 1);
	}
	buf_add(out, field, (size_t)(end - field));
}

static void add_escaped(struct buf *out, const char *value)
{
	for (const char *special; (special = strpbrk(value, bytes)); value = special + 1) {
		buf_add(out, value, (size_t)(special - value));
		buf_add(out, (const char[]){ '\\', letters[strchr(bytes, *special) - bytes] }, 2);
	}
	buf_add_str(out, value);
}

static bool add_field(struct task *t, const struct rows_column *column, const char *field,
		      const char *end, struct rows_line *line)
{
	const size_t len = (size_t)(end - field);
	bool is_null = false;

	if (!column->rewrite || (len == 2 && memcmp(field, "\\N", 2) == 0)) {
		buf_add(&line->out, field, len);
		return true;
	}
	buf_resize(&line->value, 0);
	buf_resize(&line->replacement, 0);
	add_unescaped(&line->value, field, end);
	if (!column->rewrite(t, column->context, buf_str(&line->value), line->value.len,
			     &line->replacement, &is_null))
		return false;
	if (is_null)
		buf_add_str(&line->out, "\\N");
	else
		add_escaped(&line->out, buf_str(&line->replacement));
	return true;
}

bool rows_rewrite_line(struct task *t, const struct rows_table *table, const char *text, size_t len,
		       struct rows_line *line)
{
	const char *field = text, *const end = text + len - (len > 0);
	size_t i = 0;

	for (; len > 0 && i < table->column_count; i++) {
		if (table->columns[i].generated)
			continue;
		if (field > end)
			break;
		const char *tab = memchr(field, '\t', (size_t)(end - field));

		if (!add_field(t, &table->columns[i], field, tab ? tab : end, line))
			return false;
		buf_add_char(&line->out, tab ? '\t' : '\n');
		field = (tab ? tab : end) + 1;
	}
	return (i == table->column_count && field > end && *end == '\n') ||
	       fail(t, E_RESTORE_FAILED, "the source sent a row that does not fit the table");
}

void rows_line_free(struct rows_line *line)
{
	buf_free(&line->out);
	buf_free(&line->value);
	buf_free(&line->replacement);
}
