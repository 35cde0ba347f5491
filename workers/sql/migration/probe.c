#include "workers/sql/migration/probe.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/sql/migration/queries.h"

#define PROBE_NAME "pgsandbox_probe"

enum {
	FEW_TABLES = 20, /* up to so many, every locked table is described after each statement */
	MAX_NAMES = 500,
};

/*
 * Returns a statement's words as an SQL array. A table that is locked already can be altered with
 * no trace in its locks or counters, so those that the statement names are described anyway.
 * Returns NULL if the statement can reach tables that it does not name.
 */
static const char *names_in(struct task *t, const struct step *step)
{
	struct splitter words = split_begin(step->sql, step->len);
	AUTO_BUF struct buf list = { 0 };
	size_t count = 0;

	for (struct word word; split_next_word(&words, true, &word);) {
		if (++count > MAX_NAMES || word.starts_escaped_name || strpbrk(word.text, "\"\\") ||
		    word.len >= WORD_SIZE || text_equal(word.text, "cascade"))
			return NULL;
		buf_join(&list, ",", task_printf(t, "\"%s\"", word.text));
	}
	return task_printf(t, "{%s}", buf_str(&list));
}

const char *probe_query(struct task *t, const struct timeline *timeline,
			const struct step *just_run, bool all_tables, struct pg_params *params)
{
	const bool partial = just_run && just_run->sql && !just_run->runs_code && !all_tables &&
			     timeline->previous &&
			     json_object_object_length(timeline->previous) > FEW_TABLES;
	const char **values = task_alloc(t, 4, sizeof(*values));

	values[0] = get_string(timeline->trace, "oids");
	values[1] = all_tables ? "t" : "f";
	values[3] = partial ? names_in(t, just_run) : NULL;
	values[2] = values[3] ? task_strdup(t, get_string(timeline->last_probe, "mark")) : NULL;
	*params = (struct pg_params){ 4, values };
	return sql_probe;
}

static PGresult *execute(struct task *t, PGconn *conn, struct pg_params params)
{
	return pg_own(t,
		      PQexecPrepared(conn, PROBE_NAME, params.count, params.values, NULL, NULL, 0));
}

json_object *probe_take(struct task *t, PGconn *conn, const struct timeline *timeline,
			const struct step *just_run)
{
	static const char settings[] =
		"SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; "
		"SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on; "
		"SET LOCAL enable_mergejoin = off; SET LOCAL plan_cache_mode = force_generic_plan";
	const bool idle = PQtransactionStatus(conn) == PQTRANS_IDLE;
	const char *begin = idle ? "BEGIN" : "SAVEPOINT " PROBE_NAME;
	const char *end = idle ? "ROLLBACK" : "ROLLBACK TO " PROBE_NAME "; RELEASE " PROBE_NAME;
	struct pg_params params;
	const char *sql = probe_query(t, timeline, just_run, idle, &params);

	if (!pg_command(t, conn, "%s; %s", begin, settings))
		return NULL;
	const PGresult *row = execute(t, conn, params);

	/* Planning takes longer than running. The script may have deallocated the plan, too. */
	if (text_equal(PQresultErrorField(row, PG_DIAG_SQLSTATE), "26000")) {
		if (!pg_command(t, conn, "%s; %s; %s", end, begin, settings) ||
		    !pg_check(t, conn, PQprepare(conn, PROBE_NAME, sql, 0, NULL)))
			return NULL;
		row = execute(t, conn, params);
	}
	if (PQresultStatus(row) != PGRES_TUPLES_OK) {
		pg_fail(t, conn, row);
		return NULL;
	}
	return pg_command(t, conn, "%s", end) ? timeline_parse(t, PQgetvalue(row, 0, 0)) : NULL;
}
