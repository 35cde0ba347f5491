/* The findings about locks: long work under one, a wait for one, and one that was not needed. */
#include <inttypes.h>

#include "ipc/args/migration.h"
#include "ipc/base/text.h"
#include "workers/sql/migration/analysis.h"
#include "workers/sql/migration/batches.h"
#include "workers/sql/schema/bookkeeping.h"

enum {
	MAX_FINDINGS_OF_CODE = 1000,
	MAX_BATCH_ROWS = 10000,
	MIN_UNBATCHED_ROWS = 10, /* unless they are all of the table's */
};

/* A table's lock that blocks others while a step works. */
struct holder {
	const json_object *table; /* its entry in the trace; NULL if there is no such lock */
	enum lock_mode mode;
	int64_t since;		/* the earlier statement that took it, or 0 */
	enum finding_code code; /* of the work on that table itself, or else F_BLOCKING_SCAN */
};

static json_object *add_finding(struct analysis *an, const json_object *table,
				enum finding_code code, const char *message)
{
	json_object *trace = an->timeline->trace;
	const char *name = finding_codes[code];
	const bool room = get_int(get(trace, "listed"), name) < MAX_FINDINGS_OF_CODE;
	json_object *tally = get(trace, room ? "listed" : "unlisted");
	json_object *finding = finding_add(room ? get(trace, "findings") : task_array(an->t), code,
					   get_string(table, "name"), an->index, message);

	put_int(tally, name, get_int(tally, name) + 1);
	if (step_locks_are_gone(an->step))
		put_string(finding, "evidence", "inferred");
	an->is_referenced = true;
	return finding;
}

static const char *blocked_by(enum lock_mode mode)
{
	return mode == LOCK_ACCESS_EXCLUSIVE ? "reads and writes" : "writes";
}

/* Nobody writes to a materialized view, so only a lock that keeps readers out matters there. */
static bool blocks(const json_object *table, enum lock_mode mode)
{
	return mode >= (get_bool(table, "isView") ? LOCK_ACCESS_EXCLUSIVE : LOCK_SHARE);
}

static bool works_under_own_lock(const struct activity *a)
{
	return a->used && a->mode >= LOCK_SHARE &&
	       (a->rewrote || ((a->indexed || a->scanned) && !get_bool(a->table, "isView")));
}

static struct holder holder_of(const struct activity *a)
{
	return (struct holder){ a->table, a->mode,
				a->held >= a->mode ? get_int(a->table, "heldSince") : 0,
				a->rewrote   ? F_TABLE_REWRITE
				: a->indexed ? F_BLOCKING_INDEX_BUILD
					     : F_BLOCKING_SCAN };
}

/* Says what takes the time, and which table's size decides how much. */
static void put_work(json_object *finding, const struct activity *a)
{
	put_string(finding, "work",
		   a->rewrote				   ? "rewrite"
		   : a->indexed				   ? "index"
		   : a->inserted > a->updated + a->deleted ? "insert"
		   : a->deleted > a->updated		   ? "delete"
		   : a->updated > 0			   ? "update"
							   : "scan");
	put_string(finding, "workTable", get_string(a->table, "name"));
}

/* Whether one statement updated or deleted most of a table, and would of a larger one too. */
static bool is_unbatched(const struct analysis *an, const struct activity *a)
{
	const int64_t altered = a->updated + a->deleted;
	const int64_t rows = get_int(a->table, "rows") + get_int(a->table, "inserted");

	if (get_bool(a->table, "isView") || get_int(a->table, "rows") == 0 || altered * 2 <= rows ||
	    (altered < MIN_UNBATCHED_ROWS && (altered < 2 || altered < rows || !a->read_whole)))
		return false;
	/* A whole table of the copy may fit in one batch. */
	return altered > MAX_BATCH_ROWS || !an->step->sql ||
	       !batch_is_bounded(an->step->sql, an->step->len, a->read_whole);
}

