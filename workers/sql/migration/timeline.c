#include "workers/sql/migration/timeline.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/args/migration.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/utf8.h"
#include "ipc/wire/frame.h"
#include "workers/sql/migration/analysis.h"
#include "workers/sql/migration/probe.h"
#include "workers/sql/migration/queries.h"

enum {
	MAX_SQL_BYTES = 2000,
	MAX_KEPT_STATEMENTS = 1000,
	MAX_TABLES_OF_STATEMENT = 50,
	MAX_UPDATES_OF_TABLE = 50,
	MAX_RECIPE_CHANGES = 64,
};

json_object *timeline_parse(struct task *t, const char *text)
{
	json_object *probe = NULL;

	if (text && json_parse(text, strlen(text), JSON_REPLY, &probe, NULL) && probe)
		return task_own_json(t, probe);
	if (text && strlen(text) > JSON_MAX_REPLY_VALUES) {
		task_set_error(t, E_RESULT_TOO_LARGE,
			       "the record of the migration has too many tables");
	} else {
		task_set_error(t, E_WORKER_FAILED, "the record of the migration is damaged");
		task_set_hint(t, "The migration must not write to information_schema.");
	}
	return NULL;
}

bool timeline_write(struct task *t, json_object *trace, struct buf *out)
{
	buf_add_str(out, json_text(trace));
	if (out->len <= FRAME_MAX_BLOB)
		return true;
	buf_free(out);
	return fail(t, E_RESULT_TOO_LARGE, "the record of the migration takes more than %zu bytes",
		    FRAME_MAX_BLOB) ||
	       with_hint(t, "Check fewer migrations at once, or start from fewer tables.");
}

json_object *timeline_probe(struct task *t, PGconn *conn, json_object *trace, bool all_tables)
{
	struct pg_params params;
	const char *sql = probe_query(t, &(struct timeline){ trace }, NULL, all_tables, &params);
	const PGresult *rows = pg_query(t, conn, sql, params);

	return rows ? timeline_parse(t, PQgetvalue(rows, 0, 0)) : NULL;
}

bool timeline_read_indexes(struct task *t, PGconn *conn, json_object *trace)
{
	const PGresult *rows = pg_query(t, conn, sql_lone_indexes, PG_NO_PARAMS);
	json_object *names = put_object(trace, "loneIndexes");

	for (int row = 0; row < PQntuples(rows); row++)
		put_string(names, pg_text(rows, row, "oid"), pg_text(rows, row, "name"));
	return rows != NULL;
}

void timeline_end_transaction(struct timeline *timeline)
{
	json_free_at(&timeline->previous);
	json_free_at(&timeline->last_probe);
	timeline->transaction = 0;
}

void timeline_rebase(struct timeline *timeline, json_object *probe)
{
	json_object *tables = get_typed(probe, "tables", json_type_object);

	if (!timeline->previous || !get_bool(probe, "partial")) {
		json_free_at(&timeline->previous);
		timeline->previous = json_new_object();
	}
	if (tables)
		put_all(timeline->previous, tables);
	json_free_at(&timeline->last_probe);
	timeline->last_probe = json_object_get(probe);
}

bool step_locks_are_gone(const struct step *step)
{
	return step->kind == STEP_OUTSIDE || step->kind == STEP_INNER_COMMITS;
}

static void read_activity(struct analysis *an, const char *oid, const json_object *entry)
{
	json_object *trace = an->timeline->trace;
	const json_object *previous = an->timeline->previous;
	struct activity *a = &an->activities[an->count];

	*a = (struct activity){ oid, get(get(trace, "tables"), oid) };
	if (!a->table)
		return;
	activity_read(an->t, trace, get(previous, oid), entry, previous != NULL, a);
	if (step_locks_are_gone(an->step))
		activity_infer_lock(a, an->step);
	an->count++;
}

static void read_activities(struct analysis *an)
{
	const json_object *tables = get_typed(an->probe, "tables", json_type_object);
	json_object *roots = task_object(an->t);

	an->changes = task_array(an->t);
	if (!tables)
		return;
	an->activities = task_alloc(an->t, 2 * (size_t)json_object_object_length(tables),
				    sizeof(*an->activities));
	json_object_object_foreach(tables, oid, entry) {
		const char *root = get_string(get(get(an->timeline->trace, "tables"), oid), "root");
		const json_object *unchanged = root ? get(an->timeline->previous, root) : NULL;

		read_activity(an, oid, entry);
		/* A partition counts for its locked root, which a partial probe may leave out. */
		if (unchanged && get_bool(an->probe, "partial") && !get(tables, root) &&
		    !get(roots, root)) {
			put_bool(roots, root, true);
			read_activity(an, root, unchanged);
		}
	}
}

