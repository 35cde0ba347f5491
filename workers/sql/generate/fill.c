#include "workers/sql/generate/fill.h"

#include <inttypes.h>

#include "ipc/base/text.h"
#include "workers/sql/generate/candidates.h"
#include "workers/sql/generate/cycles.h"
#include "workers/sql/generate/plan.h"
#include "workers/sql/generate/search.h"
#include "workers/sql/generate/tables.h"

enum {
	/* Postgres keeps a statement's pending checks of foreign keys in memory. */
	MAX_BATCH = 50000,
	MIN_WINDOW = 500,
	/* A table is given up after so many statements in a row, and candidates, that add nothing.
	 */
	MAX_BARREN_STATEMENTS = 40,
	MAX_BARREN_CANDIDATES = 20000,
	MAX_ERRORS_IN_A_ROW = 300,
	FIRST_USER_OID = 16384,
};

/* The precautions cost time, so each is taken only once an error has shown the need. */
struct progress {
	bool filter;	   /* leave out the candidates that fail a CHECK */
	bool skip;	   /* ON CONFLICT DO NOTHING */
	bool cannot_skip;  /* which a deferrable key or a rule forbids */
	bool combinations; /* go through the keys' combinations, and look each up first */
	int64_t next;	   /* the number of the next candidate */
	int64_t batch;
	int64_t barren_statements, barren_candidates, errors;
	struct refusal refusal; /* the last */
};

