/*
 * Compares what an application can rely on, before and after. Each changed_*.sql query gives a row
 * for each finding, with `message`, and with any of these columns:
 *
 *   relid, column, object   the baseline's table, its column, and the name of any other object
 *   part                    of the table, in the trace; it tells which statement made the change
 *   name, word              failing that, what the statement to blame will mention
 *   recipe                  the saferWay
 *   schema, needs           if that schema or one of those tables is gone, it is the cause
 *   columns                 of the table; it is no finding if production lacks one
 *   view                    a view, which counts unless it has taken a table's place
 *   calls, insert, count    SQL whose outcome decides whether this is a finding
 *   broken_if               the condition of `count`
 *   if_it_had_nulls         a column, whose saved rows decide that
 */
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/breaks/trial.h"
#include "workers/sql/migration/rows.h"

static const struct subject {
	const char *name; /* a column of interface.sql */
	const char *sql;
	enum finding_code code;
	const char *key; /* where its objects belong to no table: the member that is their `name` */
} subjects[] = {
	{ "columns", sql_changed_columns, F_BREAKS_RUNNING_CODE },
	{ "types", sql_changed_types, F_BREAKS_RUNNING_CODE, "typname" },
	{ "routines", sql_changed_routines, F_BREAKS_RUNNING_CODE, "proname" },
	{ "names", sql_changed_names, F_BREAKS_RUNNING_CODE, "bare" },
	{ "keys", sql_changed_keys, F_BREAKS_RUNNING_CODE },
	{ "checks", sql_changed_checks, F_BREAKS_RUNNING_CODE },
	{ "row_security", sql_changed_row_security, F_ACCESS_CHANGED },
	{ "bypasses", sql_changed_bypasses, F_ACCESS_CHANGED },
	{ "grants", sql_changed_grants, F_ACCESS_CHANGED },
	{ "routines", sql_changed_routine_grants, F_ACCESS_CHANGED },
};

/* A row of such a query. */
struct change {
	struct breaks *b;
	const PGresult *rows;
	int row;
	const struct table *old; /* or NULL */
	/* If rows decide: how many, and the query that counts them. */
	int64_t count;
	const char *count_sql;
};

static const char *field(const struct change *c, const char *column)
{
	return PQfnumber(c->rows, column) < 0 ? NULL : pg_text(c->rows, c->row, column);
}

static const json_object *list(const struct change *c, const char *column)
{
	return field(c, column) ? pg_json(c->b->t, c->rows, c->row, column) : NULL;
}

/* Returns the table that a client now finds in place of `old`, or NULL. */
static const struct table *successor(const struct breaks *b, const struct table *old)
{
	const struct table *namesake = tables_find(&b->cmp->now, old->key);

	return namesake && namesake->kind != 'v' ? namesake : tables_find(&b->cmp->now, old->oid);
}

static const char *list_pairs(const struct breaks *b)
{
	const struct tables *tables = &b->cmp->base->start;
	json_object *pairs = task_object(b->t);

	for (const struct table *old = tables->all; old < tables->end; old++)
		if (!old->bookkeeping && successor(b, old))
			put_string(pairs, old->oid, successor(b, old)->oid);
	return json_text(pairs);
}

static bool a_call_fails(const struct change *c)
{
	const json_object *calls = list(c, "calls");
	bool fails = false;

	for (size_t i = 0; i < json_count(calls) && !fails; i++)
		fails = trial_state(pg_own(c->b->t, PQprepare(c->b->cmp->base->conn, "",
							      json_string_at(calls, i), 0, NULL)));
	return fails;
}

/* Whether a trigger gives a required column its value. */
static bool is_filled(const struct change *c)
{
	struct trial trial = { c->b->t, c->b->cmp->session };

	if (!trial_begin(&trial))
		return false;
	const PGresult *result =
		trial_find_outlet(&trial) ? NULL : trial_write(&trial, field(c, "insert"));
	const char *state = trial_state(result);

	if (!trial_end(&trial))
		return false;
	if (text_equal(state, "23502") && !PQresultErrorField(result, PG_DIAG_CONTEXT) &&
	    text_equal(PQresultErrorField(result, PG_DIAG_COLUMN_NAME), field(c, "column")))
		return false;
	/* Unique keys are checked after NOT NULL. Any other error leaves the question open. */
	return (result && !state) || text_equal(state, "23505") ||
	       pg_bool(c->rows, c->row, "trigger_names_it");
}

static bool had_nulls(struct change *c)
{
	const struct column *column =
		c->old ? table_column_named(c->old, field(c, "if_it_had_nulls")) : NULL;

	/* Running code leaves out a column that it does not know. */
	if (!column || column->is_new)
		return column != NULL;
	c->count = breaks_count_saved(c->b, c->old, column->name, " IS NULL");
	c->count_sql = task_printf(c->b->t, "SELECT count(*) FROM %s WHERE %s IS NULL",
				   c->old->quoted, column->quoted);
	return c->count > 0;
}

