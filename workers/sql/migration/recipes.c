/* saferWay: SQL that has the same effect, without long work under a lock that blocks writes. */
#include <inttypes.h>
#include <string.h>

#include "ipc/text.h"
#include "workers/sql/migration/witness.h"
#include "workers/sql/queries.h"

#define LOCK_TIMEOUT "SET lock_timeout = '5s';"

static bool add_step(const struct survey *s, struct buf *steps, const char *sql, const char *first,
		     const char *second)
{
	const PGresult *rows = pg_query(s->t, s->w->conn, sql, PG_PARAMS(first, second));

	if (PQntuples(rows) > 0 && !PQgetisnull(rows, 0, 0))
		buf_join(steps, "\n", PQgetvalue(rows, 0, 0));
	return rows != NULL;
}

static bool changes_part(const json_object *changes, const char *table, const char *part)
{
	for (size_t i = 0; i < json_count(changes); i++)
		if (text_equal(get_string(json_at(changes, i), "table"), table) &&
		    text_starts(get_string(json_at(changes, i), "part"), part))
			return true;
	return false;
}

/* A command can forge its log, so a part's number is checked before the server sees it. */
static bool add_for_change(const struct survey *s, const json_object *finding,
			   const json_object *change, struct buf *steps)
{
	const char *table = get_string(change, "table"), *part = get_string(change, "part");
	const bool existed = get(change, "was") != NULL;
	const struct table *old = tables_find(&s->w->start, table);
	const bool own = old && text_equal(old->key, get_string(finding, "table"));
	int64_t id = 0;

	if (!old || !part || !part[0] || !text_to_int(part + 1, &id) || id <= 0 ||
	    id > (part[0] == 'i' || part[0] == 'k' ? UINT32_MAX : INT16_MAX))
		return true;
	const char *number = task_printf(s->t, "%" PRId64, id);

	if (finding_is(finding, F_TABLE_REWRITE) && own && part[0] == 'y')
		return add_step(s, steps, existed ? sql_recipe_new_type : sql_recipe_new_column,
				table, number);
	if (finding_is(finding, F_BLOCKING_INDEX_BUILD) && own && part[0] == 'i')
		return add_step(s, steps, sql_recipe_index, number, existed ? "t" : "f");
	if (finding_is(finding, F_BLOCKING_SCAN) && part[0] == 'k')
		return add_step(s, steps, sql_recipe_constraint, number, existed ? "t" : "f");
	if (finding_is(finding, F_BLOCKING_SCAN) && own && part[0] == 'n')
		return add_step(s, steps, sql_recipe_not_null, table, number);
	return true;
}

static const char *statement_text(const struct survey *s, int64_t index)
{
	const json_object *statements = get(s->trace, "statements");

	for (size_t i = 0; i < json_count(statements); i++) {
		const json_object *statement = json_at(statements, i);

		if (get_int(statement, "index") == index && !get_bool(statement, "sqlTruncated"))
			return get_string(statement, "sql");
	}
	return NULL;
}

/* The work itself needs no such lock: an earlier statement took it. */
static const char *after_commit(const struct survey *s, const json_object *finding)
{
	const char *sql = statement_text(s, get_int(finding, "statementIndex"));

	return sql ? task_printf(s->t,
				 "COMMIT; -- releases the lock from statement %" PRId64 "\n%s%s;",
				 get_int(finding, "heldSince"), sql, strstr(sql, "--") ? "\n" : "")
		   : NULL;
}

static bool add_recipe(const struct survey *s, json_object *finding)
{
	const json_object *changes = get(finding, "changes");
	const struct table *old = tables_find(&s->w->start, get_string(finding, "table"));
	const bool alters_columns = old && changes_part(changes, old->oid, "y");
	AUTO_BUF struct buf steps = { 0 };

	for (size_t i = 0; i < json_count(changes); i++)
		if (!add_for_change(s, finding, json_at(changes, i), &steps))
			return false;
	if (finding_is(finding, F_MISSING_LOCK_TIMEOUT))
		put_string(finding, "saferWay", LOCK_TIMEOUT);
	else if (steps.len > 0)
		put_string(finding, "saferWay",
			   task_printf(s->t, "%s%s",
				       text_starts(steps.data, "COMMIT") ? ""
				       : alters_columns && !finding_is(finding, F_TABLE_REWRITE)
					       ? "-- Change the columns alone first. Then, outside "
						 "a transaction:\n"
					       : "-- Outside a transaction:\n",
				       steps.data));
	else if (finding_is(finding, F_BLOCKING_SCAN) && json_count(changes) == 0 &&
		 get_int(finding, "heldSince") > 0)
		put_string(finding, "saferWay", after_commit(s, finding));
	json_object_object_del(finding, "changes");
	json_object_object_del(finding, "heldSince");
	return true;
}

bool recipes_add(struct survey *s)
{
	for (size_t i = 0; i < json_count(s->findings); i++)
		if (!add_recipe(s, json_at(s->findings, i)))
			return false;
	return true;
}
