/* Compares the copy with the baseline after each run: the migration, its rollback, its repeat. */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/baseline.h"
#include "workers/sql/migration/conditions.h"
#include "workers/sql/migration/drift.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/migration/timeline.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/schema/compare.h"
#include "workers/sql/session/verbs.h"

json_object *trace_entry(const struct comparison *cmp, const struct table *table)
{
	return get(get(cmp->trace, "tables"), table->oid);
}

int64_t trace_changed_by(const struct comparison *cmp, const struct table *table, const char *part)
{
	return get_int(get(trace_entry(cmp, table), "changedBy"), part);
}

int64_t trace_column_changed_by(const struct comparison *cmp, const struct table *table,
				char aspect, const struct column *column)
{
	return trace_changed_by(cmp, table,
				task_printf(cmp->t, "%c%" PRId64, aspect, column->number));
}

int64_t trace_statement_naming(const struct comparison *cmp, const char *name, const char *word)
{
	const json_object *statements = get(cmp->trace, "statements");
	int64_t found = 0;

	for (size_t i = json_count(statements); name && i-- > 0;) {
		const char *sql = get_string(json_at(statements, i), "sql");

		if (!sql || !pg_mentions(sql, name, strcasestr))
			continue;
		if (!word || pg_mentions(sql, word, strcasestr))
			return get_int(json_at(statements, i), "index");
		if (!found)
			found = get_int(json_at(statements, i), "index");
	}
	return found;
}

void trace_note_read(const struct comparison *cmp, const struct table *table)
{
	json_object *traced = trace_entry(cmp, table->root ? table->root : table);

	if (traced)
		put_bool(traced, "read", true);
}

bool baseline_end_other_sessions(struct task *t, struct session *session)
{
	for (;; sleep_ms(1)) {
		AUTO_TASK struct task attempt = task_new();
		const PGresult *rows =
			pg_query(&attempt, session->conn, sql_end_other_sessions, PG_NO_PARAMS);

		if (PQntuples(rows) == 0)
			return task_inherit(t, &attempt);
		if (session_stopped(session))
			return session_fail_stopped(t, session);
	}
}

static bool begin_comparison(struct task *t, struct session *session, struct comparison *cmp)
{
	struct baseline *base = session->baseline;

	*cmp = (struct comparison){ t, session, base, .findings = put_array(t->result, "findings"),
				    .gaps = put_array(t->result, "notChecked") };
	if (!base)
		return fail(t, E_WORKER_FAILED, "this session is not watching a migration");
	return baseline_end_other_sessions(t, session) &&
	       tables_read(t, base->conn, base->bookkeeping, &cmp->now);
}

/* Takes the trace from the runner or the observer, and ends it with a last probe. */
static bool complete_trace(struct comparison *cmp, const struct buf *from_runner)
{
	const struct baseline *base = cmp->base;

	cmp->trace = from_runner->len > 0 ? timeline_parse(cmp->t, from_runner->data) : base->trace;
	if (!cmp->trace)
		return false;
	json_object *probe = timeline_probe(cmp->t, base->conn, cmp->trace, true);
	struct timeline timeline = { cmp->trace };

	timeline_add(&timeline, &(struct step){ STEP_UNSEEN }, probe);
	timeline_end_transaction(&timeline);
	push_all(cmp->findings, get(cmp->trace, "findings"));
	push_all(cmp->gaps, get(cmp->trace, "gaps"));
	for (const struct table *old = base->start.all; old < base->start.end; old++) {
		const json_object *traced = trace_entry(cmp, old);

		cmp->changed |= get_bool(traced, "refreshed") ||
				!json_object_equal(get(traced, "parts"), get(traced, "firstParts"));
	}
	return probe != NULL;
}

static bool find_invalid_indexes(const struct comparison *cmp)
{
	const PGresult *rows = pg_query(cmp->t, cmp->base->conn, sql_invalid_indexes, PG_NO_PARAMS);

	for (int row = 0; row < PQntuples(rows); row++) {
		const struct table *old =
			tables_find(&cmp->base->start, pg_text(rows, row, "table"));
		const char *part = task_printf(cmp->t, "i%s", pg_text(rows, row, "index"));
		const char *name = pg_text(rows, row, "name");
		const bool partitioned = pg_bool(rows, row, "partitioned");

		if (!old || old->bookkeeping ||
		    text_equal(get_string(get(trace_entry(cmp, old), "firstParts"), part), "0"))
			continue;
		json_object *finding = finding_add(
			cmp->findings, F_INVALID_INDEX, old->key, trace_changed_by(cmp, old, part),
			task_printf(
				cmp->t, "Index %s was left invalid%s. Queries cannot use it.", name,
				partitioned ? ", as not every partition has one attached" : ""));

		if (!partitioned)
			put_string(finding, "saferWay",
				   task_printf(cmp->t, "DROP INDEX CONCURRENTLY %s;", name));
	}
	return rows != NULL;
}

