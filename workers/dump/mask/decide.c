/* Decides each column's fate: by the rules, else by its type and name, and then by foreign keys. */
#include <stdlib.h>

#include "ipc/base/text.h"
#include "workers/dump/mask/personal.h"
#include "workers/dump/mask/plan.h"

static bool part_matches(const char *wanted, const char *name)
{
	return !wanted || text_equal(wanted, name);
}

static unsigned narrowness(const struct mask_rule *rule)
{
	return (rule->column ? 4U : 0) | (rule->table ? 2U : 0) | (rule->schema ? 1U : 0);
}

/* The narrower rule wins. `keep` beats `columns` only if it is narrower in every way. */
static bool outranks(const struct mask_rule *rule, const struct mask_rule *other)
{
	if (!other || !rule->as == !other->as)
		return !other || narrowness(rule) > narrowness(other);
	const unsigned keep = narrowness(rule->as ? other : rule) / 2,
		       replace = narrowness(rule->as ? rule : other) / 2;

	return (keep != replace && (keep & replace) == replace) == !rule->as;
}

static void offer(struct plan_column *column, const struct mask_rule *rule)
{
	if (column && outranks(rule, column->rule))
		column->rule = rule;
}

static bool refuse_unmatched(struct task *t, const struct plan *plan, const struct mask_rule *rule)
{
	struct nearest nearest = { 0 };

	for (size_t i = 0; i < plan->count; i++) {
		const struct plan_column *c = &plan->columns[i];

		text_nearest(&nearest, rule->text,
			     task_printf(t, "%s%s%s.%s", rule->names_schema ? c->table->schema : "",
					 rule->names_schema ? "." : "",
					 rule->table ? c->table->name : "*",
					 rule->column ? c->column->name : "*"));
	}
	task_set_error(t, E_INVALID_CONFIG, "the mask's rule \"%.200s\" names no column of a table",
		       rule->text);
	if (nearest.name)
		task_extend_error(t, "The nearest is \"%s\".", nearest.name);
	return false;
}

/* A rule for a table also holds for those that inherit from it. */
static bool apply_rule(struct task *t, const struct plan *plan, const struct mask_rule *rule)
{
	const struct rows_table *matched = NULL;

	for (size_t i = 0; i < plan->rows->table_count; i++) {
		const struct rows_table *table = &plan->rows->tables[i];

		if (!plan->of_table[i] || !part_matches(rule->table, table->name) ||
		    !part_matches(rule->schema, table->schema))
			continue;
		AUTO_FREE char *oid = xasprintf("%u", table->oid);
		const json_object *heirs = get(plan->heirs, oid);

		for (size_t c = 0; c < table->column_count; c++) {
			const char *name = table->columns[c].name;

			if (!part_matches(rule->column, name))
				continue;
			/* Otherwise a table that is added to another schema would be kept too. */
			if (!rule->as && !rule->names_schema && rule->table && matched &&
			    matched != table)
				return fail(
					t, E_INVALID_CONFIG,
					"the mask keeps \"%.200s\", which is in the schemas %s and "
					"%s; name one, or * for all",
					rule->text, matched->schema, table->schema);
			matched = table;
			offer(&plan->of_table[i][c], rule);
			for (size_t h = 0; h < json_count(heirs); h++)
				offer(plan_find(plan,
						(Oid)strtoul(json_string_at(heirs, h), NULL, 10),
						name),
				      rule);
		}
	}
	return matched || refuse_unmatched(t, plan, rule);
}

/* Returns the family of a type's single values. */
static enum family element_family(const struct type *type)
{
	return type->family == FAMILY_ARRAY || type->family == FAMILY_RANGE
		       ? element_family(type->parts[0])
		       : type->family;
}

static bool fits(const char *as, const struct type *type)
{
	static const char *const kinds_of_text[] = { "email", "name", "phone", NULL };
	const enum family family = element_family(type);

	return family != FAMILY_UNKNOWN &&
	       (text_equal(as, "auto") || text_equal(as, family_names[family]) ||
		(family == FAMILY_TEXT && text_in(as, kinds_of_text)) ||
		(family == FAMILY_NUMBER && text_equal(as, "phone")));
}

static bool refuse_rule(struct task *t, const struct plan_column *c, const char *why)
{
	return fail(t, E_INVALID_CONFIG, "the mask's rule \"%.200s\" cannot %s %s: %s",
		    c->rule->text,
		    c->rule->as ? task_printf(t, "put \"%s\" in", c->rule->as) : "keep",
		    plan_name(t, c), why);
}

/* Returns the name that says what a column holds. For salaries.amount, that is its table's. */
static const char *telling_name(const struct plan_column *c)
{
	static const char *const vague[] = { "amount", "number", "value", NULL };

	return text_in(c->column->name, vague) ? c->table->name : c->column->name;
}

