#include "workers/sql/run/report.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "workers/pg/reach.h"
#include "workers/sql/run/queries.h"

/* MCP clients drop a line of 10 MiB. These limits count the JSON as escaped again for that line. */
#define MAX_WIRE_BYTES (MIB(8) + KIB(512))
#define MAX_WIRE_BYTES_WITHOUT_ROWS MIB(2)

enum {
	MAX_TRUNCATED_CELLS = 100
};

struct column {
	const char *name;
	const struct value_type *type;
	const char *label; /* its name as a key in JSON */
};

/* The state of writing one statement's rows. */
struct table {
	struct column *columns;
	size_t column_count;
	struct value_context values;
	size_t rows_written;
	size_t cells_cut;
	json_object *cut_list;
};

static bool is_compact(const struct report *r)
{
	return text_equal(r->args->result_format, "compact");
}

static void add_quoted(struct buf *out, const char *text)
{
	json_quote(out, text, strlen(text));
}

void report_warn(struct task *t, const char *warning)
{
	if (!json_has_string(t->warnings, warning))
		task_warn(t, "%s", warning);
}

struct fetch_limits report_limits(const struct report *r)
{
	return (struct fetch_limits){ (size_t)r->args->row_limit, (size_t)r->args->max_cell_bytes,
				      (size_t)r->args->max_bytes - r->row_bytes };
}

/* The second `id` becomes id_2, or id_3 if there is an id_2 of its own. */
static void make_names_unique(struct task *t, struct table *table)
{
	json_object *next_suffix = task_object(t);

	for (size_t i = 0; i < table->column_count; i++)
		put_int(next_suffix, table->columns[i].name, 1);
	for (size_t i = 0; i < table->column_count; i++) {
		const char *name = table->columns[i].name, *unique = name;
		int64_t suffix = get_int(next_suffix, name);

		if (suffix > 1) {
			while (get(next_suffix,
				   unique = task_printf(t, "%s_%" PRId64, name, suffix)))
				suffix++;
			put_int(next_suffix, unique, 1);
		}
		put_int(next_suffix, name, suffix + 1);
		table->columns[i].name = unique;
	}
}

static bool describe_columns(struct task *t, struct task *scratch, struct report *r,
			     const struct fetch *f, struct table *table)
{
	table->column_count = f->shape ? (size_t)PQnfields(f->shape) : f->copy_type != 0;
	table->columns = task_alloc(scratch, table->column_count, sizeof(*table->columns));
	for (int i = 0; i < (int)table->column_count; i++) {
		table->columns[i] = (struct column){
			f->shape ? PQfname(f->shape, i) : "line",
			types_find(t, r->session->conn, &r->types,
				   f->shape ? PQftype(f->shape, i) : f->copy_type),
		};
		if (!table->columns[i].type)
			return false;
	}
	make_names_unique(scratch, table);
	for (size_t i = 0; i < table->column_count; i++) {
		AUTO_BUF struct buf quoted = { 0 };

		add_quoted(&quoted, table->columns[i].name);
		table->columns[i].label = task_printf(scratch, "%s:", quoted.data);
	}
	return true;
}

struct zone_lookup {
	struct task *task;
	PGconn *conn;
};

static bool find_offset(void *context, const char *local, const char *zone, int *offset_s)
{
	const struct zone_lookup *lookup = context;
	AUTO_TASK struct task query = task_new();
	const PGresult *rows =
		lookup->task->error.code == E_NONE
			? pg_query(&query, lookup->conn, sql_zone_offset, PG_PARAMS(local, zone))
			: NULL;

	if (!task_inherit(lookup->task, &query) || !rows)
		return false;
	if (PQntuples(rows) != 1) {
		report_warn(lookup->task, "A timestamp with an ambiguous zone is given as Postgres "
					  "printed it. Set DateStyle to ISO to get it in UTC.");
		return false;
	}
	*offset_s = (int)pg_int(rows, 0, "seconds");
	return true;
}

static bool is_never_cut(enum value_kind kind)
{
	return kind != VALUE_TEXT && kind != VALUE_BYTES && kind != VALUE_JSON &&
	       kind != VALUE_ARRAY;
}

/* Appends the start of a long value. A bytea is in hex, whatever bytea_output says. */
static void add_prefix(struct buf *out, const struct value_type *type, const char *text, size_t len,
		       size_t max_len)
{
	const size_t end = out->len + max_len + 2; /* with a quote, and the backslash doubled */

	if (type->kind != VALUE_BYTES) {
		json_quote(out, text, utf8_cut(text, len, max_len));
		return;
	}
	value_add(out, type, text, len, NULL);
	if (out->len > end) {
		buf_resize(out, end);
		buf_add_char(out, '"');
	}
}

