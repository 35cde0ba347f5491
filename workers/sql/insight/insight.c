/* The tools that read statistics: table_bloat, index_suggestions and slow_queries. */
#include <inttypes.h>

#include "ipc/args/insight.h"
#include "ipc/base/redact.h"
#include "ipc/base/text.h"
#include "ipc/sql/redact.h"
#include "workers/sql/insight/queries.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/verbs.h"

typedef bool insight_reader(struct task *t, const struct session *s,
			    const struct insight_args *args, const struct locks *locks);

/* Two query parameters: the position after which the page begins, and that at which it ends. */
#define PAGE(t, args) \
	task_printf(t, "%" PRId64, (args)->offset), \
		task_printf(t, "%" PRId64, (args)->offset + (args)->limit)

#define NOT_IN_PREREQUISITE_STATE "55000"

enum {
	MAX_QUERY_CHARACTERS = 2000,
	MINUTE_S = 60,
	HOUR_S = 60 * MINUTE_S,
	DAY_S = 24 * HOUR_S,
	YOUNG_S = 7 * DAY_S, /* shorter than this misses a weekly job */
};

/*
 * Calls `read` in a read-only transaction with pinned settings. If it meets a lock, calls it again
 * with the tables that it must not open.
 */
static bool insight_run(struct task *t, const struct request *r, insight_reader *read)
{
	struct locks locks = LOCKS_NONE;

	do {
		const bool done = catalog_begin(t, r->session, LOCK_WAIT_BRIEF) &&
				  read(t, r->session, r->args, &locks);

		if (pg_command(t, r->session->conn, "ROLLBACK") && done)
			return true;
	} while (locks_retry(t, r->session, &locks));
	return false;
}

/*
 * Adds the list `key`, `truncated` and `nextOffset`, and returns the list. Each row has its
 * `_place` among `_all`. The query gives the first row on every page, for the sake of its totals.
 */
static json_object *put_page(struct task *t, const char *key, const PGresult *rows,
			     const struct insight_args *args)
{
	json_object *list = put_array(t->result, key);
	const int64_t end = args->offset + args->limit;
	bool more = false;

	for (int i = 0; i < PQntuples(rows); i++) {
		if (pg_int(rows, i, "_place") > args->offset)
			catalog_put_row(push_object(list), rows, i);
		more |= pg_int(rows, i, "_all") > end;
	}
	put_bool(t->result, "truncated", more);
	put(t->result, "nextOffset", more ? json_object_new_int64(end) : NULL);
	return list;
}

/* Returns a column that is the same in every row, such as a count; or 0 if there is no row. */
static int64_t total_of(const PGresult *rows, const char *column)
{
	return PQntuples(rows) > 0 ? pg_int(rows, 0, column) : 0;
}

static const char *format_duration(struct task *t, int64_t seconds)
{
	if (seconds < 2 * (int64_t)MINUTE_S)
		return task_printf(t, "%" PRId64 " s", seconds);
	if (seconds < 2 * (int64_t)HOUR_S)
		return task_printf(t, "%" PRId64 " minutes", seconds / MINUTE_S);
	if (seconds < 2 * (int64_t)DAY_S)
		return task_printf(t, "%" PRId64 " hours", seconds / HOUR_S);
	return task_printf(t, "%" PRId64 " days", seconds / DAY_S);
}

static const char *describe_age(struct task *t, const json_object *statistics)
{
	const char *since = get_string(statistics, "since");
	const char *age = format_duration(t, get_int(statistics, "ageSeconds"));

	if (!since)
		return task_printf(t,
				   "The statistics' age is unknown: the server, up for %s, records "
				   "no reset.",
				   format_duration(t, get_int(statistics, "uptimeSeconds")));
	if (text_equal(get_string(statistics, "basis"), "reset"))
		return task_printf(t, "The statistics were last reset %s ago.", age);
	return task_printf(t, "The statistics are no older than the sandbox, made %s ago.", age);
}

/* Adds `statistics` to the result and returns it. `reset_at` is a timestamp, or NULL if unknown. */
static json_object *put_age(struct task *t, const struct session *s, const char *reset_at)
{
	const PGresult *rows =
		pg_query(t, s->conn, sql_insight_age, PG_PARAMS(reset_at, s->created_at));

	if (!rows)
		return NULL;
	json_object *statistics = put_object(t->result, "statistics");

	catalog_put_row(statistics, rows, 0);
	put_string(statistics, "age", describe_age(t, statistics));
	return statistics;
}

