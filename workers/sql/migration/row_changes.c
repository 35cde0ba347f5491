/*
 * The rows of `capture`: saves a sandbox's rows as a migration check's baseline does, and later
 * says which of them were inserted, updated and deleted.
 */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/matching.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/session/verbs.h"

#define MAX_TABLE_BYTES MIB(1024) /* of all tables together */
#define MAX_SAMPLE_BYTES KIB(128) /* past this, further samples are left out */

enum {
	MIN_PASSWORD_PART = 8,
};

struct report {
	json_object *tables;
	size_t sample_bytes;
};

/* Reads the list of tables. Sets *bytes, unless it is NULL, to their size. */
static bool read_tables(struct task *t, PGconn *conn, struct tables *tables, int64_t *bytes)
{
	if (!tables_read(t, conn, NULL, tables))
		return false;
	const PGresult *row = pg_query(t, conn, sql_row_changes_begin,
				       PG_PARAMS(bytes ? tables_oids(t, tables, false) : "{}"));

	if (!row)
		return false;
	/* Lifting row security is DDL, which would fire a superuser's event triggers. */
	for (struct table *table = tables->all; table < tables->end; table++)
		table->forced &= !pg_bool(row, 0, "bypasses");
	if (bytes)
		*bytes = pg_int(row, 0, "bytes");
	return true;
}

/* Fails if a table could not be read, since a list without it would say that it had not changed. */
static bool check_readable(const struct comparison *cmp)
{
	return cmp->t->error.code == E_NONE &&
	       (json_count(cmp->gaps) == 0 ||
		fail(cmp->t, E_INVALID_ARGUMENTS, "%s",
		     get_string(json_at(cmp->gaps, 0), "message")) ||
		with_hint(cmp->t, "To capture rows, the sandbox's role must be able to read every "
				  "table, and no session may keep one locked."));
}

bool verb_save_rows(struct task *t, struct request *r)
{
	struct task *scope = r->session->scope;
	struct baseline *base = task_alloc(scope, 1, sizeof(*base));
	struct comparison cmp = { t, r->session, base, .gaps = task_array(t) };
	int64_t bytes = 0;

	base->conn = r->session->conn;
	if (!rows_begin(t, base->conn))
		return false;
	if (!read_tables(scope, base->conn, &base->start, &bytes))
		return task_inherit(t, scope);
	if (bytes > (int64_t)MAX_TABLE_BYTES)
		return fail(t, E_RESULT_TOO_LARGE,
			    "the tables hold %" PRId64 " MiB, and rows are captured up to %zu MiB",
			    bytes / (int64_t)MIB(1), MAX_TABLE_BYTES / MIB(1)) ||
		       with_hint(t, "Capture rows in a sandbox with less data.");
	for (struct table *table = base->start.all;
	     table < base->start.end && json_count(cmp.gaps) == 0; table++)
		if (table->kind == 'r')
			rows_save(&cmp, table);
	r->session->saved_rows = check_readable(&cmp) ? base : NULL;
	return r->session->saved_rows != NULL;
}

/* A command may store its own URL. Only the start of the password is left in a value that is cut.
 */
static void add_without_password(struct buf *out, const char *text, const char *password)
{
	while (*text) {
		size_t same = 0;

		while (password && password[same] && text[same] == password[same])
			same++;
		if (same >= MIN_PASSWORD_PART) {
			buf_add_str(out, "[REDACTED]");
			text += same;
		} else {
			buf_add(out, text++, 1);
		}
	}
}

static void put_cell(const struct table_change *change, json_object *values,
		     const struct table *table, const struct column *column,
		     const json_object *cells)
{
	const char *text = json_string_at(cells, (size_t)(column - table->columns));
	AUTO_BUF struct buf shown = { 0 };

	if (text)
		add_without_password(&shown, text, PQpass(change->cmp->base->conn));
	put_string(values, column->name, text ? buf_str(&shown) : NULL);
}

static void put_row(const struct table_change *change, json_object *values,
		    const struct table *table, const json_object *cells)
{
	for (const struct column *c = table->columns; c < table->columns_end; c++)
		put_cell(change, values, table, c, cells);
}

/* An updated row shows its key, and the columns that differ. */
static void put_update(json_object *sample, const struct table_change *change, const PGresult *rows,
		       int row)
{
	struct task *t = change->cmp->t;
	const struct table *old = change->old, *now = change->now;
	const json_object *before = pg_json(t, rows, row, "before"),
			  *after = pg_json(t, rows, row, "after"),
			  *before_hashes = pg_json(t, rows, row, "before_hashes"),
			  *after_hashes = pg_json(t, rows, row, "after_hashes");

	put_object(sample, "before");
	put_object(sample, "after");
	for (const struct column *c = old->columns; c < old->columns_end; c++) {
		const struct column *later = successor_of(change, c);

		if (!later ||
		    (!c->in_key &&
		     json_object_equal(json_at(before_hashes, (size_t)(c - old->columns)),
				       json_at(after_hashes, (size_t)(later - now->columns)))))
			continue;
		put_cell(change, get(sample, "before"), old, c, before);
		put_cell(change, get(sample, "after"), now, later, after);
	}
}