/* Appends a cell, and returns the next one. A value that is cut short is noted in `cuts`. */
static const char *add_cell(struct buf *out, const struct report *r, struct table *table,
			    const struct column *column, const char *cell, json_object *cuts)
{
	const size_t max_len = (size_t)r->args->max_cell_bytes;
	const char *text = cell + sizeof(struct cell_header);
	struct cell_header header;

	memcpy(&header, cell, sizeof(header));
	if (header.is_null) {
		buf_add_str(out, "null");
	} else if (header.kept_len == header.full_len &&
		   (header.full_len <= max_len || is_never_cut(column->type->kind))) {
		value_add(out, column->type, text, header.kept_len, &table->values);
	} else {
		json_object *cut = push_object(cuts);

		add_prefix(out, column->type, text, header.kept_len, max_len);
		put_int(cut, "row", (int64_t)table->rows_written);
		put_string(cut, "column", column->name);
		put_int(cut, "bytes", header.full_len);
	}
	return text + header.kept_len + 1;
}

static const char *add_row(struct buf *out, const struct report *r, struct table *table,
			   const char *cell, json_object *cuts)
{
	const bool compact = is_compact(r);

	buf_add_str(out, table->rows_written ? "," : "");
	buf_add_char(out, compact ? '[' : '{');
	for (size_t i = 0; i < table->column_count; i++) {
		buf_add_str(out, i ? "," : "");
		if (!compact)
			buf_add_str(out, table->columns[i].label);
		cell = add_cell(out, r, table, &table->columns[i], cell, cuts);
	}
	buf_add_char(out, compact ? ']' : '}');
	return cell;
}

/* Takes a row's size from the call's budget. Returns false if too little is left. */
static bool take_from_budget(struct report *r, const char *row, size_t len)
{
	const size_t wire = json_quoted_len(row, len) * (is_compact(r) ? 1 : 2);

	if (r->row_bytes + len > (size_t)r->args->max_bytes ||
	    r->wire_bytes + wire > MAX_WIRE_BYTES)
		return false;
	r->row_bytes += len;
	r->wire_bytes += wire;
	return true;
}

static void add_rows(struct buf *out, struct report *r, const struct fetch *f, struct table *table)
{
	const char *cell = f->cells.data;
	AUTO_JSON json_object *cuts = json_new_array();

	buf_add_str(out, "\"rows\":[");
	for (; table->rows_written < f->rows_kept; table->rows_written++) {
		const size_t start = out->len;

		cell = add_row(out, r, table, cell, cuts);
		if (!take_from_budget(r, out->data + start, out->len - start)) {
			buf_resize(out, start);
			break;
		}
		for (size_t i = 0; i < json_count(cuts); i++)
			if (table->cells_cut++ < MAX_TRUNCATED_CELLS)
				push(table->cut_list, json_object_get(json_at(cuts, i)));
		if (json_count(cuts) > 0)
			json_object_array_del_idx(cuts, 0, json_count(cuts));
	}
	buf_add_char(out, ']');
}

static void add_summary(struct buf *out, const struct fetch *f, const struct table *table,
			bool has_rows)
{
	static const char *const writes[] = { "INSERT ", "UPDATE ", "DELETE ", "MERGE " };
	const char *count = strrchr(f->tag, ' ');
	const bool complete = table->rows_written == f->rows_seen;
	bool counts = !has_rows;

	for (size_t i = 0; i < COUNT_OF(writes); i++)
		counts |= text_starts(f->tag, writes[i]);
	count = count && strspn(count + 1, DIGITS) > 0 ? count + 1 : "0";
	buf_add_str(out, "\"columns\":[");
	for (size_t i = 0; i < table->column_count; i++) {
		buf_add_str(out, i ? ",{\"name\":" : "{\"name\":");
		add_quoted(out, table->columns[i].name);
		buf_add_str(out, ",\"type\":");
		add_quoted(out, table->columns[i].type->name);
		buf_add_char(out, '}');
	}
	buf_printf(out,
		   "],\"returnedRowCount\":%zu,\"affectedRowCount\":%s,\"totalRowCountKnown\":%s,"
		   "\"truncated\":%s",
		   table->rows_written, counts ? count : "null", complete ? "true" : "false",
		   complete && table->cells_cut == 0 ? "false" : "true");
}

static void add_statement_details(struct buf *out, size_t index, const struct fetch *f,
				  const struct table *table)
{
	buf_printf(out, "\"statementIndex\":%zu,\"commandTag\":", index);
	add_quoted(out, f->tag);
	buf_printf(out, ",\"notices\":%s", json_text(f->notices));
	if (f->notices_dropped > 0)
		buf_printf(out, ",\"omittedNoticeCount\":%zu", f->notices_dropped);
	if (table->cells_cut > 0)
		buf_printf(out, ",\"truncatedCells\":%s,\"truncatedCellCount\":%zu",
			   json_text(table->cut_list), table->cells_cut);
}

