#include "workers/sql/generate/order.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/args/generate.h"
#include "ipc/base/text.h"
#include "workers/sql/generate/like.h"
#include "workers/sql/schema/bookkeeping.h"

/* Turns off what would act on the table's rows or hide them, and counts those that it has. */
static void open_table(struct generator *g, struct gen_table *table)
{
	AUTO_TASK struct task t = task_new();

	if (table->opened || table->unfillable.reason)
		return;
	const PGresult *row =
		generator_try(g, &t,
			      task_printf(&t, "%s SELECT count(*) AS rows FROM %s",
					  table->suspend ? table->suspend : "", table->from),
			      &table->unfillable);

	table->opened = true;
	table->existing = row ? pg_int(row, 0, "rows") : 0;
	if (row && table->resume)
		push_string(g->undo, table->resume);
}

static int64_t usual_rows(const struct generator *g, const struct gen_table *table)
{
	const int64_t rows = like_rows(g, table);

	return rows < 0 ? g->options->rows : rows;
}

/* Finds a table by schema.name, by its name if only one has it, or as SQL would. */
static struct gen_table *find_table(struct generator *g, const char *name)
{
	struct gen_table *found = NULL;
	struct nearest nearest = { 0 };
	size_t count = 0;

	for (struct gen_table *table = g->tables; table < g->tables + g->table_count; table++) {
		if (text_equal(name, table->label) || text_equal(name, table->quoted))
			return table;
		if (text_equal(name, table->name) && count++ == 0)
			found = table;
		text_nearest(&nearest, name, table->name);
	}
	if (count == 1)
		return found;
	if (count > 1) {
		task_set_error(g->t, E_INVALID_ARGUMENTS, "%zu schemas have a table \"%.80s\"",
			       count, text_shown_name(name));
		task_set_hint(g->t, "Give its schema too, as in %s.", found->label);
		return NULL;
	}
	task_set_error(g->t, E_UNDEFINED_TABLE, "there is no table \"%.80s\" to fill",
		       text_shown_name(name));
	if (nearest.name)
		task_set_hint(g->t, "The nearest is %s. For a partition, name its table.",
			      nearest.name);
	return NULL;
}

static bool choose_named(struct generator *g)
{
	json_object_object_foreach(g->options->tables, name, count) {
		struct gen_table *table = find_table(g, name);

		if (!table)
			return false;
		if (table->named)
			return fail(g->t, E_INVALID_ARGUMENTS, "tables names %s twice",
				    table->label);
		if (table->left_alone)
			return fail(g->t, E_INVALID_ARGUMENTS,
				    "%s belongs to %s, and is left alone", table->label,
				    table->left_alone);
		table->named = true;
		table->wanted = usual_rows(g, table);
		if (count && (!text_to_int(json_object_get_string(count), &table->wanted) ||
			      table->wanted < 0 || table->wanted > GENERATE_MAX_ROWS))
			return fail(g->t, E_INVALID_ARGUMENTS,
				    "the count for %s must be a whole number from 0 to %d",
				    table->label, GENERATE_MAX_ROWS);
	}
	return true;
}

static bool is_excepted(const struct generator *g, const struct gen_table *table)
{
	return table->left_alone || json_has_string(g->options->except, table->label) ||
	       json_has_string(g->options->except, table->name);
}

static void choose_all(struct generator *g)
{
	for (struct gen_table *table = g->tables; table < g->tables + g->table_count; table++) {
		if (is_excepted(g, table) || (g->options->named_in && !table->suspend &&
					      !strcasestr(g->options->named_in, table->name)))
			continue;
		open_table(g, table);
		/* Django's migrator keeps these in step with the models. */
		const bool kept_in_step = bookkeeping_always_read(table->label);

		if (g->options->only_empty ? table->existing == 0 && !kept_in_step
					   : table->existing == 0 || !kept_in_step)
			table->wanted = usual_rows(g, table);
	}
}

static bool in_required_key(const struct gen_table *table, const struct gen_column *column)
{
	for (size_t i = 0; i < table->foreign_key_count; i++)
		for (size_t k = 0;
		     table->foreign_keys[i].required && k < table->foreign_keys[i].count; k++)
			if (table->foreign_keys[i].columns[k] == column)
				return true;
	return false;
}

/* Returns how many parents the table needs for the unique keys that hold only foreign keys. */
static int64_t parents_needed(const struct gen_table *table, const struct foreign_key *key)
{
	const int64_t rows = table->existing + table->wanted;
	int64_t needed = 1;

	for (const struct gen_key *unique = table->keys; unique; unique = unique->next) {
		bool applies = unique->plain && unique->reads[key->columns[0] - table->columns];

		for (size_t i = 0; applies && i < table->column_count; i++)
			applies = !unique->reads[i] || in_required_key(table, &table->columns[i]);
		if (applies && json_count(unique->parts) <= key->count)
			return rows;
		while (applies && needed * needed < 2 * rows)
			needed++;
	}
	return needed;
}

