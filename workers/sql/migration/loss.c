/* Finds lost rows and values, by comparing what a run left with the witness's copy. */
#include <inttypes.h>

#include "ipc/text.h"
#include "workers/sql/migration/rows.h"

enum {
	OID_BOOL = 16,
	OID_JSON = 114,
	OID_TIMESTAMP = 1114,
	OID_TIMESTAMPTZ = 1184,
	OID_UUID = 2950,
	OID_JSONB = 3802,
};

enum loss_kind {
	TABLE_DROPPED,
	ROWS_REMOVED,
	COLUMN_DROPPED,
	VALUES_ALTERED,
};

/* A table as it was, and what has become of it. Each count is negative if it is unknown. */
struct fate {
	struct survey *s;
	json_object *losses; /* by table, kind and column, so that partitions add up */
	const struct table *old;
	const struct table *now; /* NULL if it is gone */
	bool same;		 /* by OID, and not only by name */
	bool refiled;
	int64_t lost; /* rows */
};

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static void add_loss(const struct fate *f, enum loss_kind kind, const struct column *column,
		     int64_t count, int64_t statement)
{
	const struct table *root = f->old->root;
	const bool for_root = root && (column || !tables_find(&f->s->now, root->oid));
	const char *table = for_root ? root->key : f->old->key;
	const char *id = task_printf(f->s->t, "%d %s %s", kind, table, column ? column->name : "");

	if (count <= 0)
		return;
	json_object *loss = get(f->losses, id) ? get(f->losses, id) : put_object(f->losses, id);

	put_int(loss, "kind", kind);
	put_string(loss, "table", table);
	put_string(loss, "column", column ? column->name : NULL);
	put_int(loss, "count", get_int(loss, "count") + count);
	put_int(loss, "statement", most(get_int(loss, "statement"), statement));
}

static const struct column *successor(const struct fate *f, const struct column *column)
{
	const struct column *same = f->same ? table_same_column(f->now, column) : NULL;

	return same ? same : table_column_named(f->now, column->name);
}

static bool is_replaced(const struct fate *f, const struct column *column)
{
	return f->same && !table_same_column(f->now, column);
}

/* Whether the migration has left this column's values alone, unless by UPDATE or USING. */
static bool is_steady(const struct fate *f, const struct column *column)
{
	const struct column *later = successor(f, column);

	return later && !column_retyped(column, later) && !is_replaced(f, column);
}

/* The primary key, if all of it is still there. */
static bool pair_key(const struct fate *f, struct pairing *key)
{
	bool found = false;

	*key = NO_PAIRS;
	for (const struct column *c = f->old->columns; c < f->old->columns + f->old->column_count;
	     c++) {
		if (!c->in_key)
			continue;
		if (!successor(f, c) || is_replaced(f, c))
			return false;
		*key = rows_pair_columns(f->s->t, *key, f->old, c, successor(f, c));
		found = true;
	}
	return found;
}

static struct pairing pair_steady(const struct fate *f, bool with_routing)
{
	struct pairing pairs = NO_PAIRS;

	for (const struct column *c = f->old->columns; c < f->old->columns + f->old->column_count;
	     c++)
		if (is_steady(f, c) && (with_routing || !c->routes))
			pairs = rows_pair_columns(f->s->t, pairs, f->old, c, successor(f, c));
	return pairs;
}

/* An UPDATE of the partition key takes a row out of its partition, and loses nothing. */
static int64_t without_moves(const struct fate *f, int64_t lost)
{
	struct fate tree = { f->s, .old = f->old };

	tree.now = f->old->root ? tables_find(&f->s->now, f->old->root->oid) : NULL;
	if (lost <= 0 || !f->same || !tree.now || f->now->root != tree.now)
		return lost;
	const int64_t elsewhere = rows_fresh(f->s, tree.now) - rows_fresh(f->s, f->now);

	if (elsewhere <= 0)
		return lost;
	const int64_t nowhere =
		rows_missing(f->s, f->old, "true", tree.now, pair_steady(&tree, false));

	return nowhere < 0 ? nowhere : most(lost - elsewhere, least(lost, nowhere));
}

