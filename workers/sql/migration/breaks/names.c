/* Finds the tables and columns whose names are gone. What went with one is part of its finding. */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/breaks/breaks.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/queries.h"

#define PG_TYPE_OID "1247"

enum {
	MAX_NAMED_DEPENDENTS = 8
};

static json_object *add_finding(const struct comparison *cmp, const struct table *old,
				enum finding_code code, const char *message)
{
	return finding_add(cmp->findings, code, old->key, trace_changed_by(cmp, old, "t"), message);
}

void names_add_dependent(const struct breaks *b, json_object *finding, const char *name)
{
	json_object *list = get(finding, "dependents") ? get(finding, "dependents")
						       : put_array(finding, "dependents");
	const size_t count = json_count(list);
	const char *message = get_string(finding, "message");
	const int len = (int)strlen(message) - 1; /* without its full stop */

	push_string(list, name);
	if (count == 0)
		put_string(finding, "message",
			   task_printf(b->t, "%s With it went %s.", message, name));
	else if (count <= MAX_NAMED_DEPENDENTS)
		put_string(finding, "message",
			   task_printf(b->t, "%.*s, %s.", len, message,
				       count < MAX_NAMED_DEPENDENTS ? name : "and more"));
}

json_object *names_schema_finding(struct breaks *b, const char *schema)
{
	const struct baseline *base = b->cmp->base;
	const char *key = schema ? model_key(b->t, NULL, NULL, schema) : "";
	const struct object *was = model_by_key(&base->before, "schema", key);

	if (!was || model_by_key(&base->after, "schema", key))
		return NULL;
	const struct object *now = model_by_id(&base->after, was->id);
	const char *id = task_printf(b->t, "schema:%s", schema);

	if (!get(b->gone, id)) {
		json_object *finding = finding_add(
			b->cmp->findings, F_BREAKS_RUNNING_CODE, NULL,
			trace_statement_naming(b->cmp, schema, "schema"),
			task_printf(b->t, "Schema %s was %s%s. Code that still uses it will fail.",
				    key, now ? "renamed to " : "dropped", now ? now->key : ""));

		put_string(finding, "object", key);
		put(b->gone, id, json_object_get(finding));
	}
	return get(b->gone, id);
}

/* Adds statements that give the view's columns the names that the table's columns had. */
static void add_old_names(struct buf *recipe, const struct table *old, const struct table *same)
{
	for (const struct column *c = old->columns; c < old->columns_end; c++) {
		const struct column *later = table_same_column(same, c);

		if (later && !table_column_named(same, c->name))
			buf_printf(recipe, "\nALTER VIEW %s RENAME %s TO %s;", old->quoted,
				   later->quoted, c->quoted);
	}
}

static bool add_table(const struct breaks *b, const struct table *old, const struct table *same)
{
	const struct comparison *cmp = b->cmp;
	const PGresult *row = same ? pg_query(cmp->t, cmp->base->conn, sql_recipe_view,
					      PG_PARAMS(same->oid, old->quoted))
				   : NULL;
	json_object *finding = add_finding(
		cmp, old, F_BREAKS_RUNNING_CODE,
		task_printf(cmp->t, "%s was %s%s. Code that still uses it will fail.%s", old->key,
			    same ? "renamed to " : "dropped", same ? same->key : "",
			    PQntuples(row) > 0 && !pg_text(row, 0, "recipe")
				    ? " Before Postgres 15, a view in its place would act with its "
				      "owner's rights, past row security."
				    : ""));
	AUTO_BUF struct buf recipe = { 0 };

	put(b->gone, old->oid, json_object_get(finding));
	if (same && PQntuples(row) > 0 && pg_text(row, 0, "recipe")) {
		buf_add_str(&recipe, pg_text(row, 0, "recipe"));
		add_old_names(&recipe, old, same);
		put_string(finding, "saferWay", recipe.data);
	}
	return !same || row;
}

/* Checks that a view which took a renamed table's name keeps its row security and grants. */
static bool check_replacement_view(const struct comparison *cmp, const struct table *old,
				   const struct table *view)
{
	const PGresult *row = pg_query(cmp->t, cmp->base->conn, sql_replacement_view,
				       PG_PARAMS(old->oid, view->oid));

	if (PQntuples(row) == 0)
		return row != NULL;
	if (pg_bool(row, 0, "bypasses"))
		put_string(add_finding(cmp, old, F_ROW_SECURITY_BYPASSED,
				       task_printf(cmp->t,
						   "The view in the place of %s reads it with its "
						   "owner's rights, so the table's policies do not "
						   "hold for those who use the view.",
						   old->key)),
			   "saferWay", pg_text(row, 0, "invoker"));
	if (pg_text(row, 0, "grants"))
		put_string(add_finding(cmp, old, F_BREAKS_RUNNING_CODE,
				       task_printf(cmp->t,
						   "The view in the place of %s lacks the table's "
						   "grants. Code that relies on them will fail.",
						   old->key)),
			   "saferWay",
			   /* The grants would expose rows that the policies hide. */
			   pg_bool(row, 0, "bypasses") ? NULL : pg_text(row, 0, "grants"));
	return true;
}

static const char *column_id(struct task *t, const char *oid, int64_t number)
{
	return task_printf(t, "%s:%" PRId64, oid, number);
}