/* Adds the parents that are empty, or have too few rows. Returns whether it changed any count. */
static bool add_parents(struct generator *g, struct gen_table *table)
{
	bool changed = false;

	open_table(g, table);
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		const struct foreign_key *key = &table->foreign_keys[i];
		struct gen_table *parent = key->parent;

		open_table(g, parent);
		if (!(g->options->tables || (g->options->named_in && parent->existing == 0)) ||
		    parent->named || is_excepted(g, parent))
			continue;
		int64_t rows = parents_needed(table, key) - parent->existing;

		if (parent->existing == 0 && rows < usual_rows(g, parent))
			rows = usual_rows(g, parent);
		if (rows > parent->wanted) {
			parent->wanted = rows;
			changed = true;
		}
	}
	return changed;
}

/* Whether the keys that are not late lead from one table to another. */
static bool leads_to(const struct generator *g, struct gen_table *from, const struct gen_table *to)
{
	if (from == to || from->visited == g->visit)
		return from == to;
	from->visited = g->visit;
	for (size_t i = 0; from->wanted > 0 && i < from->foreign_key_count; i++)
		if (!from->foreign_keys[i].late && leads_to(g, from->foreign_keys[i].parent, to))
			return true;
	return false;
}

/* How much a row needs the key at once: 0 if it is required, 1 if a CHECK may require it, else 2.
 */
static int slack_of(const struct foreign_key *key)
{
	for (size_t i = 0; !key->required && i < key->count; i++)
		if (key->columns[i]->checked && !key->columns[i]->not_null)
			return 1;
	return key->required ? 0 : 2;
}

/* Leaves `late` set on one key of each cycle, the one that can best wait. */
static void break_cycles(struct generator *g)
{
	for (int slack = -1; slack <= 2; slack++)
		for (struct gen_table *table = g->tables; table < g->tables + g->table_count;
		     table++)
			for (size_t i = 0; table->wanted > 0 && i < table->foreign_key_count; i++) {
				struct foreign_key *key = &table->foreign_keys[i];

				g->visit++;
				if (slack < 0 || slack == slack_of(key))
					key->late = slack < 0 || leads_to(g, key->parent, table);
				if (slack == 0 && key->late && key->required &&
				    key->parent != table)
					key->parent->spread_evenly = true;
			}
}

static void add_in_order(struct generator *g, struct gen_table *table, bool all)
{
	if ((table->wanted == 0 && !all) || table->visited == g->visit)
		return;
	table->visited = g->visit;
	for (size_t i = 0; i < table->foreign_key_count; i++)
		if (!table->foreign_keys[i].late)
			add_in_order(g, table->foreign_keys[i].parent, all);
	table->place = g->order_count;
	g->order[g->order_count++] = table;
}

/* Puts in g->order, parents first, all tables or only those to fill. */
static void sort_tables(struct generator *g, bool all)
{
	g->visit++;
	g->order_count = 0;
	for (size_t i = 0; i < g->table_count; i++)
		add_in_order(g, &g->tables[i], all);
}

/*
 * Gives each table a period that follows those of its parents, so that no row is older than a row
 * that it refers to. Tables that get no rows count too, since another call may fill them.
 */
static void share_out_time(struct generator *g)
{
	sort_tables(g, true);
	for (size_t n = g->order_count; n-- > 0;)
		for (size_t i = 0; i < g->order[n]->foreign_key_count; i++) {
			struct gen_table *parent = g->order[n]->foreign_keys[i].parent;

			if (parent->place < n && parent->height <= g->order[n]->height)
				parent->height = g->order[n]->height + 1;
		}
	for (size_t n = 0; n < g->order_count; n++) {
		struct gen_table *table = g->order[n];

		for (size_t i = 0; i < table->foreign_key_count; i++) {
			const struct gen_table *parent = table->foreign_keys[i].parent;

			if (parent->place < n && parent->born_until > table->born_from)
				table->born_from = parent->born_until;
		}
		table->born_until =
			table->born_from + (1 - table->born_from) / (double)(table->height + 1);
	}
}

bool order_tables(struct generator *g)
{
	if (!g->options->tables)
		choose_all(g);
	else if (!choose_named(g))
		return false;
	for (bool changed = true; changed;) {
		changed = false;
		for (struct gen_table *table = g->tables; table < g->tables + g->table_count;
		     table++) {
			if (table->wanted > GENERATE_MAX_ROWS)
				return fail(g->t, E_INVALID_ARGUMENTS,
					    "%s would get more than %d rows", table->label,
					    GENERATE_MAX_ROWS) ||
				       with_hint(g->t, "Lower scale, or give that table a count in "
						       "tables.");
			if (table->wanted > 0)
				changed |= add_parents(g, table);
		}
	}
	break_cycles(g);
	g->order = task_alloc(g->t, g->table_count + 1, sizeof(struct gen_table *));
	share_out_time(g);
	sort_tables(g, false);
	return !generator_failed(g);
}
