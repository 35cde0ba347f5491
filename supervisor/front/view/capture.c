#include "supervisor/front/view/capture.h"

#include <ctype.h>
#include <inttypes.h>

#include "supervisor/front/view/console.h"
#include "supervisor/front/view/table.h"

/* Returns SQL with one space for each run of whitespace. */
static const char *one_line(struct task *t, const char *sql)
{
	char *line = task_strdup(t, sql ? sql : ""), *end = line;

	for (const char *c = line; *c; c++)
		if (!isspace((unsigned char)*c))
			*end++ = *c;
		else if (end > line && end[-1] != ' ')
			*end++ = ' ';
	*end = '\0';
	return line;
}

/* The SQL comes last and uncut, since an ORM's statements often differ only near their ends. */
static void note_queries(struct task *t, const json_object *captured)
{
	static const struct table_column columns[] = { { "CALLS", "calls", CELL_COUNT },
						       { "ROWS", "rows", CELL_COUNT },
						       { "TOTAL MS", "totalMs", CELL_COUNT },
						       { 0 } };
	const json_object *queries = get(captured, "queries");
	const json_object *figures = table_view_lines(t, queries, columns);
	json_object *lines = task_array(t);

	for (size_t i = 0; i < json_count(figures); i++)
		push_string(lines,
			    task_printf(t, "%s  %s", json_string_at(figures, i),
					i == 0 ? "SQL"
					       : one_line(t, get_string(json_at(queries, i - 1),
									"sql"))));
	console_note(
		"queries: %" PRId64 ", in %" PRId64 " calls%s", get_int(captured, "queryCount"),
		get_int(captured, "queryCalls"),
		get_int(captured, "queryCount") > (int64_t)json_count(queries)
			? task_printf(t, "; these are the %zu most called", json_count(queries))
			: "");
	console_note_lines(lines);
}

static void note_rows(struct task *t, const json_object *changes)
{
	static const struct table_column columns[] = { { "TABLE", "table", CELL_TEXT },
						       { "INSERTED", "inserted", CELL_COUNT },
						       { "UPDATED", "updated", CELL_COUNT },
						       { "DELETED", "deleted", CELL_COUNT },
						       { 0 } };
	json_object *lines = table_view_lines(t, changes, columns);

	for (size_t i = 0; i < json_count(changes); i++) {
		const char *table = get_string(json_at(changes, i), "table");
		const json_object *samples = get(json_at(changes, i), "samples");

		for (size_t k = 0; k < json_count(samples); k++) {
			json_object *before = get(json_at(samples, k), "before"),
				    *after = get(json_at(samples, k), "after");

			push_string(lines, task_printf(t, "  %c %s %s%s%s",
						       !before	? '+'
						       : !after ? '-'
								: '~',
						       table, before ? json_text(before) : "",
						       before && after ? " -> " : "",
						       after ? json_text(after) : ""));
		}
	}
	console_note("tables with changed rows: %zu", json_count(changes));
	console_note_lines(lines);
}

void capture_view_note(const json_object *captured)
{
	AUTO_TASK struct task t = task_new();

	if (get(captured, "queries"))
		note_queries(&t, captured);
	if (get(captured, "rowChanges"))
		note_rows(&t, get(captured, "rowChanges"));
}
