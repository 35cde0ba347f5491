#include "workers/sql/production/count_query.h"

#include "ipc/base/text.h"

/* Returns the table, with its columns named and converted as the condition's SQL expects them. */
static const char *row_source(struct task *t, PGconn *conn, const struct condition *c,
			      const char *table)
{
	AUTO_BUF struct buf list = { 0 };
	bool differs = false;

	for (size_t i = 0; i < json_count(c->columns.items); i++) {
		const char *name = json_string_at(c->columns.items, i),
			   *alias = json_string_at(c->aliases.items, i),
			   *value = json_string_at(c->values.items, i);
		const bool same = text_blank(value) && (!alias || text_equal(alias, name));

		buf_join(&list, ", ", text_blank(value) ? pg_name(t, conn, name) : value);
		if (!same)
			buf_printf(&list, " AS %s", pg_name(t, conn, alias ? alias : name));
		differs |= !same;
	}
	return differs ? task_printf(t, "(SELECT %s FROM %s) t", list.data, table)
		       : task_printf(t, "%s t", table);
}

static const char *has_no_parent(struct task *t, PGconn *conn, const struct condition *c,
				 const char *parent)
{
	AUTO_BUF struct buf same = { 0 };

	for (size_t i = 0; i < json_count(c->parent_columns.items); i++) {
		const char *key = json_string_at(c->keys.items, i);

		buf_join(&same, " AND ",
			 task_printf(t, "p.%s = t.%s",
				     pg_name(t, conn, json_string_at(c->parent_columns.items, i)),
				     key ? key : ""));
	}
	return task_printf(t, " %s NOT EXISTS (SELECT FROM %s p WHERE %s)",
			   c->where ? "AND" : "WHERE", parent, buf_str(&same));
}

const char *count_query(struct task *t, PGconn *conn, const struct condition *c, const char *table,
			const char *parent)
{
	const char *rows = task_printf(t, "%s%s%s", row_source(t, conn, c, table),
				       c->where ? " WHERE " : "", c->where ? c->where : "");
	AUTO_BUF struct buf keys = { 0 };

	for (size_t i = 0; i < json_count(c->keys.items); i++)
		buf_join(&keys, ", ", json_string_at(c->keys.items, i));
	if (text_equal(c->kind, "duplicates"))
		return task_printf(t,
				   "SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM %s "
				   "GROUP BY %s HAVING count(*) > 1) duplicates",
				   rows, buf_str(&keys));
	if (text_equal(c->kind, "errors"))
		return task_printf(t, "SELECT 0 * count(%s) FROM %s /* fails if a row offends */",
				   buf_str(&keys), rows);
	return task_printf(t, "SELECT count(*) FROM %s%s", rows,
			   text_equal(c->kind, "orphans") ? has_no_parent(t, conn, c, parent) : "");
}