/* A row that is not found may have been updated. It is lost only if as many were deleted. */
static int64_t count_lost_rows(const struct fate *f, int64_t count)
{
	const json_object *traced = survey_traced(f->s, f->old);
	const int64_t shortfall = most(f->old->rows - count, 0);
	struct pairing identity;

	if (!pair_key(f, &identity))
		identity = pair_steady(f, true);
	const int64_t missing = rows_missing(f->s, f->old, "true", f->now, identity);

	if (missing <= shortfall || !f->same || get_bool(traced, "truncated"))
		return missing;
	const int64_t deleted = rows_statistic(f->s, f->old, "deleted");
	const int64_t updated = rows_statistic(f->s, f->old, "updated");

	/* A TRUNCATE that was not seen, as after a rewrite in the same transaction. */
	if (f->refiled && missing == f->old->rows && updated == 0 &&
	    !survey_mark(f->s, f->old, "f"))
		return missing;
	return deleted < 0 ? deleted : most(shortfall, least(missing, deleted));
}

static bool is_timestamp(const struct column *column)
{
	return column->type_oid == OID_TIMESTAMP || column->type_oid == OID_TIMESTAMPTZ;
}

static bool only_respells(const struct column *earlier, const struct column *later)
{
	const int64_t to = later->type_oid;

	return (earlier->is_text || earlier->type_oid == OID_JSON) &&
	       (to == OID_JSONB || to == OID_UUID || to == OID_BOOL || to == OID_TIMESTAMPTZ);
}

/* The ways in which a value may count as kept. Each is tried, and one that fails is passed over. */
static size_t list_readings(const struct fate *f, const struct column *column,
			    const struct column *later, struct pairing readings[static 4])
{
	struct task *t = f->s->t;
	const char *cell = rows_cell(t, f->old, column),
		   *value = task_printf(t, "t.%s", later->quoted);
	size_t count = 0;

	readings[count++] = (struct pairing){ cell, value };
	if (!column_retyped(column, later))
		return count;
	readings[count++] = (struct pairing){ cell, task_printf(t, "%s::%s", value, column->type) };
	if (only_respells(column, later))
		readings[count++] =
			(struct pairing){ task_printf(t, "%s::%s", cell, later->type), value };
	/* Whatever the zone was, it moves a time by quarters of an hour. */
	if (is_timestamp(column) && is_timestamp(later) && column->type_oid != later->type_oid)
		readings[count++] = (struct pairing){
			task_printf(t,
				    "%s::timestamptz - to_timestamp(floor(date_part('epoch', "
				    "%s::timestamptz) / 900) * 900)",
				    cell, cell),
			task_printf(t,
				    "%s::timestamptz - to_timestamp(floor(date_part('epoch', "
				    "%s::timestamptz) / 900) * 900)",
				    value, value)
		};
	return count;
}

static int64_t count_altered(const struct fate *f, const struct column *column,
			     const struct column *later)
{
	struct task *t = f->s->t;
	const char *cell = rows_cell(t, f->old, column),
		   *filled = task_printf(t, "%s IS NOT NULL", cell);
	struct pairing key, readings[4];
	const size_t count = list_readings(f, column, later, readings);
	int64_t altered = -1;

	if (column->in_key || !pair_key(f, &key) ||
	    rows_missing(f->s, f->old, "true", f->now, key) != f->lost)
		key = NO_PAIRS;
	for (size_t i = 0; i < count && (altered < 0 || altered > f->lost); i++) {
		const int64_t missing =
			rows_missing(f->s, f->old, filled, f->now,
				     rows_pair(t, key, readings[i].kept, readings[i].now));

		altered = altered < 0 || (missing >= 0 && missing < altered) ? missing : altered;
	}
	if (altered <= f->lost)
		return least(altered, 0);
	altered -= f->lost;
	/* An UPDATE may have changed them. Then it counts only if the type cannot hold them. */
	if (f->same && !is_replaced(f, column) &&
	    rows_statistic(f->s, f->old, "updated") >= altered)
		return most(0, least(altered,
				     rows_kept_where(f->s, f->old,
						     task_printf(t, "%s::%s::%s::%s::text <> %s",
								 cell, column->type,
								 only_respells(column, later)
									 ? column->type
									 : later->type,
								 column->type, cell))));
	return altered;
}

