/* saferWay: SQL that has the same effect, without long work under a lock that blocks writes. */
#include <inttypes.h>
#include <string.h>

#include "ipc/text.h"
#include "workers/pg/split.h"
#include "workers/sql/migration/witness.h"
#include "workers/sql/queries.h"

#define LOCK_TIMEOUT "SET lock_timeout = '5s';"

static bool add_rows(struct buf *steps, const PGresult *rows)
{
	if (PQntuples(rows) > 0 && !PQgetisnull(rows, 0, 0))
		buf_join(steps, "\n", PQgetvalue(rows, 0, 0));
	return rows != NULL;
}

static bool add_step(const struct survey *s, struct buf *steps, const char *sql, const char *first,
		     const char *second)
{
	return add_rows(steps, pg_query(s->t, s->w->conn, sql, PG_PARAMS(first, second)));
}

static bool changes_part(const json_object *changes, const char *table, const char *part, bool gone)
{
	for (size_t i = 0; i < json_count(changes); i++)
		if (text_equal(get_string(json_at(changes, i), "table"), table) &&
		    get_bool(json_at(changes, i), "gone") == gone &&
		    text_starts(get_string(json_at(changes, i), "part"), part))
			return true;
	return false;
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

static bool may_have_using(const char *sql)
{
	struct splitter splitter = split_begin(sql ? sql : "", sql ? strlen(sql) : 0);
	struct statement statement;

	return split_next(&splitter, true, &statement) != SPLIT_STATEMENT ||
	       !statement_begins(&statement, "alter") ||
	       statement_mentions(&statement, "using") > 0;
}

static bool add_new_type(const struct survey *s, const json_object *finding, struct buf *steps,
			 const char *table, const char *number)
{
	const bool converts = may_have_using(statement_text(s, get_int(finding, "statementIndex")));

	return add_rows(steps, pg_query(s->t, s->w->conn, sql_recipe_new_type,
					PG_PARAMS(table, number, converts ? "t" : "f")));
}

static bool add_new_column(const struct survey *s, struct buf *steps, const char *table,
			   const char *number)
{
	const size_t before = steps->len;

	return add_step(s, steps, sql_recipe_new_column, table, number) &&
	       (steps->len == before || add_step(s, steps, sql_recipe_not_null, table, number));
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
		return existed ? add_new_type(s, finding, steps, table, number)
			       : add_new_column(s, steps, table, number);
	const bool builds = finding_is(finding, F_BLOCKING_INDEX_BUILD) && own;
	/* A statement that builds an index may scan too, as a primary key does for NOT NULL. */
	const bool scans = finding_is(finding, F_BLOCKING_SCAN) || builds;

	if (builds && part[0] == 'i')
		return add_step(s, steps, sql_recipe_index, number, existed ? "t" : "f");
	if (scans && part[0] == 'k')
		return add_step(s, steps, sql_recipe_constraint, number, existed ? "t" : "f");
	if (scans && own && part[0] == 'n')
		return add_step(s, steps, sql_recipe_not_null, table, number);
	return true;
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

/* What must be done before the steps. Postgres gives a rebuilt index or check its old name. */
static const char *lead_in(const struct survey *s, const json_object *finding)
{
	const json_object *changes = get(finding, "changes");
	const struct table *old = tables_find(&s->w->start, get_string(finding, "table"));

	if (!old || finding_is(finding, F_TABLE_REWRITE))
		return "-- Outside a transaction:\n";
	if (changes_part(changes, old->oid, "i", true) ||
	    changes_part(changes, old->oid, "k", true))
		return "-- Drop the index or constraint that this replaces, and make any other "
		       "change.\n"
		       "-- Then, outside a transaction:\n";
	return changes_part(changes, old->oid, "y", false)
		       ? "-- Change the columns alone first. Then, outside a transaction:\n"
		       : "-- Outside a transaction:\n";
}

static bool add_recipe(const struct survey *s, json_object *finding)
{
	const json_object *changes = get(finding, "changes");
	AUTO_BUF struct buf steps = { 0 };

	for (size_t i = 0; i < json_count(changes); i++)
		if (!add_for_change(s, finding, json_at(changes, i), &steps))
			return false;
	if (finding_is(finding, F_MISSING_LOCK_TIMEOUT))
		put_string(finding, "saferWay", LOCK_TIMEOUT);
	else if (steps.len > 0)
		put_string(finding, "saferWay",
			   task_printf(s->t, "%s%s",
				       text_starts(steps.data, "COMMIT") ? "" : lead_in(s, finding),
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