/* Adds the findings and gaps of a table that depend on the comparison of its rows. */
static void report_table(const struct comparison *cmp, const struct table *old)
{
	const json_object *traced = trace_entry(cmp, old);
	const bool is_empty = old->rows == 0 && (old->saved || old->kind == 'p');
	const bool mattered = get_bool(traced, "read") || get_bool(traced, "newFile") ||
			      get_bool(traced, "truncated");

	if (get_bool(traced, "newFile") && !is_empty && !get_bool(traced, "emptied"))
		put_string(
			finding_add(
				cmp->findings, F_TABLE_REWRITE, old->key,
				trace_changed_by(cmp, old, "f"),
				task_printf(cmp->t,
					    "%s has a new file, so it was rewritten. That blocks "
					    "reads and writes.",
					    old->key)),
			"evidence", "inferred");
	if (old->hides_rows && get_bool(traced, "queried"))
		gap_add(cmp->gaps, GAP_HIDDEN_ROWS, old->key, true,
			task_printf(cmp->t,
				    "%s forces row security, which hid rows from the migration's "
				    "queries. If production's migrator bypasses it, start from a "
				    "sandbox with NO FORCE ROW LEVEL SECURITY.",
				    old->key));
	/* Of the tables with children, only a partitioned root has their rows in its count. */
	if (old->has_children && (old->root || old->kind != 'p'))
		return;
	if (old->rows == 1 && get_bool(traced, "searched"))
		gap_add(cmp->gaps, GAP_EMPTY_TABLE, old->key, true,
			task_printf(
				cmp->t,
				"%s had only one row, so a backfill under its lock could not be "
				"told from work on a single row.",
				old->key));
	if (is_empty && (mattered || get_bool(traced, "touched")))
		gap_add(cmp->gaps, GAP_EMPTY_TABLE, old->key, mattered,
			task_printf(cmp->t,
				    "%s had no rows, so lost data and rows that break a constraint "
				    "could not show.",
				    old->key));
}

static void put_bookkeeping(const struct comparison *cmp)
{
	const struct tables *const states[] = { &cmp->base->start, &cmp->now };
	json_object *names = put_array(cmp->t->result, "bookkeepingTables");

	for (size_t i = 0; i < COUNT_OF(states); i++)
		for (const struct table *table = states[i]->all; table < states[i]->end; table++)
			if (table->bookkeeping && !table->is_new &&
			    !json_has_string(names, table->key))
				push_string(names, table->key);
}

static bool find_no_change(const struct comparison *cmp)
{
	const struct baseline *base = cmp->base;

	if (cmp->changed ||
	    drift_find(cmp->t, base->bookkeeping, &base->before, &base->after).summary)
		return true;
	const char *other_state = baseline_hash_other_state(cmp->t, base, &cmp->now);

	if (text_equal(other_state, base->other_state))
		finding_add(
			cmp->findings, F_NO_CHANGE, NULL, 0,
			"The migration succeeded, and changed neither the schema nor a row. It may "
			"have been applied already, or to another database.");
	return other_state != NULL;
}

bool verb_baseline_up(struct task *t, struct request *r)
{
	const struct migration_args *args = r->args;
	struct baseline *base = r->session->baseline;
	struct comparison cmp;

	if (!begin_comparison(t, r->session, &cmp) || !complete_trace(&cmp, r->blob) ||
	    !recipes_add(&cmp) || !loss_find(&cmp) || !find_invalid_indexes(&cmp))
		return false;
	if (!catalog_read(r->session->scope, r->session, CANONICAL, &base->after))
		return task_inherit(t, r->session->scope);
	put_object(t->result, "newTables");
	if (!conditions_find(&cmp) || !breaks_find(&cmp))
		return false;
	for (const struct table *old = base->start.all; old < base->start.end; old++)
		report_table(&cmp, old);
	put(t->result, "statements", json_object_get(get(cmp.trace, "statements")));
	put(t->result, "unlisted", json_object_get(get(cmp.trace, "unlisted")));
	put_int(t->result, "statementCount", get_int(cmp.trace, "statementCount"));
	diff_put_by_object(t, &base->before, &base->after, put_object(t->result, "schemaDiff"));
	put_bookkeeping(&cmp);
	new_tables_put(&cmp);
	return args->failed || find_no_change(&cmp);
}

/* Sets `key` in the result to whether the schema is `wanted`, and adds a finding if it is not. */
static bool compare_schema(const struct comparison *cmp, const struct model *wanted,
			   const char *key, enum finding_code code, const char *lead)
{
	struct model found;

	if (!catalog_read(cmp->t, cmp->session, CANONICAL, &found))
		return false;
	const struct drift drift = drift_find(cmp->t, cmp->base->bookkeeping, wanted, &found);

	put_bool(cmp->t->result, key, !drift.summary);
	put_bool(cmp->t->result, "columnOrderChanged", drift.columns_moved);
	if (!drift.summary)
		return true;
	const bool is_forced = drift.only_labels && code == F_ROLLBACK_SCHEMA_DRIFT;
	json_object *finding =
		finding_add(cmp->findings, code, NULL, 0,
			    task_printf(cmp->t, "%s: %s.%s", lead, drift.summary,
					is_forced ? " Postgres cannot drop an enum's label." : ""));

	put_string(finding, "difference", drift.details);
	if (is_forced)
		put_string(finding, "severity", "warning");
	return true;
}

bool verb_baseline_down(struct task *t, struct request *r)
{
	const struct migration_args *args = r->args;
	struct comparison cmp;

	return begin_comparison(t, r->session, &cmp) &&
	       (args->failed ||
		(compare_schema(&cmp, &cmp.base->before, "schemaRestored", F_ROLLBACK_SCHEMA_DRIFT,
				"After the way back, the schema is not as it was") &&
		 rollback_compare_rows(&cmp)));
}

bool verb_baseline_again(struct task *t, struct request *r)
{
	const struct migration_args *args = r->args;
	struct comparison cmp;

	return begin_comparison(t, r->session, &cmp) &&
	       (args->failed ||
		compare_schema(&cmp, &cmp.base->after, "reapplied", F_REAPPLY_FAILED,
			       "The second run left another schema than the first"));
}
