#include "workers/sql/generate/tables.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/generate/expression.h"
#include "workers/sql/generate/queries.h"
#include "workers/sql/generate/values.h"
#include "workers/sql/schema/bookkeeping.h"

static enum family family_of(const PGresult *row)
{
	static const struct {
		const char *column, *value;
		enum family family;
	} signs[] = {
		{ "kind", "e", FAMILY_ENUM },
		{ "kind", "r", FAMILY_RANGE },
		{ "kind", "m", FAMILY_MULTIRANGE },
		{ "kind", "c", FAMILY_COMPOSITE },
		{ "name", "int2vector", FAMILY_OTHER },
		{ "name", "oidvector", FAMILY_OTHER },
		{ "name", "char", FAMILY_OTHER },
		{ "category", "A", FAMILY_ARRAY },
		{ "category", "S", FAMILY_TEXT },
		{ "name", "bool", FAMILY_BOOLEAN },
		{ "name", "int2", FAMILY_INTEGER },
		{ "name", "int4", FAMILY_INTEGER },
		{ "name", "int8", FAMILY_INTEGER },
		{ "name", "numeric", FAMILY_DECIMAL },
		{ "name", "float4", FAMILY_DECIMAL },
		{ "name", "float8", FAMILY_DECIMAL },
		{ "name", "money", FAMILY_DECIMAL },
		{ "name", "bytea", FAMILY_BYTES },
		{ "name", "json", FAMILY_JSON },
		{ "name", "jsonb", FAMILY_JSON },
		{ "name", "date", FAMILY_DATE },
		{ "name", "timestamp", FAMILY_TIMESTAMP },
		{ "name", "timestamptz", FAMILY_TIMESTAMP },
		{ "name", "time", FAMILY_TIME },
		{ "name", "timetz", FAMILY_TIME },
		{ "name", "interval", FAMILY_TIME },
	};

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (text_equal(pg_text(row, 0, signs[i].column), signs[i].value))
			return signs[i].family;
	return FAMILY_OTHER;
}

static struct gen_column *read_columns(struct generator *g, const json_object *list);

static const struct gen_type *read_type(struct generator *g, int64_t oid, int64_t modifier)
{
	struct task *t = g->t;

	for (const struct gen_type *known = g->types; known; known = known->next)
		if (known->oid == oid && known->declared_modifier == modifier)
			return known;
	const PGresult *row = pg_query(t, g->session->conn, sql_generate_type,
				       PG_PARAMS(task_decimal(t, oid), task_decimal(t, modifier)));

	if (!row)
		return NULL;
	const json_object *fields = pg_json(t, row, 0, "fields");
	struct gen_type *type = task_alloc(t, 1, sizeof(*type));

	*type = (struct gen_type){ oid,
				   modifier,
				   .name = pg_text(row, 0, "name"),
				   .sql = pg_text(row, 0, "sql"),
				   .modifier = pg_int(row, 0, "modifier"),
				   .family = family_of(row),
				   .not_null = pg_bool(row, 0, "not_null"),
				   .checks = pg_json(t, row, 0, "checks"),
				   .labels = pg_json(t, row, 0, "labels"),
				   .fields = read_columns(g, fields),
				   .field_count = json_count(fields) };
	if (pg_int(row, 0, "element"))
		type->element = read_type(g, pg_int(row, 0, "element"), type->modifier);
	type->next = g->types;
	g->types = type;
	return generator_failed(g) ? NULL : type;
}

/* The caller checks generator_failed(). */
static struct gen_column *read_columns(struct generator *g, const json_object *list)
{
	struct gen_column *columns = task_alloc(g->t, json_count(list) + 1, sizeof(*columns));

	for (size_t i = 0; i < json_count(list) && !generator_failed(g); i++) {
		const json_object *c = json_at(list, i);
		const struct gen_type *type =
			read_type(g, get_int(c, "type"), get_int(c, "modifier"));

		columns[i] = (struct gen_column){
			get_string(c, "name"),
			get_string(c, "quoted"),
			type,
			.not_null = get_bool(c, "notNull") || (type && type->not_null),
			.generated = get_string(c, "generated"),
			.default_value = get_string(c, "default"),
			.sequence = type && (type->family == FAMILY_INTEGER ||
					     type->family == FAMILY_DECIMAL)
					    ? get(c, "sequence")
					    : NULL,
		};
	}
	return columns;
}

struct gen_column *generator_column(const struct gen_table *table, const char *quoted)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (text_equal(table->columns[i].quoted, quoted))
			return &table->columns[i];
	return NULL;
}

