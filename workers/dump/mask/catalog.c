/* Reads what a mask's plan needs from the source's catalog. */
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/mask/plan.h"
#include "workers/dump/mask/queries.h"

struct plan_column *plan_columns_of(const struct plan *plan, Oid table, size_t *count)
{
	const struct rows_table *found = rows_find(plan->rows, table);

	*count = found ? found->root->column_count : 0;
	return found ? plan->of_table[found->root - plan->rows->tables] : NULL;
}

struct plan_column *plan_find(const struct plan *plan, Oid table, const char *column)
{
	size_t count = 0;
	struct plan_column *columns = plan_columns_of(plan, table, &count);

	for (size_t i = 0; i < count; i++)
		if (text_equal(columns[i].column->name, column))
			return &columns[i];
	return NULL;
}

static void add_part(struct buf *name, const char *part)
{
	const bool quoted = strpbrk(part, ".*\"") != NULL;

	buf_add(name, ".", name->len > 0);
	buf_add(name, "\"", quoted);
	for (; *part; part++) {
		buf_add(name, "\"", *part == '"');
		buf_add_char(name, *part);
	}
	buf_add(name, "\"", quoted);
}

const char *plan_name(struct task *t, const struct plan_column *column)
{
	struct buf name = { 0 };

	add_part(&name, column->table->schema);
	add_part(&name, column->table->name);
	add_part(&name, column->column->name);
	return task_own(t, buf_take(&name), free);
}

/* A type, with what its domains add. */
struct known_type {
	bool is_built;
	struct type type;
	const json_object *labels;
	bool not_null;
};

static const struct known_type *build_type(struct task *t, const struct plan *plan,
					   struct known_type *known, const char *oid)
{
	const int row = (int)get_int(plan->type_rows, oid);
	struct known_type *made = &known[row];

	if (made->is_built)
		return made;
	const json_object *part_oids = pg_json(t, plan->types, row, "parts");
	const size_t count = json_count(part_oids);
	const struct type **parts = task_alloc(t, count + 1, sizeof(*parts));
	const char kind = pg_text(plan->types, row, "kind")[0];
	const struct known_type *first = NULL;

	for (size_t i = count; i-- > 0;) {
		first = build_type(t, plan, known, json_string_at(part_oids, i));
		parts[i] = &first->type;
	}
	const enum family inner = first ? first->type.family : FAMILY_UNKNOWN;

	if (kind == 'd' && first) {
		made->type = first->type;
		made->labels = made->labels ? made->labels : first->labels;
		made->not_null = first->not_null || pg_bool(plan->types, row, "not_null");
	} else if (kind == 'b') {
		made->type = type_named(pg_text(plan->types, row, "name"));
	} else if (kind == 'e') {
		made->type = type_of_labels(t, pg_json(t, plan->types, row, "labels"), NULL);
	} else if (kind == 'c') {
		made->type = (struct type){ FAMILY_RECORD, .parts = parts, .part_count = count };
	} else if (kind == 'a' && inner != FAMILY_UNKNOWN) {
		made->type =
			(struct type){ FAMILY_ARRAY, .parts = parts, .part_count = count,
				       .delimiter = pg_text(plan->types, row, "delimiter")[0] };
	} else if (inner == FAMILY_NUMBER || inner == FAMILY_DATE || inner == FAMILY_TIME ||
		   inner == FAMILY_UUID) {
		made->type =
			(struct type){ FAMILY_RANGE, true, .parts = parts, .part_count = count };
	} else if (first) {
		/* An array of intervals, or a range of an enum, has no replacement but may stay. */
		made->type.is_kept = first->type.is_kept;
	}
	made->is_built = true;
	return made;
}

/* Gives each domain and column the list to which a CHECK limits it. */
static void find_lists(struct task *t, const struct plan *plan, struct known_type *known)
{
	for (int i = 0; i < PQntuples(plan->conditions); i++) {
		const json_object *labels = pg_json(t, plan->conditions, i, "labels");
		const json_object *domain =
			get(plan->type_rows, pg_text(plan->conditions, i, "domain"));
		size_t count = 0;
		struct plan_column *columns =
			plan_columns_of(plan, (Oid)pg_int(plan->conditions, i, "table"), &count);

		if (labels && domain)
			known[json_object_get_int(domain)].labels = labels;
		for (size_t c = 0; labels && c < count; c++)
			if (text_equal(pg_text(plan->conditions, i, "subject"),
				       columns[c].column->quoted))
				columns[c].labels = labels;
	}
}