static void add_sample(struct report *report, json_object *samples,
		       const struct table_change *change, const PGresult *rows, int row)
{
	struct task *t = change->cmp->t;
	const char *kind = pg_text(rows, row, "kind");
	json_object *sample = push_object(samples);

	put_string(sample, "change", kind);
	put(sample, "before", NULL);
	put(sample, "after", NULL);
	if (!change->old || text_equal(kind, "inserted"))
		put_row(change, put_object(sample, "after"), change->now,
			pg_json(t, rows, row, "after"));
	else if (!change->now || text_equal(kind, "deleted"))
		put_row(change, put_object(sample, "before"), change->old,
			pg_json(t, rows, row, "before"));
	else
		put_update(sample, change, rows, row);
	report->sample_bytes += strlen(json_text(sample));
}

/* Reports a table as `named` if its rows have changed. One of `old` and `now` may be NULL. */
static void compare_table(struct report *report, const struct table_change *change,
			  const struct table *named)
{
	const struct table *old = change->old, *now = change->now;
	struct pairing values = NO_PAIRS, key = NO_PAIRS;

	if (old && now) {
		for (const struct column *c = old->columns; c < old->columns_end; c++)
			if (successor_of(change, c))
				values = pair_columns(change->cmp->t, values, old, c,
						      successor_of(change, c));
		if (!matching_keeps_key(change) || !pair_key(change, &key))
			key = values;
	}
	const PGresult *rows = rows_compare(change->cmp, old, now, key, values);

	if (!rows)
		rows_report_unknown(change->cmp, named);
	if (PQntuples(rows) == 0)
		return;
	static const char *const kinds[] = { "inserted", "updated", "deleted" };
	json_object *entry = push_object(report->tables);

	put_string(entry, "table", named->key);
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		put_int(entry, kinds[i], 0);
	json_object *samples = put_array(entry, "samples");

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		for (int row = 0; row < PQntuples(rows); row++) {
			if (!text_equal(pg_text(rows, row, "kind"), kinds[i]))
				continue;
			put_int(entry, kinds[i], pg_int(rows, row, "count"));
			if (report->sample_bytes < MAX_SAMPLE_BYTES)
				add_sample(report, samples, change, rows, row);
		}
}

/* Finds what became of a saved table, such that no two have the same successor. */
static struct table_change follow(struct comparison *cmp, const struct table *old)
{
	struct table_change change = table_change_of(cmp, old, NULL);

	if (change.now && (change.now->kind != 'r' ||
			   (!change.same && (!text_equal(change.now->key, old->key) ||
					     tables_find(&cmp->base->start, change.now->oid)))))
		change.now = NULL;
	return change;
}

static int by_table(const void *a, const void *b)
{
	return strcmp(get_string(*(json_object *const *)a, "table"),
		      get_string(*(json_object *const *)b, "table"));
}

bool verb_row_changes(struct task *t, struct request *r)
{
	const struct baseline *base = r->session->saved_rows;
	struct comparison cmp = { t, r->session, base, .gaps = task_array(t) };
	struct report report = { put_array(t->result, "rowChanges") };
	json_object *followed = task_object(t);

	if (!base)
		return fail(t, E_INVALID_ARGUMENTS, "no rows have been saved");
	if (!read_tables(t, base->conn, &cmp.now, NULL))
		return false;
	for (const struct table *old = base->start.all;
	     old < base->start.end && json_count(cmp.gaps) == 0; old++) {
		const struct table_change change = follow(&cmp, old);

		if (!old->saved)
			continue;
		if (change.now)
			put_bool(followed, change.now->oid, true);
		compare_table(&report, &change, change.now ? change.now : old);
	}
	for (const struct table *now = cmp.now.all; now < cmp.now.end && json_count(cmp.gaps) == 0;
	     now++)
		if (now->kind == 'r' && !get(followed, now->oid))
			compare_table(&report, &(struct table_change){ &cmp, .now = now }, now);
	json_object_array_sort(report.tables, by_table);
	if (report.sample_bytes >= MAX_SAMPLE_BYTES)
		task_warn(t, "The samples have reached %zu KiB, so later tables have only counts.",
			  MAX_SAMPLE_BYTES / KIB(1));
	return check_readable(&cmp);
}