static bool decide_alone(struct task *t, struct plan_column *c)
{
	const enum family family = element_family(c->type);
	const bool is_listed = c->labels && c->type->family == FAMILY_TEXT;

	if (c->column->generated)
		return !c->rule || !c->rule->as || !c->rule->column ||
		       refuse_rule(t, c,
				   "it is generated; name the columns that it is computed from");
	if (!c->rule) {
		c->masked = !(c->type->is_kept || is_listed) ||
			    personal_name(telling_name(c), is_listed ? FAMILY_LABEL : family);
		return true;
	}
	c->masked = c->rule->as != NULL;
	c->to_null = text_equal(c->rule->as, "null");
	if (c->to_null)
		return !c->not_null || refuse_rule(t, c, "it is NOT NULL");
	return !c->masked || fits(c->rule->as, c->type) ||
	       refuse_rule(t, c, task_printf(t, "its type is %s", c->type_name));
}

struct key {
	struct plan_column *child, *parent;
	bool binds;
};

static struct key *list_keys(struct task *t, const struct plan *plan)
{
	struct key *keys = task_alloc(t, (size_t)PQntuples(plan->keys) + 1, sizeof(*keys)),
		   *next = keys;

	for (int i = 0; i < PQntuples(plan->keys); i++) {
		const struct key key = { plan_find(plan, (Oid)pg_int(plan->keys, i, "table"),
						   pg_text(plan->keys, i, "column")),
					 plan_find(plan, (Oid)pg_int(plan->keys, i, "parent_table"),
						   pg_text(plan->keys, i, "parent_column")),
					 pg_bool(plan->keys, i, "binds") };

		if (!key.child || !key.parent || key.child->column->generated ||
		    key.parent->column->generated)
			continue;
		key.child->in_key = key.parent->in_key = true;
		*next++ = key;
	}
	return keys;
}

/*
 * Whether a key's values are personal themselves, as a birth date that refers to a calendar is. One
 * that refers to an "id" holds only a row's number.
 */
static bool is_personal_key(const struct key *k)
{
	const enum family family = k->child->type->family;

	return personal_name(k->child->column->name,
			     family == FAMILY_TEXT ? FAMILY_NUMBER : family) &&
	       !text_equal(k->parent->column->name, "id");
}

/* A column that can hold only a kept column's values shows no other, so it is kept too. */
static void follow_kept_parents(const struct key *keys)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (const struct key *k = keys; k->child; k++)
			if (k->binds && k->child->masked && !k->child->rule && !k->parent->masked &&
			    !is_personal_key(k)) {
				k->child->masked = false;
				changed = true;
			}
	}
}

/* Masks both sides of every key that has one side masked. */
static bool spread_masks(struct task *t, const struct key *keys)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (const struct key *k = keys; k->child; k++) {
			struct plan_column *kept = k->child->masked ? k->parent : k->child;

			if (k->child->to_null)
				continue;
			if (k->parent->to_null)
				return refuse_rule(
					t, k->parent,
					task_printf(t, "%s refers to it", plan_name(t, k->child)));
			if (k->child->masked == k->parent->masked)
				continue;
			if (kept->rule)
				return refuse_rule(
					t, kept,
					task_printf(t,
						    "a foreign key ties it to %s, which is masked; "
						    "keep both or neither",
						    plan_name(t, kept == k->child ? k->parent
										  : k->child)));
			kept->masked = changed = true;
		}
	}
	return true;
}

/* A generated column counts as masked if one of its inputs is. */
static bool decide_generated(struct task *t, const struct plan *plan, struct plan_column *c)
{
	size_t count = 0;
	const struct plan_column *others = plan_columns_of(plan, c->table->oid, &count);

	for (size_t i = 0; i < count; i++) {
		if (!others[i].masked || !json_has_string(c->words, others[i].column->quoted))
			continue;
		if (c->rule && !c->rule->as && c->rule->column)
			return refuse_rule(t, c,
					   task_printf(t, "it is computed from %s, which is masked",
						       others[i].column->name));
		c->masked = true;
	}
	return true;
}

static bool choose_replacement(struct task *t, struct plan_column *c)
{
	/* Across a key, both sides need one way, which a list on one side is not. */
	if (c->labels && !c->in_key &&
	    (c->type->family == FAMILY_TEXT || c->type->family == FAMILY_NUMBER ||
	     c->type->family == FAMILY_LABEL)) {
		struct type *listed = task_alloc(t, 1, sizeof(*listed));

		*listed = type_of_labels(t, c->labels, c->type);
		c->type = listed;
	}
	c->to_null |= c->type->family == FAMILY_UNKNOWN;
	return !(c->to_null && c->not_null && c->has_rows) ||
	       fail(t, E_INVALID_CONFIG,
		    "the mask has no replacement for %s, which is NOT NULL and of the type %s; "
		    "keep it, or leave out its rows with excludeTableData",
		    plan_name(t, c), c->type_name);
}

bool plan_decide(struct task *t, const struct plan *plan, const struct mask_rules *rules)
{
	const struct key *keys = list_keys(t, plan);

	for (size_t i = 0; i < rules->count; i++)
		if (!apply_rule(t, plan, &rules->rules[i]))
			return false;
	for (size_t i = 0; i < plan->count; i++)
		if (!decide_alone(t, &plan->columns[i]))
			return false;
	follow_kept_parents(keys);
	if (!spread_masks(t, keys))
		return false;
	for (struct plan_column *c = plan->columns; c < plan->columns + plan->count; c++)
		if (c->column->generated ? !decide_generated(t, plan, c)
					 : c->masked && !choose_replacement(t, c))
			return false;
	return true;
}