/* Adds `statistics` for the counters of tables and indexes, and runs a query on those counters. */
static const PGresult *query_counters(struct task *t, const struct session *s, const char *sql,
				      const struct insight_args *args, const struct locks *locks)
{
	const PGresult *server = pg_query(t, s->conn, sql_insight_server, PG_PARAMS(args->schema));

	if (server && !pg_bool(server, 0, "has_schema")) {
		task_set_error(t, E_UNDEFINED_SCHEMA, "there is no schema \"%s\"",
			       text_shown_name(args->schema));
		return NULL;
	}
	if (!server || !put_age(t, s, pg_text(server, 0, "reset_at")))
		return NULL;
	put_bool(get(t->result, "statistics"), "trackCounts", pg_bool(server, 0, "track_counts"));
	return pg_query(t, s->conn, sql, PG_PARAMS(args->schema, PAGE(t, args), locks->tables));
}

/* Warns, with `consequence`, if the statistics are younger than a week or of unknown age. */
static void warn_if_young(struct task *t, const json_object *statistics, const char *consequence)
{
	if (!get_string(statistics, "since") || get_int(statistics, "ageSeconds") < YOUNG_S)
		task_warn(t, "%s %s", get_string(statistics, "age"), consequence);
}

static void warn_of_unknown(struct task *t, const json_object *statistics, int64_t unknown)
{
	if (get_bool(statistics, "standby"))
		task_warn(t, "This server is a standby, which counts no rows. Ask the primary.");
	else if (!get_bool(statistics, "trackCounts"))
		task_warn(t,
			  "track_counts is off, so rows are not counted and no table is judged.");
	else if (unknown > 0)
		task_warn(t,
			  "Tables that are not judged, as they may have rows from before the "
			  "counters began: %" PRId64 ". ANALYZE would count those.",
			  unknown);
}

static bool read_bloat(struct task *t, const struct session *s, const struct insight_args *args,
		       const struct locks *locks)
{
	const PGresult *rows = query_counters(t, s, sql_insight_bloat, args, locks);
	const json_object *statistics = get(t->result, "statistics");

	if (!rows)
		return false;
	put_page(t, "tables", rows, args);
	put_int(t->result, "tableCount", total_of(rows, "_all"));
	put_int(t->result, "bloatedCount", total_of(rows, "_bloated"));
	put_int(t->result, "unknownCount", total_of(rows, "_unknown"));
	put_string(t->result, "note",
		   "Row counts are the server's estimates. Space that VACUUM has freed within a "
		   "table is not measured.");
	warn_of_unknown(t, statistics, total_of(rows, "_unknown"));
	locks_warn(t, locks, "Their sizes are unknown.");
	if (s->source)
		warn_if_young(t, statistics, "Rows that died earlier count only after an ANALYZE.");
	return true;
}

bool verb_table_bloat(struct task *t, struct request *r)
{
	return insight_run(t, r, read_bloat);
}

static const struct {
	const char *kind;
	const char *count_key;
} kinds[] = {
	{ "invalid_index", "invalid" },
	{ "duplicate_index", "duplicate" },
	{ "unindexed_foreign_key", "unindexedForeignKeys" },
	{ "unused_index", "unused" },
};

static int64_t count_of(const PGresult *rows, const char *kind)
{
	for (int i = 0; i < PQntuples(rows); i++)
		if (text_equal(pg_text(rows, i, "kind"), kind))
			return pg_int(rows, i, "_all");
	return 0;
}

/* Where scans are not counted, the query finds no unused index, and a count of 0 would mislead. */
static void qualify_unused(struct task *t, const json_object *statistics, json_object *counts)
{
	if (get_bool(statistics, "standby")) {
		task_warn(t,
			  "This server is a standby, and does not know which indexes the primary "
			  "uses. Unused ones were not looked for.");
		put(counts, "unused", NULL);
	} else if (!get_bool(statistics, "trackCounts")) {
		task_warn(t, "track_counts is off, so scans are not counted. Unused indexes were "
			     "not looked for.");
		put(counts, "unused", NULL);
	} else if (get_int(counts, "unused") > 0) {
		warn_if_young(t, statistics,
			      "An index that looks unused may not have been needed yet.");
	}
}

static bool read_indexes(struct task *t, const struct session *s, const struct insight_args *args,
			 const struct locks *locks)
{
	const PGresult *rows = query_counters(t, s, sql_insight_indexes, args, locks);
	const json_object *statistics = get(t->result, "statistics");

	if (!rows)
		return false;
	put_page(t, "suggestions", rows, args);
	json_object *counts = put_object(t->result, "counts");
	int64_t total = 0;

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		put_int(counts, kinds[i].count_key, count_of(rows, kinds[i].kind));
		total += get_int(counts, kinds[i].count_key);
	}
	put_int(t->result, "suggestionCount", total);
	put_string(t->result, "note",
		   "Nothing was changed. An index may be newer than the counters, and scans on "
		   "replicas are not counted.");
	locks_warn(t, locks, "Those, with the rest of their partition trees, were not looked at.");
	qualify_unused(t, statistics, counts);
	return true;
}

bool verb_index_suggestions(struct task *t, struct request *r)
{
	return insight_run(t, r, read_indexes);
}

