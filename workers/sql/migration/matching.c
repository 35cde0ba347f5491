#include "workers/sql/migration/matching.h"

#include <stdlib.h>

#include "workers/sql/session/type_oids.h"

bool matching_keeps_key(const struct table_change *change)
{
	int64_t further = 0;

	for (const struct column *c = change->now->columns; c < change->now->columns_end; c++)
		further += c->in_key;
	for (const struct column *c = change->old->columns; c < change->old->columns_end; c++) {
		const struct column *later = c->in_key ? successor_of(change, c) : NULL;

		further -= later && later->in_key;
		if (c->in_key && !(later && later->in_key))
			return false;
	}
	return further == 0;
}

static bool is_exact_number(const struct column *column)
{
	return column->type_oid == OID_INT2 || column->type_oid == OID_INT4 ||
	       column->type_oid == OID_INT8 || column->type_oid == OID_NUMERIC;
}

bool matching_is_direct(const struct column *column, const struct column *later)
{
	return (column->type_oid == later->type_oid && rows_keep_type(column)) ||
	       (is_exact_number(column) && is_exact_number(later));
}

static const char *compare(const struct table_change *change, const struct column *column,
			   const char *sign, const struct column *later)
{
	struct task *t = change->cmp->t;

	return matching_is_direct(column, later)
		       ? task_printf(t, "%s %s t.%s", rows_value(t, change->old, column), sign,
				     later->quoted)
		       : task_printf(t, "%s %s t.%s::text COLLATE \"C\"",
				     rows_cell(t, change->old, column), sign, later->quoted);
}

const char *matching_differs(const struct table_change *change, const struct column *column,
			     const struct column *later)
{
	return later ? compare(change, column, "IS DISTINCT FROM", later) : "true";
}

const char *matching_join(const struct table_change *change)
{
	struct task *t = change->cmp->t;
	AUTO_BUF struct buf on = { 0 };

	if (!matching_keeps_key(change))
		return NULL;
	for (const struct column *c = change->old->columns; c < change->old->columns_end; c++) {
		if (c->in_key && was_replaced(change, c))
			return NULL;
		if (c->in_key)
			buf_join(&on, " AND ", compare(change, c, "=", successor_of(change, c)));
	}
	return on.len > 0 ? task_printf(t, "%s JOIN %s t ON %s", rows_saved_from(t, change->old),
					rows_from(t, change->now), on.data)
			  : NULL;
}

const int64_t *matching_count(const struct table_change *change, const json_object *conditions)
{
	struct task *t = change->cmp->t;
	const char *join = matching_join(change);
	const size_t count = json_count(conditions);
	AUTO_BUF struct buf list = { 0 };

	if (!join)
		return NULL;
	for (size_t i = 0; i < count; i++)
		buf_printf(&list, "count(*) FILTER (WHERE %s), ", json_string_at(conditions, i));
	/* In batches that fit the processor's cache, the join takes half the time. */
	const PGresult *row =
		rows_query(change->cmp, change->now,
			   task_printf(t, "SET LOCAL work_mem = '1MB'; SELECT %scount(*) FROM %s",
				       buf_str(&list), join));

	if (!row)
		return NULL;
	int64_t *counts = task_alloc(t, count + 1, sizeof(*counts));

	for (size_t i = 0; i <= count; i++)
		counts[i] = strtoll(PQgetvalue(row, 0, (int)i), NULL, 10);
	counts[count] = change->old->rows - counts[count];
	return counts;
}