static int64_t smaller(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* Returns the condition that no row has a candidate's key yet, for the keys that are quick to find.
 */
static const char *key_is_free(const struct writer *w)
{
	AUTO_BUF struct buf all = { 0 };

	for (const struct gen_key *key = w->table->keys; key; key = key->next) {
		AUTO_BUF struct buf same = { 0 };
		bool indexed = key->plain;

		for (size_t i = 0; indexed && i < json_count(key->parts); i++) {
			const struct gen_column *c =
				generator_column(w->table, json_string_at(key->parts, i));

			/* An extension's "=" may not be on the search path. */
			indexed = c->type->oid < FIRST_USER_OID || c->type->family == FAMILY_ENUM;
			buf_join(
				&same, " AND ",
				task_printf(w->t, "taken.%s = candidate.%s", c->quoted, c->quoted));
		}
		if (indexed)
			buf_printf(&all,
				   " AND (SELECT true FROM %s taken WHERE %s LIMIT 1) IS NULL",
				   w->table->from, same.data);
	}
	return task_strdup(w->t, buf_str(&all));
}

/* Returns the statement that inserts at most `limit` rows from the next `window` candidates. */
static const char *insert_statement(const struct writer *w, const struct progress *p,
				    int64_t window, int64_t limit)
{
	const char *candidates =
		candidates_query(w, (struct row_numbers){ p->next, window, 1 }, NULL);
	AUTO_BUF struct buf columns = { 0 };

	for (size_t i = 0; i < w->table->column_count; i++)
		if (!w->table->columns[i].generated)
			buf_join(&columns, ", ", w->table->columns[i].quoted);
	const char *insert = task_printf(
		w->t, "INSERT INTO %s %s SELECT %s FROM", w->table->quoted,
		columns.len ? task_printf(w->t, "(%s) OVERRIDING SYSTEM VALUE", columns.data) : "",
		buf_str(&columns));

	if (!p->filter)
		return task_printf(w->t, "%s %s", insert, candidates);
	return task_printf(
		w->t,
		"WITH pgsandbox_batch AS (SELECT * FROM %s WHERE %s%s LIMIT %" PRId64 "), "
		"pgsandbox_added AS (%s pgsandbox_batch %s RETURNING 1) "
		"SELECT (SELECT count(*) FROM pgsandbox_added) AS added, count(*) AS tried, "
		"max(" ROW_NUMBER ") AS last FROM pgsandbox_batch",
		candidates, candidates_check(w), p->combinations ? key_is_free(w) : "", limit,
		insert, p->skip ? "ON CONFLICT DO NOTHING" : "");
}

static bool is_conflict(const struct refusal *refusal)
{
	return text_equal(refusal->sqlstate, "23505") || text_equal(refusal->sqlstate, "23P01");
}

static void try_combinations(struct gen_table *table, struct progress *p)
{
	p->filter = p->combinations = true;
	plan_combinations(table);
}

/* Changes the method after an error. Returns false if there is no point in going on. */
static bool adapt(struct gen_table *table, struct progress *p, int64_t limit)
{
	const struct refusal *refusal = &p->refusal;
	const char *state = refusal->sqlstate;

	if (p->skip && (text_equal(state, "55000") || text_equal(state, "0A000"))) {
		p->skip = false;
		p->cannot_skip = true;
		try_combinations(table, p);
		return true;
	}
	if (!is_conflict(&table->shortfall) || is_conflict(refusal))
		table->shortfall = *refusal;
	if (text_starts(state, "42") || text_starts(state, "0A"))
		return false;
	if (is_conflict(refusal) && !p->skip && !p->cannot_skip) {
		p->filter = p->skip = true;
	} else if (!p->filter) {
		p->filter = true;
	} else if (limit > 1) {
		p->batch = (limit + 3) / 4; /* to close in on the row at fault */
	} else {
		p->next++;
	}
	return ++p->errors < MAX_ERRORS_IN_A_ROW;
}

/* Runs one INSERT. Returns false if there is no point in going on. */
static bool insert_batch(struct generator *g, struct gen_table *table, struct progress *p)
{
	AUTO_TASK struct task t = task_new();
	const struct writer w = { &t, g, table };
	const int64_t limit = smaller(table->wanted - table->inserted, p->batch);
	const int64_t window = p->filter ? smaller(MIN_WINDOW + 8 * limit, MAX_BATCH) : limit;
	const PGresult *row =
		generator_try(g, &t, insert_statement(&w, p, window, limit), &p->refusal);

	if (!row)
		return !generator_failed(g) && adapt(table, p, limit);
	int64_t added = 0, used = window;

	if (!p->filter) {
		p->filter = !text_to_int(PQcmdTuples((PGresult *)row), &added) || added < limit;
	} else {
		added = pg_int(row, 0, "added");
		if (pg_int(row, 0, "tried") == limit && (added > 0 || p->barren_statements < 8))
			used = pg_int(row, 0, "last") + 1 - p->next;
		if (!p->combinations && 4 * added < pg_int(row, 0, "tried"))
			try_combinations(table, p);
	}
	table->inserted += added;
	p->next += used;
	p->batch = smaller(2 * p->batch, MAX_BATCH);
	if (added > 0) {
		p->barren_statements = p->barren_candidates = p->errors = 0;
		return true;
	}
	p->barren_candidates += used;
	return ++p->barren_statements < MAX_BARREN_STATEMENTS ||
	       p->barren_candidates <
		       MAX_BARREN_CANDIDATES + 2 * (table->existing + table->inserted);
}

/* A row that no parent agrees with is never offered to Postgres, which thus names no constraint. */
static struct refusal blame_parents(struct task *t, const struct gen_table *table)
{
	for (size_t i = 0; i < table->foreign_key_count; i++) {
		const struct foreign_key *key = &table->foreign_keys[i];

		if (key->plan.any_shared)
			return (struct refusal){
				key->name,
				task_printf(t, "no row of %s agrees with its other parents",
					    key->parent->label)
			};
	}
	return (struct refusal){ .reason = "no more rows were found that pass its constraints" };
}

void fill_table(struct generator *g, struct gen_table *table)
{
	AUTO_TASK struct task t = task_new();
	const struct writer w = { &t, g, table };
	struct progress progress = { .next = table->existing, .batch = MAX_BATCH };

	if (!plan_table(&w))
		return;
	search_choices(&w);
	cycles_link_inline(&w, true);
	while (table->inserted < table->wanted && insert_batch(g, table, &progress))
		if (progress.filter)
			cycles_link_inline(&w, false);
	plan_note_sequences(&w);
	if (!table->shortfall.reason)
		table->shortfall = blame_parents(g->t, table);
}

bool fill_sequences(struct generator *g, const struct gen_table *table)
{
	AUTO_TASK struct task t = task_new();
	PGconn *conn = g->session->conn;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct gen_column *c = &table->columns[i];
		const char *sequence = get_string(c->sequence, "quoted");
		const bool rises = get_int(c->sequence, "step") > 0;

		if (!sequence)
			continue;
		const PGresult *row =
			pg_query(&t, conn,
				 task_printf(&t,
					     "SELECT %s(v, %" PRId64
					     ")::bigint AS last FROM (SELECT %s(%s) FROM %s) t (v) "
					     "WHERE v %s (SELECT last_value FROM %s)",
					     rises ? "least" : "greatest",
					     get_int(c->sequence, "end"), rises ? "max" : "min",
					     c->quoted, table->from, rises ? ">=" : "<=", sequence),
				 PG_NO_PARAMS);

		/* RESTART gives the sequence a new file, which belongs to this transaction. */
		if (!row ||
		    (PQntuples(row) > 0 &&
		     !pg_command(&t, conn, "ALTER SEQUENCE %s RESTART; SELECT setval(%s, %s)",
				 sequence, pg_literal(&t, conn, sequence),
				 pg_text(row, 0, "last"))))
			return task_inherit(g->t, &t);
	}
	return true;
}
