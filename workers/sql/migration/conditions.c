#include "workers/sql/migration/conditions.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/sql/migration/pairing.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/production/count_query.h"

/* One condition, as it is being written. */
struct draft {
	struct comparison *cmp;
	const struct table *old, *now;
	json_object *entry, *request;
	size_t new_columns;  /* among those that it reads */
	bool unknown_values; /* one of those has values that production cannot tell */
	bool has_nulls;	     /* one of those is NULL in every row */
	bool retyped;	     /* it reads a column that has a new type */
	bool converted;	     /* and whose values may now compare differently */
};

bool conditions_begin(struct task *t, PGconn *conn)
{
	return pg_query(t, conn, sql_rules, PG_NO_PARAMS) != NULL;
}

static const struct column *column_numbered(const struct table *table, int64_t number)
{
	return table_same_column(table, &(struct column){ .number = number });
}

/* Whether the migration wrote to a table no later than in a statement, which may be unknown. */
static bool is_written_by(const struct comparison *cmp, const struct table *old, int64_t statement)
{
	const int64_t first = trace_changed_by(cmp, old, "written");

	return get_bool(trace_entry(cmp, old), "truncated") ||
	       (first > 0 && (statement == 0 || first <= statement));
}

/* Whether a conversion is the column itself or a cast of it, perhaps by way of text. */
static bool is_plain_cast(const char *conversion, const struct column *column)
{
	struct splitter words = split_begin(conversion, strlen(conversion));
	struct word word;
	size_t casts = 0;

	if (strpbrk(conversion, "'$+-*/<>=|") || !split_next_word(&words, true, &word) ||
	    word.before_parenthesis || !text_equal(word.text, column->name))
		return false;
	while (split_next_word(&words, true, &word)) {
		if (!word.after_cast && (casts == 0 || text_equal(word.text, "at")))
			return false;
		casts += word.after_cast && !text_equal(word.text, "text");
	}
	return casts <= 1;
}

/* Returns the expression with which a statement converted a column, or NULL. */
static const char *conversion_of(const struct draft *d, const struct column *later)
{
	const int64_t retyped = trace_column_changed_by(d->cmp, d->old, 'y', later);
	const char *sql = trace_statement_text(
		d->cmp, retyped ? retyped : trace_changed_by(d->cmp, d->old, "f"));

	return sql ? conversion_find(d->cmp->t, sql, later) : NULL;
}

/* Returns the row of conditions_of_type.sql. */
static const PGresult *judge_type(const struct draft *d, const struct column *first,
				  const struct column *later, const char *conversion)
{
	struct task *t = d->cmp->t;

	return pg_query(
		t, d->cmp->base->conn, sql_conditions_of_type,
		PG_PARAMS(task_decimal(t, first->type_oid), task_decimal(t, first->modifier),
			  task_decimal(t, later->type_oid), task_decimal(t, later->modifier),
			  conversion, is_plain_cast(conversion, later) ? later->quoted : NULL));
}

static struct draft begin_draft(struct comparison *cmp, const struct table *old, const char *name,
				int64_t statement)
{
	struct draft d = { cmp, old, tables_find(&cmp->now, old->oid), task_object(cmp->t) };

	put_string(d.entry, "table", old->key);
	put_string(d.entry, "name", name);
	put_int(d.entry, "statementIndex", statement);
	put_bool(d.entry, "moot", is_written_by(cmp, old, statement));
	d.request = put_object(d.entry, "request");
	put_string(d.request, "table", old->key);
	put_array(d.request, "columns");
	put_array(d.request, "aliases");
	put_array(d.request, "values");
	return d;
}

static void describe(const struct draft *d, const char *kind, const char *sqlstate,
		     const char *offence)
{
	put_string(d->request, "kind", kind);
	put_string(d->entry, "sqlstate", sqlstate);
	put_string(d->entry, "offence", offence);
}

static void add_column(const struct draft *d, const char *name, const char *alias,
		       const char *value)
{
	push_string(get(d->request, "columns"), name);
	push_string(get(d->request, "aliases"), alias);
	push_string(get(d->request, "values"), value);
}