static bool find_column_loss(const struct fate *f, const struct column *column, bool any_may_differ)
{
	const struct column *later = successor(f, column);
	const bool dropped = !later || is_replaced(f, column);
	int64_t count = 0;

	if (column->generated)
		return true;
	if (!later)
		count = rows_kept_where(
			f->s, f->old,
			task_printf(f->s->t, "%s IS NOT NULL", rows_cell(f->s->t, f->old, column)));
	else if (dropped || any_may_differ || (f->refiled && column_retyped(column, later)))
		count = count_altered(f, column, later);
	const int64_t statement = survey_column_mark(f->s, f->old, dropped ? 'c' : 'y', column);

	add_loss(f, dropped ? COLUMN_DROPPED : VALUES_ALTERED, column,
		 later ? count : count - f->lost,
		 statement || dropped ? statement : survey_mark(f->s, f->old, "f"));
	return count >= 0;
}

static void note_columns(const struct fate *f)
{
	for (const struct column *c = f->old->columns; c < f->old->columns + f->old->column_count;
	     c++) {
		const struct column *later = successor(f, c);

		if (!later || is_replaced(f, c))
			survey_note_read(f->s, f->old);
		else if (!f->refiled && !f->s->w->zone_given && is_timestamp(c) &&
			 is_timestamp(later) && c->type_oid != later->type_oid && !f->old->root)
			gap_add(f->s->gaps, GAP_TIME_ZONE, f->old->key, false,
				task_printf(f->s->t,
					    "Unless production's time zone is UTC, changing the "
					    "type of "
					    "%s rewrites %s. Pass timeZone.",
					    c->name, f->old->key));
	}
}

/* False if it cannot tell. */
static bool find_table_loss(struct fate *f)
{
	const int64_t count = rows_count(f->s, f->now);
	const int64_t fresh = f->refiled ? count : rows_fresh(f->s, f->now);

	if (count < 0 || fresh < 0)
		return false;
	f->s->changed |= f->refiled || fresh > 0 || count != f->old->rows;
	note_columns(f);
	if (f->old->rows == 0)
		return true;
	f->lost = fresh == 0 ? most(f->old->rows - count, 0) : count_lost_rows(f, count);
	const int64_t lost = without_moves(f, f->lost);

	add_loss(f, f->same ? ROWS_REMOVED : TABLE_DROPPED, NULL, lost,
		 survey_mark(f->s, f->old, f->same ? "rows" : "t"));
	if (lost > 0 && survey_traced(f->s, f->old))
		put_bool(survey_traced(f->s, f->old), "emptied", lost == f->old->rows);
	if (lost < 0 || f->lost == f->old->rows)
		return lost >= 0;
	/* USING can alter the values of a column that keeps its type. */
	const bool any_may_differ =
		f->same && f->refiled &&
		rows_missing(f->s, f->old, "true", f->now, pair_steady(f, true)) > f->lost;
	bool told = true;

	for (size_t i = 0; i < f->old->column_count; i++)
		told &= find_column_loss(f, &f->old->columns[i], any_may_differ);
	return told;
}

static struct fate fate_of(struct survey *s, const struct table *old, json_object *losses)
{
	struct fate f = { s, losses, old, tables_find(&s->now, old->oid) };

	f.same = f.now != NULL;
	if (!f.now)
		f.now = tables_find(&s->now, old->key);
	if (!f.now && old->root)
		f.now = tables_find(&s->now, old->root->key);
	if (f.now && f.now->kind == 'f')
		f.now = NULL;
	f.refiled = !f.same || !text_equal(old->file, f.now->file);
	return f;
}

