/* Finds names that code which is still running would no longer find. */
#include "ipc/text.h"
#include "workers/sql/migration/witness.h"

static void add_table(const struct survey *s, const struct table *old, const struct table *same)
{
	json_object *finding = finding_add(
		s->findings, F_BREAKS_RUNNING_CODE, old->key, survey_mark(s, old, "t"),
		task_printf(s->t, "%s was %s%s. Code that still uses it will fail.", old->key,
			    same ? "renamed to " : "dropped", same ? same->key : ""));

	if (same)
		put_string(
			finding, "saferWay",
			task_printf(
				s->t,
				"-- In the same transaction, and until no code uses the old name:\n"
				"CREATE VIEW %s AS SELECT * FROM %s;",
				old->quoted, same->quoted));
}

static void add_column(const struct survey *s, const struct table *old, const struct column *column,
		       const struct column *renamed)
{
	json_object *finding = finding_add(
		s->findings, F_BREAKS_RUNNING_CODE, old->key,
		survey_column_mark(s, old, 'c', column),
		task_printf(s->t, "Column %s of %s was %s%s. Code that still uses it will fail.",
			    column->name, old->key, renamed ? "renamed to " : "dropped",
			    renamed ? renamed->name : ""));

	put_string(finding, "column", column->name);
}

void breaks_find(struct survey *s)
{
	for (const struct table *old = s->w->start.all; old < s->w->start.end; old++) {
		const struct table *same = tables_find(&s->now, old->oid);
		const struct table *namesake = tables_find(&s->now, old->key);

		/* What a partition shares with its top table is said once. */
		if (old->bookkeeping ||
		    (old->root && (namesake || !tables_find(&s->now, old->root->key))))
			continue;
		if (!namesake)
			add_table(s, old, same);
		for (size_t i = 0; namesake && i < old->column_count; i++) {
			const struct column *column = &old->columns[i];
			const struct column *later = same ? table_same_column(same, column) : NULL;

			if (!table_column_named(namesake, column->name) ||
			    (same == namesake && !later))
				add_column(s, old, column,
					   later && !text_equal(later->name, column->name) ? later
											   : NULL);
		}
	}
}
