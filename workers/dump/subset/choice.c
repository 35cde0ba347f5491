#include "workers/dump/subset/choice.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/subset/condition.h"
#include "workers/dump/subset/queries.h"
#include "workers/pg/reach.h"

enum {
	/* The server stops a condition after the admin worker has given up, which knows why. */
	TIMEOUT_GRACE_MS = 1000
};

/* Takes the settings under which run_sql would read the caller's names and constants. */
static bool enter(struct task *t, const struct chooser *chooser)
{
	const int64_t left_ms = (int64_t)ms_until(chooser->deadline_ms) + TIMEOUT_GRACE_MS;

	return pg_command(t, chooser->rows->conn, "SAVEPOINT pgsandbox_choice") &&
	       pg_query(t, chooser->rows->conn, sql_subset_limit,
			PG_PARAMS(chooser->search_path, task_decimal(t, left_ms)));
}

/* Undoes those settings, and any that the caller's SQL has made. */
static bool leave(struct task *t, const struct chooser *chooser)
{
	return pg_command(t, chooser->rows->conn,
			  "ROLLBACK TO pgsandbox_choice; RELEASE pgsandbox_choice");
}

static bool check_one_match(struct task *t, const struct rows *rows, const char *name,
			    const PGresult *matches)
{
	struct nearest nearest = { 0 };

	if (PQntuples(matches) == 1)
		return true;
	if (PQntuples(matches) > 1)
		return fail(t, E_INVALID_ARGUMENTS, "it may mean %s or %s",
			    rows_find(rows, (Oid)pg_int(matches, 0, "oid"))->quoted,
			    rows_find(rows, (Oid)pg_int(matches, 1, "oid"))->quoted) ||
		       with_hint(t, "Put the schema before the table's name.");
	for (size_t i = 0; i < rows->table_count; i++)
		text_nearest(&nearest, name,
			     strchr(name, '.') ? rows->tables[i].quoted : rows->tables[i].name);
	return fail(t, E_UNDEFINED_TABLE, "the source has no such table") ||
	       with_hint(t, "Name a table, not a view%s%s.",
			 nearest.name ? "; the nearest is " : "", nearest.name ? nearest.name : "");
}

/* Returns the row of subset_table.sql. Call it between enter() and leave(). */
static const PGresult *find_table(struct task *t, const struct rows *rows, const char *name)
{
	const char *path = guard_pin(t, rows->conn);
	const PGresult *matches =
		path ? pg_query(t, rows->conn, sql_subset_table, PG_PARAMS(name, path, rows->oids))
		     : NULL;

	return matches && check_one_match(t, rows, name, matches) && guard_unpin(t, rows->conn)
		       ? matches
		       : NULL;
}

/* A generated column does not count as kept, since it may be computed from masked ones. */
static bool is_kept(const struct chooser *chooser, const struct choice *choice, const char *name)
{
	for (size_t i = 0; chooser->masked && i < choice->family->count; i++) {
		const struct rows_column *column = rows_column(choice->family->members[i], name);

		if (!column || column->rewrite || column->generated)
			return false;
	}
	return true;
}

/* Returns the ORDER BY of the primary key; or "", if there is none or it would order masked values.
 */
static const char *key_order(struct task *t, const struct chooser *chooser,
			     const struct choice *choice, const json_object *key)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < json_count(key); i++) {
		for (size_t c = 0; c < choice->table->column_count; c++) {
			const struct rows_column *column = &choice->table->columns[c];

			if (column->number != json_object_get_int(json_at(key, i)))
				continue;
			if (!is_kept(chooser, choice, column->name))
				return "";
			buf_join(&list, ", ", column->quoted);
		}
	}
	return list.len > 0 ? task_printf(t, "ORDER BY %s", buf_str(&list)) : "";
}

static bool admit(struct task *t, const struct chooser *chooser, const char *sql)
{
	struct statement statement;

	return split_single(t, sql, true, NULL, &statement) &&
	       (!statement.has_parameter ||
		fail(t, E_INVALID_ARGUMENTS, "where takes no parameters")) &&
	       guard_admit_calls(t, chooser->rows->conn, &statement) &&
	       reach_admit(t, &chooser->guard, &statement, true) &&
	       (!chooser->masked || reach_admit_masked(t, &chooser->guard, &statement));
}

/*
 * On a masked source the condition is also run over a row that has only the kept columns. So a word
 * such as `date` cannot reach a masked column of that name.
 */
static bool plan_where(struct task *t, const struct chooser *chooser, const char *where,
		       struct choice *choice)
{
	const struct rows_table *table = choice->table;
	json_object *kept = task_array(t);
	AUTO_BUF struct buf columns = { 0 };

