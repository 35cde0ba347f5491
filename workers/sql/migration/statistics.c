/* What the server's statistics show of a command, beyond what its triggers saw. */
#include "workers/sql/migration/activity.h"
#include "workers/sql/migration/baseline.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/schema/bookkeeping.h"

enum {
	COLLECTOR_DELAY_MS = 600
};

/*
 * Before Postgres 15, a session sends its counts to the collector when it goes idle, at most twice
 * a second, and a reader accepts a file of them that is up to half a second old.
 */
void statistics_settle(struct comparison *cmp)
{
	if (!cmp->statistics_settled && pg_major(cmp->base->conn) < 15)
		sleep_ms(COLLECTOR_DELAY_MS);
	cmp->statistics_settled = true;
}

json_object *statistics_read(struct comparison *cmp)
{
	PGconn *conn = cmp->base->conn;

	/* On 13, statistics.sql needs this session to have sent its own count of transactions. */
	if (pg_major(conn) == 13) {
		sleep_ms(COLLECTOR_DELAY_MS);
		if (!pg_command(cmp->t, conn, "SELECT"))
			return NULL;
		cmp->statistics_settled = false;
	}
	statistics_settle(cmp);
	const PGresult *row = pg_query(cmp->t, conn, sql_statistics,
				       PG_PARAMS(get_string(cmp->base->trace, "oids")));

	return row ? timeline_parse(cmp->t, PQgetvalue(row, 0, 0)) : NULL;
}

static int64_t growth(const struct comparison *cmp, const struct table *old, const char *counter)
{
	return get_int(get(get(cmp->statistics, "tables"), old->oid), counter) -
	       get_int(get(get(cmp->base->statistics, "tables"), old->oid), counter);
}

static int64_t unseen(const struct comparison *cmp, const struct table *old, const char *counter)
{
	const int64_t count = growth(cmp, old, counter) - get_int(trace_entry(cmp, old), counter);

	return count > 0 ? count : 0;
}

void statistics_find_unseen(const struct comparison *cmp, const struct table *old)
{
	const struct table *top = old->root ? old->root : old;
	json_object *traced = trace_entry(cmp, top);
	const int64_t lookups = unseen(cmp, old, "indexScans");

	if (!traced || bookkeeping_always_read(old->key) ||
	    growth(cmp, old, "scans") + growth(cmp, old, "indexScans") <= 0)
		return;
	if (old->saved && old->rows == 0) {
		trace_note_read(cmp, old);
		return;
	}
	/* Lookups of single rows do not count: a foreign key makes them even at a commit. */
	if (get_bool(traced, "unattributed") ||
	    (unseen(cmp, old, "scans") == 0 &&
	     !activity_is_bulk(unseen(cmp, old, "entries") - lookups, 1, old->rows)))
		return;
	put_bool(traced, "unattributed", true);
	gap_add(cmp->gaps, GAP_UNSEEN_SCAN, top->key, true,
		task_printf(cmp->t,
			    "%s was scanned while the command's locks could not be seen: before a "
			    "transaction first wrote, or in one that did not commit. Pass the "
			    "migration as sql to see them.",
			    top->key));
}
