#include "workers/sql/observer/steps.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "workers/sql/migration/runner.h"
#include "workers/sql/observer/exchange.h"
#include "workers/sql/observer/probes.h"

#define IN_FAILED_SQL_TRANSACTION "25P02"

enum {
	MAX_FAILED_SQL_BYTES = 2000,
	MAX_KEPT_FAILURES = 2000, /* counting all listed statements */
};

/* Returns the statement in `sql`, without the comments before it and its semicolon. */
static struct statement read_statement(const struct connection *c, const char *sql)
{
	struct splitter splitter = split_begin(sql, strlen(sql));
	struct statement statement;

	return split_next(&splitter, c->standard_strings, &statement) == SPLIT_STATEMENT
		       ? statement
		       : (struct statement){ sql, strlen(sql) };
}

static void add(struct connection *c, enum step_kind kind, const struct statement *statement,
		json_object *probe)
{
	if (!c->timeline.trace)
		return;
	const struct step step = runner_step(kind, statement);

	c->timeline.transaction_count = c->observer->transaction_count;
	timeline_add(&c->timeline, &step, probe);
	c->observer->transaction_count = c->timeline.transaction_count;
}

bool step_prepare(struct connection *c, const char *sql)
{
	AUTO_TASK struct task t = task_new();
	const bool idle = c->state == STATE_IDLE;

	if (idle)
		timeline_end_transaction(&c->timeline);
	if (c->timeline.trace && !c->timeline.previous && c->state != STATE_FAILED) {
		const struct statement statement = read_statement(c, sql);

		/* Outside a transaction it is now or never: see README.md. */
		if (!idle && runner_touches_no_table(&statement))
			return true;
		json_object *probe =
			idle ? probes_take_between(&t, c, false) : probes_take(&t, c, NULL, NULL);

		if (!probe)
			return false;
		timeline_rebase(&c->timeline, probe);
	}
	if (idle)
		c->state = STATE_IMPLICIT;
	return true;
}

bool step_begin(struct connection *c, const char *sql)
{
	c->running = sql;
	c->tag[0] = '\0';
	return !c->timeline.trace || c->state != STATE_IMPLICIT || probes_mark(c);
}

/* Follows a statement that begins or ends a transaction, or rolls back to a savepoint. */
static bool end_control(struct connection *c, const struct statement *statement, bool opens)
{
	add(c, STEP_STATEMENT, statement, NULL);
	c->own_block = false;
	if (!opens && statement_has_keyword(statement, c->standard_strings, "to"))
		json_free_at(&c->timeline.previous); /* locks have been released */
	else if (!opens)
		timeline_end_transaction(&c->timeline);
	return exchange_sync(c);
}

static bool end_probed(struct connection *c, const struct statement *statement)
{
	/* These commit along the way, and leave their last transaction open until the Sync. */
	static const char *const phased[] = { "ALTER TABLE",  "ANALYZE", "CALL",       "CLUSTER",
					      "CREATE INDEX", "DO",	 "DROP INDEX", "REINDEX",
					      "VACUUM",	      NULL };
	AUTO_TASK struct task t = task_new();
	const bool is_code = text_equal(c->tag, "DO") || text_equal(c->tag, "CALL");
	const bool marked = c->state == STATE_IMPLICIT && !text_equal(c->tag, "CLOSE CURSOR ALL");
	bool committed = false;
	const struct step step = runner_step(STEP_STATEMENT, statement);
	json_object *probe = probes_take(&t, c, &step, marked ? &committed : NULL);

	if (!probe)
		return false;
	add(c,
	    !committed ? STEP_STATEMENT
	    : is_code  ? STEP_INNER_COMMITS
		       : STEP_OUTSIDE,
	    statement, probe);
	/* After one such as CREATE DATABASE, the open transaction is only the probe's. */
	return !committed || text_in(c->tag, phased) || exchange_sync(c);
}

bool step_end(struct connection *c, const char *sql)
{
	static const char *const opens[] = { "BEGIN", "START TRANSACTION", NULL };
	static const char *const ends[] = { "COMMIT", "ROLLBACK", "PREPARE TRANSACTION", NULL };
	const struct statement statement = read_statement(c, sql);
	json_object *failure = get(c->observer->t->result, "failure");

	c->running = NULL;
	if (buf_str(&c->completion)[0] == 'I') /* an empty query */
		return true;
	if (text_in(c->tag, opens) || text_in(c->tag, ends))
		return end_control(c, &statement, text_in(c->tag, opens));
	if (runner_touches_no_table(&statement)) {
		add(c, STEP_STATEMENT, &statement, NULL);
		return true;
	}
	if (failure)
		put_bool(failure, "wentOn", true);
	return !c->timeline.trace || end_probed(c, &statement);
}

static json_object *put_failure(struct connection *c, const struct statement *statement)
{
	json_object *failure = put_object(c->observer->t->result, "failure");
	const json_object *trace = c->timeline.trace;

	if (statement->len == 0)
		return failure;
	put(failure, "sql",
	    json_new_string_len(statement->text,
				utf8_cut(statement->text, statement->len, MAX_FAILED_SQL_BYTES)));
	if (trace && json_count(get(trace, "statements")) < MAX_KEPT_FAILURES) {
		put_int(failure, "statementIndex", get_int(trace, "statementCount"));
		timeline_keep_last(&c->timeline);
	}
	return failure;
}

/* Ends the server's skipping of messages, and a transaction that the client did not ask for. */
static bool recover(struct connection *c)
{
	const bool own_block = c->own_block;

	c->own_block = false;
	return exchange_sync(c) &&
	       (!own_block || c->state == STATE_IDLE || exchange_query(c, "ROLLBACK"));
}

static void pass_error(struct connection *c)
{
	if (c->error.len > 0)
		wire_put_shifted(&c->client.out, exchange_error(c), c->shift);
	buf_resize(&c->error, 0);
}

void step_fail(struct connection *c, const char *sql)
{
	AUTO_TASK struct task t = task_new();
	const struct statement statement = read_statement(c, sql);
	const char *sqlstate = task_strdup(&t, wire_field(exchange_error(c), 'C'));
	const char *message = task_strdup(&t, wire_field(exchange_error(c), 'M'));
	/* A concurrent build that fails has committed an invalid index. */
	const bool outside = c->running && c->state == STATE_IMPLICIT && c->timeline.trace &&
			     statement_mentions(&statement, "concurrently") > 0;

	buf_resize(&c->completion, 0);
	pass_error(c);
	json_object *probe = recover(c) && outside ? probes_take_between(&t, c, true) : NULL;

	if (outside && !recover(c))
		pass_error(c);
	c->running = NULL;
	if (text_equal(sqlstate, IN_FAILED_SQL_TRANSACTION))
		return;
	if (statement.len > 0)
		add(c, probe ? STEP_OUTSIDE : STEP_STATEMENT, &statement, probe);
	json_object *failure = put_failure(c, &statement);

	put_string(failure, "sqlstate", sqlstate);
	put_string(failure, "message", message);
}

void step_abandon(struct connection *c)
{
	if (!c->running)
		return;
	const struct statement statement = read_statement(c, c->running);

	add(c, STEP_STATEMENT, &statement, NULL);
	put_failure(c, &statement);
}
