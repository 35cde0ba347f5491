#include "workers/dump/subset/walk.h"

#include <stdlib.h>

#include "ipc/args/subset.h"
#include "ipc/wire/frame.h"
#include "workers/dump/progress.h"
#include "workers/dump/subset/queries.h"

enum {
	/* A key without an index costs one scan of its table for each query. */
	TIDS_PER_QUERY = 500000,
	/* Up to this many index lookups for a query are made whatever the planner would choose. */
	MAX_LOOKUPS = 1000000,
};

/* One end of a foreign key. */
struct walk_end {
	struct family family;
	const char *alias;
	const char *columns;   /* of the key, as a list */
	const char *condition; /* the join, in the form for searching this end */
	bool indexed;
};

struct walk_key {
	struct walk_end child, parent;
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

/* Whether two columns that were equal in the source are equal after masking. */
static bool stay_equal(const struct rows_column *column, const struct rows_column *parent)
{
	if (!column || !parent)
		return false;
	if (!column->rewrite || !parent->rewrite)
		return !column->rewrite && !parent->rewrite;
	return !column->nulled && !column->generated && !parent->generated;
}

/* Whether a table's columns at `side` of each pair in `names` stay equal to the parent's. */
static bool shows_link(const struct rows_table *table, const json_object *names, size_t side,
		       const struct rows_table *parent)
{
	for (size_t i = 0; i < json_count(names); i++)
		if (!stay_equal(rows_column(table, json_string_at(json_at(names, i), side)),
				rows_column(parent, json_string_at(json_at(names, i), 1))))
			return false;
	return names != NULL;
}

/*
 * Leaves out the members in which a mask has cut the key, as by making it NULL. If it were followed
 * there, which rows came would tell the value that the mask hides.
 */
static void drop_cut(struct task *t, struct family *family, const json_object *names, size_t side,
		     const struct rows_table *parent)
{
	struct family rest = { family->head, task_alloc(t, family->count + 1,
							sizeof(const struct rows_table *)) };

	for (size_t i = 0; i < family->count; i++)
		if (shows_link(family->members[i], names, side, parent))
			rest.members[rest.count++] = family->members[i];
	if (rest.count == family->count)
		return;
	rest.from = family_list(t, &rest);
	*family = rest;
}

/*
 * Postgres does not apply a key to tables that inherit from the referencing one, but such rows name
 * their parents all the same, so they count here.
 */
static void add_key(struct task *t, struct walk *w, const PGresult *keys, int row)
{
	const struct rows_table *child = rows_find(w->rows, (Oid)pg_int(keys, row, "child")),
				*parent = rows_find(w->rows, (Oid)pg_int(keys, row, "parent"));
	const json_object *names = pg_json(t, keys, row, "columns");

	if (!child || !parent)
		return;
	struct walk_key *key = &w->keys[w->key_count++];

	key->child = (struct walk_end){ w->families[child - w->rows->tables], "c",
					pg_text(keys, row, "childs_columns"),
					pg_text(keys, row, "to_children"),
					.indexed = pg_bool(keys, row, "indexed") };
	key->parent =
		(struct walk_end){ family_without_heirs(t, &w->families[parent - w->rows->tables]),
				   "p", pg_text(keys, row, "parents_columns"),
				   pg_text(keys, row, "to_parents") };
	walk_group(w, child)->group = walk_group(w, parent);
	for (size_t i = 0; i < key->child.family.count; i++)
		walk_group(w, key->child.family.members[i])->group = walk_group(w, parent);
	drop_cut(t, &key->child.family, names, 0, parent);
	drop_cut(t, &key->parent.family, names, 1, parent);
}

struct walk *walk_new(struct task *t, const struct rows *rows, const struct family *families,
		      int admin)
{
	const PGresult *keys = pg_query(t, rows->conn, sql_subset_keys, PG_NO_PARAMS);
	struct walk *w = task_alloc(t, 1, sizeof(*w));

	*w = (struct walk){ rows, task_alloc(t, rows->table_count + 1, sizeof(*w->tables)),
			    families, task_alloc(t, (size_t)PQntuples(keys) + 1, sizeof(*w->keys)),
			    .admin = admin };
	for (size_t i = 0; i < rows->table_count; i++) {
		w->tables[i].group = &w->tables[i];
		task_own(t, &w->tables[i].chosen, release_set);
	}
	for (int row = 0; row < PQntuples(keys); row++)
		add_key(t, w, keys, row);
	return keys ? w : NULL;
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

static bool add_row(struct task *t, struct walk *w, const PGresult *row)
{
	const struct rows_table *table =
		PQnfields(row) == 2
			? rows_find(w->rows, (Oid)strtoul(PQgetvalue(row, 0, 0), NULL, 10))
			: NULL;

	if (table)
		w->total += tid_set_add(&walk_table(w, table)->chosen,
					parse_tid(PQgetvalue(row, 0, 1)));
	return walk_check_size(t, w->total) && report(t, w);
}

bool walk_add(struct task *t, struct walk *w, const char *sql, struct pg_params params)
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
					? add_row(t, w, result)
					: PQresultStatus(result) == PGRES_TUPLES_OK ||
						  pg_fail(t, conn, result);

		PQclear(result);
		if (!ok)
			return false;
	}
	return true;
}