/* Puts their expressions in place of generated columns, and marks the columns that are then read.
 */
static const char *resolve(struct task *t, const struct gen_table *table, const char *sql,
			   bool *reads)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct gen_column *c = &table->columns[i];

		if (c->generated)
			sql = expression_replace(
				t, sql, c->quoted,
				task_printf(t, "((%s)::%s)", c->generated, c->type->sql));
	}
	for (size_t i = 0; i < table->column_count; i++)
		reads[i] |= expression_reads(sql, table->columns[i].quoted);
	return sql;
}

static void add_check(struct task *t, struct gen_table *table, const char *sql, bool advisory)
{
	struct gen_check *check = task_alloc(t, 1, sizeof(*check));
	bool *reads = task_alloc(t, table->column_count + 1, sizeof(*reads));
	const char *bare = expression_unwrap(t, sql);

	*check =
		(struct gen_check){ resolve(t, table, sql, reads), advisory, reads, table->checks };
	for (size_t i = 0; i < table->column_count; i++) {
		struct gen_column *c = &table->columns[i];

		if (!reads[i])
			continue;
		table->checks = check;
		c->checked |= !advisory;
		c->not_null |= text_equal(bare, task_printf(t, "%s IS NOT NULL", c->quoted));
	}
}

/* Adds a check that an expression raises no error for the rows for which `where` is true. */
static void add_evaluation(struct task *t, struct gen_table *table, const char *sql,
			   const char *where)
{
	add_check(t, table,
		  task_printf(t, "CASE WHEN %s THEN num_nulls(%s) IS NOT NULL END",
			      where ? where : "true", sql),
		  true);
}

static void add_column_checks(struct task *t, struct gen_table *table, const struct gen_column *c)
{
	for (size_t i = 0; i < json_count(c->type->checks); i++)
		add_check(t, table,
			  expression_replace(t, json_string_at(c->type->checks, i), "VALUE",
					     c->quoted),
			  false);
	if (c->generated && c->not_null)
		add_check(t, table, task_printf(t, "%s IS NOT NULL", c->quoted), false);
	else if (c->generated || !values_always_fit(c->type))
		add_evaluation(t, table, c->quoted, NULL);
}

static void add_indexes(struct task *t, struct gen_table *table, const json_object *indexes)
{
	for (size_t i = json_count(indexes); i-- > 0;) {
		const json_object *index = json_at(indexes, i);
		const char *where = get_string(index, "where");
		struct gen_key *key = task_alloc(t, 1, sizeof(*key));

		*key = (struct gen_key){ get(index, "parts"),
					 task_alloc(t, table->column_count + 1, sizeof(bool)),
					 .exclusion = get_bool(index, "exclusion"),
					 .deferrable = get_bool(index, "deferrable"),
					 .partial = where != NULL,
					 .next = table->keys };
		key->plain = !key->exclusion && !key->partial;
		for (size_t k = 0; k < json_count(key->parts); k++) {
			const char *part = json_string_at(key->parts, k);
			const struct gen_column *column = generator_column(table, part);

			resolve(t, table, part, key->reads);
			key->plain &= column && !column->generated;
			if (!column)
				add_evaluation(t, table, part, where);
		}
		if (key->exclusion || get_bool(index, "unique"))
			table->keys = key;
	}
}

static struct gen_table *table_with_oid(const struct generator *g, int64_t oid)
{
	for (size_t i = 0; i < g->table_count; i++)
		if (g->tables[i].oid == oid)
			return &g->tables[i];
	return NULL;
}

/* Partitions often repeat a foreign key that their table lacks. */
static bool repeats_earlier(const struct gen_table *table, const struct foreign_key *key)
{
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		const struct foreign_key *other = &table->foreign_keys[i];

		if (text_equal(other->from, key->from) && other->count == key->count &&
		    memcmp(other->columns, key->columns,
			   key->count * sizeof(struct gen_column *)) == 0)
			return true;
	}
	return false;
}