static bool fail_not_installed(struct task *t, const struct session *s)
{
	task_set_error(t, E_EXTENSION_NOT_INSTALLED,
		       "pg_stat_statements is not installed in this database");
	if (!s->source)
		return with_hint(t, "Pass extensions: [\"pg_stat_statements\"] to create_database, "
				    "or to fork_database to keep the data, and run the queries in "
				    "the new sandbox.");
	return with_hint(t,
			 "Have an administrator add pg_stat_statements to "
			 "shared_preload_libraries, restart the server, and run CREATE EXTENSION "
			 "pg_stat_statements in this database.");
}

static bool put_statements_age(struct task *t, const struct session *s, const PGresult *extension,
			       const char *schema)
{
	const PGresult *info = NULL;

	if (pg_bool(extension, 0, "has_info")) {
		info = pg_query(t, s->conn,
				task_printf(t, "SELECT * FROM %s.pg_stat_statements_info", schema),
				PG_NO_PARAMS);
		if (!info)
			return false;
	}
	const bool known = info && PQntuples(info) == 1;
	const int64_t evictions = known ? pg_int(info, 0, "dealloc") : 0;
	json_object *statistics = put_age(t, s, known ? pg_text(info, 0, "stats_reset") : NULL);

	if (!statistics)
		return false;
	put(statistics, "evictions", known ? json_object_new_int64(evictions) : NULL);
	put_string(statistics, "track", pg_text(extension, 0, "track"));
	if (s->source) /* a sandbox is always young, and has only what its user ran */
		warn_if_young(t, statistics, "Statements that run seldom may be missing.");
	if (evictions > 0)
		task_warn(t, "The server has had more statements than pg_stat_statements.max, and "
			     "has discarded rare ones. Some may be missing, or undercounted.");
	if (text_equal(pg_text(extension, 0, "track"), "none"))
		task_warn(t, "pg_stat_statements.track is none, so nothing new is recorded.");
	if (text_equal(pg_text(extension, 0, "compute_query_id"), "off"))
		task_warn(t, "compute_query_id is off, so nothing new is recorded unless another "
			     "module computes the ids.");
	if (get_bool(statistics, "standby"))
		task_warn(t, "This server is a standby: the primary's statements are not here.");
	return true;
}

/* The text is cut after it is redacted, so that a long comment does not crowd the statement out. */
static void redact_query(json_object *entry)
{
	const char *text = get_string(entry, "query");
	AUTO_BUF struct buf redacted = { 0 };
	AUTO_BUF struct buf safe = { 0 };
	size_t len = 0;

	if (!text)
		return;
	redact_statement(&redacted, text);
	text_add_redacted(&safe, buf_str(&redacted)); /* a quoted name can hold a URL */
	put_bool(entry, "queryRedacted", !text_equal(buf_str(&safe), text));
	for (size_t characters = 0; len < safe.len; len++)
		if ((safe.data[len] & 0xc0) != 0x80 && ++characters > MAX_QUERY_CHARACTERS)
			break;
	if (len < safe.len)
		put_bool(entry, "queryTruncated", true);
	put(entry, "query", json_new_string_len(buf_str(&safe), len));
}

static bool read_statements(struct task *t, const struct session *s,
			    const struct insight_args *args, const struct locks *locks)
{
	(void)locks;
	const PGresult *extension = pg_query(t, s->conn, sql_insight_extension, PG_NO_PARAMS);

	if (!extension)
		return false;
	if (PQntuples(extension) == 0)
		return fail_not_installed(t, s);
	const char *schema = pg_name(t, s->conn, pg_text(extension, 0, "schema"));
	const PGresult *rows = pg_query(
		t, s->conn,
		task_printf(t, "WITH statements AS (SELECT * FROM %s.pg_stat_statements)\n%s",
			    schema, sql_insight_statements),
		PG_PARAMS(args->order_by, PAGE(t, args), PG_OWN_MARK,
			  s->source ? "false" : "true"));

	/* The extension installs without its library, and only a query shows that. */
	if (pg_failed_with(t, NOT_IN_PREREQUISITE_STATE))
		task_reclassify(t, E_EXTENSION_SETUP_REQUIRED);
	if (!rows || !put_statements_age(t, s, extension, schema))
		return false;
	json_object *queries = put_page(t, "queries", rows, args);
	const int64_t count = total_of(rows, "_all"), hidden = total_of(rows, "_hidden");

	for (size_t i = 0; i < json_count(queries); i++)
		redact_query(json_at(queries, i));
	put_string(t->result, "orderBy", args->order_by);
	put_int(t->result, "queryCount", count);
	put_int(t->result, "hiddenCount", hidden);
	if (hidden > 0)
		task_warn(t,
			  "Postgres hides the text of other roles' statements, %" PRId64
			  " of %" PRId64 " here. Membership of pg_read_all_stats would show them.",
			  hidden, count);
	return true;
}

bool verb_slow_queries(struct task *t, struct request *r)
{
	return insight_run(t, r, read_statements);
}