static void fold_partitions(const struct analysis *an)
{
	json_object *index_of = task_object(an->t);

	for (size_t i = 0; i < an->count; i++)
		put_int(index_of, an->activities[i].oid, (int64_t)i);
	for (size_t i = 0; i < an->count; i++) {
		const char *root = get_string(an->activities[i].table, "root");

		if (root && get(index_of, root))
			activity_fold(&an->activities[i], &an->activities[get_int(index_of, root)]);
	}
}

/* Reports a table that changed although this transaction holds no lock that explains it. */
static void add_unattributed(const struct analysis *an, struct activity *a)
{
	const char *name = get_string(a->table, "name");

	if (a->new_file || a->rewrote)
		put_bool(a->table, "newFile", true);
	if (a->indexed && a->reindexed)
		put_string(
			finding_add(
				get(an->timeline->trace, "findings"), F_BLOCKING_INDEX_BUILD, name,
				0,
				task_printf(an->t,
					    "An index on %s was built again in place, as REINDEX "
					    "does under a lock that blocks writes.",
					    name)),
			"evidence", "inferred");
	if (a->new_file || a->rewrote || a->indexed)
		gap_add(get(an->timeline->trace, "gaps"), GAP_UNATTRIBUTED_CHANGE, name, true,
			task_printf(an->t,
				    "%s got new %s from a statement that was not seen, so its "
				    "locks are unknown.",
				    name, a->indexed ? "indexes" : "storage"));
	a->used = a->removed_rows = false;
	a->changes = NULL;
}

static void note_changes(struct analysis *an, const struct activity *a)
{
	json_object *changed_by = get(a->table, "changedBy");

	for (size_t i = 0; i < json_count(a->changes); i++)
		put_int(changed_by, get_string(json_at(a->changes, i), "part"), an->index);
	an->is_referenced |= json_count(a->changes) > 0;
	if (a->new_file)
		put_bool(a->table, "newFile", true);
	if ((a->removed_rows || a->new_file) && !get(changed_by, "rows")) {
		put_int(changed_by, "rows", an->index);
		an->is_referenced = true;
	}
}

/* Notes which statements wrote rows, and whether the values may have come from another table. */
static void note_writes(struct analysis *an)
{
	json_object *trace = an->timeline->trace;
	const struct activity *const end = an->activities + an->count;
	size_t sources = 0;

	for (const struct activity *a = an->activities; a < end; a++)
		sources += (a->scanned || a->searched) && a->updated + a->deleted == 0;
	for (const struct activity *a = an->activities; a < end; a++) {
		const char *root = get_string(a->table, "root");
		json_object *writes[] = { get(a->table, "changedBy"),
					  root ? get(get(get(trace, "tables"), root), "changedBy")
					       : NULL };

		for (size_t i = 0; a->may_write && i < COUNT_OF(writes); i++)
			if (writes[i] && !get(writes[i], "written"))
				put_int(writes[i], "written", an->index);
		if (a->updated == 0)
			continue;
		json_object *updates = get(a->table, "updatedBy")
					       ? get(a->table, "updatedBy")
					       : put_array(a->table, "updatedBy");

		if (json_count(updates) < MAX_UPDATES_OF_TABLE) {
			json_object *update = push_object(updates);

			put_int(update, "index", an->index);
			put_bool(update, "joined", sources > 0);
			an->is_referenced = true;
		}
	}
	if (an->timeline->previous && !get(trace, "unlinkedBy") &&
	    get_int(an->probe, "unlinked") > get_int(an->timeline->last_probe, "unlinked")) {
		put_int(trace, "unlinkedBy", an->index);
		an->is_referenced = true;
	}
}

