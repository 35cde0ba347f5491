#include "workers/sql/generate/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/generate/candidates.h"
#include "workers/sql/generate/choices.h"
#include "workers/sql/generate/expression.h"
#include "workers/sql/generate/names.h"

enum {
	SAMPLE_ROWS = 40,
	GOOD_ROWS = 34,	 /* of those: the rest may as well be filtered out */
	USABLE_ROWS = 8, /* of those: enough to stop trying random starts */
	MAX_PROBES = 2500,
	MAX_VARIETY_PROBES = 600,
	MAX_RECIPES = 24,
	FIXED_STARTS = 3,   /* one for each enum presence */
	RANDOM_STARTS = 12, /* for each column but the first */
	NO_COLUMN = -1,
};

/* A choice for each column of a group, and how a sample of rows did with them. */
struct recipe {
	struct choice *choices;
	int64_t distance; /* INT64_MAX after an error */
	int64_t passed;
	bool repeats;	     /* a column that should be unique has a value twice */
	const char *failing; /* '0' or '1' for each check; NULL after an error */
};

/* Columns that CHECKs link, directly or not, and those CHECKs. */
struct group {
	const struct writer *w;
	bool *has; /* for each column of the table */
	size_t *columns, column_count;
	const struct gen_check **checks;
	size_t check_count;
	const char *measure; /* the start of the query that rates a sample */
	json_object *conditions;
	const struct choices **choices; /* for each of its columns, once they are needed */
	int probes_left;
	uint64_t random;
};

static struct gen_column *column_at(const struct group *group, size_t i)
{
	return &group->w->table->columns[group->columns[i]];
}

static const struct choices *choices_at(const struct group *group, size_t i)
{
	if (!group->choices[i])
		group->choices[i] = choices_for(group->w, column_at(group, i), group->conditions);
	return group->choices[i];
}

static bool may_be_null(const struct gen_column *c)
{
	return !c->not_null && !c->plan.left_null;
}

static struct recipe copy_of(const struct group *group, struct recipe recipe)
{
	struct choice *choices = task_alloc(group->w->t, group->column_count, sizeof(*choices));

	memcpy(choices, recipe.choices, group->column_count * sizeof(*choices));
	recipe.choices = choices;
	return recipe;
}

/* Has Postgres rate a sample of rows that are made by the recipe. */
static struct recipe probe(struct group *group, struct recipe recipe)
{
	AUTO_TASK struct task t = task_new();
	const struct writer w = { &t, group->w->g, group->w->table };
	const struct row_numbers sample = { w.table->existing, SAMPLE_ROWS,
					    (w.table->wanted / SAMPLE_ROWS) | 1 };

	for (size_t i = 0; i < group->column_count; i++) {
		column_at(group, i)->plan.choices = &recipe.choices[i];
		column_at(group, i)->plan.choice_count = 1;
	}
	const PGresult *row =
		generator_try(w.g, &t,
			      task_printf(&t, "%s FROM %s OFFSET 0) rated", group->measure,
					  candidates_query(&w, sample, group->has)),
			      NULL);

	group->probes_left = generator_failed(w.g) ? 0 : group->probes_left - 1;
	if (!row)
		return (struct recipe){ recipe.choices, INT64_MAX };
	const int64_t repeats = pg_int(row, 0, "repeats");

	/* A repeat wastes a row too, but it must not make values that never pass look better. */
	return (struct recipe){ recipe.choices, 10 * pg_int(row, 0, "distance") + 9 * repeats,
				pg_int(row, 0, "passed"), repeats > 0,
				task_strdup(group->w->t, pg_text(row, 0, "failing")) };
}

static struct recipe probe_with(struct group *group, struct recipe recipe, size_t i,
				struct choice choice)
{
	recipe = copy_of(group, recipe);
	recipe.choices[i] = choice;
	return probe(group, recipe);
}

static bool same_choice(struct choice a, struct choice b)
{
	return a.presence == b.presence && (a.sql == b.sql || a.presence == NULL_ALWAYS);
}