/* Keeps no result in the task, since a long chain runs very many commands. */
static bool command(struct task *t, const struct walk *w, const char *sql)
{
	AUTO_TASK struct task one = task_new();

	return pg_command(&one, w->rows->conn, "%s", sql) || task_inherit(t, &one);
}

bool walk_unlock(struct task *t, const struct walk *w)
{
	return command(t, w, "ROLLBACK TO pgsandbox_walk");
}

/* Appends a query for `columns` of the rows that are being followed at one end. Returns how many.
 */
static size_t select_batch(const struct walk *w, const struct walk_end *end, const char *columns,
			   struct buf *sql)
{
	size_t count = 0;

	for (size_t i = 0; i < end->family.count; i++) {
		const struct walk_table *table = walk_table(w, end->family.members[i]);

		if (table->batch == 0)
			continue;
		buf_printf(sql, "%sSELECT %s FROM ONLY %s WHERE ctid = ANY ('",
			   count > 0 ? " UNION ALL " : "", columns, end->family.members[i]->quoted);
		rows_add_tids(sql, table->chosen.tids + table->followed, table->batch);
		buf_add_str(sql, "')");
		count += table->batch;
	}
	return count;
}

/* Adds the rows that a key joins to the batch. One query serves all partitions of both ends. */
static bool follow(struct task *t, struct walk *w, const struct walk_end *from,
		   const struct walk_end *to)
{
	/* A chain within one table is followed to its end at once. */
	const bool is_loop = from->family.count == 1 && to->family.count == 1 &&
			     from->family.members[0] == to->family.members[0];
	AUTO_BUF struct buf batch = { 0 };
	const size_t count =
		to->family.from
			? select_batch(w, from, is_loop ? "tableoid, ctid" : from->columns, &batch)
			: 0;

	if (count == 0)
		return true;
	/*
	 * Where a few parents have most of the children, the planner expects that many for each,
	 * and would scan the whole table. OFFSET 0 and the setting leave it only the index.
	 */
	const bool by_index = to->indexed && count * to->family.count <= MAX_LOOKUPS;
	AUTO_FREE char *reached =
		xasprintf("LATERAL (SELECT tableoid, ctid FROM %s %s WHERE %s%s) reached",
			  to->family.from, to->alias, to->condition, by_index ? " OFFSET 0" : "");
	AUTO_FREE char *sql = NULL;

	if (is_loop)
		sql = xasprintf("WITH RECURSIVE found AS (%s UNION SELECT reached.* FROM found, "
				"LATERAL (SELECT %s FROM %s own WHERE ctid = found.ctid OFFSET 0) "
				"%s, %s) TABLE found",
				buf_str(&batch), from->columns, from->family.from, from->alias,
				reached);
	else if (by_index)
		sql = xasprintf("SELECT reached.* FROM (%s) %s, %s", buf_str(&batch), from->alias,
				reached);
	else
		sql = xasprintf("SELECT tableoid, ctid FROM %s %s WHERE EXISTS (SELECT FROM (%s) "
				"%s WHERE %s)",
				to->family.from, to->alias, buf_str(&batch), from->alias,
				to->condition);
	return (!by_index || command(t, w, "SET enable_seqscan = off")) &&
	       walk_add(t, w, sql, PG_NO_PARAMS) && walk_unlock(t, w);
}

/* Moves on to rows that are not yet followed. Returns false if there are none. */
static bool next_batch(const struct walk *w)
{
	size_t room = TIDS_PER_QUERY;

	for (struct walk_table *at = w->tables; at < w->tables + w->rows->table_count; at++) {
		at->followed += at->batch;
		const size_t left = at->chosen.count - at->followed;

		at->batch = left < room ? left : room;
		room -= at->batch;
	}
	return room < TIDS_PER_QUERY;
}

static bool walk(struct task *t, struct walk *w, bool up)
{
	for (size_t i = 0; i < w->rows->table_count; i++)
		w->tables[i].followed = 0;
	while (next_batch(w))
		for (const struct walk_key *key = w->keys; key < w->keys + w->key_count; key++)
			if (!follow(t, w, up ? &key->child : &key->parent,
				    up ? &key->parent : &key->child))
				return false;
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