static void add_foreign_key(struct generator *g, struct gen_table *table, const json_object *found,
			    bool required)
{
	const json_object *names = get(found, "columns");
	AUTO_BUF struct buf list = { 0 };
	struct foreign_key key = {
		get_string(found, "name"),
		get_string(found, "qualified"),
		get_string(found, "alter"),
		table_with_oid(g, get_int(found, "parent")),
		get_string(found, "from"),
		get(found, "referenced"),
		task_alloc(g->t, json_count(names), sizeof(struct gen_column *)),
		json_count(names),
	};
	size_t not_null = 0;

	for (size_t i = 0; i < key.count; i++) {
		key.columns[i] = generator_column(table, json_string_at(names, i));
		not_null += key.columns[i]->not_null;
		buf_join(&list, ", ", key.columns[i]->quoted);
	}
	key.required = not_null == key.count || (not_null > 0 && get_bool(found, "matchFull"));
	if (!key.parent || key.required != required || repeats_earlier(table, &key))
		return;
	for (size_t i = 0; i < key.count; i++) {
		key.columns[i]->not_null |= required;
		generator_column(key.parent, json_string_at(key.referenced, i))->referenced = true;
	}
	if (get_bool(found, "matchFull") && key.count > 1 && !required)
		add_check(g->t, table,
			  task_printf(g->t, "num_nonnulls(%s) IN (0, %zu)", buf_str(&list),
				      key.count),
			  false);
	table->foreign_keys[table->foreign_key_count++] = key;
}

/* TypeORM and Laravel call their history "migrations", as an application might call a table. */
static bool is_history(const struct gen_table *table)
{
	return bookkeeping_table(NULL, table->schema, table->name) ||
	       text_equal(table->schema, "pgsandbox_migrations") ||
	       (text_equal(table->name, "migrations") && table->column_count == 3 &&
		(generator_column(table, "batch") || generator_column(table, "\"timestamp\"")));
}

static void read_table(struct generator *g, const PGresult *rows, int row, struct gen_table *table)
{
	struct task *t = g->t;
	const json_object *columns = pg_json(t, rows, row, "columns"),
			  *checks = pg_json(t, rows, row, "checks");
	const bool partitioned = pg_bool(rows, row, "partitioned");

	*table = (struct gen_table){ pg_int(rows, row, "oid"),
				     pg_text(rows, row, "schema"),
				     pg_text(rows, row, "name"),
				     .quoted = pg_text(rows, row, "quoted"),
				     .suspend = pg_text(rows, row, "suspend"),
				     .resume = pg_text(rows, row, "resume"),
				     .columns = read_columns(g, columns),
				     .column_count = json_count(columns) };
	if (generator_failed(g))
		return;
	table->label = task_printf(t, "%s.%s", table->schema, table->name);
	table->from = task_printf(t, "%s%s", partitioned ? "" : "ONLY ", table->quoted);
	table->left_alone = pg_bool(rows, row, "in_extension") ? "an extension"
			    : is_history(table)		       ? "a migrator"
							       : NULL;
	if (pg_bool(rows, row, "has_foreign"))
		table->unfillable.reason =
			"it has a foreign partition, which may be on another server";
	else if (partitioned && pg_int(rows, row, "leaves") == 0)
		table->unfillable.reason = "it is partitioned, and has no partition";
	for (size_t i = 0; i < json_count(checks); i++)
		add_check(t, table, json_string_at(checks, i), false);
	if (pg_text(rows, row,
		    "regular_bounds")) /* rows should not all go to a default partition */
		add_check(t, table, pg_text(rows, row, "regular_bounds"), true);
	for (size_t i = 0; i < table->column_count; i++) {
		const json_object *sequence = table->columns[i].sequence;

		add_column_checks(t, table, &table->columns[i]);
		if (sequence && !get_bool(sequence, "mine"))
			table->unfillable.reason =
				task_printf(t, "another role owns its sequence %s",
					    get_string(sequence, "quoted"));
	}
	add_indexes(t, table, pg_json(t, rows, row, "indexes"));
}

bool generator_read_tables(struct generator *g)
{
	const PGresult *rows = pg_query(g->t, g->session->conn, sql_generate_tables, PG_NO_PARAMS);

	if (!rows)
		return false;
	g->table_count = (size_t)PQntuples(rows);
	g->tables = task_alloc(g->t, g->table_count + 1, sizeof(*g->tables));
	for (int row = 0; row < PQntuples(rows) && !generator_failed(g); row++)
		read_table(g, rows, row, &g->tables[row]);
	for (int row = 0; row < PQntuples(rows) && !generator_failed(g); row++) {
		const json_object *keys = pg_json(g->t, rows, row, "foreign_keys");
		struct gen_table *table = &g->tables[row];
		const size_t count = json_count(keys);

		table->foreign_keys = task_alloc(g->t, count + 1, sizeof(*table->foreign_keys));
		for (int required = 1; required >= 0; required--)
			for (size_t i = 0; i < count; i++)
				add_foreign_key(g, table, json_at(keys, i), required);
	}
	return !generator_failed(g);
}
