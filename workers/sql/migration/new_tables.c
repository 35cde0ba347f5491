/*
 * The tables that a branch's earlier files have made. Production does not have them yet, so nothing
 * that a later file does to them can block a query or lose a row there.
 */
#include "workers/sql/migration/baseline.h"

void new_tables_pass_over(struct tables *start, const json_object *names)
{
	for (struct table *table = start->all; table < start->end; table++)
		if (get(names, table->key) && !table->bookkeeping)
			table->bookkeeping = table->is_new = true;
}

static bool is_production_table(const struct tables *start, const char *oid_or_key)
{
	const struct table *table = tables_find(start, oid_or_key);

	return table && !table->is_new;
}

/* A table that was renamed is not new, nor is one that has taken the name of another. */
void new_tables_put(const struct comparison *cmp)
{
	json_object *names = put_object(cmp->t->result, "newTables");

	for (const struct table *table = cmp->now.all; table < cmp->now.end; table++)
		if (!table->bookkeeping && !is_production_table(&cmp->base->start, table->oid) &&
		    !is_production_table(&cmp->base->start, table->key))
			put_bool(names, table->key, true);
}
