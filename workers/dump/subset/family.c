#include "workers/dump/subset/family.h"

#include "workers/dump/subset/queries.h"

const char *family_list(struct task *t, const struct family *family)
{
	AUTO_BUF struct buf sql = { 0 };

	for (size_t i = 0; i < family->count; i++) {
		buf_join(&sql, " UNION ALL ", "SELECT tableoid, ctid");
		for (size_t c = 0; c < family->head->column_count; c++)
			buf_join(&sql, ", ", family->head->columns[c].quoted);
		buf_printf(&sql, " FROM ONLY %s", family->members[i]->quoted);
	}
	return family->count > 0 ? task_printf(t, "(%s)", buf_str(&sql)) : NULL;
}

const struct family *family_read_all(struct task *t, const struct rows *rows)
{
	const PGresult *found = pg_query(t, rows->conn, sql_subset_families, PG_NO_PARAMS);
	struct family *families = task_alloc(t, rows->table_count + 1, sizeof(*families));
	const struct rows_table **next =
		task_alloc(t, (size_t)PQntuples(found) + 1, sizeof(const struct rows_table *));

	for (int first = 0, end = 0; first < PQntuples(found); first = end) {
		const int64_t oid = pg_int(found, first, "head");
		const struct rows_table *head = rows_find(rows, (Oid)oid);
		struct family family = { head, next };

		for (; end < PQntuples(found) && pg_int(found, end, "head") == oid; end++) {
			const struct rows_table *member =
				rows_find(rows, (Oid)pg_int(found, end, "member"));

			if (member && !member->excluded)
				family.members[family.count++] = member;
		}
		if (!head)
			continue;
		/* A query on the head would read a foreign member from its server. */
		family.from = family.count == (size_t)(end - first) ? head->quoted
								    : family_list(t, &family);
		families[head - rows->tables] = family;
		next += family.count;
	}
	return found ? families : NULL;
}

struct family family_without_heirs(struct task *t, const struct family *family)
{
	const struct rows_table *head = family->head;

	if (head->partitioned)
		return *family;
	for (size_t i = 0; i < family->count; i++)
		if (family->members[i] == head)
			return (struct family){ head, &family->members[i], 1,
						task_printf(t, "ONLY %s", head->quoted) };
	return (struct family){ head };
}