static void add_blocking_work(struct analysis *an, const struct activity *a,
			      const struct holder *holder)
{
	const bool own = holder->table == a->table;
	const char *action = a->rewrote	  ? "Rewrote"
			     : a->indexed ? "Built an index on"
					  : "Scanned or backfilled";
	const char *on = own ? "" : task_printf(an->t, " on %s", get_string(holder->table, "name"));
	const char *from =
		holder->since ? task_printf(an->t, " from statement %" PRId64, holder->since) : "";
	json_object *finding = add_finding(
		an, holder->table, holder->code,
		task_printf(an->t, "%s %s under %s%s%s, which blocks %s.", action,
			    get_string(a->table, "name"), activity_lock_name(holder->mode), on,
			    from, blocked_by(holder->mode)));

	/* Code may have done the work before it took the lock. */
	if (an->step->runs_code && holder->code == F_BLOCKING_SCAN &&
	    (own ? a->held < LOCK_SHARE : holder->since == 0))
		put_string(finding, "evidence", "inferred");
	put_work(finding, a);
	put_int(finding, "heldSince", holder->since);
	put(finding, "changes", json_object_get(an->changes));
}

/* Makes a table's lock the holder, if it blocks more than the one so far, or came before it. */
static void consider_holder(const struct analysis *an, struct holder *best, const char *oid,
			    const json_object *entry)
{
	const json_object *table = get(get(an->timeline->trace, "tables"), oid);
	const enum lock_mode mode = activity_strongest_lock(entry);
	const int64_t since = get_int(table, "heldSince");
	/* A query of a dropped table fails, whether or not it has waited. A view may come back. */
	const bool stays = get(get(table, "parts"), "t") || get_bool(table, "isPlainView");

	if (since > 0 && stays && blocks(table, mode) &&
	    (mode > best->mode || (mode == best->mode && since < best->since)))
		*best = (struct holder){ table, mode, since, F_BLOCKING_SCAN };
}

/* Finds the lock that work on other tables prolongs. One that has a finding already comes first. */
static struct holder find_holder(const struct analysis *an)
{
	const json_object *probes[] = { an->timeline->previous,
					get_typed(an->probe, "tables", json_type_object) };
	struct holder best = { NULL };

	for (const struct activity *a = an->activities; a < an->activities + an->count; a++)
		if (works_under_own_lock(a) && blocks(a->table, a->mode))
			return holder_of(a);
	for (size_t i = 0; i < COUNT_OF(probes); i++) {
		if (!probes[i])
			continue;
		json_object_object_foreach(probes[i], oid, entry)
			consider_holder(an, &best, oid, entry);
	}
	if (best.since == an->index)
		best.since = 0;
	return best;
}

/* Reports long work on a table that is not locked itself, once for each lock that it prolongs. */
static bool add_work_under_other_lock(struct analysis *an, const struct activity *a)
{
	if (!a->used || !a->scanned || a->mode >= LOCK_SHARE || step_locks_are_gone(an->step) ||
	    bookkeeping_always_read(get_string(a->table, "name")))
		return false;
	const struct holder holder = find_holder(an);
	const int64_t lock = get_int(holder.table, "heldSince");

	if (!holder.table || get_int(a->table, "prolonged") == lock)
		return false;
	put_int(a->table, "prolonged", lock);
	add_blocking_work(an, a, &holder);
	return true;
}

static void add_unbatched(struct analysis *an, const struct activity *a)
{
	const bool deletes = a->deleted > a->updated;

	put_work(add_finding(an, a->table, F_UNBATCHED_UPDATE,
			     task_printf(an->t,
					 "%s most of %s in one statement. Those rows stay locked "
					 "against other writers until it commits.",
					 deletes ? "Deleted" : "Updated",
					 get_string(a->table, "name"))),
		 a);
}

/* Reports the first lock of a migration that could keep others waiting for long. */
static void add_missing_timeout(struct analysis *an, const struct activity *a)
{
	const int64_t timeout_ms = get_int(an->probe, "lockTimeoutMs");

	if ((timeout_ms > 0 && timeout_ms <= MAX_LOCK_TIMEOUT_MS) ||
	    get(get(an->timeline->trace, "listed"), finding_codes[F_MISSING_LOCK_TIMEOUT]))
		return;
	add_finding(an, a->table, F_MISSING_LOCK_TIMEOUT,
		    task_printf(an->t, "Took %s with %s. While it waits, %s queue behind it.",
				activity_lock_name(a->mode),
				timeout_ms == 0 ? "no lock_timeout"
						: "a lock_timeout of more than a minute",
				blocked_by(a->mode)));
}

