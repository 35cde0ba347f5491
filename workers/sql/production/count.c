/*
 * Counts a source's rows that break a condition. The server's errors are never passed on, since
 * their text may quote a value.
 */
#include "ipc/base/text.h"
#include "workers/pg/reach.h"
#include "workers/sql/production/count_query.h"
#include "workers/sql/production/masked_count.h"
#include "workers/sql/production/queries.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/source.h"
#include "workers/sql/session/verbs.h"

/* Gives the reason why nothing was counted, which is no error. Returns NULL. */
static const char *give_up(struct task *t, const char *reason)
{
	put_string(t->result, "reason", reason);
	return NULL;
}

/* Returns a table as SQL for a FROM clause; or NULL, with an error or a reason in the result. */
static const char *find_table(struct task *t, const struct session *s, const char *key, bool only,
			      json_object *columns)
{
	const PGresult *row =
		pg_query(t, s->conn, task_printf(t, "%s\n%s", sql_keyed_tables, sql_counted_table),
			 PG_PARAMS(key, columns ? json_text(columns) : "[]"));

	if (!row)
		return NULL;
	if (PQntuples(row) == 0 || pg_text(row, 0, "lacks")) {
		put_bool(t->result, "absent", true);
		return give_up(t, PQntuples(row) == 0 ? task_printf(t, "it has no table %s", key)
						      : task_printf(t, "its %s has no column %s",
								    key, pg_text(row, 0, "lacks")));
	}
	if (s->masked && pg_bool(row, 0, "derived"))
		return give_up(t, "it is masked, and a partition, a materialized view or a "
				  "generated column could tell of other values");
	return task_printf(t, "%s%s", only && !pg_bool(row, 0, "partitioned") ? "ONLY " : "",
			   pg_text(row, 0, "quoted"));
}

/* The condition's SQL is the caller's, so the query gets the checks that run_sql's would. */
static bool admit(struct task *t, const struct session *s, const char *sql)
{
	struct statement statement;

	return split_single(t, sql, true, NULL, &statement) &&
	       source_admit_calls(t, s, &statement, false) &&
	       reach_admit(t, &s->guard, &statement, true);
}

static const char *describe_state(struct task *t, const char *sqlstate)
{
	static const struct {
		const char *sqlstate, *reason;
	} known[] = {
		{ "57014", "the count ran out of time" },
		{ "55P03", "the table is locked" },
		{ "42501", "its role lacks a privilege, or row security hides rows from it" },
		{ "42704", "it lacks a type or a collation that the count needs" },
		{ "42883", "it lacks a function or an operator that the count needs" },
		{ "42703", "it lacks a column that the count needs" },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (text_equal(sqlstate, known[i].sqlstate))
			return known[i].reason;
	return task_printf(t, "the count failed with SQLSTATE %.5s", sqlstate);
}

/* Whether an error is a row's doing: a data exception, or a domain's constraint. */
static bool is_about_a_row(const struct condition *c, const char *sqlstate)
{
	bool converts = false;

	/* Such a column gets its type by a plain cast, where the migration may do better. */
	for (size_t i = 0; i < json_count(c->values.items); i++)
		converts |= !text_blank(json_string_at(c->values.items, i));
	return !converts && (text_starts(sqlstate, "22") || text_starts(sqlstate, "23"));
}

/* Uses the extended protocol, in which the server takes only one statement. */
static const PGresult *execute(struct task *t, const struct session *s, const char *prefix,
			       const char *sql)
{
	return pg_own(t, PQexecParams(s->conn, task_printf(t, "%s%s " PG_OWN_MARK, prefix, sql), 0,
				      NULL, NULL, NULL, NULL, 0));
}

static bool run(struct task *t, const struct session *s, const struct condition *c, const char *sql)
{
	AUTO_TASK struct task checks = task_new();

	if (!admit(&checks, s, sql)) {
		give_up(t, checks.error.sqlstate ? describe_state(t, checks.error.sqlstate)
						 : checks.error.message);
		return true;
	}
	/* A query that cannot even be planned, as for a label that an enum lacks, says nothing. */
	const PGresult *plan = execute(t, s, "EXPLAIN ", sql);
	const bool planned = PQresultStatus(plan) == PGRES_TUPLES_OK;
	const PGresult *row = planned ? execute(t, s, "", sql) : plan;
	const char *sqlstate = PQresultErrorField(row, PG_DIAG_SQLSTATE);
	int64_t count = 0;

	if (PQresultStatus(row) == PGRES_TUPLES_OK) {
		if (PQntuples(row) != 1 || PQnfields(row) != 1 ||
		    !text_to_int(PQgetvalue(row, 0, 0), &count))
			return fail(t, E_INVALID_ARGUMENTS, "the condition does not give a count");
		put_int(t->result, "count", count);
		return guard_verify_readonly(t, s->conn);
	}
	if (!sqlstate || PQstatus(s->conn) != CONNECTION_OK)
		return fail(t, E_CONNECTION_FAILED, "the connection to the source was lost");
	if (planned && is_about_a_row(c, sqlstate))
		put_bool(t->result, "some", true);
	else
		give_up(t, describe_state(t, sqlstate));
	return true;
}

static bool count(struct task *t, const struct session *s, struct condition c)
{
	const char *table = find_table(t, s, c.table, c.only, c.columns.items), *parent = "";

	if (table && s->masked && !masked_count_rewrite(t, &c))
		table = give_up(t, "it is masked, so only NULLs and duplicates may be counted");
	if (table && text_equal(c.kind, "orphans"))
		parent = find_table(t, s, c.parent ? c.parent : "", true, c.parent_columns.items);
	if (!table || !parent)
		return t->error.code == E_NONE;
	/* A conversion is in the migration's own words, whose names need not have a schema. */
	if (!s->masked && !pg_command(t, s->conn, "SET LOCAL search_path TO %s",
				      s->search_path ? s->search_path : "DEFAULT"))
		return false;
	return run(t, s, &c, count_query(t, s->conn, &c, table, parent));
}

/* The result has `count`; or `some`, if a row offends; or a `reason`, perhaps with `absent`. */
bool verb_count_offenders(struct task *t, struct request *r)
{
	const struct session *s = r->session;
	/*
	 * With row_security off, a policy gives an error and not a low count. A count may scan a
	 * large table, so the role's own time limit holds too.
	 */
	const bool counted =
		catalog_begin(t, s, LOCK_WAIT_LONG) &&
		pg_command(t, s->conn,
			   "SET LOCAL row_security = off; SET LOCAL enable_seqscan = on; "
			   "SET LOCAL statement_timeout TO DEFAULT") &&
		source_limit(t, s) && count(t, s, *(const struct condition *)r->args);

	PQclear(PQexec(s->conn, "ROLLBACK"));
	return counted;
}