	for (size_t i = 0; chooser->masked && i < table->column_count; i++) {
		if (!is_kept(chooser, choice, table->columns[i].name))
			continue;
		push_string(kept, table->columns[i].name);
		buf_printf(&columns, ", %s", table->columns[i].quoted);
	}
	if (!condition_check(t, where) ||
	    (chooser->masked && !(where = condition_over_kept(t, where, table->name, kept))))
		return false;
	/* A subquery needs an alias, and the condition may use the table's name. */
	const char *from = choice->family->from == table->quoted
				   ? table->quoted
				   : task_printf(t, "%s AS %s", choice->family->from,
						 pg_name(t, chooser->rows->conn, table->name));
	const char *plain =
		task_printf(t, "SELECT tableoid, ctid FROM %s WHERE (\n%s\n)", from, where);

	choice->has_where = true;
	choice->sql =
		chooser->masked
			? task_printf(
				  t,
				  "SELECT tableoid, ctid FROM (SELECT tableoid, ctid%s FROM %s) "
				  "AS pgsandbox_kept WHERE (%s)",
				  buf_str(&columns), from, where)
			: plain;
	return admit(t, chooser, plain);
}

/*
 * Unlike TABLESAMPLE, this gives an exact count, and so some rows of a small table too. Counting
 * stops once the share is past the limit on a subset.
 */
static void plan_percent(struct task *t, const char *all, const char *percent,
			 struct choice *choice)
{
	choice->count_sql = task_printf(
		t,
		"SELECT ceil(count(*) * 0.01 * %s)::int8 AS count "
		"FROM (SELECT %s LIMIT ceil(%d * 100.0 / GREATEST(%s, 1e-6))) AS counted",
		percent, all, SUBSET_MAX_ROWS + 1, percent);
	choice->sql = task_printf(
		t,
		"SELECT tableoid, ctid %s ORDER BY hashtidextended(ctid, tableoid::int8) LIMIT $1",
		all);
}

static bool plan(struct task *t, const struct chooser *chooser, const struct subset_choice *input,
		 struct choice *choice)
{
	const PGresult *found = find_table(t, chooser->rows, input->table);

	if (!found)
		return false;
	choice->table = rows_find(chooser->rows, (Oid)pg_int(found, 0, "oid"));
	choice->family = &chooser->families[choice->table - chooser->rows->tables];
	if (choice->table->excluded)
		return fail(t, E_INVALID_ARGUMENTS,
			    "its rows are left out, by excludeTableData or as it is unlogged on a "
			    "standby");
	/* Which partition holds a row can tell of a masked value. */
	if (chooser->masked && choice->table->root != choice->table)
		return fail(t, E_SOURCE_MASKED,
			    "on a masked source, a partition cannot be named") ||
		       with_hint(t, "Name %s, with where.", choice->table->root->quoted);
	if (input->where)
		return plan_where(t, chooser, input->where, choice);
	const char *all = task_printf(t, "FROM %s AS named", choice->family->from);

	if (input->percent)
		plan_percent(t, all, input->percent, choice);
	else
		choice->sql =
			task_printf(t, "SELECT tableoid, ctid %s %s LIMIT %" PRId64, all,
				    key_order(t, chooser, choice, pg_json(t, found, 0, "key")),
				    input->limit.value);
	return true;
}

bool choice_plan(struct task *t, const struct chooser *chooser, const struct subset_choice *input,
		 struct choice *choice)
{
	if (enter(t, chooser) && plan(t, chooser, input, choice))
		return leave(t, chooser);
	task_add_context(t, "subset of \"%.130s\"", text_shown_name(input->table));
	return false;
}

static bool run(struct task *t, const struct chooser *chooser, const struct choice *choice,
		struct walk *w)
{
	PGconn *conn = chooser->rows->conn;

	if (choice->has_where)
		return enter(t, chooser) && walk_add(t, w, choice->sql, PG_NO_PARAMS) &&
		       guard_verify_readonly(t, conn) && leave(t, chooser);
	if (!choice->count_sql)
		return walk_add(t, w, choice->sql, PG_NO_PARAMS);
	const PGresult *row = pg_query(t, conn, choice->count_sql, PG_NO_PARAMS);

	return row && walk_check_size(t, (size_t)pg_int(row, 0, "count")) &&
	       walk_add(t, w, choice->sql, PG_PARAMS(pg_text(row, 0, "count")));
}

bool choice_run(struct task *t, const struct chooser *chooser, const struct choice *choice,
		struct walk *w)
{
	if (run(t, chooser, choice, w) && walk_unlock(t, w))
		return true;
	task_add_context(t, "subset of %s", choice->table->quoted);
	return false;
}