static bool is_to_blame(const struct group *group, const struct recipe *recipe, size_t i)
{
	for (size_t k = 0; k < group->check_count; k++)
		if ((!recipe->failing || recipe->failing[k] == '1') &&
		    group->checks[k]->reads[group->columns[i]])
			return true;
	return recipe->repeats && column_at(group, i)->plan.unique;
}

/* Tries each choice for one column, with NULL last, and keeps the best. Returns whether any helped.
 */
static bool improve_column(struct group *group, struct recipe *best, size_t i, bool may_null)
{
	const struct choices *choices = choices_at(group, i);
	const int64_t before = best->distance;

	for (size_t k = 0;
	     k <= choices->count && group->probes_left > 0 && is_to_blame(group, best, i); k++) {
		struct choice choice = { .presence = NULL_ALWAYS };

		if (k < choices->count) {
			choice = choices->items[k];
			choice.presence = NULL_NEVER;
		} else if (!may_null || !may_be_null(column_at(group, i)) ||
			   best->passed >= GOOD_ROWS) {
			break;
		}
		if (same_choice(choice, best->choices[i]))
			continue;
		const struct recipe next = probe_with(group, *best, i, choice);

		if (next.distance < best->distance)
			*best = next;
	}
	return best->distance < before;
}

/* Changes one column at a time, but never `fixed`, for as long as that helps. */
static struct recipe descend(struct group *group, struct recipe recipe, ptrdiff_t fixed)
{
	for (bool improved = true; improved;) {
		improved = false;
		for (size_t i = 0; i < group->column_count; i++)
			if ((ptrdiff_t)i != fixed && is_to_blame(group, &recipe, i))
				improved |= improve_column(group, &recipe, i, true);
	}
	return recipe;
}

static size_t random_below(struct group *group, size_t limit)
{
	group->random = group->random * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(group->random >> 33) % limit;
}

static struct recipe start(struct group *group, int number)
{
	const struct recipe recipe = { task_alloc(group->w->t, group->column_count,
						  sizeof(struct choice)) };

	for (size_t i = 0; i < group->column_count; i++) {
		enum presence presence = (enum presence)number;

		if (number >= FIXED_STARTS) {
			const struct choices *choices = choices_at(group, i);

			if (random_below(group, 2))
				recipe.choices[i] =
					choices->items[random_below(group, choices->count)];
			presence = random_below(group, 2) ? NULL_NEVER : NULL_ALWAYS;
		}
		recipe.choices[i].presence =
			may_be_null(column_at(group, i)) ? presence : NULL_NEVER;
	}
	return probe(group, recipe);
}

/* Goes back to natural values, and to some NULLs, wherever that does no harm. */
static struct recipe relax(struct group *group, struct recipe recipe, ptrdiff_t fixed)
{
	for (size_t i = 0; i < group->column_count; i++) {
		const enum presence loosest =
			may_be_null(column_at(group, i)) ? NULL_SOMETIMES : NULL_NEVER;
		struct choice looser[] = { { .presence = loosest }, recipe.choices[i] };

		looser[1].presence = loosest;
		for (size_t k = 0; k < COUNT_OF(looser) && (ptrdiff_t)i != fixed &&
				   !same_choice(looser[k], recipe.choices[i]);
		     k++) {
			const struct recipe next = probe_with(group, recipe, i, looser[k]);

			if (next.distance <= recipe.distance) {
				recipe = next;
				break;
			}
		}
	}
	return recipe;
}

struct recipes {
	struct recipe items[MAX_RECIPES];
	size_t count;
};

/*
 * Adds a recipe in which a column takes that choice, if there is none yet and one can be found.
 * With `any_value`, only the choice's presence counts.
 */