static void list_columns(struct task *t, struct plan *plan)
{
	const struct rows *rows = plan->rows;

	for (size_t i = 0; i < rows->table_count; i++)
		plan->count +=
			rows->tables[i].root == &rows->tables[i] ? rows->tables[i].column_count : 0;
	struct plan_column *next = task_alloc(t, plan->count + 1, sizeof(*next));

	plan->columns = next;
	plan->of_table = task_alloc(t, rows->table_count + 1, sizeof(*plan->of_table));
	for (size_t i = 0; i < rows->table_count; i++) {
		const struct rows_table *table = &rows->tables[i];

		if (table->root != table)
			continue;
		plan->of_table[i] = next;
		for (size_t c = 0; c < table->column_count; c++)
			*next++ = (struct plan_column){ table, &table->columns[c] };
	}
}

static void describe_columns(struct task *t, struct plan *plan, const PGresult *found)
{
	struct known_type *known =
		task_alloc(t, (size_t)PQntuples(plan->types) + 1, sizeof(*known));

	for (int i = 0; i < PQntuples(plan->types); i++)
		put_int(plan->type_rows, pg_text(plan->types, i, "oid"), i);
	find_lists(t, plan, known);
	for (int i = 0; i < PQntuples(found); i++) {
		const struct rows_table *table =
			rows_find(plan->rows, (Oid)pg_int(found, i, "table"));
		struct plan_column *column = plan_find(plan, table->oid, pg_text(found, i, "name"));
		const struct known_type *type =
			build_type(t, plan, known, pg_text(found, i, "type"));

		column->type_oid = pg_text(found, i, "type");
		column->type_name = pg_text(found, i, "type_name");
		column->type = &type->type;
		column->labels = column->labels ? column->labels : type->labels;
		column->not_null |= type->not_null || pg_bool(found, i, "not_null");
		column->has_rows |= !table->partitioned && !table->excluded;
		if (table == column->table)
			column->words = pg_json(t, found, i, "words");
	}
}

bool plan_read_catalog(struct task *t, const struct rows *rows, struct plan *plan)
{
	const PGresult *columns = NULL, *heirs = NULL;
	AUTO_BUF struct buf oids = { 0 };
	PGconn *conn = rows->conn;

	*plan = (struct plan){ rows, .heirs = task_object(t), .type_rows = task_object(t) };
	for (size_t i = 0; i < rows->table_count; i++)
		buf_printf(&oids, "%s%u", i > 0 ? "," : "", rows->tables[i].oid);
	const struct pg_params tables = PG_PARAMS(task_printf(t, "{%s}", buf_str(&oids)));

	/* Printing an expression may lock its table. Constants are printed as the rows will be. */
	if (!pg_command(t, conn, "SAVEPOINT mask; SET LOCAL TimeZone = 'UTC'") ||
	    !(columns = pg_query(t, conn, sql_mask_columns, tables)) ||
	    !(plan->types = pg_query(t, conn, sql_mask_types, tables)) ||
	    !(plan->conditions = pg_query(t, conn, sql_mask_conditions, tables)) ||
	    !(plan->keys = pg_query(t, conn, sql_mask_keys, PG_NO_PARAMS)) ||
	    !(heirs = pg_query(t, conn, sql_mask_heirs, PG_NO_PARAMS)) ||
	    !pg_command(t, conn, "ROLLBACK TO mask; RELEASE mask"))
		return false;
	for (int i = 0; i < PQntuples(heirs); i++)
		put(plan->heirs, pg_text(heirs, i, "parent"),
		    json_object_get(pg_json(t, heirs, i, "heirs")));
	list_columns(t, plan);
	describe_columns(t, plan, columns);
	return true;
}