static const char *counted(struct task *t, int64_t count, const char *noun)
{
	return task_printf(t, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static void report(const struct survey *s, const json_object *loss)
{
	const char *table = get_string(loss, "table"), *column = get_string(loss, "column");
	const int64_t count = get_int(loss, "count"), kind = get_int(loss, "kind");
	const char *what = counted(s->t, count, column ? "value" : "row");
	const char *message =
		kind == TABLE_DROPPED
			? task_printf(s->t, "%s was dropped, which lost %s.", table, what)
		: kind == ROWS_REMOVED ? task_printf(s->t, "%s lost %s.", table, what)
		: kind == COLUMN_DROPPED
			? task_printf(s->t, "Column %s of %s was dropped, which lost %s.", column,
				      table, what)
			: task_printf(s->t, "Changing the type of column %s of %s altered %s.",
				      column, table, what);
	json_object *finding =
		finding_add(s->findings, F_DATA_LOSS, table, get_int(loss, "statement"), message);

	put_int(finding, "count", count);
	if (column)
		put_string(finding, "column", column);
}

bool loss_find(struct survey *s)
{
	json_object *losses = task_object(s->t);

	for (const struct table *old = s->w->start.all; old < s->w->start.end; old++) {
		if (!old->kept)
			continue;
		struct fate f = fate_of(s, old, losses);

		if (!f.same)
			survey_note_read(s, old);
		if (!f.now)
			add_loss(&f, TABLE_DROPPED, NULL, old->rows, survey_mark(s, old, "t"));
		else if (!find_table_loss(&f))
			rows_give_up(s, old);
	}
	json_object_object_foreach(losses, id, loss) {
		(void)id;
		report(s, loss);
	}
	return s->t->error.code == E_NONE;
}

/* Every column must print as it did. */
static int64_t count_unrestored(const struct fate *f, int64_t count)
{
	struct pairing pairs = NO_PAIRS;
	bool intact = !f->refiled;

	for (const struct column *c = f->old->columns; c < f->old->columns + f->old->column_count;
	     c++) {
		const struct column *later = table_column_named(f->now, c->name);

		later = later ? later : successor(f, c);
		intact &= later && later->number == c->number;
		pairs = rows_pair_columns(f->s->t, pairs, f->old, c, later);
	}
	return intact && count == f->old->rows && rows_fresh(f->s, f->now) == 0
		       ? 0
		       : rows_missing(f->s, f->old, "true", f->now, pairs);
}

bool loss_find_unrestored(struct survey *s, json_object *rollback)
{
	json_object *extra = task_array(s->t);
	bool restored = true;

	for (const struct table *old = s->w->start.all; old < s->w->start.end; old++) {
		struct fate f = fate_of(s, old, NULL);
		const int64_t count = f.now && old->kept ? rows_count(s, f.now) : 0;
		const int64_t missing = f.now && old->kept ? count_unrestored(&f, count)
					: old->kept	   ? old->rows
							   : 0;

		restored &= missing == 0 && (old->kept || old->kind != 'r' || old->bookkeeping);
		if (missing < 0 || count < 0)
			rows_give_up(s, old);
		if (missing > 0)
			put_int(finding_add(
					s->findings, F_ROLLBACK_DATA_LOSS, old->key, 0,
					task_printf(
						s->t,
						"After the way back, %s lacks %s as it had them.",
						old->key, counted(s->t, missing, "row"))),
				"count", missing);
		if (old->kept && count > old->rows && f.now->kind == 'r') {
			json_object *entry = push_object(extra);

			put_string(entry, "table", old->key);
			put_int(entry, "count", count - old->rows);
		}
	}
	put_bool(rollback, "dataRestored", restored);
	put(rollback, "extraRows", json_object_get(extra));
	return s->t->error.code == E_NONE;
}
