/*
 * A simple query. The server would run all its statements and commit before we could probe, so we
 * send them one by one, in a transaction that behaves as the server's implicit one does.
 */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/sql/observer/exchange.h"
#include "workers/sql/observer/steps.h"

#define TRIAL "pgsandbox_trial"

/* Outside a transaction block it takes the extended protocol, which commits only at a Sync. */
static bool run(struct connection *c, const char *sql)
{
	struct buf *out = &c->server.out;

	if (!step_prepare(c, sql) || !step_begin(c, sql))
		return false;
	if (c->state != STATE_IMPLICIT) {
		wire_put_query(out, sql);
		return exchange_await(c, FOR_CLIENT, "Z") && step_end(c, sql);
	}
	wire_put_parse(out, "", sql);
	wire_put_bind(out, "", "", NULL, 0);
	wire_put_about(out, 'D', 'P', "");
	wire_put_execute(out, "");
	return exchange_flush(c, FOR_QUERY, "CI") && step_end(c, sql);
}

/* Whether a statement is an error in an implicit transaction, though not in our block. */
static bool needs_begin(const struct connection *c, const struct statement *s, bool ends)
{
	const bool standard = c->standard_strings;

	return statement_begins(s, "savepoint") || statement_begins(s, "release") ||
	       (ends && (statement_has_keyword(s, standard, "to") ||
			 (statement_has_keyword(s, standard, "chain") &&
			  !statement_has_keyword(s, standard, "no"))));
}

/* Runs one of several statements, in a block of ours unless the client has opened one. */
static bool run_among_others(struct connection *c, const char *sql, const struct statement *s)
{
	static const char *const enders[] = { "commit", "end", "rollback", "abort", NULL };
	const bool opens = statement_begins(s, "begin") || statement_begins(s, "start");
	const bool ends = text_in(s->words[0], enders), refused = needs_begin(c, s, ends);

	exchange_complete(c);
	if (c->own_block && refused) {
		c->own_block = false;
		if (!exchange_query(c, "ROLLBACK"))
			return false;
	} else if (c->state <= STATE_IMPLICIT && !opens && !ends && !refused) {
		if (!step_prepare(c, sql) || !exchange_query(c, "BEGIN"))
			return false;
		c->own_block = true;
	}
	c->hides_begin = c->own_block && opens;
	const bool ran = run(c, sql);

	c->hides_begin = false;
	return ran;
}

/*
 * Asks the server whether a query is several statements with no syntax error, since it runs none
 * of them otherwise. It refuses to prepare several, but only after it has parsed them all.
 */
static bool parses_as_several(struct connection *c, const char *sql)
{
	const bool in_block = c->state == STATE_BLOCK;

	if (c->state == STATE_IMPLICIT || c->state == STATE_FAILED)
		return true; /* it cannot be asked without harm */
	if (in_block && !exchange_query(c, "SAVEPOINT " TRIAL))
		return false;
	wire_put_parse(&c->server.out, TRIAL, sql);
	wire_put_about(&c->server.out, 'C', 'S', TRIAL);
	const bool several = !exchange_sync(c) &&
			     text_equal(wire_field(exchange_error(c), 'R'), "exec_parse_message");

	buf_resize(&c->error, 0);
	return (!in_block || exchange_query(c, "ROLLBACK TO " TRIAL "; RELEASE " TRIAL)) && several;
}

/*
 * Reads the statement at `at`, and returns where the next one starts. If there is none, or the
 * splitter does not understand what follows, this one takes all the rest.
 */
static const char *find_end(const char *at, const char *end, bool standard_strings,
			    struct statement *statement)
{
	struct splitter splitter = split_begin(at, (size_t)(end - at));
	struct statement next;

	*statement = (struct statement){ 0 };
	if (split_next(&splitter, standard_strings, statement) != SPLIT_STATEMENT)
		return end;
	at = splitter.next;
	splitter = split_begin(at, (size_t)(end - at)); /* what follows a COPY is not its data */
	return split_next(&splitter, standard_strings, &next) == SPLIT_END ? end : at;
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

/* The server reports the last statement as complete only once it has committed. */
static bool commit(struct connection *c)
{
	if (!(c->own_block ? exchange_query(c, "COMMIT") : exchange_sync(c)))
		return false;
	c->own_block = false;
	exchange_complete(c);
	return true;
}

/* Returns false after an error, which the client has been told. */
static bool settle(struct connection *c, const char *sql, bool ran, bool is_last)
{
	if (!ran)
		step_fail(c, sql);
	else if (is_last && !(ran = commit(c)))
		step_fail(c, "");
	return ran;
}

void query_serve(struct connection *c, const char *sql)
{
	const char *const end = sql + strlen(sql);
	const bool standard_strings = c->standard_strings; /* it is all parsed before any runs */
	struct statement statement;

	if (find_end(sql, end, standard_strings, &statement) == end || !parses_as_several(c, sql)) {
		settle(c, sql, run(c, sql), true);
	} else {
		for (const char *at = sql, *next; at < end; at = next) {
			next = find_end(at, end, standard_strings, &statement);
			AUTO_FREE char *one = xstrndup(at, (size_t)(next - at));

			if (!settle(c, one, run_among_others(c, one, &statement), next == end))
				break;
			c->shift += count_characters(one);
		}
	}
	c->shift = 0;
	exchange_ready(c);
}
