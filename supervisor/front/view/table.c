#include "supervisor/front/view/table.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/utf8.h"
#include "supervisor/front/view/console.h"

enum {
	MAX_CELL_BYTES = 80,
	MINUTE_LEN = 16, /* of 2024-01-02T03:04 */
};

static const char *format_bytes(struct task *t, int64_t bytes)
{
	static const char *const units[] = { "kB", "MB", "GB", "TB" };
	size_t unit = 0;
	double size = (double)bytes / 1000;

	for (; size >= 1000 && unit + 1 < COUNT_OF(units); unit++)
		size /= 1000;
	return bytes < 1000 ? task_printf(t, "%" PRId64 " B", bytes)
			    : task_printf(t, "%.1f %s", size, units[unit]);
}

static const char *format_seconds(struct task *t, int64_t seconds)
{
	if (seconds <= 0)
		return "expired";
	if (seconds < 60)
		return task_printf(t, "%" PRId64 "s", seconds);
	if (seconds < 3600)
		return task_printf(t, "%" PRId64 "m", seconds / 60);
	return task_printf(t, "%" PRId64 "h %02" PRId64 "m", seconds / 3600, seconds / 60 % 60);
}

/* Returns text as one short line with control characters escaped, so that its width is known. */
static const char *format_text(struct task *t, const char *text)
{
	const size_t len = strlen(text), kept = utf8_cut(text, len, MAX_CELL_BYTES);
	AUTO_BUF struct buf safe = { 0 };

	utf8_add_printable(&safe, text, kept);
	for (size_t i = 0; i < safe.len; i++)
		if (safe.data[i] == '\n' || safe.data[i] == '\t')
			safe.data[i] = ' ';
	return task_printf(t, "%s%s", buf_str(&safe), kept < len ? "..." : "");
}

static const char *format_cell(struct task *t, json_object *value, enum cell_style style)
{
	if (json_object_is_type(value, json_type_boolean))
		return json_object_get_boolean(value) ? "yes" : "";
	if (!value)
		return "";
	const char *text = json_object_get_string(value);

	if (style == CELL_BYTES || style == CELL_SECONDS)
		return (style == CELL_BYTES ? format_bytes
					    : format_seconds)(t, json_object_get_int64(value));
	if (style == CELL_TIME && strlen(text) > MINUTE_LEN)
		return format_text(t, task_printf(t, "%.10s %.5s UTC", text, text + 11));
	return format_text(t, text);
}

static void add_cell(struct buf *line, const char *text, int width, enum cell_style style)
{
	const int gap = width - (int)utf8_width(text, strlen(text));
	const bool right = style != CELL_TEXT && style != CELL_TIME;

	buf_printf(line, "%*s%s%*s  ", right ? gap : 0, "", text, right ? 0 : gap, "");
}

/* Adds the line of one row, or of the headings if `row` is NULL. */
static void add_row(struct task *t, json_object *lines, const json_object *row,
		    const struct table_column *columns, const int *widths)
{
	AUTO_BUF struct buf line = { 0 };

	for (const struct table_column *column = columns; column->key; column++, widths++)
		if (*widths > 0)
			add_cell(&line,
				 row ? format_cell(t, get(row, column->key), column->style)
				     : column->heading,
				 *widths, column->style);
	while (line.len > 0 && line.data[line.len - 1] == ' ')
		buf_resize(&line, line.len - 1);
	push_string(lines, buf_str(&line));
}

/* Returns a column's width, or 0 if all its cells are empty. */
static int column_width(struct task *t, const json_object *rows, const struct table_column *column)
{
	size_t width = 0;

	for (size_t i = 0; i < json_count(rows); i++) {
		const char *text =
			format_cell(t, get(json_at(rows, i), column->key), column->style);
		const size_t own = utf8_width(text, strlen(text));

		width = own > width ? own : width;
	}
	return (int)(width > 0 && width < strlen(column->heading) ? strlen(column->heading)
								  : width);
}

json_object *table_view_lines(struct task *t, const json_object *rows,
			      const struct table_column *columns)
{
	json_object *lines = task_array(t);
	size_t count = 0;

	while (columns[count].key)
		count++;
	int *widths = task_alloc(t, count + 1, sizeof(*widths));

	for (size_t i = 0; i < count; i++)
		widths[i] = column_width(t, rows, &columns[i]);
	if (json_count(rows) > 0)
		add_row(t, lines, NULL, columns, widths);
	for (size_t i = 0; i < json_count(rows); i++)
		add_row(t, lines, json_at(rows, i), columns, widths);
	return lines;
}

void table_view_print(const struct call *c, const json_object *rows,
		      const struct table_column *columns)
{
	AUTO_TASK struct task t = task_new();
	const json_object *failures = get(c->task.result, "failures");
	const json_object *lines = table_view_lines(&t, rows, columns);

	for (size_t i = 0; i < json_count(lines); i++)
		console_print("%s\n", json_string_at(lines, i));
	for (size_t i = 0; i < json_count(failures); i++)
		console_print("Not listed: %s\n", json_text(json_at(failures, i)));
	console_print("%s%s\n", c->summary,
		      get_bool(c->task.result, "truncated") ? " The list is cut short." : "");
}
