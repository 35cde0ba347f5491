#include "workers/dump/subset/walk.h"

#include <stdlib.h>

#include "ipc/args/subset.h"
#include "ipc/wire/frame.h"
#include "workers/dump/progress.h"
#include "workers/dump/subset/queries.h"

enum {
	/* A key without an index costs one scan of its table for each query. */
	TIDS_PER_QUERY = 500000,
	NO_STEP = -1,
};

struct walk_table *walk_table(const struct walk *w, const struct rows_table *table)
{
	return &w->tables[table - w->rows->tables];
}

struct walk_table *walk_group(const struct walk *w, const struct rows_table *table)
{
	struct walk_table *at = walk_table(w, table->root);

	for (; at->group != at; at = at->group)
		at->group = at->group->group;
	return at;
}

static void release_set(void *set)
{
	tid_set_free(set);
}

static const struct rows_table *step_end(const struct walk *w, int step, const char *end)
{
	return rows_find(w->rows, (Oid)pg_int(w->steps, step, end));
}

struct walk *walk_new(struct task *t, const struct rows *rows, bool masked, int admin)
{
	struct walk *w = task_alloc(t, 1, sizeof(*w));

	*w = (struct walk){ rows, task_alloc(t, rows->table_count + 1, sizeof(*w->tables)),
			    pg_query(t, rows->conn, sql_subset_steps, PG_NO_PARAMS),
			    .admin = admin };
	if (masked)
		w->columns = task_alloc(t, (size_t)PQntuples(w->steps) + 1, sizeof(json_object *));
	for (size_t i = 0; i < rows->table_count; i++) {
		w->tables[i].group = &w->tables[i];
		task_own(t, &w->tables[i].chosen, release_set);
	}
	for (int step = 0; step < PQntuples(w->steps); step++) {
		const struct rows_table *start = step_end(w, step, "start"),
					*target = step_end(w, step, "target");

		if (masked)
			w->columns[step] = pg_json(t, w->steps, step, "columns");
		if (start && walk_table(w, start)->step_count++ == 0)
			walk_table(w, start)->first_step = step;
		if (start && target)
			walk_group(w, start)->group = walk_group(w, target);
	}
	return w->steps ? w : NULL;
}

/* Whether two columns that were equal in the source are equal after masking. */
static bool stay_equal(const struct rows_column *child, const struct rows_column *parent)
{
	if (!child || !parent)
		return false;
	if (!child->rewrite || !parent->rewrite)
		return !child->rewrite && !parent->rewrite;
	return !child->nulled && !child->generated && !parent->generated;
}

/*
 * Whether a step may lead to a row of `end`. A key that a mask has cut, as by making it NULL, is
 * not followed: which rows came would tell the value that it hides.
 */
static bool may_reach(const struct walk *w, int step, const struct rows_table *end)
{
	if (!end || end->excluded)
		return false;
	if (step == NO_STEP || !w->columns)
		return true;
	const struct rows_table *start = step_end(w, step, "start");
	const bool up = pg_bool(w->steps, step, "up");

	for (size_t i = 0; i < json_count(w->columns[step]); i++) {
		const json_object *names = json_at(w->columns[step], i);

		if (!stay_equal(rows_column(up ? start : end, json_string_at(names, 0)),
				rows_column(up ? end : start, json_string_at(names, 1))))
			return false;
	}
	return w->columns[step] != NULL;
}

static bool report(struct task *t, struct walk *w)
{
	if (now_ms() < w->report_ms)
		return true;
	AUTO_FRAME struct frame frame = { .verb = VERB_PROGRESS, .body = json_new_object() };

	w->report_ms = now_ms() + PROGRESS_INTERVAL_MS;
	put_int(frame.body, "chosen", (int64_t)w->total);
	return frame_send(w->admin, &frame) ||
	       fail(t, E_WORKER_FAILED, "the admin worker has gone");
}

bool walk_check_size(struct task *t, size_t rows)
{
	return rows <= SUBSET_MAX_ROWS ||
	       fail(t, E_RESULT_TOO_LARGE, "the subset has more than %d rows", SUBSET_MAX_ROWS) ||
	       with_hint(t, "Choose fewer rows, or leave a large table out with excludeTableData.");
}

/* A ctid is written as (block,offset). */
static uint64_t parse_tid(const char *text)
{
	char *end = NULL;
	const uint64_t block = strtoul(text + (*text == '('), &end, 10);

	return block << 16 | (uint16_t)strtoul(end + (*end == ','), NULL, 10);
}

static bool add_row(struct task *t, struct walk *w, int step, const PGresult *row)
{
	const struct rows_table *table =
		PQnfields(row) == 2
			? rows_find(w->rows, (Oid)strtoul(PQgetvalue(row, 0, 0), NULL, 10))
			: NULL;

	if (may_reach(w, step, table))
		w->total += tid_set_add(&walk_table(w, table)->chosen,
					parse_tid(PQgetvalue(row, 0, 1)));
	return walk_check_size(t, w->total) && report(t, w);
}

static bool add_rows(struct task *t, struct walk *w, int step, const char *sql,
		     struct pg_params params)
{
	PGconn *conn = w->rows->conn;
	AUTO_FREE char *marked = xasprintf("%s\n" PG_OWN_MARK, sql);

	if (!report(t, w))
		return false;
	if (!PQsendQueryParams(conn, marked, params.count, NULL, params.values, NULL, NULL, 0) ||
	    !PQsetSingleRowMode(conn))
		return pg_fail(t, conn, NULL);
	for (PGresult *result; (result = PQgetResult(conn));) {
		const bool ok = PQresultStatus(result) == PGRES_SINGLE_TUPLE
					? add_row(t, w, step, result)
					: PQresultStatus(result) == PGRES_TUPLES_OK ||
						  pg_fail(t, conn, result);

		PQclear(result);
		if (!ok)
			return false;
	}
	return true;
}

bool walk_add(struct task *t, struct walk *w, const char *sql, struct pg_params params)
{
	return add_rows(t, w, NO_STEP, sql, params);
}

/* Takes every step in that direction from a batch of the table's rows that are not yet followed. */
static bool follow(struct task *t, struct walk *w, struct walk_table *table, bool up)
{
	const size_t left = table->chosen.count - table->followed;
	const size_t count = left < TIDS_PER_QUERY ? left : TIDS_PER_QUERY;
	AUTO_BUF struct buf tids = { 0 };

	for (int step = table->first_step; step < table->first_step + table->step_count; step++) {
		if (pg_bool(w->steps, step, "up") != up ||
		    !may_reach(w, step, step_end(w, step, "target")))
			continue;
		if (tids.len == 0)
			rows_add_tids(&tids, table->chosen.tids + table->followed, count);
		if (!add_rows(t, w, step, pg_text(w->steps, step, "query"),
			      PG_PARAMS(buf_str(&tids))))
			return false;
	}
	table->followed += count;
	return true;
}

static bool walk(struct task *t, struct walk *w, bool up)
{
	for (size_t i = 0; i < w->rows->table_count; i++)
		w->tables[i].followed = 0;
	for (bool moved = true; moved;) {
		moved = false;
		for (size_t i = 0; i < w->rows->table_count; i++) {
			if (w->tables[i].followed == w->tables[i].chosen.count)
				continue;
			if (!follow(t, w, &w->tables[i], up))
				return false;
			moved = true;
		}
	}
	return true;
}

bool walk_to_children(struct task *t, struct walk *w)
{
	return walk(t, w, false);
}

bool walk_to_parents(struct task *t, struct walk *w)
{
	return walk(t, w, true);
}
