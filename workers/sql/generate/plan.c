#include "workers/sql/generate/plan.h"

#include <inttypes.h>

#include "workers/sql/generate/expression.h"
#include "workers/sql/generate/like.h"
#include "workers/sql/generate/names.h"
#include "workers/sql/generate/parents.h"

enum {
	MIN_POSITIONS = 20 /* of an integer that numbers the children of one parent */
};

static bool is_constant(const struct gen_table *table, const char *sql)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (expression_reads(sql, table->columns[i].quoted))
			return false;
	return true;
}

/* Has a foreign key give their values to those of its columns that have none yet. */
static bool use_parent(const struct writer *w, struct foreign_key *key)
{
	for (size_t i = 0; i < key->count; i++) {
		const struct gen_column *c = key->columns[i];

		if (c->generated && !is_constant(w->table, c->generated))
			return true; /* only Postgres can tell whether such a row has a parent */
		key->plan.shared[i] = c->plan.key || c->generated;
	}
	if (!parents_list(w, key, &w->table->shortfall))
		return false;
	key->plan.used = key->plan.parents.size > 0;
	key->plan.parents.divisor = w->table->spread_evenly;
	for (size_t i = 0; key->plan.used && i < key->count; i++)
		if (!key->plan.shared[i]) {
			key->columns[i]->plan.key = key;
			key->columns[i]->plan.key_part = i;
		}
	return true;
}

/* Leaves NULL in the columns of a key that has no parent yet, sparing other keys' if it can. */
static void leave_null(const struct foreign_key *key)
{
	bool any = false;

	for (int pass = 0; pass < 2 && !any; pass++)
		for (size_t i = 0; i < key->count; i++) {
			struct gen_column *c = key->columns[i];

			if (!c->not_null && (pass == 1 || !c->plan.key))
				any = c->plan.left_null = true;
		}
}

static bool plan_foreign_keys(const struct writer *w)
{
	struct gen_table *table = w->table;

	for (size_t i = 0; i < table->foreign_key_count; i++) {
		struct foreign_key *key = &table->foreign_keys[i];

		key->plan = (struct key_plan){ .shared = task_alloc(w->g->t, key->count,
								    sizeof(bool)) };
		if (!key->late && !use_parent(w, key))
			return false;
		if (key->required && !key->late && key->plan.parents.size == 0 &&
		    key->parent->existing + key->parent->inserted == 0) {
			table->shortfall = parents_missing(w->g->t, key);
			return false;
		}
	}
	for (size_t i = 0; i < table->foreign_key_count; i++)
		if (!table->foreign_keys[i].plan.used)
			leave_null(&table->foreign_keys[i]);
	return true;
}

/* Whether the column could have a value of its own in each row. */
static bool is_wide(const struct gen_column *c)
{
	return !c->plan.key && !c->plan.left_null && c->type->family != FAMILY_BOOLEAN &&
	       c->type->family != FAMILY_ENUM;
}

static struct digit *digit_of(struct gen_table *table, struct gen_column *c)
{
	return c->plan.key ? &table->foreign_keys[c->plan.key - table->foreign_keys].plan.parents
			   : &c->plan.distinct;
}

static void make_unique(struct gen_column *c)
{
	c->plan.unique = true;
	c->plan.distinct.size = 0;
}

/* Whether one part of the key already differs in every row. */
static bool holds_already(const struct gen_table *table, const struct gen_key *key)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (key->reads[i] && table->columns[i].plan.unique && !table->columns[i].checked)
			return true;
	return false;
}

static void plan_unique_key(struct gen_table *table, const struct gen_key *key)
{
	struct gen_column *widest = NULL, *last = NULL;
	double combinations = 1;
	size_t parts = 0;
	bool has_parent = false;

	for (size_t i = 0; i < table->column_count; i++) {
		struct gen_column *c = &table->columns[i];

		if (!key->reads[i])
			continue;
		if (!last || !c->plan.key || c->plan.key != last->plan.key) {
			parts++;
			combinations *=
				digit_of(table, c)->size ? (double)digit_of(table, c)->size : 1;
		}
		last = c;
		has_parent |= c->plan.key != NULL;
		if (is_wide(c) && (!widest || widest->checked || !c->checked))
			widest = c;
	}
	if (parts == 1 && last->plan.key) {
		digit_of(table, last)->divisor |= !key->partial;
	} else if (parts == 1) {
		make_unique(last);
	} else if (!widest ||
		   (widest->plan.distinct.size && combinations >= 2 * (double)table->wanted)) {
		return; /* rows that collide are skipped */
	} else if (has_parent && widest->type->family == FAMILY_INTEGER &&
		   !widest->plan.distinct.size) {
		widest->plan.distinct.size =
			MIN_POSITIONS +
			(int64_t)(8 * (double)(table->existing + table->wanted) / combinations);
	} else {
		for (size_t i = 0; i < table->column_count; i++)
			if (key->reads[i] && is_wide(&table->columns[i]) &&
			    (widest->checked || widest == &table->columns[i]))
				make_unique(&table->columns[i]);
	}
}

