#include "workers/sql/migration/pairing.h"

#include "ipc/base/text.h"

struct table_change table_change_of(struct comparison *cmp, const struct table *old,
				    json_object *losses)
{
	struct table_change change = { cmp, losses, old, tables_find(&cmp->now, old->oid) };

	change.same = change.now != NULL;
	if (!change.now)
		change.now = tables_find(&cmp->now, old->key);
	if (!change.now && old->root)
		change.now = tables_find(&cmp->now, old->root->key);
	if (change.now && change.now->kind == 'f')
		change.now = NULL;
	change.new_file = !change.same || !change.now || !text_equal(old->file, change.now->file);
	return change;
}

const struct column *successor_of(const struct table_change *change, const struct column *column)
{
	const struct column *same = change->same ? table_same_column(change->now, column) : NULL;

	return same ? same : table_column_named(change->now, column->name);
}

bool was_replaced(const struct table_change *change, const struct column *column)
{
	return change->same && !table_same_column(change->now, column);
}

struct pairing add_pair(struct task *t, struct pairing pairs, const char *saved, const char *now)
{
	/* A column's own collation might call different strings equal. */
	return (struct pairing){ task_printf(t, "%s, (%s)::text COLLATE \"C\"", pairs.saved, saved),
				 task_printf(t, "%s, (%s)::text COLLATE \"C\"", pairs.now, now) };
}

struct pairing pair_columns(struct task *t, struct pairing pairs, const struct table *old,
			    const struct column *column, const struct column *later)
{
	return add_pair(t, pairs, rows_cell(t, old, column),
			later ? task_printf(t, "t.%s", later->quoted) : "NULL");
}

bool pair_key(const struct table_change *change, struct pairing *key)
{
	bool found = false;

	*key = NO_PAIRS;
	for (const struct column *c = change->old->columns; c < change->old->columns_end; c++) {
		if (!c->in_key)
			continue;
		if (!successor_of(change, c) || was_replaced(change, c))
			return false;
		*key = pair_columns(change->cmp->t, *key, change->old, c, successor_of(change, c));
		found = true;
	}
	return found;
}