static void describe(struct analysis *an, const struct activity *a, json_object *statement)
{
	const char *name = get_string(a->table, "name");

	put_bool(a->table, "touched", true);
	if (a->rewrote || a->indexed || a->scanned || a->searched)
		put_bool(a->table, "read", true);
	if (a->searched && !a->scanned && !a->rewrote && a->mode >= LOCK_SHARE)
		put_bool(a->table, "searched", true);
	if (get_bool(a->table, "isView") && a->mode == LOCK_EXCLUSIVE)
		put_bool(a->table, "refreshed", true);
	if (an->described++ >= MAX_TABLES_OF_STATEMENT) {
		put_bool(statement, "tablesTruncated", true);
		return;
	}
	if (a->rewrote)
		push_string(get(statement, "rewrote"), name);
	if (a->scanned)
		push_string(get(statement, "scanned"), name);
	if (a->indexed)
		push_string(get(statement, "indexed"), name);
	if (a->mode == LOCK_NONE)
		return;
	json_object *lock = push_object(get(statement, "locks"));

	put_string(lock, "table", name);
	put_string(lock, "mode", activity_lock_name(a->mode));
	put_bool(lock, "blocksWrites", a->mode >= LOCK_SHARE);
	put_bool(lock, "alreadyHeld", a->held >= a->mode);
	put_string(lock, "evidence", step_locks_are_gone(an->step) ? "inferred" : "observed");
}

static json_object *new_statement(struct analysis *an)
{
	static const char *const lists[] = { "locks", "rewrote", "scanned", "indexed" };
	const struct step *step = an->step;
	struct timeline *timeline = an->timeline;
	const size_t kept = step->sql ? utf8_cut(step->sql, step->len, MAX_SQL_BYTES) : 0;
	json_object *statement = put_object(timeline->trace, "last");

	an->index = get_int(timeline->trace, "statementCount") + 1;
	put_int(timeline->trace, "statementCount", an->index);
	if (!step_locks_are_gone(step) && timeline->transaction == 0)
		timeline->transaction = ++timeline->transaction_count;
	put_int(statement, "index", an->index);
	put(statement, "sql", step->sql ? json_new_string_len(step->sql, kept) : NULL);
	if (kept < step->len)
		put_bool(statement, "sqlTruncated", true);
	put(statement, "transaction",
	    step_locks_are_gone(step) ? NULL : json_object_new_int64(timeline->transaction));
	put_bool(statement, "outsideTransaction", step_locks_are_gone(step));
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		put_array(statement, lists[i]);
	return statement;
}

void timeline_keep_last(struct timeline *timeline)
{
	if (get(timeline->trace, "last"))
		push(get(timeline->trace, "statements"),
		     json_object_get(get(timeline->trace, "last")));
	put(timeline->trace, "last", NULL);
}

static void record(struct analysis *an)
{
	json_object *statement = new_statement(an);
	struct activity *const end = an->activities + an->count;

	for (struct activity *a = an->activities; a < end; a++)
		note_changes(an, a);
	note_writes(an);
	fold_partitions(an);
	for (const struct activity *a = an->activities; a < end; a++)
		if (a->used &&
		    json_count(an->changes) + json_count(a->changes) <= MAX_RECIPE_CHANGES)
			push_all(an->changes, a->changes);
	for (const struct activity *a = an->activities; a < end; a++)
		if (a->used)
			describe(an, a, statement);
	lock_findings_add(an);
	if (an->step->kind == STEP_INNER_COMMITS) {
		put_bool(an->timeline->trace, "uncounted", true);
		gap_add(get(an->timeline->trace, "gaps"), GAP_INNER_COMMITS, NULL, true,
			task_printf(an->t,
				    "Statement %" PRId64
				    " commits by itself, so its locks and scans were not seen.",
				    an->index));
	}
	if (an->index <= MAX_LISTED_STATEMENTS ||
	    (an->is_referenced &&
	     json_count(get(an->timeline->trace, "statements")) < MAX_KEPT_STATEMENTS))
		timeline_keep_last(an->timeline);
}

void timeline_add(struct timeline *timeline, const struct step *step, json_object *probe)
{
	AUTO_TASK struct task t = task_new();
	struct analysis an = { &t, timeline, step, probe };
	bool happened = step->kind != STEP_UNSEEN;

	if (step_locks_are_gone(step))
		timeline_end_transaction(timeline);
	read_activities(&an);
	for (size_t i = 0; step->kind == STEP_UNSEEN && i < an.count; i++) {
		if (an.activities[i].mode < LOCK_SHARE_UPDATE_EXCLUSIVE && !timeline->previous)
			add_unattributed(&an, &an.activities[i]);
		happened |= an.activities[i].used;
	}
	if (happened)
		record(&an);
	if (probe && !step_locks_are_gone(step))
		timeline_rebase(timeline, probe);
}