static bool rows_break_it(struct change *c)
{
	struct comparison *cmp = c->b->cmp;

	if (!c->old)
		return false;
	c->count = rows_count_where(cmp, successor(c->b, c->old), field(c, "broken_if"));
	c->count_sql = field(c, "count");
	trace_note_read(cmp, c->old);
	if (c->count < 0)
		rows_report_unknown(cmp, c->old);
	return c->count > 0;
}

static bool replaces_table(const struct change *c)
{
	const struct table *view = tables_find(&c->b->cmp->now, field(c, "view"));

	return view && c->old && text_equal(view->key, c->old->key);
}

static bool needs_new_column(const struct change *c)
{
	const json_object *names = list(c, "columns");

	for (const struct column *k = c->old->columns; names && k < c->old->columns_end; k++)
		if (k->is_new && json_has_string(names, k->name))
			return true;
	return false;
}

static bool is_finding(struct change *c)
{
	if (c->old && (c->old->bookkeeping || needs_new_column(c)))
		return false;
	return (!field(c, "view") || !replaces_table(c)) &&
	       (!field(c, "calls") || a_call_fails(c)) &&
	       (!field(c, "if_it_had_nulls") || had_nulls(c)) &&
	       (!field(c, "count") || rows_break_it(c)) && (!field(c, "insert") || !is_filled(c));
}

static json_object *find_cause(const struct change *c)
{
	const json_object *needs = list(c, "needs");

	for (size_t i = 0; i < json_count(needs); i++)
		if (!tables_find(&c->b->cmp->now, json_string_at(needs, i)) &&
		    get(c->b->gone, json_string_at(needs, i)))
			return get(c->b->gone, json_string_at(needs, i));
	return names_schema_finding(c->b, field(c, "schema"));
}

static void report(const struct change *c, enum finding_code code)
{
	json_object *finding = find_cause(c);

	if (finding) {
		names_add_dependent(c->b, finding, field(c, "object"));
		return;
	}
	const int64_t statement = c->old && field(c, "part")
					  ? trace_changed_by(c->b->cmp, c->old, field(c, "part"))
					  : 0;

	finding = finding_add(
		c->b->cmp->findings, code, c->old ? c->old->key : NULL,
		statement ? statement
			  : trace_statement_naming(c->b->cmp, field(c, "name"), field(c, "word")),
		field(c, "message"));
	put_string(finding, "saferWay", field(c, "recipe"));
	if (field(c, "column"))
		put_string(finding, "column", field(c, "column"));
	if (field(c, "object"))
		put_string(finding, "object", field(c, "object"));
	if (c->count_sql) {
		put_int(finding, "count", c->count);
		put_string(finding, "countSql", c->count_sql);
	}
}

static const char *object_id(struct task *t, const struct subject *subject, const char *name)
{
	return task_printf(t, "%s %s", subject->name, name ? name : "");
}

static json_object *list_objects(const struct breaks *b, const struct subject *subject,
				 const PGresult *interface)
{
	const json_object *all = pg_text(interface, 0, subject->name)
					 ? pg_json(b->t, interface, 0, subject->name)
					 : NULL;
	json_object *ids = task_object(b->t);

	for (size_t i = 0; i < json_count(all); i++)
		put_bool(ids, object_id(b->t, subject, get_string(json_at(all, i), subject->key)),
			 true);
	return ids;
}

/* Notes, for a branch's next file, the names that no object had before this one. */
static void note_new_objects(const struct breaks *b, const struct subject *subject,
			     json_object *new_objects)
{
	const json_object *before = list_objects(b, subject, b->start->interface),
			  *after = list_objects(b, subject, b->interface);

	json_object_object_foreach(after, id, value) {
		if (value && !get(before, id))
			put_bool(new_objects, id, true);
	}
}

static bool compare_subject(struct breaks *b, const struct subject *subject, const char *pairs)
{
	const char *was = pg_text(b->start->interface, 0, subject->name),
		   *now = pg_text(b->interface, 0, subject->name);

	if (was == now || text_equal(was, now))
		return true;
	if (subject->key)
		note_new_objects(b, subject, get(get(b->t->result, "newTables"), ""));
	const PGresult *rows =
		breaks_query_values(b, task_printf(b->t, "%s%s", sql_changed_begin, subject->sql),
				    PG_PARAMS(was ? was : "[]", now ? now : "[]", pairs));

	for (int row = 0; row < PQntuples(rows) && b->t->error.code == E_NONE; row++) {
		struct change c = { b, rows, row };

		c.old = tables_find(&b->cmp->base->start, field(&c, "relid"));
		if (subject->key &&
		    get(b->cmp->base->new_objects, object_id(b->t, subject, field(&c, "name"))))
			continue;
		if (is_finding(&c))
			report(&c, subject->code);
	}
	return b->t->error.code == E_NONE;
}

bool interface_compare(struct breaks *b)
{
	const char *pairs = list_pairs(b);

	put_all(put_object(get(b->t->result, "newTables"), ""), b->cmp->base->new_objects);
	for (size_t i = 0; i < COUNT_OF(subjects); i++)
		if (!compare_subject(b, &subjects[i], pairs))
			return false;
	return true;
}