static void list_set(struct report *r, struct result_set *set)
{
	buf_join(&r->sets, ",", "{");
	buf_printf(&r->sets, "%s,%s,", set->own.data, set->summary.data);
	buf_add(&r->sets, set->rows.data, set->rows.len);
	buf_add_char(&r->sets, '}');
	set->listed = true;
}

static void set_free(struct result_set *set)
{
	buf_free(&set->rows);
	buf_free(&set->summary);
	buf_free(&set->own);
}

/* Lists a result set if there is room, and keeps it for the top level or frees it. */
static void keep_set(struct report *r, struct result_set *set)
{
	const size_t wire = json_quoted_len(set->own.data, set->own.len) +
			    json_quoted_len(set->summary.data, set->summary.len) + 20;

	r->wire_bytes_without_rows += wire;
	if (r->sets_omitted == 0 && r->wire_bytes + wire <= MAX_WIRE_BYTES &&
	    r->wire_bytes_without_rows <= MAX_WIRE_BYTES_WITHOUT_ROWS) {
		r->wire_bytes += wire;
		list_set(r, set);
	} else {
		r->sets_omitted++;
	}
	if (set->has_rows || !r->top_level.has_rows) {
		set_free(&r->top_level);
		r->top_level = *set;
	} else {
		set_free(set);
	}
}

static void warn_of_losses(struct task *t, const struct report *r, const struct fetch *f,
			   const struct table *table)
{
	if (table->cells_cut > 0)
		report_warn(t,
			    "Values longer than maxCellBytes are cut; truncatedCells says which.");
	if (table->rows_written < f->rows_seen && table->rows_written < (size_t)r->args->row_limit)
		report_warn(t,
			    "Rows are left out, because the call's rows have reached maxBytes or "
			    "the most that a reply can hold.");
	if (table->values.json_too_deep)
		report_warn(t, "A json value that nests too deeply is given as a string.");
}

/* Whether a statement may have changed how type names print, as a new search path does. */
static bool may_rename_types(const char *tag)
{
	static const char *const tags[] = { "SET",  "RESET",  "DISCARD ALL", "DO",
					    "CALL", "COMMIT", "ROLLBACK",    NULL };

	return text_starts(tag, "ALTER") || text_in(tag, tags);
}

bool report_add(struct task *t, struct report *r, const struct fetch *f, const char *date_style)
{
	AUTO_TASK struct task scratch = task_new();
	struct zone_lookup zones = { t, r->session->conn };
	struct table table = { .values.dates = { date_style, find_offset, &zones },
			       .cut_list = task_array(&scratch) };
	struct result_set set = { .has_rows = f->shape || f->copy_type };

	if (may_rename_types(f->tag))
		types_forget(&r->types);
	if (!describe_columns(t, &scratch, r, f, &table))
		return false;
	add_rows(&set.rows, r, f, &table);
	add_summary(&set.summary, f, &table, set.has_rows);
	add_statement_details(&set.own, ++r->statement_count, f, &table);
	warn_of_losses(t, r, f, &table);
	keep_set(r, &set);
	return t->error.code == E_NONE;
}

void report_write(struct task *t, struct report *r, int64_t elapsed_ms, struct buf *out)
{
	if (r->statement_count == 0) {
		buf_add_str(&r->top_level.rows, "\"rows\":[]");
		buf_add_str(&r->top_level.summary,
			    "\"columns\":[],\"returnedRowCount\":0,\"affectedRowCount\":null,"
			    "\"totalRowCountKnown\":true,\"truncated\":false");
	} else if (!r->top_level.listed) {
		list_set(r, &r->top_level);
		r->sets_omitted--;
	}
	buf_add_str(out, r->session->source ? "{\"source\":" : "{\"databaseId\":");
	add_quoted(out, r->session->source ? r->session->source : r->session->database_id);
	buf_add_str(out, ",\"databaseName\":");
	add_quoted(out, PQdb(r->session->conn));
	buf_printf(out, ",%s,", r->top_level.summary.data);
	if (!is_compact(r)) {
		buf_add(out, r->top_level.rows.data, r->top_level.rows.len);
		buf_add_char(out, ',');
	}
	buf_printf(out, "\"elapsedMs\":%" PRId64 ",\"statementCount\":%zu,", elapsed_ms,
		   r->statement_count);
	if (json_count(r->filtered_tables) > 0) {
		reach_warn_filtered(t, r->filtered_tables);
		buf_printf(out, "\"filteredTables\":%s,", json_text(r->filtered_tables));
	}
	if (r->sets_omitted > 0) {
		buf_printf(out, "\"omittedResultSetCount\":%zu,", r->sets_omitted);
		task_warn(t, "Every statement ran, but %zu result sets are left out for size.",
			  r->sets_omitted);
	}
	buf_add_str(out, "\"resultSets\":[");
	buf_add(out, r->sets.data, r->sets.len);
	buf_add_str(out, "]}");
}

void report_free(struct report *r)
{
	types_forget(&r->types);
	buf_free(&r->sets);
	set_free(&r->top_level);
}