static void add_variant(struct group *group, struct recipes *found, size_t i, struct choice choice,
			bool any_value)
{
	for (size_t k = 0; k < found->count; k++) {
		const struct choice known = found->items[k].choices[i];

		if (any_value
			    ? known.presence == NULL_SOMETIMES || known.presence == choice.presence
			    : known.sql == choice.sql && known.presence != NULL_ALWAYS)
			return;
	}
	/* From the first recipe as it is, then with no NULLs, and then with all that it can have.
	 */
	for (int n = 0; n < FIXED_STARTS && found->count < MAX_RECIPES && group->probes_left > 0;
	     n++) {
		struct recipe variant = copy_of(group, found->items[0]);

		for (size_t k = 0; n > 0 && k < group->column_count; k++)
			if (may_be_null(column_at(group, k)))
				variant.choices[k].presence = (enum presence)n;
		variant = probe_with(group, variant, i, choice);
		if (any_value && choice.presence == NULL_NEVER)
			improve_column(group, &variant, i, false);
		variant = descend(group, variant, (ptrdiff_t)i);
		if (variant.passed >= GOOD_ROWS) {
			found->items[found->count++] = relax(group, variant, (ptrdiff_t)i);
			return;
		}
	}
}

/* One recipe would give every row the same status, or leave the same column NULL in all. */
static void add_variants(struct group *group, struct recipes *found)
{
	for (size_t i = 0; i < group->column_count; i++) {
		const struct choices *choices = choices_at(group, i);

		for (size_t k = 0; found->items[0].choices[i].constant && k < choices->count; k++) {
			struct choice choice = choices->items[k];

			choice.presence = NULL_NEVER;
			if (choice.constant ||
			    (k == 0 && column_at(group, i)->type->family == FAMILY_DECIMAL))
				add_variant(group, found, i, choice, false);
		}
	}
	for (size_t i = 0; i < group->column_count; i++) {
		if (!may_be_null(column_at(group, i)))
			continue;
		add_variant(group, found, i, (struct choice){ .presence = NULL_NEVER }, true);
		add_variant(group, found, i, (struct choice){ .presence = NULL_ALWAYS }, true);
	}
}

static void search_group(struct group *group)
{
	struct task *t = group->w->t;
	struct recipes found = { .count = 1 };
	struct recipe *best = found.items;

	*best = start(group, 0);
	const int starts = FIXED_STARTS + RANDOM_STARTS * ((int)group->column_count - 1);
	const bool natural_passes = best->distance == 0;

	*best = descend(group, *best, NO_COLUMN);
	for (int n = 1; group->probes_left > 0 && n < starts &&
			best->passed < (n < FIXED_STARTS ? GOOD_ROWS : USABLE_ROWS);
	     n++) {
		const struct recipe next = descend(group, start(group, n), NO_COLUMN);

		if ((next.passed > 0) == (best->passed > 0) ? next.distance < best->distance
							    : next.passed > 0)
			*best = next;
	}
	if (!natural_passes && best->passed > 0) {
		group->probes_left = MAX_VARIETY_PROBES;
		*best = relax(group, *best, NO_COLUMN);
		add_variants(group, &found);
	}
	const char *purpose = task_printf(t, "%s!", column_at(group, 0)->name);

	for (size_t i = 0; i < group->column_count; i++) {
		struct column_plan *plan = &column_at(group, i)->plan;

		plan->choices = task_alloc(t, found.count, sizeof(*plan->choices));
		plan->choice_count = found.count;
		plan->choice_sql = task_printf(
			t, "%s %% %zu", values_hash(group->w, purpose, ROW_NUMBER), found.count);
		for (size_t k = 0; k < found.count; k++)
			plan->choices[k] = found.items[k].choices[i];
	}
}

