#include "workers/sql/generate/like.h"

#include "ipc/args/generate.h"
#include "workers/sql/generate/queries.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/verbs.h"

/* Above this share of distinct values, each row gets a value of its own. */
#define NEARLY_UNIQUE 0.95

bool verb_read_statistics(struct task *t, struct request *r)
{
	const PGresult *rows = catalog_begin(t, r->session, LOCK_WAIT_LONG)
				       ? catalog_query(t, r->session, sql_generate_statistics, NULL)
				       : NULL;
	json_object *tables = task_object(t);

	session_reset(r->session);
	for (int i = 0; rows && i < PQntuples(rows); i++) {
		json_object *table =
			put_object(tables, task_printf(t, "%s.%s", pg_text(rows, i, "schema"),
						       pg_text(rows, i, "name")));

		put_int(table, "rows", pg_int(rows, i, "rows"));
		put(table, "columns", json_object_get(pg_json(t, rows, i, "columns")));
	}
	buf_add_str(&r->reply_blob, json_text(tables));
	return rows != NULL;
}

static double source_rows(const struct generator *g, const struct gen_table *table)
{
	return (double)get_int(get(g->options->like, table->label), "rows");
}

int64_t like_rows(const struct generator *g, const struct gen_table *table)
{
	const double rows = source_rows(g, table) * g->options->scale;

	if (!get(g->options->like, table->label))
		return -1;
	if (rows > GENERATE_MAX_ROWS)
		return GENERATE_MAX_ROWS + 1;
	return rows <= 0 ? 0 : rows < 1 ? 1 : (int64_t)(rows + 0.5);
}

/* Returns how many distinct values to expect of `draws` random picks among `size`. */
static double expected_distinct(int64_t size, int64_t draws)
{
	double missed = 1, factor = 1 - 1 / (double)size;

	for (; draws > 0; draws /= 2) {
		missed *= draws % 2 ? factor : 1;
		factor *= factor;
	}
	return (double)size * (1 - missed);
}

/* Returns among how many values to pick at random, for `distinct` of them to come up. */
static int64_t pool_size(double distinct, int64_t draws)
{
	int64_t low = 1, high = 16 * draws + 1;

	while (low < high) {
		const int64_t middle = low + (high - low) / 2;

		if (expected_distinct(middle, draws) + 0.5 < distinct)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void plan_column(const struct generator *g, struct gen_table *table, struct gen_column *c,
			const json_object *numbers)
{
	const double null_share = json_object_get_double(json_at(numbers, 0)),
		     reported = json_object_get_double(json_at(numbers, 1));
	const double values = (double)table->wanted * (1 - null_share);
	/* A negative number is a share of the rows, and 0 is unknown. */
	double distinct = reported < 0 ? -reported * (double)table->wanted : reported;

	c->plan.null_share = null_share;
	if (reported == 0 || !(values >= 1 && values <= GENERATE_MAX_ROWS) || c->sequence)
		return;
	if (!c->plan.key) {
		const bool is_time =
			c->type->family == FAMILY_DATE || c->type->family == FAMILY_TIMESTAMP;

		c->plan.unique = distinct >= NEARLY_UNIQUE * values;
		if (!c->plan.unique) /* times are not picked at random, but rise with the rows */
			c->plan.distinct.size = is_time && distinct >= 1
							? (int64_t)distinct
							: pool_size(distinct, (int64_t)values);
		return;
	}
	struct foreign_key *key = &table->foreign_keys[c->plan.key - table->foreign_keys];
	const double parents = (double)key->plan.parents.size, before = source_rows(g, key->parent);

	if (reported > 0 && before > 0)
		distinct *= parents / before;
	const int64_t pool = pool_size(distinct, (int64_t)values);

	if (key->count == 1 && distinct >= NEARLY_UNIQUE * values)
		key->plan.parents.divisor = 1;
	else if (key->count == 1)
		key->plan.drawn = pool < key->plan.parents.size ? pool : key->plan.parents.size;
}

void like_plan(const struct generator *g, struct gen_table *table)
{
	const json_object *columns = get(get(g->options->like, table->label), "columns");

	for (size_t i = 0; i < table->column_count; i++) {
		const json_object *numbers = get(columns, table->columns[i].name);

		if (json_count(numbers) == 2)
			plan_column(g, table, &table->columns[i], numbers);
	}
}
