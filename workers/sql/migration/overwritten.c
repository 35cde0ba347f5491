#include "workers/sql/migration/overwritten.h"

#include <string.h>
#include <sys/param.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/sql/migration/matching.h"
#include "workers/sql/migration/queries.h"

/* Returns the last update of the table that names the column, or else the first, or NULL. */
static const json_object *find_update(const struct table_change *change,
				      const struct column *column, const struct column *later)
{
	const json_object *updates = get(trace_entry(change->cmp, change->old), "updatedBy");

	for (size_t i = json_count(updates); i-- > 0;) {
		const char *sql =
			trace_statement_text(change->cmp, get_int(json_at(updates, i), "index"));

		if (sql && (pg_mentions(sql, column->name, strcasestr) ||
			    pg_mentions(sql, later->name, strcasestr)))
			return json_at(updates, i);
	}
	return json_at(updates, 0);
}

/* Whether the statement has "column = literal". */
static bool assigns_literal(const char *sql, const struct column *column)
{
	struct splitter words = split_begin(sql, strlen(sql));

	for (struct word word; split_next_word(&words, true, &word);) {
		if (word.after_dot || *words.next != '=' || !text_equal(word.text, column->name))
			continue;
		const char *value = words.next + 1 + strspn(words.next + 1, WHITESPACE);

		return strspn(value, "'-" DIGITS) > 0 || strncasecmp(value, "true", 4) == 0 ||
		       strncasecmp(value, "false", 5) == 0;
	}
	return false;
}

/* Whether the values come from other rows or the clock, and so may be all alike only in this copy.
 */
static bool is_computed(const struct table_change *change, const json_object *update,
			const struct column *later)
{
	const char *sql = trace_statement_text(change->cmp, get_int(update, "index"));

	if (sql && assigns_literal(sql, later))
		return false;
	return get_bool(update, "joined") || column_is_stamp(later) ||
	       (sql && pg_mentions(sql, "select", strcasestr));
}

/* With no key, values that are still there are paired with themselves, and the rest at random. */
static const char *pairs_by_value(const struct table_change *change, const char *before,
				  const char *after)
{
	struct task *t = change->cmp->t;

	return task_printf(
		t,
		"WITH earlier AS (SELECT %s FROM %s), later AS (SELECT %s FROM %s t) "
		"SELECT v, v FROM (TABLE earlier INTERSECT ALL TABLE later) kept (v) UNION ALL "
		"SELECT gone.v, come.v FROM (SELECT v, row_number() OVER (ORDER BY v) FROM "
		"(TABLE earlier EXCEPT ALL TABLE later) x (v)) gone "
		"JOIN (SELECT v, row_number() OVER (ORDER BY v) FROM "
		"(TABLE later EXCEPT ALL TABLE earlier) x (v)) come USING (row_number)",
		before, rows_saved_from(t, change->old), after, rows_from(t, change->now));
}

int64_t overwritten_count(const struct table_change *change, const struct column *column,
			  bool by_key, int64_t *statement)
{
	struct comparison *cmp = change->cmp;
	struct task *t = cmp->t;
	const struct column *later = successor_of(change, column);
	const int64_t updated = rows_statistic(cmp, change->old, "updated");

	if (updated <= 0)
		return updated;
	const json_object *update = find_update(change, column, later);
	const char *before = task_printf(t, "%s COLLATE \"C\"", rows_cell(t, change->old, column));
	const char *after = task_printf(t, "t.%s::text COLLATE \"C\"", later->quoted);
	const char *pairs = by_key ? task_printf(t, "SELECT %s, %s FROM %s", before, after,
						 matching_join(change))
				   : pairs_by_value(change, before, after);
	const bool computed = is_computed(change, update, later);
	const PGresult *row = rows_query(
		cmp, change->now,
		task_printf(t,
			    "WITH pairs (before, after) AS (%s), "
			    "given (computed, updated_all, is_text) AS (SELECT %s, %s, %s)\n%s",
			    pairs, computed ? "true" : "false",
			    updated >= change->old->rows ? "true" : "false",
			    column->is_text ? "true" : "false", sql_overwritten));

	*statement = get_int(update, "index");
	return row ? MIN(updated, pg_int(row, 0, "erased") +
					  MAX(pg_int(row, 0, "replaced"), pg_int(row, 0, "cut")))
		   : -1;
}
