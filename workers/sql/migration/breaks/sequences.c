/* Finds the sequences that a migration has left behind their columns. */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/breaks/breaks.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/conditions.h"
#include "workers/sql/migration/rows.h"

const char *sequences_read(struct task *t, PGconn *conn)
{
	const PGresult *row = pg_query(t, conn, sql_sequence_positions, PG_NO_PARAMS);

	row = row ? pg_query(t, conn, PQgetvalue(row, 0, 0), PG_NO_PARAMS) : NULL;
	return row ? PQgetvalue(row, 0, 0) : NULL;
}

/* Whether the sequence was behind already, as after a seed that gives its own ids. */
static bool was_behind(const struct breaks *b, const struct table *old, const PGresult *rows,
		       int row)
{
	const struct column *column =
		old ? table_same_column(old,
					&(struct column){ .number = pg_int(rows, row, "attnum") })
		    : NULL;

	return column && pg_text(rows, row, "earlier_range") &&
	       breaks_count_saved(b, old, column->name,
				  task_printf(b->t, "::text::numeric %s",
					      pg_text(rows, row, "earlier_range"))) > 0;
}

/* Whether neither the sequence went back nor the table was used, which spares a query. */
static bool is_untouched(const struct breaks *b, const struct table *old, const PGresult *rows,
			 int row)
{
	const json_object *traced = old && old->kind == 'r' ? trace_entry(b->cmp, old) : NULL;

	return traced && pg_text(rows, row, "earlier_range") && !get_bool(traced, "touched");
}

/* Returns the statement that put the sequence at a value of its own choice, or 0. */
static int64_t find_restart(const struct breaks *b, const struct table *old, const char *sequence)
{
	int64_t index = trace_statement_naming(b->cmp, sequence, NULL);

	index = index ? index : trace_statement_naming(b->cmp, old->name, "restart");
	const char *sql = trace_statement_text(b->cmp, index);

	return sql && (pg_mentions(sql, "restart", strcasestr) ||
		       (pg_mentions(sql, "setval", strcasestr) &&
			!pg_mentions(sql, "from", strcasestr)))
		       ? index
		       : 0;
}

/* A value that is ahead of the copy's rows may be behind production's. */
static bool ask_production(const struct breaks *b, const PGresult *rows, int row)
{
	const struct table *old = tables_find(&b->cmp->base->start, pg_text(rows, row, "relid"));
	const int64_t statement = old && !old->bookkeeping && pg_bool(rows, row, "moved")
					  ? find_restart(b, old, pg_text(rows, row, "relname"))
					  : 0;

	return !old || statement == 0 || conditions_add_sequence(b->cmp, old, statement, rows, row);
}

static void check_column(const struct breaks *b, const PGresult *rows, int row)
{
	const struct table *now = tables_find(&b->cmp->now, pg_text(rows, row, "relid")),
			   *old = tables_find(&b->cmp->base->start, pg_text(rows, row, "relid"));

	if (!now || now->bookkeeping || is_untouched(b, old, rows, row))
		return;
	const int64_t count = rows_count_where(b->cmp, now, pg_text(rows, row, "taken"));

	if (count < 0)
		rows_report_unknown(b->cmp, now);
	if (count <= 0 || was_behind(b, old, rows, row))
		return;
	const struct object *table = model_by_key(
		&b->cmp->base->after, now->kind == 'p' ? "partitioned_table" : "table", now->key);
	const int64_t statement =
		trace_statement_naming(b->cmp, pg_text(rows, row, "relname"), NULL);
	json_object *finding = finding_add(
		b->cmp->findings, F_SEQUENCE_BEHIND, (old ? old : now)->key,
		statement || !table ? statement : trace_statement_naming(b->cmp, table->name, NULL),
		task_printf(
			b->t,
			"Sequence %s gives %s next, and %" PRId64 " of the values to come %s in "
			"column %s of %s already. An INSERT that gets one will fail, or repeat it.",
			pg_text(rows, row, "sequence"), pg_text(rows, row, "next"), count,
			count == 1 ? "is" : "are", pg_text(rows, row, "column"), now->key));

	put_string(finding, "column", pg_text(rows, row, "column"));
	put_string(finding, "object", pg_text(rows, row, "sequence"));
	put_string(finding, "saferWay", pg_text(rows, row, "recipe"));
}

bool sequences_find_behind(const struct breaks *b)
{
	PGconn *conn = b->cmp->base->conn;
	const char *feeds = pg_text(b->interface, 0, "feeds");

	if (!feeds)
		return true;
	const char *positions = sequences_read(b->t, conn);
	const PGresult *rows =
		positions ? breaks_query_values(b, sql_sequences_ahead,
						PG_PARAMS(pg_text(b->start->interface, 0, "feeds"),
							  b->start->positions, feeds, positions))
			  : NULL;

	for (int row = 0; row < PQntuples(rows); row++) {
		const size_t before = json_count(b->cmp->findings);

		check_column(b, rows, row);
		if (json_count(b->cmp->findings) == before && !ask_production(b, rows, row))
			return false;
	}
	return b->t->error.code == E_NONE;
}
