#include "workers/sql/generate/parents.h"

#include <inttypes.h>

#include "workers/sql/generate/names.h"
#include "workers/sql/generate/queries.h"
#include "workers/sql/generate/tables.h"

/* Returns SQL for the shared columns' values as one text. */
static const char *prefix_of(struct task *t, const struct foreign_key *key,
			     const char *const *values)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < key->count; i++)
		if (key->plan.shared[i])
			buf_join(&list, ", ",
				 task_printf(t, "(%s)::text COLLATE \"C\"", values[i]));
	return task_printf(t, "ARRAY[%s]::text[]::text", buf_str(&list));
}

const char *parents_by_age(struct task *t, const struct foreign_key *key, const char *alias)
{
	for (size_t i = 0; key->late && i < key->parent->column_count; i++) {
		const struct gen_column *c = &key->parent->columns[i];

		if (c->type->family == FAMILY_TIMESTAMP && names_stage(c->name) == STAGE_CREATED)
			return task_printf(t, "%s.%s, ", alias, c->quoted);
	}
	return "";
}

/* Returns the query for a list in pgsandbox_keys. */
static const char *keys_query(struct task *t, const struct foreign_key *key)
{
	const char **columns = task_alloc(t, key->count, sizeof(*columns));
	AUTO_BUF struct buf order = { 0 };
	AUTO_BUF struct buf texts = { 0 };

	for (size_t i = 0; i < key->count; i++) {
		columns[i] = task_printf(t, "p.%s", json_string_at(key->referenced, i));
		buf_join(&order, ", ", columns[i]);
		buf_join(&texts, ", ", task_printf(t, "%s::text COLLATE \"C\"", columns[i]));
	}
	const char *prefix = prefix_of(t, key, columns);

	return task_printf(t,
			   "%s, row_number() OVER (w ORDER BY %s%s) - 1, %s, ARRAY[%s] FROM %s p "
			   "WHERE num_nulls(%s) = 0 WINDOW w AS (PARTITION BY %s)",
			   prefix, parents_by_age(t, key, "p"), order.data,
			   key->plan.any_shared ? "count(*) OVER w" : "NULL", texts.data, key->from,
			   order.data, prefix);
}

/* Fills `list` with {size, first} if the keys are consecutive integers, which need no table. */
static bool find_run(const struct writer *w, const struct foreign_key *key, json_object *list,
		     struct refusal *refusal)
{
	const char *name = json_string_at(key->referenced, 0);

	if (key->count > 1 || key->plan.any_shared ||
	    generator_column(key->parent, name)->type->family != FAMILY_INTEGER)
		return true;
	const PGresult *row =
		generator_try(w->g, w->t,
			      task_printf(w->t,
					  "SELECT count(k) AS size, min(k) AS first FROM (SELECT "
					  "%s::bigint FROM %s) p (k) "
					  "HAVING max(k)::numeric - min(k) + 1 = count(k)",
					  name, key->from),
			      refusal);

	if (row && PQntuples(row) > 0) {
		put_int(list, "size", pg_int(row, 0, "size"));
		put_int(list, "first", pg_int(row, 0, "first"));
	}
	return row != NULL;
}

static bool store_keys(const struct writer *w, const char *query, json_object *list,
		       struct refusal *refusal)
{
	struct generator *g = w->g;
	const int64_t number = json_object_object_length(g->lists) + 1;
	const PGresult *row = generator_try(
		g, w->t,
		task_printf(
			w->t,
			"%s; INSERT INTO pg_temp.pgsandbox_keys SELECT %" PRId64 ", %s; "
			"SELECT count(*) AS size FROM pg_temp.pgsandbox_keys WHERE list = %" PRId64,
			sql_generate_keys_table, number, query, number),
		refusal);

	if (row) {
		put_int(list, "size", pg_int(row, 0, "size"));
		put_int(list, "number", number);
	}
	return row != NULL;
}

bool parents_list(const struct writer *w, struct foreign_key *key, struct refusal *refusal)
{
	key->plan.any_shared = false;
	for (size_t i = 0; i < key->count; i++)
		key->plan.any_shared |= key->plan.shared[i];
	const char *query = keys_query(w->t, key);
	json_object *list = get(w->g->lists, query);

	if (!list) {
		list = task_object(w->t);
		if (!find_run(w, key, list, refusal) ||
		    (!get(list, "size") && !store_keys(w, query, list, refusal)))
			return false;
		put(w->g->lists, query, json_object_get(list));
	}
	key->plan.list = get_int(list, "number");
	key->plan.first = get_int(list, "first");
	key->plan.parents.size = get_int(list, "size");
	return true;
}

const char *parents_pick(const struct writer *w, const struct foreign_key *key)
{
	const char *hash = values_hash(w, key->name, ROW_NUMBER);

	if (key->plan.parents.divisor > 0)
		return values_digit(w, key->name, key->plan.parents);
	if (key->plan.drawn > 0)
		return task_printf(w->t, "%s %% %" PRId64, hash, key->plan.drawn);
	/* The square gives the first tenth of the parents about a third of the children. */
	return task_printf(w->t, "floor(%" PRId64 " * (%s / %.0f::float8) ^ 2)::bigint",
			   key->plan.parents.size, hash, HASH_RANGE);
}

const char *parents_join(const struct writer *w, const struct foreign_key *key, const char *pick,
			 const char *const *shared)
{
	struct task *t = w->t;
	const ptrdiff_t alias = key - w->table->foreign_keys;

	if (key->plan.list == 0)
		return task_printf(t,
				   "LATERAL (SELECT %" PRId64 " + (%s) %% %" PRId64 ") p%td (key)",
				   key->plan.first, pick, key->plan.parents.size, alias);
	const char *from = task_printf(
		t, "FROM pg_temp.pgsandbox_keys k WHERE k.list = %" PRId64 " AND k.prefix = %s",
		key->plan.list, prefix_of(t, key, shared));
	const char *size = key->plan.any_shared
				   ? task_printf(t, "(SELECT k.size %s AND k.place = 0)", from)
				   : task_decimal(t, key->plan.parents.size);

	return task_printf(
		t,
		"LATERAL (SELECT (SELECT k.key %s AND k.place = (%s) %% %s) OFFSET 0) p%td (key)",
		from, pick, size, alias);
}

const char *parents_value(const struct writer *w, const struct foreign_key *key, size_t part)
{
	return task_printf(w->t, "p%td.key%s::%s", key - w->table->foreign_keys,
			   key->plan.list ? task_printf(w->t, "[%zu]", part + 1) : "",
			   key->columns[part]->type->sql);
}

struct refusal parents_missing(struct task *t, const struct foreign_key *key)
{
	return (struct refusal){ key->name,
				 task_printf(t, "its parent %s has no rows", key->parent->label) };
}