static void write_measure(struct group *group)
{
	struct task *t = group->w->t;
	AUTO_BUF struct buf each = { 0 };
	AUTO_BUF struct buf sum = { 0 };
	AUTO_BUF struct buf failing = { 0 };
	AUTO_BUF struct buf repeats = { 0 };

	for (size_t i = 0; i < group->check_count; i++) {
		const char *sql = group->checks[i]->sql;

		buf_join(&each, ", ", task_printf(t, "%s AS d%zu", expression_distance(t, sql), i));
		buf_join(&sum, " + ", task_printf(t, "d%zu", i));
		buf_join(&failing, " || ", task_printf(t, "least(max(d%zu), 1)::text", i));
		expression_conditions(t, sql, group->conditions);
	}
	for (size_t i = 0; i < group->column_count; i++) {
		const struct gen_column *c = column_at(group, i);

		if (c->not_null) { /* a derived value is NULL if one of its sources is */
			buf_printf(&each, ", num_nulls(%s) AS n%zu", c->quoted, i);
			buf_printf(&sum, " + n%zu", i);
		}
		if (c->plan.unique) {
			buf_printf(&each, ", %s::text AS u%zu", c->quoted, i);
			buf_printf(&repeats, " + count(u%zu) - count(DISTINCT u%zu)", i, i);
		}
	}
	group->measure =
		task_printf(t,
			    "SELECT sum(%s) AS distance, count(*) FILTER (WHERE %s = 0) AS passed, "
			    "0%s AS repeats, %s AS failing FROM (SELECT %s",
			    sum.data, sum.data, buf_str(&repeats), failing.data, each.data);
}

/* Gathers all that CHECKs link to a column. */
static struct group gather(const struct writer *w, size_t column)
{
	const size_t width = w->table->column_count;
	size_t check_count = 0;

	for (const struct gen_check *check = w->table->checks; check; check = check->next)
		check_count++;
	struct group group = { w,
			       task_alloc(w->t, width, sizeof(bool)),
			       task_alloc(w->t, width, sizeof(size_t)),
			       .checks = task_alloc(w->t, check_count + 1,
						    sizeof(struct gen_check *)),
			       .conditions = task_array(w->t),
			       .choices = task_alloc(w->t, width, sizeof(struct choices *)),
			       .probes_left = MAX_PROBES };
	bool *taken = task_alloc(w->t, check_count + 1, sizeof(bool));

	group.has[group.columns[group.column_count++] = column] = true;
	for (size_t i = 0; i < group.column_count; i++) {
		size_t k = 0;

		for (const struct gen_check *check = w->table->checks; check;
		     check = check->next, k++) {
			if (taken[k] || !check->reads[group.columns[i]])
				continue;
			taken[k] = true;
			group.checks[group.check_count++] = check;
			for (size_t other = 0; other < width; other++)
				if (check->reads[other] && !group.has[other])
					group.has[group.columns[group.column_count++] = other] =
						true;
		}
	}
	return group;
}

/* If a CHECK or a partition has moved the time of creation, the row's later times follow it. */
static void follow_creation(const struct writer *w, const struct gen_column *created)
{
	for (size_t i = 0; i < w->table->column_count; i++) {
		struct gen_column *c = &w->table->columns[i];
		const enum stage stage = names_stage(c->name);

		if (c->type->family != FAMILY_TIMESTAMP || stage < STAGE_UPDATED ||
		    c->plan.choices || c->plan.key || c->plan.unique)
			continue;
		c->plan.choices = task_alloc(w->t, 1, sizeof(*c->plan.choices));
		c->plan.choice_count = 1;
		*c->plan.choices =
			(struct choice){ task_printf(w->t,
						     "coalesce(%s + interval '%d days' + %s, %s)",
						     created->quoted, stage,
						     choices_increment(w, c), values_natural(w, c)),
					 .derived = true };
	}
}

void search_choices(const struct writer *w)
{
	struct gen_column *columns = w->table->columns;

	for (size_t i = 0; i < w->table->column_count && !generator_failed(w->g); i++) {
		if (columns[i].plan.choices)
			continue;
		struct group group = gather(w, i);

		if (group.check_count > 0) {
			write_measure(&group);
			search_group(&group);
		}
	}
	for (size_t i = 0; i < w->table->column_count; i++)
		if (columns[i].type->family == FAMILY_TIMESTAMP && columns[i].plan.choices &&
		    columns[i].plan.choices->sql && names_stage(columns[i].name) == STAGE_CREATED)
			follow_creation(w, &columns[i]);
}
