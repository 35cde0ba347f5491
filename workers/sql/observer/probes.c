#include "workers/sql/observer/probes.h"

#include <stdlib.h>

#include "ipc/base/text.h"
#include "workers/sql/migration/probe.h"
#include "workers/sql/observer/exchange.h"
#include "workers/sql/observer/queries.h"

/* The names of our statements and portals. Only PROBE stays prepared. */
#define PASSING "pgsandbox_passing"
#define PROBE "pgsandbox_probe"
#define MARK "pgsandbox_mark"

enum {
	PINNED_SETTINGS = 7 /* in probe_enter.sql */
};

/* Runs a prepared statement. An error may have left the portal of an earlier one behind. */
static bool execute(struct connection *c, const char *statement, struct pg_params params)
{
	struct buf *out = &c->server.out;

	wire_put_about(out, 'C', 'P', PASSING);
	wire_put_bind(out, PASSING, statement, params.values, (size_t)params.count);
	wire_put_execute(out, PASSING);
	wire_put_about(out, 'C', 'P', PASSING);
	return exchange_flush(c, FOR_US, "C") && exchange_await(c, FOR_US, "3");
}

static void prepare(struct connection *c, const char *name, const char *sql)
{
	AUTO_FREE char *marked = xasprintf("%s\n" PG_OWN_MARK, sql);

	wire_put_about(&c->server.out, 'C', 'S', name);
	wire_put_parse(&c->server.out, name, marked);
}

static bool run(struct connection *c, const char *sql, struct pg_params params)
{
	prepare(c, PASSING, sql);
	return execute(c, PASSING, params);
}

/* Returns the values of the last row that a query of ours gave. The task owns them. */
static const char **read_row(struct task *t, const struct connection *c, size_t count)
{
	struct message row = { 'D', buf_str(&c->row), buf_str(&c->row) + c->row.len };
	const char **values = task_alloc(t, count, sizeof(*values));

	wire_read_int(&row, 2);
	for (size_t i = 0; i < count; i++)
		values[i] = task_own(t, wire_read_value(&row), free);
	return values;
}

/* The mark is a portal of an empty statement, which holds no snapshot and is never executed. */
bool probes_mark(struct connection *c)
{
	prepare(c, PASSING, "");
	wire_put_about(&c->server.out, 'C', 'P', MARK);
	wire_put_bind(&c->server.out, MARK, PASSING, NULL, 0);
	return exchange_flush(c, FOR_US, "2");
}

static json_object *probe(struct task *t, struct connection *c, const struct step *just_run,
			  bool all_tables, bool *committed)
{
	if (!run(c, sql_probe_enter, PG_PARAMS(MARK, PROBE)))
		return NULL;
	const char **entered = read_row(t, c, PINNED_SETTINGS + 2);

	if (committed)
		all_tables = *committed = !text_equal(entered[PINNED_SETTINGS], "t");
	struct pg_params params;
	const char *sql = probe_query(t, &c->timeline, just_run, all_tables, &params);

	if (!text_equal(entered[PINNED_SETTINGS + 1], "t"))
		prepare(c, PROBE, sql);
	wire_put_about(&c->server.out, 'C', 'P', MARK);
	if (!execute(c, PROBE, params))
		return NULL;
	json_object *found = timeline_parse(t, read_row(t, c, 1)[0]);

	/* The check has then failed, and the command learns that from its connection. */
	if (!task_inherit(c->observer->t, t))
		c->server.ended = true;
	return found && run(c, sql_probe_leave, (struct pg_params){ PINNED_SETTINGS, entered })
		       ? found
		       : NULL;
}

json_object *probes_take(struct task *t, struct connection *c, const struct step *just_run,
			 bool *committed)
{
	return probe(t, c, just_run, false, committed);
}

/*
 * A session hands in its counters after a Sync, or from Postgres 15 some seconds after one. So we
 * send a Sync first, which restarts that timer or finds it new, and none after the COMMIT.
 */
json_object *probes_take_between(struct task *t, struct connection *c, bool all_tables)
{
	if (!exchange_sync(c))
		return NULL;
	c->own_block = true;
	json_object *found =
		run(c, "BEGIN", PG_NO_PARAMS) ? probe(t, c, NULL, all_tables, NULL) : NULL;

	if (!found || !run(c, "COMMIT", PG_NO_PARAMS))
		return NULL;
	c->own_block = false;
	return found;
}
