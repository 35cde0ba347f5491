#include "workers/sql/generate/cycles.h"

#include <inttypes.h>

#include "workers/sql/generate/candidates.h"
#include "workers/sql/generate/parents.h"
#include "workers/sql/generate/tables.h"

void cycles_defer(struct generator *g, struct gen_table *table)
{
	struct task *t = g->t;

	for (size_t i = 0; i < table->foreign_key_count && !table->unfillable.reason; i++) {
		const struct foreign_key *key = &table->foreign_keys[i];

		if (!key->late || !key->required)
			continue;
		const char *sql = task_printf(t, "%s %s SET CONSTRAINTS %s DEFERRED",
					      key->alter ? key->alter : "",
					      key->alter ? "DEFERRABLE;" : "", key->qualified);

		if (generator_try(g, t, sql, &table->unfillable) && key->alter)
			push_string(g->undo, task_printf(t, "%s NOT DEFERRABLE", key->alter));
	}
}

/* Whether only this foreign key constrains its one column. */
static bool stands_alone(const struct gen_table *table, const struct foreign_key *key)
{
	const struct gen_column *c = key->columns[0];

	for (size_t i = 0; i < table->foreign_key_count; i++)
		for (size_t k = 0; k < table->foreign_keys[i].count; k++)
			if (&table->foreign_keys[i] != key &&
			    table->foreign_keys[i].columns[k] == c)
				return false;
	return key->count == 1 && !key->required && !c->checked && !c->plan.unique;
}

void cycles_link_inline(const struct writer *w, bool keeps_all)
{
	for (size_t i = 0; i < w->table->foreign_key_count; i++) {
		const struct foreign_key *key = &w->table->foreign_keys[i];

		if (key->parent != w->table || !stands_alone(w->table, key))
			continue;
		const struct gen_column *id =
			generator_column(w->table, json_string_at(key->referenced, 0));
		struct column_plan *plan = &key->columns[0]->plan;

		if (!id->plan.first || id->checked)
			continue;
		plan->left_null = !keeps_all;
		plan->choice_count = keeps_all;
		if (!keeps_all)
			continue;
		plan->choices = task_alloc(w->t, 1, sizeof(*plan->choices));
		plan->choices->sql = task_printf(
			w->t,
			"%" PRId64 " + %s %% nullif(" ROW_NUMBER " - %" PRId64 ", 0) * %" PRId64,
			id->plan.first, values_hash(w, key->name, ROW_NUMBER), w->table->existing,
			id->sequence ? get_int(id->sequence, "step") : 1);
	}
}

/* Returns the window that numbers the table's rows: in its own list of keys, if it is the parent.
 */
static const char *numbering(const struct writer *w, const struct foreign_key *key)
{
	const json_object *names = key->parent == w->table ? key->referenced : NULL;
	AUTO_BUF struct buf groups = { 0 };
	AUTO_BUF struct buf order = { 0 };

	for (const struct gen_key *unique = w->table->keys; unique && !names; unique = unique->next)
		names = unique->plain ? unique->parts : NULL;
	for (size_t i = 0; i < json_count(names); i++)
		buf_join(&order, ", ", task_printf(w->t, "t.%s", json_string_at(names, i)));
	for (size_t i = 0; i < key->count; i++)
		if (key->plan.shared[i])
			buf_join(&groups, ", ", task_printf(w->t, "t.%s", key->columns[i]->quoted));
	return task_printf(
		w->t, "PARTITION BY %s ORDER BY %s%s", groups.len ? groups.data : "1::int",
		key->parent == w->table && key->plan.list ? parents_by_age(w->t, key, "t") : "",
		order.len ? order.data : "ROW(t.*)::text");
}

