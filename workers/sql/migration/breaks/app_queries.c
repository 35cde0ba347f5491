/*
 * Prepares the application's own queries, and never runs them. Each is {sql, path, calls, rows}; if
 * it prepares before the migration, it gains its result's `columns`, and `plans`.
 */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/query_shape.h"
#include "ipc/sql/token.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/breaks/trial.h"

static const char *sql_of(struct task *t, const json_object *query, const char *lead)
{
	AUTO_BUF struct buf sql = { 0 };

	buf_add_str(&sql, lead);
	query_shape_to_sql(&sql, get_string(query, "sql") ? get_string(query, "sql") : "");
	return task_printf(t, "%s\n" PG_OWN_MARK, buf_str(&sql));
}

/* Returns the description of the query's result or its error, as trial_undo() does. */
static const PGresult *describe(struct trial *trial, const json_object *query)
{
	PGconn *conn = trial->session->conn;

	if (!trial_set_path(trial, get_string(query, "path")))
		return NULL;
	PGresult *result = PQprepare(conn, "", sql_of(trial->t, query, ""), 0, NULL);

	if (PQresultStatus(result) == PGRES_COMMAND_OK) {
		PQclear(result);
		result = PQdescribePrepared(conn, "");
	}
	return trial_undo(trial, result);
}

/* Only the planner looks for the unique index that ON CONFLICT needs. */
static const PGresult *plan(struct trial *trial, const json_object *query)
{
	return trial_set_path(trial, get_string(query, "path"))
		       ? trial_undo(trial,
				    PQexecParams(trial->session->conn,
						 sql_of(trial->t, query, "EXPLAIN (ANALYZE off) "),
						 0, NULL, NULL, NULL, NULL, 0))
		       : NULL;
}

/* Returns the names of all types, by OID. */
static const json_object *read_types(struct trial *trial)
{
	const PGresult *row = trial_query(trial, sql_type_names, PG_NO_PARAMS);

	return row ? pg_json(trial->t, row, 0, "types") : NULL;
}

static json_object *columns_of(struct task *t, const PGresult *result, const json_object *types)
{
	json_object *columns = task_array(t);

	for (int i = 0; i < PQnfields(result); i++) {
		json_object *column = push_object(columns);

		put_string(column, "name", PQfname(result, i));
		put_int(column, "oid", PQftype(result, i));
		put_string(column, "type", get_string(types, task_decimal(t, PQftype(result, i))));
	}
	return columns;
}

static bool try_before(struct trial *trial, json_object *query, const json_object *types)
{
	const PGresult *result = describe(trial, query);

	if (!result || trial_state(result))
		return result != NULL;
	put(query, "columns", json_object_get(columns_of(trial->t, result, types)));
	if (!pg_mentions(get_string(query, "sql"), "conflict", strcasestr))
		return true;
	result = plan(trial, query);
	put_bool(query, "plans", !trial_state(result));
	return result != NULL;
}

bool queries_try_before(struct trial *trial, json_object *outcomes)
{
	const json_object *queries = get(outcomes, "queries");
	const json_object *types = json_count(queries) > 0 ? read_types(trial) : NULL;
	int64_t tried = 0;

	for (size_t i = 0; types && i < json_count(queries); i++) {
		if (get_string(json_at(queries, i), "sql") &&
		    !try_before(trial, json_at(queries, i), types))
			return false;
		tried += get(json_at(queries, i), "columns") != NULL;
	}
	put_int(trial->t->result, "triedQueries", tried);
	return trial->t->error.code == E_NONE;
}

static bool is_string_type(const char *name)
{
	return text_equal(name, "text") || text_equal(name, "character varying");
}

/* An enum that was made anew keeps its name, and one that was renamed its OID. */
static bool is_same_type(const json_object *was, const json_object *now)
{
	const char *a = get_string(was, "type"), *b = get_string(now, "type");

	return get_int(was, "oid") == get_int(now, "oid") || text_equal(a, b) ||
	       (is_string_type(a) && is_string_type(b));
}

/* Says how a result has changed, or returns NULL. Further columns, as of SELECT *, are no change.
 */
static const char *describe_change(struct task *t, const json_object *was, const json_object *now)
{
	AUTO_FREE bool *taken = xcalloc(json_count(now) + 1, sizeof(*taken));

	for (size_t i = 0; i < json_count(was); i++) {
		const char *name = get_string(json_at(was, i), "name");
		size_t k = 0;

		while (k < json_count(now) &&
		       (taken[k] || !text_equal(get_string(json_at(now, k), "name"), name)))
			k++;
		if (k == json_count(now))
			return task_printf(t, "its result no longer has the column \"%s\"", name);
		/* A further column of a join may have this one's name. */
		for (size_t other = k; other < json_count(now) && json_count(now) > json_count(was);
		     other++)
			if (!taken[other] &&
			    text_equal(get_string(json_at(now, other), "name"), name) &&
			    is_same_type(json_at(was, i), json_at(now, other))) {
				k = other;
				break;
			}
		taken[k] = true;
		if (!is_same_type(json_at(was, i), json_at(now, k)))
			return task_printf(t, "its result's column \"%s\" was %s, and is now %s",
					   name, get_string(json_at(was, i), "type"),
					   get_string(json_at(now, k), "type"));
	}
	return NULL;
}

/* An earlier migration's backfill is in the statistics too: a write that ran once, on many rows. */
static bool is_one_off(const json_object *query)
{
	return get_int(query, "calls") == 1 && get_int(query, "rows") != 1 &&
	       token_among(token_at(get_string(query, "sql")), "insert update delete merge with");
}

static bool try_after(struct trial *trial, struct breaks *b, const json_object *query,
		      const json_object *types)
{
	const PGresult *result = describe(trial, query);
	struct failure failure = { F_BREAKS_QUERY, .sql = get_string(query, "sql"),
				   .calls = get_int(query, "calls"), .one_off = is_one_off(query) };

	if (result && !trial_state(result)) {
		failure.message = describe_change(b->t, get(query, "columns"),
						  columns_of(b->t, result, types));
		if (!failure.message && get_bool(query, "plans"))
			result = plan(trial, query);
	}
	if (trial_state(result) && !text_equal(trial_state(result), "42501")) {
		failure.sqlstate = trial_state(result);
		failure.message = trial_message(result);
	}
	if (failure.message)
		causes_report(b, &failure, causes_find(b, &failure));
	return result != NULL;
}

bool queries_try_after(struct trial *trial, struct breaks *b)
{
	const json_object *queries = get(b->start->outcomes, "queries");
	const json_object *types = json_count(queries) > 0 ? read_types(trial) : NULL;

	for (size_t i = 0; types && i < json_count(queries); i++)
		if (get(json_at(queries, i), "columns") && get_string(json_at(queries, i), "sql") &&
		    !try_after(trial, b, json_at(queries, i), types))
			return false;
	return b->t->error.code == E_NONE;
}