static void plan_exclusion(struct gen_table *table, const struct gen_key *key)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (key->reads[i] && is_wide(&table->columns[i])) {
			make_unique(&table->columns[i]);
			table->columns[i].plan.disjoint = true;
		}
}

/* Returns SQL for the value after the column's last, or NULL if the table is empty. */
static const char *next_value(struct task *t, const struct gen_table *table,
			      const struct gen_column *c, int64_t step)
{
	return task_printf(t, "(SELECT %s(%s)::bigint + %" PRId64 " FROM %s)",
			   step > 0 ? "max" : "min", c->quoted, step, table->from);
}

/*
 * Starts a unique integer past the table's existing values, where its sequence starts, and past the
 * values of the last table that was filled from that sequence.
 */
static bool find_first(const struct writer *w, struct gen_column *c)
{
	const int64_t start = c->sequence ? get_int(c->sequence, "start") : 1,
		      step = c->sequence ? get_int(c->sequence, "step") : 1;
	const char *shared =
		c->sequence ? get_string(w->g->sequences, get_string(c->sequence, "quoted")) : NULL;

	c->plan.first = start;
	if (w->table->existing == 0 && !shared)
		return true;
	const PGresult *row = generator_try(
		w->g, w->t,
		task_printf(w->t, "SELECT %s(%s, %s, %" PRId64 ") AS first",
			    step > 0 ? "greatest" : "least", next_value(w->t, w->table, c, step),
			    shared ? shared : "NULL", start),
		NULL);

	if (row)
		c->plan.first = pg_int(row, 0, "first");
	return !generator_failed(w->g);
}

bool plan_table(const struct writer *w)
{
	struct gen_table *table = w->table;

	for (size_t i = 0; i < table->column_count; i++) {
		struct gen_column *c = &table->columns[i];

		c->plan = (struct column_plan){ .null_share = c->sequence || c->referenced
								      ? 0
								      : names_null_share(c->name) };
	}
	if (!plan_foreign_keys(w))
		return false;
	like_plan(w->g, table);
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].sequence && !table->columns[i].plan.key)
			make_unique(&table->columns[i]);
	for (const struct gen_key *key = table->keys; key; key = key->next)
		if (!holds_already(table, key))
			(key->exclusion ? plan_exclusion : plan_unique_key)(table, key);
	for (size_t i = 0; i < table->column_count; i++) {
		struct gen_column *c = &table->columns[i];

		if (c->plan.unique &&
		    (c->sequence || (c->type->family == FAMILY_INTEGER && !c->plan.disjoint)) &&
		    !find_first(w, c))
			return false;
	}
	return true;
}

void plan_note_sequences(const struct writer *w)
{
	for (size_t i = 0; w->table->inserted > 0 && i < w->table->column_count; i++) {
		const struct gen_column *c = &w->table->columns[i];

		if (c->sequence && !c->plan.key)
			put_string(w->g->sequences, get_string(c->sequence, "quoted"),
				   next_value(w->t, w->table, c, get_int(c->sequence, "step")));
	}
}

void plan_combinations(struct gen_table *table)
{
	for (const struct gen_key *key = table->keys; key; key = key->next) {
		int64_t divisor = 1;

		for (size_t i = 0; i < table->column_count && !holds_already(table, key); i++) {
			struct digit *digit = digit_of(table, &table->columns[i]);

			if (!key->reads[i] || digit->size == 0 || digit->divisor > 0)
				continue;
			digit->divisor = divisor;
			if (__builtin_mul_overflow(digit->divisor, digit->size, &divisor))
				break;
		}
	}
}
