#include "workers/sql/generate/candidates.h"

#include <inttypes.h>

#include "workers/sql/generate/parents.h"

static bool is_wanted(const struct gen_table *table, const bool *wanted, size_t column)
{
	return !table->columns[column].generated && (!wanted || wanted[column]);
}

static const char *natural_value(const struct writer *w, const struct gen_column *c)
{
	return c->plan.key ? parents_value(w, c->plan.key, c->plan.key_part) : values_natural(w, c);
}

static const char *chosen_value(const struct writer *w, const struct gen_column *c,
				struct choice choice)
{
	if (c->plan.left_null || choice.presence == NULL_ALWAYS)
		return task_printf(w->t, "NULL::%s", c->type->sql);
	const char *value = choice.sql ? task_printf(w->t, "(%s)::%s", choice.sql, c->type->sql)
				       : natural_value(w, c);

	if (c->not_null || choice.presence == NULL_NEVER || c->plan.null_share <= 0)
		return value;
	/* The columns of a foreign key are NULL together. */
	const char *purpose = task_printf(w->t, "%s?", c->plan.key ? c->plan.key->name : c->name);

	return task_printf(w->t, "CASE WHEN %s THEN %s END",
			   values_chance(w, purpose, 1 - c->plan.null_share), value);
}

/*
 * Returns SQL for a column's value by its choices that are `derived`, or by those that are not. For
 * the rows that take another choice it gives `otherwise`. Returns NULL if there is no such choice.
 */
static const char *value_by_choices(const struct writer *w, const struct gen_column *c,
				    bool derived, const char *otherwise)
{
	AUTO_BUF struct buf cases = { 0 };

	for (size_t i = 0; i < c->plan.choice_count; i++) {
		if (c->plan.choices[i].derived != derived)
			continue;
		const char *value = chosen_value(w, c, c->plan.choices[i]);

		if (c->plan.choice_count == 1)
			return value;
		buf_printf(&cases, " WHEN %zu THEN %s", i, value);
	}
	return cases.len ? task_printf(w->t, "CASE %s%s ELSE %s END", c->plan.choice_sql,
				       cases.data, otherwise)
			 : NULL;
}

static const char *first_value(const struct writer *w, const struct gen_column *c)
{
	bool any_derived = false;

	for (size_t i = 0; i < c->plan.choice_count; i++)
		any_derived |= c->plan.choices[i].derived;
	const char *value =
		value_by_choices(w, c, false, any_derived ? natural_value(w, c) : "NULL");

	return value ? value : chosen_value(w, c, (struct choice){ 0 });
}

/* Appends the subqueries that pick parents, and the condition that each key has found one. */
static void add_parents(const struct writer *w, struct buf *from, struct buf *where)
{
	for (size_t i = 0; i < w->table->foreign_key_count; i++) {
		const struct foreign_key *key = &w->table->foreign_keys[i];
		const char **shared = task_alloc(w->t, key->count, sizeof(*shared));
		AUTO_BUF struct buf values = { 0 };

		if (!key->plan.used)
			continue;
		for (size_t k = 0; k < key->count; k++) {
			const struct gen_column *c = key->columns[k];

			shared[k] = c->generated ? c->generated : natural_value(w, c);
			buf_join(&values, ", ",
				 c->generated  ? c->generated
				 : c->not_null ? "true"
					       : first_value(w, c));
		}
		buf_printf(from, ", %s", parents_join(w, key, parents_pick(w, key), shared));
		if (key->plan.any_shared)
			buf_printf(where, " AND (%s IS NOT NULL OR num_nulls(%s) > 0)",
				   parents_value(w, key, 0), values.data);
	}
}

/* Wraps the query in one that replaces a column with a value that is derived from the others. */
static const char *derive(const struct writer *w, const char *query, const bool *wanted,
			  const struct gen_column *column)
{
	const char *value = value_by_choices(w, column, true, column->quoted);
	AUTO_BUF struct buf list = { 0 };

	if (!value)
		return query;
	for (size_t i = 0; i < w->table->column_count; i++) {
		const struct gen_column *c = &w->table->columns[i];

		if (is_wanted(w->table, wanted, i))
			buf_printf(&list, ", %s AS %s", c == column ? value : c->quoted, c->quoted);
	}
	return task_printf(w->t, "(SELECT " ROW_NUMBER "%s FROM %s OFFSET 0) candidate", list.data,
			   query);
}

const char *candidates_query(const struct writer *w, struct row_numbers numbers, const bool *wanted)
{
	const struct gen_table *table = w->table;
	AUTO_BUF struct buf list = { 0 };
	AUTO_BUF struct buf from = { 0 };
	AUTO_BUF struct buf where = { 0 };
	bool needs_parents = !wanted;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct gen_column *c = &table->columns[i];

		if (!is_wanted(table, wanted, i))
			continue;
		buf_printf(&list, ", %s AS %s", first_value(w, c), c->quoted);
		needs_parents |= c->plan.key != NULL;
	}
	if (needs_parents)
		add_parents(w, &from, &where);
	/* OFFSET keeps a value from being computed again wherever it is used. */
	const char *query = task_printf(
		w->t,
		"(SELECT " ROW_NUMBER "%s FROM generate_series(%" PRId64 "::bigint, %" PRId64
		", %" PRId64 ") " ROW_NUMBER "%s WHERE true%s OFFSET 0) candidate",
		buf_str(&list), numbers.first, numbers.first + (numbers.count - 1) * numbers.step,
		numbers.step, buf_str(&from), wanted ? "" : buf_str(&where));

	for (size_t i = 0; i < table->column_count; i++)
		if (is_wanted(table, wanted, i))
			query = derive(w, query, wanted, &table->columns[i]);
	return query;
}

const char *candidates_check(const struct writer *w)
{
	AUTO_BUF struct buf all = { 0 };

	for (const struct gen_check *check = w->table->checks; check; check = check->next)
		if (!check->advisory)
			buf_printf(&all, " AND (%s) IS NOT FALSE", check->sql);
	for (size_t i = 0; i < w->table->column_count; i++)
		if (w->table->columns[i].not_null && !w->table->columns[i].generated)
			buf_printf(&all, " AND num_nulls(%s) = 0", w->table->columns[i].quoted);
	return task_printf(w->t, "true%s", buf_str(&all));
}
