/*
 * What a branch's earlier files have made. Production does not have it yet, so no later file can
 * take it from running code, or lose a value that it holds there.
 *
 * `newTables` has a key for each such table, which is true, and one for each older table with new
 * columns, which lists their names. breaks/interface.c adds the key "", for other objects.
 */
#include "workers/sql/migration/baseline.h"

void new_tables_pass_over(struct tables *start, const json_object *names)
{
	for (struct table *table = start->all; table < start->end; table++) {
		const json_object *columns = get_typed(names, table->key, json_type_array);

		if (get(names, table->key) && !columns && !table->bookkeeping)
			table->bookkeeping = table->is_new = true;
		for (struct column *c = table->columns; columns && c < table->columns_end; c++)
			c->is_new = json_has_string(columns, c->name);
	}
}

static const struct table *production_table(const struct tables *start, const char *oid_or_key)
{
	const struct table *table = tables_find(start, oid_or_key);

	return table && !table->is_new ? table : NULL;
}

static bool is_production_column(const struct column *column)
{
	return column && !column->is_new;
}

/* What was renamed is not new, nor is what has taken the name of something older. */
void new_tables_put(const struct comparison *cmp)
{
	json_object *names = get(cmp->t->result, "newTables");

	for (const struct table *table = cmp->now.all; table < cmp->now.end; table++) {
		const struct table *same = production_table(&cmp->base->start, table->oid),
				   *namesake = production_table(&cmp->base->start, table->key);

		if (table->bookkeeping)
			continue;
		if (!same && !namesake)
			put_bool(names, table->key, true);
		for (const struct column *c = table->columns;
		     same && (!namesake || namesake == same) && c < table->columns_end; c++)
			if (!is_production_column(table_same_column(same, c)) &&
			    !is_production_column(table_column_named(same, c->name)))
				push_string(get(names, table->key) ? get(names, table->key)
								   : put_array(names, table->key),
					    c->name);
	}
}