/* With `one_each`, no two rows get the same parent while there are enough. */
static const char *update_statement(const struct writer *w, const struct foreign_key *key,
				    bool one_each)
{
	struct task *t = w->t;
	const struct gen_table *table = w->table;
	const bool own_parent = key->parent == table;
	const char **shared = task_alloc(t, key->count, sizeof(*shared));
	const char **values = task_alloc(t, table->column_count, sizeof(*values));
	const char *pick = one_each ? ROW_NUMBER : parents_pick(w, key), *chosen = "true";
	AUTO_BUF struct buf assignments = { 0 };
	AUTO_BUF struct buf columns = { 0 };

	/* A row points at an earlier one, so that the rows form trees. A root may have to be its
	 * own. */
	if (own_parent && !(one_each && key->required))
		pick = task_printf(t, "%s %% greatest(" ROW_NUMBER ", 1)",
				   one_each ? "(" ROW_NUMBER " - 1)"
					    : values_hash(w, key->name, ROW_NUMBER));
	for (size_t i = 0; i < key->count; i++) {
		const struct gen_column *c = key->columns[i];

		shared[i] = task_printf(t, "t.%s", c->quoted);
		if (key->plan.shared[i])
			continue;
		values[c - table->columns] = parents_value(w, key, i);
		buf_join(&assignments, ", ",
			 task_printf(t, "%s = linked.%s", c->quoted, c->quoted));
		if (!key->required)
			chosen =
				task_printf(t, "%s AND %s", own_parent ? ROW_NUMBER " > 0" : "true",
					    values_chance(w, c->name, 1 - c->plan.null_share));
	}
	for (size_t i = 0; i < table->column_count; i++) {
		const char *name = table->columns[i].quoted;

		buf_printf(&columns, ", %s AS %s",
			   values[i] ? values[i] : task_printf(t, "t.%s", name), name);
	}
	/* In this transaction's snapshot, only its own rows are as young as it is. */
	return task_printf(
		t,
		"UPDATE %s target SET %s FROM (SELECT * FROM (SELECT pgsandbox_table, "
		"pgsandbox_row%s "
		"FROM (SELECT t.tableoid AS pgsandbox_table, t.ctid AS pgsandbox_row, "
		"age(t.xmin) <= 0 AS pgsandbox_new, row_number() OVER (%s) - 1 AS " ROW_NUMBER
		", t.* FROM %s t) t, %s WHERE pgsandbox_new AND %s OFFSET 0) candidate WHERE %s) "
		"linked "
		"WHERE target.tableoid = pgsandbox_table AND target.ctid = pgsandbox_row",
		table->from, assignments.data, columns.data, numbering(w, key), table->from,
		parents_join(w, key, pick, shared), chosen, candidates_check(w));
}

/* Marks the columns that must keep their values. Returns whether any other is left. */
static bool find_shared(const struct foreign_key *key)
{
	bool any_own = false;

	for (size_t i = 0; i < key->count; i++) {
		const struct gen_column *c = key->columns[i];

		key->plan.shared[i] = c->plan.key || c->generated ||
				      (key->required ? c->referenced : !c->plan.left_null);
		any_own |= !key->plan.shared[i];
	}
	return any_own;
}

bool cycles_close(struct generator *g, struct gen_table *table, struct foreign_key *key,
		  struct refusal *refusal)
{
	AUTO_TASK struct task t = task_new();
	const struct writer w = { &t, g, table };
	const char *check =
		key->required ? task_printf(&t, "SET CONSTRAINTS %s IMMEDIATE", key->qualified)
			      : "";

	if (!find_shared(key) || !parents_list(&w, key, refusal) || key->plan.parents.size == 0)
		return !key->required || generator_try(g, &t, check, refusal);
	for (int one_each = 0; one_each < 2; one_each++) {
		if (!generator_try(
			    g, &t,
			    task_printf(&t, "%s; %s", update_statement(&w, key, one_each), check),
			    refusal))
			continue;
		for (size_t i = 0; i < key->count; i++)
			if (!key->plan.shared[i])
				key->columns[i]->plan.key = key;
		return true;
	}
	return !key->required;
}