/* Returns the key in b->gone for a column's type, if that type was dropped; or NULL. */
static const char *dropped_type_id(const struct breaks *b, const struct column *column)
{
	const char *id = task_printf(b->t, PG_TYPE_OID ":%" PRId64, column->type_oid);

	return model_by_id(&b->cmp->base->before, id) && !model_by_id(&b->cmp->base->after, id)
		       ? task_printf(b->t, "type:%" PRId64, column->type_oid)
		       : NULL;
}

/* Returns the finding for the same column of a table that this one inherits from or reads. */
static json_object *find_in_needs(const struct breaks *b, const json_object *needs,
				  const struct column *column)
{
	for (size_t i = 0; i < json_count(needs); i++) {
		const struct table *other =
			tables_find(&b->cmp->base->start, get_string(json_at(needs, i), "relid"));
		const struct column *same = other ? table_column_named(other, column->name) : NULL;
		json_object *finding =
			same ? get(b->gone, column_id(b->t, other->oid, same->number)) : NULL;

		if (finding)
			return finding;
	}
	return NULL;
}

static void add_column(const struct breaks *b, const struct table *old, const json_object *needs,
		       const struct column *column, const struct column *renamed)
{
	const char *type = renamed ? NULL : dropped_type_id(b, column);
	json_object *finding = type ? get(b->gone, type) : NULL;

	if (finding || (finding = find_in_needs(b, needs, column))) {
		names_add_dependent(b, finding, task_printf(b->t, "%s.%s", old->key, column->name));
	} else {
		finding = finding_add(
			b->cmp->findings, F_BREAKS_RUNNING_CODE, old->key,
			trace_column_changed_by(b->cmp, old, 'c', column),
			task_printf(b->t,
				    "Column %s of %s was %s%s. Code that still uses it will fail.",
				    column->name, old->key, renamed ? "renamed to " : "dropped",
				    renamed ? renamed->name : ""));
		put_string(finding, "column", column->name);
	}
	put(b->gone, column_id(b->t, old->oid, column->number), json_object_get(finding));
	if (type)
		put(b->gone, type, json_object_get(finding));
}

static void check_columns(const struct breaks *b, const struct table *old, const json_object *needs)
{
	const struct table *same = tables_find(&b->cmp->now, old->oid),
			   *namesake = tables_find(&b->cmp->now, old->key);

	for (const struct column *column = old->columns; column < old->columns_end; column++) {
		const struct column *later = same ? table_same_column(same, column) : NULL;

		if (column->is_new)
			continue;
		if (!table_column_named(namesake, column->name) || (same == namesake && !later))
			add_column(b, old, needs, column,
				   later && !text_equal(later->name, column->name) ? later : NULL);
	}
}

/* Returns the finding for a dropped table or column that a dropped relation needed, or NULL. */
static json_object *find_cause(const struct breaks *b, const json_object *needs)
{
	for (size_t i = 0; i < json_count(needs); i++) {
		const char *oid = get_string(json_at(needs, i), "relid");
		const struct column column = { .number = get_int(json_at(needs, i), "attnum") };
		const struct table *now = tables_find(&b->cmp->now, oid);
		json_object *finding = now ? NULL : get(b->gone, oid);

		if (!finding && !(now && table_same_column(now, &column)))
			finding = get(b->gone, column_id(b->t, oid, column.number));
		if (finding)
			return finding;
	}
	return NULL;
}

static bool check_table(struct breaks *b, const struct table *old, const json_object *needs)
{
	const struct table *same = tables_find(&b->cmp->now, old->oid),
			   *namesake = tables_find(&b->cmp->now, old->key);

	/* A change that a partition shares with its root is reported for the root. */
	if (old->bookkeeping ||
	    (old->root && (namesake || !tables_find(&b->cmp->now, old->root->key))))
		return true;
	if (namesake) {
		if (same && same != namesake && namesake->kind == 'v' &&
		    !check_replacement_view(b->cmp, old, namesake))
			return false;
		check_columns(b, old, needs);
		return true;
	}
	const struct object *object = breaks_table_object(b, old);
	json_object *cause = names_schema_finding(b, object ? object->schema : NULL);

	if (!cause && (same || !(cause = find_cause(b, needs))))
		return add_table(b, old, same);
	names_add_dependent(b, cause, old->key);
	put(b->gone, old->oid, json_object_get(cause));
	return true;
}

/* Whether a table needs one that has not been checked yet. */
static bool must_wait(const struct tables *tables, const json_object *needs, const bool *done)
{
	for (size_t i = 0; i < json_count(needs); i++) {
		const struct table *other =
			tables_find(tables, get_string(json_at(needs, i), "relid"));

		if (other && !done[other - tables->all])
			return true;
	}
	return false;
}

bool names_find_gone(struct breaks *b)
{
	const struct tables *tables = &b->cmp->base->start;
	const json_object *all_needs = pg_json(b->t, b->start->interface, 0, "needs");
	bool *done = task_alloc(b->t, (size_t)(tables->end - tables->all) + 1, sizeof(*done));

	/* Each round takes those whose needs are done. Views can form a cycle, which ends the
	 * order. */
	for (bool in_order = true, any_left = true; any_left;) {
		bool progress = false;

		any_left = false;
		for (const struct table *old = tables->all; old < tables->end; old++) {
			const json_object *needs = get(all_needs, old->oid);

			if (done[old - tables->all])
				continue;
			if (in_order && must_wait(tables, needs, done)) {
				any_left = true;
				continue;
			}
			if (!check_table(b, old, needs))
				return false;
			progress = done[old - tables->all] = true;
		}
		in_order = progress;
	}
	return true;
}
