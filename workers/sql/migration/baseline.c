/* Takes the baseline, before the migration has run. */
#include "ipc/base/text.h"
#include "workers/sql/migration/conditions.h"
#include "workers/sql/migration/queries.h"
#include "workers/sql/migration/rows.h"
#include "workers/sql/migration/timeline.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/verbs.h"

const char *baseline_hash_other_state(struct task *t, const struct baseline *base,
				      const struct tables *tables)
{
	const PGresult *row =
		pg_query(t, base->conn, sql_other_state, PG_PARAMS(tables_oids(t, tables, true)));

	row = row ? pg_query(t, base->conn, PQgetvalue(row, 0, 0), PG_NO_PARAMS) : NULL;
	return row ? PQgetvalue(row, 0, 0) : NULL;
}

static bool set_time_zone(struct task *t, PGconn *conn, const char *zone)
{
	if (zone) {
		const char *sql = task_printf(t, "SET TimeZone = %s", pg_literal(t, conn, zone));
		const PGresult *result = pg_own(t, PQexec(conn, sql));

		if (text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), "22023"))
			return fail(t, E_INVALID_ARGUMENTS,
				    "timeZone: the server knows no zone \"%s\"",
				    text_shown_name(zone));
		if (PQresultStatus(result) != PGRES_COMMAND_OK)
			return pg_fail(t, conn, result);
	}
	put_string(t->result, "timeZone", PQparameterStatus(conn, "TimeZone"));
	return !zone || pg_command(t, conn, "ALTER ROLE SESSION_USER SET TimeZone FROM CURRENT");
}

/* Gives the migration's sessions a lock_timeout that is judged as the migrator's would be. */
static bool set_lock_timeout(struct task *t, PGconn *conn, const char *timeout)
{
	if (!timeout)
		return true;
	const PGresult *row =
		pg_try(t, conn, "SELECT set_config('lock_timeout', $1, false)", PG_PARAMS(timeout));

	if (!row)
		return fail(t, E_INVALID_ARGUMENTS, "lockTimeout: \"%s\" is not a time such as 5s",
			    text_shown_name(timeout));
	/* A short one could fail the migration while it waits for the copy's autovacuum. */
	return pg_command(t, conn,
			  "SELECT set_config(name, '%d', false) FROM pg_settings "
			  "WHERE name = 'lock_timeout' AND setting::bigint BETWEEN 1 AND %d; "
			  "ALTER ROLE SESSION_USER SET lock_timeout FROM CURRENT",
			  MAX_LOCK_TIMEOUT_MS, MAX_LOCK_TIMEOUT_MS);
}

static void add_to_trace(json_object *trace, const struct table *table, json_object *parts)
{
	json_object *entry = put_object(get(trace, "tables"), table->oid);

	put_string(entry, "name", table->key);
	put_string(entry, "root", table->root ? table->root->oid : NULL);
	put_int(entry, "rows", table->rows);
	put_bool(entry, "isView", table->kind == 'm');
	put_bool(entry, "isPlainView", table->kind == 'v');
	put(entry, "parts", json_object_get(parts));
	put(entry, "firstParts", json_object_get(parts));
	put_object(entry, "changedBy");
	json_object_object_foreach(parts, part, value) {
		if (part[0] == 'f' || part[0] == 'i')
			put_bool(get(trace, "files"), json_object_get_string(value), true);
	}
}

static bool begin_trace(struct task *t, struct task *scope, struct baseline *base)
{
	const PGresult *row = pg_query(t, base->conn,
				       "SELECT pg_current_xact_id()::xid AS since, "
				       "current_setting('track_counts')::boolean AS counts",
				       PG_NO_PARAMS);
	json_object *trace = base->trace = task_object(scope);

	if (!row)
		return false;
	put_string(trace, "since", pg_text(row, 0, "since"));
	put_bool(trace, "counts", pg_bool(row, 0, "counts"));
	put_string(trace, "oids", tables_oids(t, &base->start, false));
	put_object(trace, "files");
	put_object(trace, "listed");
	put_object(trace, "unlisted");
	put_object(trace, "tables");
	put_array(trace, "statements");
	put_array(trace, "findings");
	put_array(trace, "gaps");
	const json_object *probe = timeline_probe(t, base->conn, trace, true);

	for (const struct table *table = base->start.all; probe && table < base->start.end;
	     table++) {
		json_object *parts = get(get(get(probe, "tables"), table->oid), "parts");

		if (parts)
			add_to_trace(trace, table, parts);
	}
	if (!get_bool(trace, "counts"))
		gap_add(get(t->result, "notChecked"), GAP_NO_STATISTICS, NULL, true,
			"The server has track_counts off, so scans, backfills and some deletes "
			"were not seen.");
	return probe && timeline_read_indexes(t, base->conn, trace);
}

bool verb_baseline_start(struct task *t, struct request *r)
{
	const struct migration_args *args = r->args;
	struct task *scope = r->session->scope;
	struct baseline *base = task_alloc(scope, 1, sizeof(*base));
	struct comparison cmp = { t, r->session, base, .gaps = put_array(t->result, "notChecked") };

	*base = (struct baseline){ r->session->conn, task_array(scope), args->time_zone != NULL };
	push_all(base->bookkeeping, args->bookkeeping.items);
	put_string(t->result, "postgresVersion", PQparameterStatus(base->conn, "server_version"));
	if (!pg_command(t, base->conn, "SET default_transaction_read_only = off") ||
	    !set_time_zone(t, base->conn, args->time_zone) ||
	    !set_lock_timeout(t, base->conn, args->lock_timeout) || !rows_begin(t, base->conn) ||
	    !pg_query(t, base->conn, sql_baseline_begin, PG_NO_PARAMS) ||
	    !conditions_begin(t, base->conn) || !baseline_end_other_sessions(t, r->session))
		return false;
	if (!catalog_read(scope, r->session, CANONICAL, &base->before) ||
	    !breaks_begin(scope, base, r->blob) ||
	    !tables_read(scope, base->conn, base->bookkeeping, &base->start) ||
	    !(base->other_state = baseline_hash_other_state(scope, base, &base->start)))
		return task_inherit(t, scope);
	base->new_objects = task_object(scope);
	put_all(base->new_objects, get_typed(args->new_tables.object, "", json_type_object));
	new_tables_pass_over(&base->start, args->new_tables.object);
	if (!rows_save_all(&cmp, &base->start))
		return false;
	for (struct table *table = base->start.all; table < base->start.end; table++)
		table->hides_rows = rows_are_hidden(&cmp, table);
	if (t->error.code != E_NONE || !begin_trace(t, scope, base))
		return false;
	r->session->baseline = base;
	return timeline_write(t, base->trace, &r->reply_blob);
}
