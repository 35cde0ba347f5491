#include "workers/sql/migration/tables.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/schema/bookkeeping.h"
#include "workers/sql/session/type_oids.h"

static struct table read_table(struct task *t, const PGresult *rows, int row,
			       const json_object *bookkeeping)
{
	const char *schema = pg_text(rows, row, "schema"), *name = pg_text(rows, row, "name");

	return (struct table){ .oid = pg_text(rows, row, "oid"),
			       .schema = schema,
			       .name = name,
			       .key = model_key(t, schema, NULL, name),
			       .quoted = pg_text(rows, row, "quoted"),
			       .file = pg_text(rows, row, "file"),
			       .kind = pg_text(rows, row, "kind")[0],
			       .forced = pg_bool(rows, row, "forced"),
			       .has_children = pg_bool(rows, row, "has_children"),
			       .bookkeeping = bookkeeping_table(bookkeeping, schema, name) };
}

static struct column read_column(const PGresult *rows, int row)
{
	return (struct column){ .number = pg_int(rows, row, "number"),
				.name = pg_text(rows, row, "column"),
				.quoted = pg_text(rows, row, "quoted_column"),
				.type = pg_text(rows, row, "type"),
				.version = pg_text(rows, row, "version"),
				.type_oid = pg_int(rows, row, "type_oid"),
				.modifier = pg_int(rows, row, "modifier"),
				.is_text = pg_bool(rows, row, "is_text"),
				.generated = pg_bool(rows, row, "generated"),
				.in_key = pg_bool(rows, row, "in_key"),
				.in_partition_key = pg_bool(rows, row, "in_partition_key") };
}

bool tables_read(struct task *t, PGconn *conn, const json_object *bookkeeping,
		 struct tables *tables)
{
	const PGresult *rows = pg_query(t, conn, sql_tables, PG_NO_PARAMS);
	const size_t capacity = (size_t)PQntuples(rows) + 1;
	struct column *columns = task_alloc(t, capacity, sizeof(*columns));

	tables->all = tables->end = task_alloc(t, capacity, sizeof(*tables->all));
	tables->index_of = task_object(t);
	for (int row = 0; row < PQntuples(rows); row++) {
		/* A table's rows are together. */
		const bool is_new = row == 0 || !get(tables->index_of, pg_text(rows, row, "oid"));
		struct table *table = is_new ? tables->end++ : tables->end - 1;

		if (is_new) {
			*table = read_table(t, rows, row, bookkeeping);
			table->columns = columns;
			put_int(tables->index_of, table->oid, table - tables->all);
			put_int(tables->index_of, table->key, table - tables->all);
		}
		if (pg_text(rows, row, "number"))
			*columns++ = read_column(rows, row);
		table->columns_end = columns;
	}
	for (int row = 0; row < PQntuples(rows); row++)
		tables_find(tables, pg_text(rows, row, "oid"))->root =
			tables_find(tables, pg_text(rows, row, "root"));
	return rows != NULL;
}

struct table *tables_find(const struct tables *tables, const char *oid_or_key)
{
	return oid_or_key && get(tables->index_of, oid_or_key)
		       ? &tables->all[get_int(tables->index_of, oid_or_key)]
		       : NULL;
}

const char *tables_oids(struct task *t, const struct tables *tables, bool bookkeeping)
{
	AUTO_BUF struct buf list = { 0 };

	for (const struct table *table = tables->all; table < tables->end; table++)
		if (table->bookkeeping == bookkeeping && strchr("rpmv", table->kind))
			buf_join(&list, ",", table->oid);
	return task_printf(t, "{%s}", buf_str(&list));
}

const struct column *table_column_named(const struct table *table, const char *name)
{
	for (const struct column *c = table->columns; c < table->columns_end; c++)
		if (text_equal(c->name, name))
			return c;
	return NULL;
}

const struct column *table_same_column(const struct table *later, const struct column *column)
{
	for (const struct column *c = later->columns; c < later->columns_end; c++)
		if (c->number == column->number)
			return c;
	return NULL;
}

bool column_retyped(const struct column *earlier, const struct column *later)
{
	return earlier->type_oid != later->type_oid || earlier->modifier != later->modifier;
}

bool column_is_timestamp(const struct column *column)
{
	return column->type_oid == OID_TIMESTAMP || column->type_oid == OID_TIMESTAMPTZ;
}

bool column_is_stamp(const struct column *column)
{
	static const char *const stems[] = { "update", "modif", "change", "edit", "touch" };

	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (column_is_timestamp(column) && strcasestr(column->name, stems[i]))
			return true;
	return false;
}