/* Unless a rewrite or a backfill has filled it, a new column has one value in all rows. */
static bool add_new_column(struct draft *d, const struct column *later)
{
	struct task *t = d->cmp->t;

	d->new_columns++;
	if (!later || later->generated || d->old->kind == 'p' || get_bool(d->entry, "moot") ||
	    !text_equal(d->old->file, d->now->file)) {
		d->unknown_values = true;
		return true;
	}
	const PGresult *row = pg_query(t, d->cmp->base->conn, sql_missing_value,
				       PG_PARAMS(d->old->oid, task_decimal(t, later->number)));

	if (PQntuples(row) == 0)
		return row != NULL;
	d->has_nulls |= pg_bool(row, 0, "is_null");
	add_column(d, "", later->name, pg_text(row, 0, "value"));
	return true;
}

/* Adds a column that a constraint reads. `by_value` is false if only its NULLs matter. */
static bool read_column(struct draft *d, int64_t number, bool by_value)
{
	const struct column *first = column_numbered(d->old, number),
			    *later = column_numbered(d->now, number);

	if (!first || first->is_new || !later)
		return add_new_column(d, later);
	const char *conversion = conversion_of(d, later);
	bool cast = by_value && column_retyped(first, later);

	if (conversion && !is_plain_cast(conversion, later))
		put_bool(d->entry, "moot", true);
	d->retyped |= cast;
	if (cast) {
		const PGresult *type = judge_type(d, first, later, later->quoted);

		if (!type)
			return false;
		d->converted |= !pg_bool(type, 0, "always_fits");
		/* A value that always fits equals what it equalled, but may lack operators. */
		cast = d->converted || text_equal(get_string(d->entry, "sqlstate"), "23514");
	}
	add_column(d, first->name, later->name,
		   cast ? task_printf(d->cmp->t, "%s::%s", first->quoted, later->type) : "");
	return true;
}

static const char *from_clause(struct task *t, const struct table *table, bool only)
{
	return task_printf(t, "%s%s",
			   only && table->has_children && table->kind == 'r' ? "ONLY " : "",
			   table->quoted);
}

/* Lists the condition: with its query, or else with the reason why it has none. */
static bool finish_draft(const struct draft *d, const struct table *parent, const char *reason)
{
	struct task *t = d->cmp->t;

	push(get(get(t->result, "demands"), "conditions"), json_object_get(d->entry));
	if (reason) {
		put_string(d->entry, "reason", reason);
		json_object_object_del(d->entry, "request");
		return true;
	}
	const struct condition *c = params_decode(t, &condition_params, d->request);

	if (c)
		put_string(d->entry, "countSql",
			   count_query(t, d->cmp->base->conn, c, from_clause(t, d->old, c->only),
				       parent ? from_clause(t, parent, true) : ""));
	return c != NULL;
}

/* Adds the other side of a foreign key. Returns it, or NULL if the baseline lacks some of it. */
static const struct table *add_parent(const struct draft *d, const PGresult *rows, int row)
{
	const struct table *parent =
		tables_find(&d->cmp->base->start, pg_text(rows, row, "parent"));
	const json_object *numbers = pg_json(d->cmp->t, rows, row, "parent_columns");
	json_object *names = put_array(d->request, "parentColumns");

	for (size_t i = 0; parent && i < json_count(numbers); i++) {
		const struct column *column =
			column_numbered(parent, json_object_get_int64(json_at(numbers, i)));

		if (!column)
			return NULL;
		push_string(names, column->name);
	}
	if (!parent)
		return NULL;
	put_string(d->request, "parent", parent->key);
	if (is_written_by(d->cmp, parent, get_int(d->entry, "statementIndex")))
		put_bool(d->entry, "moot", true);
	return parent;
}

/* A new NOT NULL column that gets no value fails for any row, so filled tables show it. */
static bool add_required_column(const struct draft *d, bool has_default)
{
	if (has_default || d->old->rows > 0 || get_bool(d->entry, "moot"))
		return true;
	json_object_object_del(d->request, "where");
	put_array(d->request, "columns");
	put_array(d->request, "aliases");
	put_array(d->request, "values");
	put_bool(d->entry, "ifFailed", true);
	put_string(d->entry, "offence",
		   task_printf(d->cmp->t, "no value for the new column %s",
			       get_string(d->entry, "name")));
	return finish_draft(d, NULL, NULL);
}

