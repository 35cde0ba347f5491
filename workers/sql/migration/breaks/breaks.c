#include "workers/sql/migration/breaks/breaks.h"

#include "ipc/base/text.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/breaks/trial.h"
#include "workers/sql/migration/rows.h"
#include "workers/sql/migration/timeline.h"

#define PG_CLASS_OID "1259"

/* A new database's catalogs have no statistics, and a nested loop over them would be quadratic. */
static const PGresult *read_interface(struct task *t, PGconn *conn)
{
	return pg_query(t, conn,
			task_printf(t, "SET LOCAL enable_nestloop = off;\n%s", sql_interface),
			PG_NO_PARAMS);
}

bool breaks_begin(struct task *scope, struct baseline *base, const struct buf *outcomes)
{
	struct breaks_start *start = task_alloc(scope, 1, sizeof(*start));

	base->breaks = start;
	return (start->outcomes = timeline_parse(scope, outcomes->data)) &&
	       (start->interface = read_interface(scope, base->conn)) &&
	       (start->positions = sequences_read(scope, base->conn));
}

const PGresult *breaks_query_values(const struct breaks *b, const char *sql,
				    struct pg_params params)
{
	PGconn *conn = b->cmp->base->conn;
	/* The planner cannot know how many rows there are, and would choose nested loops. */
	const PGresult *rows = pg_command(b->t, conn, "SET enable_nestloop = off")
				       ? pg_query(b->t, conn, sql, params)
				       : NULL;

	return rows && pg_command(b->t, conn, "RESET enable_nestloop") ? rows : NULL;
}

int64_t breaks_count_saved(const struct breaks *b, const struct table *old, const char *column,
			   const char *test)
{
	const struct tables *tables = &b->cmp->base->start;
	const struct table *end = old->kind == 'p' ? tables->end : old + 1;
	int64_t total = 0;

	for (const struct table *part = old->kind == 'p' ? tables->all : old; part < end; part++) {
		const struct column *own = part->saved && (part == old || part->root == old)
						   ? table_column_named(part, column)
						   : NULL;
		const int64_t count =
			own ? rows_saved_where(
				      b->cmp, part,
				      task_printf(b->t, "(%s)%s", rows_cell(b->t, part, own), test))
			    : 0;

		total += count > 0 ? count : 0;
	}
	return total;
}

const struct object *breaks_table_object(const struct breaks *b, const struct table *old)
{
	return model_by_id(&b->cmp->base->before, task_printf(b->t, PG_CLASS_OID ":%s", old->oid));
}

static bool try_again(struct breaks *b)
{
	struct trial trial = { b->t, b->cmp->session };
	const bool tried = trial_begin(&trial) && queries_try_after(&trial, b) &&
			   routines_try_after(&trial, b) && writes_try_after(&trial, b) &&
			   trial_end(&trial);

	causes_finish(b);
	return tried;
}

bool breaks_find(struct comparison *cmp)
{
	const struct baseline *base = cmp->base;
	struct breaks b = { cmp, cmp->t, base->breaks, .gone = task_object(cmp->t),
			    .by_cause = task_object(cmp->t) };

	return (b.interface = read_interface(b.t, base->conn)) && names_find_gone(&b) &&
	       interface_compare(&b) && sequences_find_behind(&b) &&
	       (text_equal(base->before.checksum, base->after.checksum) || try_again(&b));
}
