/* Finds the rows and values that a rollback did not bring back. */
#include <inttypes.h>
#include <sys/param.h>

#include "workers/sql/migration/matching.h"

/* How many saved rows are not as they were: in all, and leaving out what data_loss has reported. */
struct unrestored {
	int64_t all, unreported;
};

static const struct column *restored_column(const struct table_change *change,
					    const struct column *column)
{
	const struct column *named = table_column_named(change->now, column->name);

	return named ? named : successor_of(change, column);
}

/* A time of the last change moves with every write, also with the way back's own. */
static bool is_stamp(const struct table_change *change, const struct column *column)
{
	const struct column *later = restored_column(change, column);

	return column_is_stamp(column) && later && later->number == column->number &&
	       column_is_timestamp(later) && change->same;
}

static const char *lacks_value(const struct table_change *change, const struct column *column)
{
	struct task *t = change->cmp->t;
	const struct column *later = restored_column(change, column);

	return task_printf(
		t, "%s IS NOT NULL AND %s%s", rows_value(t, change->old, column),
		matching_differs(change, column, later),
		is_stamp(change, column)
			? task_printf(t, " AND (t.%s > now() - interval '1 day') IS NOT TRUE",
				      later->quoted)
			: "");
}

static bool count_by_key(const struct table_change *change, struct unrestored *found)
{
	struct task *t = change->cmp->t;
	json_object *conditions = task_array(t);

	for (int with_reported = 1; with_reported >= 0; with_reported--) {
		AUTO_BUF struct buf any = { 0 };

		buf_add_str(&any, "false");
		for (const struct column *c = change->old->columns; c < change->old->columns_end;
		     c++)
			if (!c->is_new && (with_reported || !c->lost))
				buf_join(&any, " OR ", lacks_value(change, c));
		push_string(conditions, any.data);
	}
	const int64_t *rows = matching_count(change, conditions);

	if (rows)
		*found = (struct unrestored){ rows[0] + rows[2],
					      rows[1] + MAX(rows[2] - change->old->lost_rows, 0) };
	return rows != NULL;
}

/*
 * Counts the saved rows that have no equal. A saved NULL equals anything, so a column that had one
 * is compared by itself, in the rows where it had a value.
 */
static int64_t count_by_value(const struct table_change *change, bool with_reported)
{
	struct comparison *cmp = change->cmp;
	const struct table *old = change->old;
	bool *had_null =
		task_alloc(cmp->t, (size_t)(old->columns_end - old->columns) + 1, sizeof(bool));
	struct pairing pairs = NO_PAIRS;

	for (const struct column *c = old->columns; c < old->columns_end; c++) {
		if (c->is_new || is_stamp(change, c) || (c->lost && !with_reported))
			continue;
		had_null[c - old->columns] =
			rows_saved_where(
				cmp, old,
				task_printf(cmp->t, "%s IS NULL", rows_value(cmp->t, old, c))) != 0;
		if (!had_null[c - old->columns])
			pairs = pair_columns(cmp->t, pairs, old, c, restored_column(change, c));
	}
	int64_t most = rows_missing(cmp, old, "true", change->now, pairs);

	for (const struct column *c = old->columns; c < old->columns_end && most >= 0; c++) {
		if (!had_null[c - old->columns])
			continue;
		const int64_t missing = rows_missing(
			cmp, old, task_printf(cmp->t, "%s IS NOT NULL", rows_value(cmp->t, old, c)),
			change->now,
			pair_columns(cmp->t, pairs, old, c, restored_column(change, c)));

		most = missing < 0 ? missing : MAX(most, missing);
	}
	return most;
}

static struct unrestored count_unrestored(const struct table_change *change, int64_t count,
					  int64_t written)
{
	bool intact = !change->new_file && count == change->old->rows && written == 0;
	struct unrestored found = { 0 };

	for (const struct column *c = change->old->columns; c < change->old->columns_end; c++)
		intact &= restored_column(change, c) &&
			  restored_column(change, c)->number == c->number;
	if (intact || count_by_key(change, &found))
		return found;
	found.all = count_by_value(change, true);
	if (found.all > 0)
		found.unreported = count_by_value(change, false);
	if (found.unreported < 0)
		found.all = -1;
	found.unreported -= change->old->lost_rows;
	return found;
}

static void report(const struct comparison *cmp, const char *table, int64_t count)
{
	const char *plural = count == 1 ? "" : "s";
	const char *message = table ? task_printf(cmp->t,
						  "After the way back, %s lacks %" PRId64
						  " row%s as it had them.",
						  table, count, plural)
				    : task_printf(cmp->t,
						  "After the way back, the database lacks %" PRId64
						  " large object%s.",
						  count, plural);

	if (count > 0)
		put_int(finding_add(cmp->findings, F_ROLLBACK_DATA_LOSS, table, 0, message),
			"count", count);
}

/* Returns whether all of the table's rows are known to be back. */
static bool compare_table(struct comparison *cmp, const struct table *old, json_object *extra)
{
	const struct table_change change = table_change_of(cmp, old, NULL);
	struct unrestored found = { old->rows, old->rows - old->lost_rows };
	int64_t written = 0;
	const int64_t count = change.now ? rows_count_written(cmp, change.now, &written) : 0;

	if (change.now)
		found = count < 0 ? (struct unrestored){ -1 }
				  : count_unrestored(&change, count, written);
	if (found.all < 0)
		rows_report_unknown(cmp, old);
	report(cmp, old->key, found.unreported);
	if (change.now && count > old->rows && change.now->kind == 'r') {
		json_object *entry = push_object(extra);

		put_string(entry, "table", old->key);
		put_int(entry, "count", count - old->rows);
	}
	return found.all == 0;
}

bool rollback_compare_rows(struct comparison *cmp)
{
	const struct tables *start = &cmp->base->start;
	json_object *extra = task_array(cmp->t);
	const int64_t unlinked = rows_unlinked(cmp);
	bool restored = unlinked == 0;

	for (const struct table *old = start->all; old < start->end; old++)
		restored &= old->saved ? compare_table(cmp, old, extra)
				       : old->kind != 'r' || old->bookkeeping;
	report(cmp, NULL, unlinked - start->lost_large_objects);
	put_bool(cmp->t->result, "dataRestored", restored);
	put(cmp->t->result, "extraRows", json_object_get(extra));
	return cmp->t->error.code == E_NONE;
}