static void describe_rule(const struct draft *d, const char *kind, const char *name)
{
	struct task *t = d->cmp->t;

	if (text_equal(kind, "null"))
		describe(d, "rows", "23502", task_printf(t, "a NULL %s", name));
	else if (text_equal(kind, "check") || text_equal(kind, "unvalidated"))
		describe(d, "rows", "23514",
			 task_printf(t, "values that break the check %s", name));
	else if (text_equal(kind, "bound") || text_equal(kind, "hash"))
		describe(d, "rows", "23514", "a key outside the bounds of its partition");
	else if (text_equal(kind, "foreign"))
		describe(d, "orphans", "23503",
			 task_printf(t, "no parent for the foreign key %s", name));
	else
		describe(d, "duplicates", text_equal(kind, "unique") ? "23505" : "23P01",
			 task_printf(t, "the same key as another in %s", name));
}

/* Adds the condition for one row of conditions.sql. */
static bool add_rule(struct comparison *cmp, const PGresult *rows, int row)
{
	const struct table *old = tables_find(&cmp->base->start, pg_text(rows, row, "table"));
	const char *kind = pg_text(rows, row, "kind"), *name = pg_text(rows, row, "name");
	const json_object *numbers = pg_json(cmp->t, rows, row, "columns");
	struct draft d =
		begin_draft(cmp, old, name, trace_changed_by(cmp, old, pg_text(rows, row, "part")));
	const bool is_null = text_equal(kind, "null"), is_foreign = text_equal(kind, "foreign");

	describe_rule(&d, kind, name);
	put_bool(d.entry, "notValid", text_equal(kind, "unvalidated"));
	put_bool(d.request, "only", pg_bool(rows, row, "only"));
	if (pg_text(rows, row, "where"))
		put_string(d.request, "where", pg_text(rows, row, "where"));
	if (pg_text(rows, row, "keys"))
		put(d.request, "keys", json_object_get(pg_json(cmp->t, rows, row, "keys")));
	for (size_t i = 0; d.now && i < json_count(numbers); i++)
		if (!read_column(&d, json_object_get_int64(json_at(numbers, i)), !is_null))
			return false;
	const bool is_old =
		pg_bool(rows, row, "rebuilt") || (d.retyped && pg_bool(rows, row, "reworded"));

	if (!d.now || (is_old && !d.converted))
		return true;
	if (is_null && d.new_columns > 0)
		return add_required_column(&d, pg_bool(rows, row, "has_default"));
	if (d.has_nulls && pg_bool(rows, row, "spares_nulls"))
		return true;
	/* Then all rows are alike, and the copy's have shown the outcome. */
	put_bool(d.entry, "ifFailed",
		 d.new_columns > 0 && d.new_columns == json_count(numbers) &&
			 !get_bool(d.entry, "moot"));
	const struct table *parent = is_foreign ? add_parent(&d, rows, row) : NULL;

	if (d.unknown_values)
		return finish_draft(&d, NULL, "it reads a column that the migration fills");
	if (is_foreign && !parent)
		return finish_draft(&d, NULL, "what it refers to is new");
	return finish_draft(&d, parent,
			    text_equal(kind, "exclusion") || text_equal(kind, "hash")
				    ? "there is no query for this kind of constraint"
				    : NULL);
}

/* Adds the condition for one row of conditions_of_domain.sql. */
static bool add_domain_rule(struct comparison *cmp, const PGresult *rows, int row)
{
	const struct table *old = tables_find(&cmp->base->start, pg_text(rows, row, "table"));
	const struct column *first = column_numbered(old, pg_int(rows, row, "number"));
	const char *check = pg_text(rows, row, "check"), *domain = pg_text(rows, row, "domain");

	/* A column that has only now got this type is judged by its conversion. */
	if (!first || first->is_new || first->type_oid != pg_int(rows, row, "type_oid"))
		return true;
	const struct draft d = begin_draft(
		cmp, old, first->name, trace_statement_naming(cmp, domain, check ? check : "null"));

	describe(&d, "rows", check ? "23514" : "23502",
		 check ? task_printf(cmp->t, "a value of %s that breaks the check %s of its domain",
				     first->name, check)
		       : task_printf(cmp->t, "a NULL %s", first->name));
	put_string(d.request, "where", pg_text(rows, row, "where"));
	/* A domain's check calls what it tests VALUE. */
	add_column(&d, first->name, "value", "");
	return finish_draft(&d, NULL, NULL);
}

