/* Finds lost rows and values, by comparing what a run left with the baseline's saved rows. */
#include <inttypes.h>
#include <sys/param.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/matching.h"
#include "workers/sql/migration/overwritten.h"
#include "workers/sql/session/type_oids.h"

/* Returns "1 row", "2 rows" and so on. */
static const char *count_phrase(struct task *t, int64_t count, const char *noun)
{
	return task_printf(t, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static bool is_unaltered(const struct table_change *change, const struct column *column)
{
	const struct column *later = successor_of(change, column);

	return later && !column_retyped(column, later) && !was_replaced(change, column);
}

/* Pairs the columns that were neither dropped nor retyped. Only UPDATE or USING changes those. */
static struct pairing pair_unaltered(const struct table_change *change, bool with_partition_key)
{
	struct pairing pairs = NO_PAIRS;

	for (const struct column *c = change->old->columns; c < change->old->columns_end; c++)
		if (is_unaltered(change, c) && (with_partition_key || !c->in_partition_key))
			pairs = pair_columns(change->cmp->t, pairs, change->old, c,
					     successor_of(change, c));
	return pairs;
}

/* Counts the saved rows for which the table has no row that is equal in `pairs`. */
static int64_t count_missing(const struct table_change *change, struct pairing pairs)
{
	return rows_missing(change->cmp, change->old, "true", change->now, pairs);
}

/* Whether the new type keeps the meaning of text, but prints it in its own way. */
static bool only_normalizes(const struct column *earlier, const struct column *later)
{
	const int64_t to = later->type_oid;

	return (earlier->is_text || earlier->type_oid == OID_JSON) &&
	       (to == OID_JSONB || to == OID_UUID || to == OID_BOOL || to == OID_TIMESTAMPTZ);
}

static const char *past_quarter_hour(struct task *t, const char *time)
{
	return task_printf(t,
			   "%s::timestamptz - to_timestamp(floor(date_part('epoch', "
			   "%s::timestamptz) / 900) * 900)",
			   time, time);
}

/* Lists the casts under which a saved value and a new one may be equal. */
static size_t list_comparisons(const struct table_change *change, const struct column *column,
			       const struct column *later, struct pairing comparisons[static 4])
{
	struct task *t = change->cmp->t;
	const char *cell = rows_cell(t, change->old, column),
		   *value = task_printf(t, "t.%s", later->quoted);
	size_t count = 0;

	comparisons[count++] = (struct pairing){ cell, value };
	if (!column_retyped(column, later))
		return count;
	comparisons[count++] =
		(struct pairing){ cell, task_printf(t, "%s::%s", value, column->type) };
	if (only_normalizes(column, later))
		comparisons[count++] =
			(struct pairing){ task_printf(t, "%s::%s", cell, later->type), value };
	else if (column->is_text && (later->type_oid == OID_DATE || column_is_timestamp(later)))
		comparisons[count++] = (struct pairing){ task_printf(t, "%s::timestamptz", cell),
							 task_printf(t, "%s::timestamptz", value) };
	/* Any time zone shifts a time by whole quarters of an hour. */
	if (column_is_timestamp(column) && column_is_timestamp(later) &&
	    column->type_oid != later->type_oid)
		comparisons[count++] =
			(struct pairing){ past_quarter_hour(t, cell), past_quarter_hour(t, value) };
	return count;
}

/* Returns the SQL condition that a saved value is gone, under whichever cast it is compared. */
static const char *altered_condition(const struct table_change *change, const struct column *column)
{
	struct task *t = change->cmp->t;
	const struct column *later = successor_of(change, column);
	const char *value = rows_value(t, change->old, column);
	struct pairing comparisons[4];
	AUTO_BUF struct buf all = { 0 };

	if (!later || column->generated)
		return "false";
	buf_printf(&all, "%s IS NOT NULL", value);
	if (matching_is_direct(column, later) || !column_retyped(column, later))
		return task_printf(t, "%s AND %s", all.data,
				   matching_differs(change, column, later));
	/* Most values are settled by this, which spares printing them. */
	if (rows_keep_type(column))
		buf_printf(&all, " AND %s IS DISTINCT FROM t.%s::%s", value, later->quoted,
			   column->type);
	for (size_t i = 0, count = list_comparisons(change, column, later, comparisons); i < count;
	     i++)
		buf_printf(&all, " AND (%s)::text IS DISTINCT FROM (%s)::text COLLATE \"C\"",
			   comparisons[i].saved, comparisons[i].now);
	return task_strdup(t, all.data);
}

/* Counts the saved values that the new type cannot hold, or -1 if no cast leads there and back. */
static int64_t count_unfit(const struct table_change *change, const struct column *column,
			   const struct column *later)
{
	struct task *t = change->cmp->t;
	const char *cell = rows_cell(t, change->old, column);
	const char *through = only_normalizes(column, later) ? column->type : later->type;

	return rows_saved_where(change->cmp, change->old,
				task_printf(t, "%s::%s::%s::%s::text <> %s", cell, column->type,
					    through, column->type, cell));
}

/* Whether the column kept its number of distinct values, so that the change may be reversible. */
static bool has_as_many_distinct(const struct table_change *change, const struct column *column,
				 const struct column *later)
{
	const int64_t before = rows_saved_distinct(change->cmp, change->old, column);

	return before >= 0 &&
	       rows_distinct(change->cmp, change->now, later) >= before - change->lost;
}

static bool has_cast(const struct table_change *change, const struct column *column,
		     const struct column *later)
{
	return rows_saved_where(change->cmp, change->old,
				task_printf(change->cmp->t, "%s::%s::%s IS NULL",
					    rows_value(change->cmp->t, change->old, column),
					    column->type, later->type)) >= 0;
}

static int64_t cannot_tell(const struct table_change *change, const struct column *column)
{
	change->cmp->unknown_reason =
		task_printf(change->cmp->t,
			    "column %s has other values, and no cast shows whether they "
			    "mean the same.",
			    column->name);
	return -1;
}

static int64_t count_different(const struct table_change *change, const struct column *column,
			       const struct column *later)
{
	struct task *t = change->cmp->t;
	const char *filled = task_printf(t, "%s IS NOT NULL", rows_cell(t, change->old, column));
	struct pairing key, comparisons[4];
	const size_t count = list_comparisons(change, column, later, comparisons);
	int64_t fewest = -1, gone = change->lost; /* values that were lost with their rows */

	if (column->in_key || !pair_key(change, &key) || count_missing(change, key) != change->lost)
		key = NO_PAIRS;
	else if (gone > 0)
		gone = rows_missing(change->cmp, change->old, filled, change->now, key);
	for (size_t i = 0; i < count && (fewest < 0 || fewest > gone); i++) {
		const int64_t missing =
			rows_missing(change->cmp, change->old, filled, change->now,
				     add_pair(t, key, comparisons[i].saved, comparisons[i].now));

		fewest = fewest < 0 || (missing >= 0 && missing < fewest) ? missing : fewest;
	}
	return fewest < 0 || gone < 0 ? -1 : MAX(fewest - gone, 0);
}

/* Counts the saved values of a column that `later` lacks, in the rows that are left. */
static int64_t count_altered(const struct table_change *change, const struct column *column,
			     const struct column *later)
{
	const int64_t different = change->altered ? change->altered[column - change->old->columns]
						  : count_different(change, column, later);

	if (different <= 0)
		return different;
	/* If an UPDATE may have changed the values, count only those that do not fit the type. */
	if (change->same && !was_replaced(change, column) &&
	    rows_statistic(change->cmp, change->old, "updated") >= different) {
		const int64_t unfit = count_unfit(change, column, later);

		return unfit < 0 ? cannot_tell(change, column) : MIN(different, unfit);
	}
	/* The migration may have its own conversion, such as to_timestamp() or ARRAY[]. */
	if (!has_cast(change, column, later) && has_as_many_distinct(change, column, later))
		return cannot_tell(change, column);
	return different;
}

static int64_t count_values(const struct table_change *change, const struct column *column)
{
	struct task *t = change->cmp->t;

	return rows_saved_where(
		change->cmp, change->old,
		task_printf(t, "%s IS NOT NULL", rows_value(t, change->old, column)));
}

enum loss_kind {
	TABLE_DROPPED,
	ROWS_REMOVED,
	COLUMN_DROPPED,
	VALUES_ALTERED,
	VALUES_OVERWRITTEN,
};

static void add_loss(const struct table_change *change, enum loss_kind kind,
		     const struct column *column, int64_t count, int64_t statement)
{
	const struct table *root = change->old->root;
	const bool for_root = root && (column || !tables_find(&change->cmp->now, root->oid));
	const char *table = for_root ? root->key : change->old->key;
	const char *id =
		task_printf(change->cmp->t, "%d %s %s", kind, table, column ? column->name : "");

	if (count <= 0)
		return;
	struct table *start = tables_find(&change->cmp->base->start, change->old->oid);

	if (column)
		start->columns[column - start->columns].lost = true;
	else
		start->lost_rows = count;
	json_object *loss =
		get(change->losses, id) ? get(change->losses, id) : put_object(change->losses, id);

	put_int(loss, "kind", kind);
	put_string(loss, "table", table);
	put_string(loss, "column", column ? column->name : NULL);
	put_int(loss, "count", get_int(loss, "count") + count);
	put_int(loss, "statement", MAX(get_int(loss, "statement"), statement));
	if (kind == VALUES_OVERWRITTEN && column)
		put_int(loss, "of", get_int(loss, "of") + count_values(change, column));
}

/* Subtracts the rows that an UPDATE of the partition key moved to another partition. */
static int64_t subtract_moved_rows(const struct table_change *change, int64_t lost)
{
	struct comparison *cmp = change->cmp;
	const struct table *old = change->old;
	struct table_change tree = { cmp, .old = old };

	tree.now = old->root ? tables_find(&cmp->now, old->root->oid) : NULL;
	if (lost <= 0 || !change->same || !tree.now || change->now->root != tree.now)
		return lost;
	int64_t in_tree = 0, here = 0;

	if (rows_count_written(cmp, tree.now, &in_tree) < 0 ||
	    rows_count_written(cmp, change->now, &here) < 0)
		return -1;
	const int64_t elsewhere = in_tree - here;

	if (elsewhere <= 0)
		return lost;
	const int64_t nowhere =
		rows_missing(cmp, old, "true", tree.now, pair_unaltered(&tree, false));

	return nowhere < 0 ? nowhere : MAX(lost - elsewhere, MIN(lost, nowhere));
}

/* A rewrite hides a TRUNCATE in the same transaction, but then the row counts do not add up. */
static bool was_truncated(const struct table_change *change, int64_t count, int64_t deleted)
{
	const json_object *traced = trace_entry(change->cmp, change->old);

	return get_bool(traced, "truncated") ||
	       (change->new_file &&
		change->old->rows + get_int(traced, "inserted") - deleted > count);
}

/* Counts the lost rows. One that is not found may have been updated, so deletes set the limit. */
static int64_t count_lost_rows(const struct table_change *change, int64_t count, int64_t unmatched)
{
	const int64_t shortfall = MAX(change->old->rows - count, 0);
	struct pairing key;
	const bool keyed = pair_key(change, &key);
	int64_t missing =
		unmatched >= 0 ? unmatched
			       : count_missing(change, keyed ? key : pair_unaltered(change, true));

	if (missing < 0 || !change->same)
		return missing;
	const int64_t deleted = rows_statistic(change->cmp, change->old, "deleted");
	const int64_t updated = rows_statistic(change->cmp, change->old, "updated");

	if (deleted < 0 || updated < 0)
		return -1;
	/* A new file that no statement accounts for may be a TRUNCATE's as well. */
	const bool truncated = was_truncated(change, count, deleted) ||
			       (change->new_file && updated == 0 &&
				!trace_changed_by(change->cmp, change->old, "f"));

	/* Another row may have taken the key of one that was removed. */
	if (keyed && (truncated || deleted > missing)) {
		const int64_t unequal = count_missing(change, pair_unaltered(change, true));

		missing = MAX(missing, unequal - updated);
	}
	return truncated ? missing : MAX(shortfall, MIN(missing, deleted));
}

/* Whether a rewrite carried the column over as it was, and no statement wrote any row. */
static bool was_only_copied(const struct table_change *change, const struct column *column)
{
	const json_object *trace = change->cmp->trace;
	const struct column *later = change->same ? table_same_column(change->now, column) : NULL;

	return later && text_equal(later->version, column->version) &&
	       trace_changed_by(change->cmp, change->old, "f") && !get_bool(trace, "uncounted") &&
	       !trace_changed_by(change->cmp, change->old, "written");
}

/* Compares all columns in one pass, where a key allows it, and counts the lost rows. */
static void compare_rows(struct table_change *change, int64_t count)
{
	json_object *conditions = task_array(change->cmp->t);

	for (const struct column *c = change->old->columns; c < change->old->columns_end; c++)
		push_string(conditions,
			    was_only_copied(change, c) ? "false" : altered_condition(change, c));
	const int64_t *counts = matching_count(change, conditions);
	const int64_t unmatched = counts ? counts[json_count(conditions)] : -1;

	change->lost = count_lost_rows(change, count, unmatched);
	/* Otherwise keys have changed, and the matches are not the same rows. */
	change->altered = unmatched == change->lost ? counts : NULL;
}

static bool find_overwritten(const struct table_change *change, const struct column *column)
{
	int64_t statement = 0;

	if (change->altered && change->altered[column - change->old->columns] == 0)
		return true;
	const int64_t count =
		overwritten_count(change, column, change->altered != NULL, &statement);

	add_loss(change, VALUES_OVERWRITTEN, column, count, statement);
	return count >= 0;
}

static bool find_column_loss(const struct table_change *change, const struct column *column,
			     bool any_may_differ, bool was_written)
{
	struct comparison *cmp = change->cmp;
	const struct table *old = change->old;
	const struct column *later = successor_of(change, column);
	const bool dropped = !later || was_replaced(change, column);
	int64_t count = 0;

	if (column->generated || column->is_new)
		return true;
	if (!later)
		count = count_values(change, column);
	else if (dropped || any_may_differ || (change->new_file && column_retyped(column, later)))
		count = count_altered(change, column, later);
	const int64_t statement = trace_column_changed_by(cmp, old, dropped ? 'c' : 'y', column);

	add_loss(change, dropped ? COLUMN_DROPPED : VALUES_ALTERED, column, count,
		 statement || dropped ? statement : trace_changed_by(cmp, old, "f"));
	return count == 0 && !dropped && change->same && was_written
		       ? find_overwritten(change, column)
		       : count >= 0;
}

static void note_columns(const struct table_change *change)
{
	struct comparison *cmp = change->cmp;
	const struct table *old = change->old;

	for (const struct column *c = old->columns; c < old->columns_end; c++) {
		const struct column *later = successor_of(change, c);

		if (!later || was_replaced(change, c))
			trace_note_read(cmp, old);
		else if (!change->new_file && !cmp->base->zone_given && column_is_timestamp(c) &&
			 column_is_timestamp(later) && c->type_oid != later->type_oid && !old->root)
			gap_add(cmp->gaps, GAP_TIME_ZONE, old->key, false,
				task_printf(cmp->t,
					    "Unless production's time zone is UTC, changing the "
					    "type of %s rewrites %s. Pass timeZone.",
					    c->name, old->key));
	}
}

/* Notes if rows were written where no probe saw it, as by a trigger that runs at the commit. */
static void check_counted(const struct table_change *change, int64_t count, int64_t written)
{
	const json_object *traced = trace_entry(change->cmp, change->old);

	if (!change->new_file &&
	    (written > get_int(traced, "inserted") + get_int(traced, "updated") ||
	     count - written <
		     change->old->rows - get_int(traced, "deleted") - get_int(traced, "updated")))
		put_bool(change->cmp->trace, "uncounted", true);
}

/* Adds the losses of one table. Returns false if some could not be counted. */
static bool find_table_loss(struct table_change *change)
{
	struct comparison *cmp = change->cmp;
	const struct table *old = change->old;
	int64_t written = 0;
	const int64_t count = change->new_file ? (written = rows_count(cmp, change->now))
					       : rows_count_written(cmp, change->now, &written);

	if (count < 0)
		return false;
	cmp->changed |= change->new_file || written > 0 || count != old->rows;
	note_columns(change);
	check_counted(change, count, written);
	if (old->rows == 0)
		return true;
	change->lost = MAX(old->rows - count, 0);
	if (written > 0)
		compare_rows(change, count);
	const int64_t lost = subtract_moved_rows(change, change->lost);

	add_loss(change, change->same ? ROWS_REMOVED : TABLE_DROPPED, NULL, lost,
		 trace_changed_by(cmp, old, change->same ? "rows" : "t"));
	if (lost > 0 && trace_entry(cmp, old))
		put_bool(trace_entry(cmp, old), "emptied", lost == old->rows);
	if (lost < 0 || change->lost == old->rows)
		return lost >= 0;
	/* USING can alter the values of a column that keeps its type. */
	const bool any_may_differ =
		change->same && change->new_file &&
		(change->altered ||
		 count_missing(change, pair_unaltered(change, true)) > change->lost);
	bool known = true;

	for (const struct column *c = old->columns; c < old->columns_end; c++)
		known &= find_column_loss(change, c, any_may_differ, written > 0);
	return known;
}

static void report(const struct comparison *cmp, const json_object *loss)
{
	const char *table = get_string(loss, "table"), *column = get_string(loss, "column");
	const int64_t count = get_int(loss, "count"), kind = get_int(loss, "kind");
	const char *what = count_phrase(cmp->t, count, column ? "value" : "row");
	const char *message =
		kind == TABLE_DROPPED
			? task_printf(cmp->t, "%s was dropped, which lost %s.", table, what)
		: kind == ROWS_REMOVED ? task_printf(cmp->t, "%s lost %s.", table, what)
		: kind == VALUES_OVERWRITTEN
			? task_printf(cmp->t,
				      "An update of column %s of %s erased or overwrote %s.",
				      column, table, what)
		: kind == COLUMN_DROPPED
			? task_printf(cmp->t, "Column %s of %s was dropped, which lost %s.", column,
				      table, what)
			: task_printf(cmp->t, "Changing the type of column %s of %s altered %s.",
				      column, table, what);
	json_object *finding =
		finding_add(cmp->findings, F_DATA_LOSS, table, get_int(loss, "statement"), message);

	put_int(finding, "count", count);
	if (column)
		put_string(finding, "column", column);
	/* A working key, which the front removes. */
	if (count * 2 <= get_int(loss, "of"))
		put_bool(finding, "sparesMost", true);
}

static void find_unlinked(struct comparison *cmp)
{
	const int64_t count = rows_unlinked(cmp);

	if (count <= 0)
		return;
	cmp->changed = true;
	cmp->session->baseline->start.lost_large_objects = count;
	put_int(finding_add(cmp->findings, F_DATA_LOSS, NULL, get_int(cmp->trace, "unlinkedBy"),
			    task_printf(cmp->t, "The database lost %s.",
					count_phrase(cmp->t, count, "large object"))),
		"count", count);
}

bool loss_find(struct comparison *cmp)
{
	json_object *losses = task_object(cmp->t);

	for (const struct table *old = cmp->base->start.all; old < cmp->base->start.end; old++) {
		if (!old->saved)
			continue;
		struct table_change change = table_change_of(cmp, old, losses);

		if (!change.same)
			trace_note_read(cmp, old);
		if (!change.now)
			add_loss(&change, TABLE_DROPPED, NULL, old->rows,
				 trace_changed_by(cmp, old, "t"));
		else if (!find_table_loss(&change))
			rows_report_unknown(cmp, old);
	}
	json_object_object_foreach(losses, id, loss) {
		(void)id;
		report(cmp, loss);
	}
	find_unlinked(cmp);
	return cmp->t->error.code == E_NONE;
}