/* Whether the step changed the table in a way that takes its strongest lock in any case. */
static bool alters_table(const struct activity *a)
{
	for (size_t i = 0; i < json_count(a->changes); i++) {
		const json_object *change = json_at(a->changes, i);

		if (get_string(change, "part")[0] != 'i' || !get_bool(change, "gone"))
			return true;
	}
	return false;
}

/* Reports indexes whose removal is the only reason for the table's lock. */
static void add_index_drop(struct analysis *an, const struct activity *a)
{
	AUTO_BUF struct buf names = { 0 };
	AUTO_BUF struct buf recipe = { 0 };

	for (size_t i = 0; i < json_count(a->changes); i++) {
		const char *name = get_string(get(an->timeline->trace, "loneIndexes"),
					      get_string(json_at(a->changes, i), "part") + 1);

		if (!name)
			return;
		buf_join(&names, ", ", name);
		buf_printf(&recipe, "\nDROP INDEX CONCURRENTLY %s;", name);
	}
	if (names.len == 0)
		return;
	put_string(
		add_finding(an, a->table, F_BLOCKING_INDEX_DROP,
			    task_printf(an->t,
					"Dropped %s under AccessExclusiveLock on %s, which waits "
					"for every query of it, and blocks reads and writes.",
					names.data, get_string(a->table, "name"))),
		"saferWay", task_printf(an->t, "-- Outside a transaction:%s", recipe.data));
	if (a->held < a->mode)
		put_int(a->table, "indexDroppedBy", an->index);
}

/* Takes back the findings of index drops, since their transaction needs the lock anyway. */
static void withdraw_index_drop(const struct analysis *an, const struct activity *a)
{
	json_object *findings = get(an->timeline->trace, "findings");

	for (size_t i = json_count(findings); i-- > 0;) {
		const json_object *finding = json_at(findings, i);

		if (finding_is(finding, F_BLOCKING_INDEX_DROP) &&
		    get_int(finding, "statementIndex") >= get_int(a->table, "indexDroppedBy") &&
		    text_equal(get_string(finding, "table"), get_string(a->table, "name")))
			json_object_array_del_idx(findings, i, 1);
	}
	put_int(a->table, "indexDroppedBy", 0);
}

static void add_for_lock(struct analysis *an, const struct activity *a)
{
	const int64_t dropped_by = get_int(a->table, "indexDroppedBy");
	/* The lock is from an index drop of this transaction. */
	const bool after_drop = a->held == LOCK_ACCESS_EXCLUSIVE && dropped_by > 0 &&
				dropped_by == get_int(a->table, "heldSince");

	if (works_under_own_lock(a)) {
		const struct holder own = holder_of(a);

		add_blocking_work(an, a, &own);
	}
	if (after_drop && a->changed_columns)
		withdraw_index_drop(an, a);
	else if (a->mode == LOCK_ACCESS_EXCLUSIVE && (a->held < a->mode || after_drop) &&
		 !alters_table(a))
		add_index_drop(an, a);
	if (a->mode <= a->held)
		return;
	put_int(a->table, "heldSince", an->index);
	if (blocks(a->table, a->mode))
		add_missing_timeout(an, a);
}

void lock_findings_add(struct analysis *an)
{
	const struct activity *const end = an->activities + an->count;

	for (const struct activity *a = an->activities; a < end; a++)
		if (a->used && a->mode >= LOCK_SHARE)
			add_for_lock(an, a);
	for (const struct activity *a = an->activities; a < end; a++)
		if (!add_work_under_other_lock(an, a) && a->used && a->mode < LOCK_SHARE &&
		    is_unbatched(an, a))
			add_unbatched(an, a);
}