bool conditions_add_sequence(struct comparison *cmp, const struct table *old, int64_t statement,
			     const PGresult *rows, int row)
{
	const struct column *first = column_numbered(old, pg_int(rows, row, "attnum"));

	if (!first || first->is_new || is_written_by(cmp, old, 0))
		return true;
	const struct draft d = begin_draft(cmp, old, first->name, statement);

	describe(&d, "rows", "",
		 task_printf(cmp->t, "a value of %s that sequence %s has yet to give", first->name,
			     pg_text(rows, row, "sequence")));
	put_string(d.entry, "sequence", pg_text(rows, row, "sequence"));
	put_string(d.entry, "saferWay", pg_text(rows, row, "recipe"));
	put_string(d.request, "where", pg_text(rows, row, "taken"));
	add_column(&d, first->name, pg_text(rows, row, "column"), "");
	return finish_draft(&d, NULL, NULL);
}

static bool add_new_type(struct comparison *cmp, const struct table *old,
			 const struct column *first, const struct column *later)
{
	struct task *t = cmp->t;
	const struct draft d =
		begin_draft(cmp, old, later->name, trace_column_changed_by(cmp, old, 'y', later));
	const char *conversion = conversion_of(&d, later);
	const PGresult *type =
		judge_type(&d, first, later, conversion ? conversion : later->quoted);

	if (!type || pg_bool(type, 0, "always_fits"))
		return type != NULL;
	describe(&d, pg_text(type, 0, "where") ? "rows" : "errors", "2",
		 task_printf(t, "a value of %s that cannot become %s", first->name, later->type));
	if (!conversion)
		return finish_draft(&d, NULL, "the statement that converts it was not seen");
	add_column(&d, first->name, later->name, "");
	if (pg_text(type, 0, "where"))
		put_string(d.request, "where", pg_text(type, 0, "where"));
	else
		push_string(put_array(d.request, "keys"),
			    task_printf(t, "(%s)::%s", conversion, later->type));
	return finish_draft(&d, NULL, NULL);
}

static void add_dropped(const struct comparison *cmp, const struct table *old,
			const struct column *column)
{
	if (old->rows > 0 || old->root || (column && (column->generated || column->is_new)))
		return;
	json_object *entry = push_object(get(get(cmp->t->result, "demands"), "dropped"));

	put_string(entry, "table", old->key);
	put_string(entry, "column", column ? column->name : NULL);
	put_int(entry, "statementIndex",
		column ? trace_column_changed_by(cmp, old, 'c', column)
		       : trace_changed_by(cmp, old, "t"));
}

static bool read_table(struct comparison *cmp, const struct table *old)
{
	const struct table_change change = table_change_of(cmp, old, NULL);
	bool changed =
		is_written_by(cmp, old, 0) || (change.now && !change.same) || change.new_file;

	if (!change.now)
		add_dropped(cmp, old, NULL);
	for (const struct column *c = old->columns; change.same && c < old->columns_end; c++) {
		const struct column *later = table_same_column(change.now, c);

		if (!successor_of(&change, c))
			add_dropped(cmp, old, c);
		else if (!later)
			changed = true;
		else if (column_retyped(c, later) && !old->root && !c->is_new &&
			 !add_new_type(cmp, old, c, later))
			return false;
	}
	const json_object *demands = get(cmp->t->result, "demands");
	const char *top = (old->root ? old->root : old)->key;

	if (changed)
		put_bool(get(demands, "changed"), old->key, true);
	if (get_int(trace_entry(cmp, old), "updated") > 0)
		put_bool(get(demands, "update"), top, true);
	if (get_int(trace_entry(cmp, old), "deleted") > 0 || old->lost_rows > 0)
		put_bool(get(demands, "delete"), top, true);
	return true;
}

bool conditions_find(struct comparison *cmp)
{
	const struct tables *start = &cmp->base->start;
	json_object *demands = put_object(cmp->t->result, "demands");
	const char *oids = tables_oids(cmp->t, start, false);
	const PGresult *rows = pg_query(cmp->t, cmp->base->conn, sql_conditions, PG_PARAMS(oids));

	put_array(demands, "conditions");
	put_object(demands, "changed");
	put_object(demands, "update");
	put_object(demands, "delete");
	put_array(demands, "dropped");
	for (const struct table *old = start->all; rows && old < start->end; old++)
		if (!old->bookkeeping && strchr("rp", old->kind) && !read_table(cmp, old))
			return false;
	for (int row = 0; row < PQntuples(rows); row++)
		if (!add_rule(cmp, rows, row))
			return false;
	rows = rows ? pg_query(cmp->t, cmp->base->conn, sql_conditions_of_domain, PG_PARAMS(oids))
		    : NULL;
	for (int row = 0; row < PQntuples(rows); row++)
		if (!add_domain_rule(cmp, rows, row))
			return false;
	return rows != NULL;
}
