#include "workers/sql/run/script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/migration_file.h"
#include "ipc/sql/split.h"
#include "workers/pg/reach.h"
#include "workers/sql/run/pipeline.h"
#include "workers/sql/run/readonly.h"
#include "workers/sql/run/report.h"
#include "workers/sql/run/role.h"
#include "workers/sql/session/hint.h"
#include "workers/sql/session/idle.h"
#include "workers/sql/session/source.h"
#include "workers/sql/session/verbs.h"

/* Which statements have been committed, for the report of a failure. Zero is a valid start. */
struct commits {
	struct buf outcomes; /* an `enum outcome` for each statement, one byte each */
	size_t open_from;    /* how many statements came before the open transaction */
	struct buf savepoints;
};

enum outcome {
	PENDING,
	COMMITTED,
	ROLLED_BACK
};

enum {
	MAX_RANGES = 1000
};

struct savepoint {
	size_t statements_before;
	char name[WORD_SIZE];
};

static void resolve_pending(struct commits *commits, size_t from, enum outcome outcome)
{
	for (size_t i = from; i < commits->outcomes.len; i++)
		if (commits->outcomes.data[i] == PENDING)
			commits->outcomes.data[i] = (char)outcome;
}

static const char *last_word(const struct statement *statement)
{
	const size_t count = statement->word_count;

	return statement->words[count > 0 && count <= STATEMENT_WORDS ? count - 1 : 0];
}

/* Pops the savepoints down to the named one, which stays if `keep`. Returns its position. */
static size_t pop_savepoints(struct commits *commits, const char *name, bool keep)
{
	struct savepoint point;

	while (commits->savepoints.len >= sizeof(point)) {
		const size_t start = commits->savepoints.len - sizeof(point);

		memcpy(&point, commits->savepoints.data + start, sizeof(point));
		if (text_equal(point.name, name)) {
			buf_resize(&commits->savepoints, keep ? commits->savepoints.len : start);
			return point.statements_before;
		}
		buf_resize(&commits->savepoints, start);
	}
	return commits->open_from;
}

/* Records a statement that succeeded. `in_transaction` is the session's state after it. */
static void commits_add(struct commits *commits, const struct statement *statement, const char *tag,
			bool in_transaction)
{
	const bool rolls_back = text_equal(tag, "ROLLBACK");

	buf_add_char(&commits->outcomes, PENDING);
	if (text_equal(tag, "SAVEPOINT")) {
		struct savepoint point = { commits->outcomes.len, "" };

		memcpy(point.name, last_word(statement), WORD_SIZE);
		buf_add(&commits->savepoints, &point, sizeof(point));
	} else if (text_equal(tag, "RELEASE")) {
		pop_savepoints(commits, last_word(statement), false);
	} else if (rolls_back && (text_equal(statement->words[1], "to") ||
				  text_equal(statement->words[2], "to"))) {
		resolve_pending(commits, pop_savepoints(commits, last_word(statement), true),
				ROLLED_BACK);
	} else if (!in_transaction || rolls_back || text_equal(tag, "COMMIT")) {
		/* With AND CHAIN, the next transaction is open already. */
		resolve_pending(commits, commits->open_from,
				rolls_back || text_equal(tag, "PREPARE TRANSACTION") ? ROLLED_BACK
										     : COMMITTED);
		commits->open_from = commits->outcomes.len;
		buf_resize(&commits->savepoints, 0);
	}
}

static size_t commits_count(const struct commits *commits)
{
	size_t count = 0;

	for (size_t i = 0; i < commits->outcomes.len; i++)
		count += commits->outcomes.data[i] == COMMITTED;
	return count;
}

/* Adds committedStatements and committedRanges, a list of [first, last]. */
static void commits_put(const struct commits *commits, json_object *details)
{
	put_int(details, "committedStatements", (int64_t)commits_count(commits));
	json_object *ranges = put_array(details, "committedRanges");

	for (size_t i = 0; i < commits->outcomes.len; i++) {
		if (commits->outcomes.data[i] != COMMITTED)
			continue;
		if (json_count(ranges) == MAX_RANGES) {
			put_bool(details, "committedRangesTruncated", true);
			return;
		}
		json_object *range = json_new_array();

		push(ranges, range);
		push(range, json_object_new_int64((int64_t)i + 1));
		while (i + 1 < commits->outcomes.len && commits->outcomes.data[i + 1] == COMMITTED)
			i++;
		push(range, json_object_new_int64((int64_t)i + 1));
	}
}

struct script {
	struct session *session;
	const struct run_sql_args *args;
	struct report report;
	struct commits commits;
	struct statement statement; /* the current one */
	size_t index;		    /* its number, from 1 */
	size_t position;	    /* of an error in it, in characters from 1; or 0 */
};

static bool starts_character(char c)
{
	return (c & 0xc0) != 0x80;
}

/* Finds the line and column in the script of the error, or else of the statement's start. */
static void find_place(const struct script *s, int64_t *line, int64_t *column)
{
	const char *place = s->statement.text, *end = place + s->statement.len;

	for (size_t skipped = 1; skipped < s->position && place < end; skipped++)
		while (++place < end && !starts_character(*place))
			;
	*line = *column = 1;
	for (const char *c = s->args->sql; c < place; c++) {
		const bool ends_line = c[0] == '\n' || (c[0] == '\r' && c[1] != '\n');

		*line += ends_line;
		*column = ends_line ? 1 : *column + starts_character(*c);
	}
}

static bool refuse_backslash(struct task *t, const struct script *s)
{
	int64_t line = 0, column = 0;

	find_place(s, &line, &column);
	return fail(t, E_PSQL_COMMAND, "line %" PRId64 ": %.*s is a psql command, not SQL", line,
		    (int)(s->statement.len < 40 ? s->statement.len : 40), s->statement.text);
}

static bool admit(struct task *t, const struct script *s)
{
	return !s->args->readonly || (readonly_admit(t, &s->statement) &&
				      source_admit_kind(t, s->session, &s->statement) &&
				      source_admit_calls(t, s->session, &s->statement, false));
}

/* Reads on to a backslash command, to the end, or to a statement that `readonly` refuses. */
static enum split scan(struct task *t, struct script *s, bool standard)
{
	struct splitter splitter = split_begin(s->args->sql, strlen(s->args->sql));
	enum split found;

	for (s->index = 1;
	     (found = split_next(&splitter, standard, &s->statement)) == SPLIT_STATEMENT;
	     s->index++)
		if (!admit(t, s))
			break;
	return found;
}

/* Refuses a script that is wrong as a whole, before any of it runs. */
static bool check_script(struct task *t, struct script *s)
{
	if (!migration_file_refuse_halves(t, s->args->sql, strlen(s->args->sql)))
		return false;
	const bool standard = pg_standard_strings(s->session->conn);
	AUTO_TASK struct task refusal = task_new();
	const enum split found = scan(&refusal, s, standard);

	if (found == SPLIT_END && s->index != 2 && json_count(s->args->params.items) > 0) {
		task_set_error(t, E_SINGLE_STATEMENT_REQUIRED,
			       "params needs exactly one statement, and there are %zu",
			       s->index - 1);
		s->index = 0;
		return false;
	}
	if (found == SPLIT_END)
		return true;
	/* If the script may change how strings are read, refuse only what is wrong either way. */
	if (strcasestr(s->args->sql, "standard_conforming_strings")) {
		AUTO_TASK struct task other_refusal = task_new();
		struct script other = *s;

		if (scan(&other_refusal, &other, !standard) != found ||
		    other.statement.text != s->statement.text)
			return true;
	}
	return found == SPLIT_BACKSLASH ? refuse_backslash(t, s) : task_inherit(t, &refusal);
}

static bool may_commit_by_itself(const struct statement *statement)
{
	return statement_begins(statement, "call") ||
	       (statement_begins(statement, "do") && (statement_mentions(statement, "commit") ||
						      statement_mentions(statement, "call"))) ||
	       (!statement_begins(statement, "select") &&
		statement_mentions(statement, "concurrently"));
}

static void explain_failure(struct task *t, struct script *s, const struct fetch *f, bool was_idle)
{
	const PGconn *conn = s->session->conn;
	const char *position = PQresultErrorField(f->failure, PG_DIAG_STATEMENT_POSITION);
	const bool from_server = PQresultErrorField(f->failure, PG_DIAG_SQLSTATE) != NULL;
	const bool commits = was_idle || statement_begins(&s->statement, "commit") ||
			     statement_begins(&s->statement, "end");
	/* The server may have got as far as committing without our hearing of it. */
	const bool unheard = !from_server || (f->tag[0] && PQstatus(conn) != CONNECTION_OK);

	if (!from_server && (strstr(PQresultErrorMessage(f->failure), "memory") ||
			     strstr(PQerrorMessage(conn), "memory")))
		task_set_error(t, E_RESULT_TOO_LARGE, "a row is too large for the worker's memory");
	pg_fail(t, conn, f->failure);
	hint_remedy(t, s->session, &s->statement, f->failure);
	if (s->args->readonly)
		readonly_classify(t);
	s->position = position ? strtoul(position, NULL, 10) : 0;
	if (json_count(f->notices) > 0)
		put(task_details(t), "notices", json_object_get(f->notices));
	if (!s->args->readonly && ((commits && unheard) ||
				   (was_idle && !position && may_commit_by_itself(&s->statement))))
		put_bool(task_details(t), "mayHaveCommitted", true);
}

bool script_keep_settings(struct task *t, PGconn *conn, const struct statement *statement)
{
	AUTO_TASK struct task scratch = task_new();

	/* The script is UTF-8 whatever it claims, as the dump of a LATIN1 database does. */
	if (!text_equal(PQparameterStatus(conn, "client_encoding"), "UTF8")) {
		report_warn(t, "client_encoding was set back to UTF8, which is what the script and "
			       "its results are in.");
		if (!pg_command(&scratch, conn, "SET client_encoding = 'UTF8'"))
			return task_inherit(t, &scratch);
	}
	if (!statement_begins(statement, "reset all") &&
	    !statement_begins(statement, "discard all"))
		return true;
	return pg_command(&scratch, conn, "%s", session_settings(conn)) ||
	       task_inherit(t, &scratch);
}

static char *copy_date_style(const PGconn *conn)
{
	const char *style = PQparameterStatus(conn, "DateStyle");

	return xstrdup(style ? style : "ISO");
}

/* Whether the statement may have set DateStyle locally, in a transaction that has ended. */
static bool hides_date_style(const struct script *s, const char *before, const char *after)
{
	return s->statement.calls_set_config && statement_mentions(&s->statement, "datestyle") &&
	       text_equal(before, after) && PQtransactionStatus(s->session->conn) == PQTRANS_IDLE;
}

static bool report_statement(struct task *t, struct script *s, const struct fetch *f,
			     const char *style_before)
{
	AUTO_FREE char *style = copy_date_style(s->session->conn);

	if (!hides_date_style(s, style_before, style))
		return report_add(t, &s->report, f, style);
	report_warn(t,
		    "In a statement that sets DateStyle for itself, a date whose order is unknown "
		    "is given as Postgres printed it.");
	return report_add(t, &s->report, f, "ISO");
}

/* Notes tables filtered by row security. A FETCH runs what an earlier DECLARE named. */
static bool find_filtered(struct task *t, const struct script *s)
{
	const struct statement so_far = { s->args->sql,
					  (size_t)(s->statement.text - s->args->sql),
					  { "select" } };
	const bool fetches =
		statement_begins(&s->statement, "fetch") || statement_begins(&s->statement, "move");

	return reach_find_filtered(t, &s->session->guard, fetches ? &so_far : &s->statement,
				   s->report.filtered_tables);
}

static bool fetch_statement(struct task *t, const struct script *s, struct fetch *f)
{
	PGconn *conn = s->session->conn;
	const struct fetch_limits limits = report_limits(&s->report);

	if (s->session->in_pipeline)
		return pipeline_fetch(s->session, &s->statement, &limits, f);
	AUTO_FREE char *sql = xstrndup(s->statement.text, s->statement.len);
	struct pg_params params = PG_NO_PARAMS;

	return (!s->args->params.items ||
		bind_params(t, conn, sql, s->args->params.items, &params, f)) &&
	       (s->args->readonly ? readonly_fetch : fetch_run)(conn, sql, params, &s->statement,
								&limits, f);
}

static bool run_statement(struct task *t, struct script *s)
{
	PGconn *conn = s->session->conn;
	AUTO_FETCH struct fetch f = { 0 };

	if (s->session->asleep && !pipeline_send(s->session, &s->statement, &f) &&
	    !idle_wake(s->session))
		return false;
	if (!s->session->in_pipeline && session_stopped(s->session))
		return session_fail_stopped(t, s->session);
	const bool readonly = s->args->readonly,
		   was_idle = s->session->in_pipeline || PQtransactionStatus(conn) == PQTRANS_IDLE;
	AUTO_FREE char *style = copy_date_style(conn);

	s->session->dirty |= !idle_admits(&s->statement);
	if (!admit(t, s) || !source_limit(t, s->session) ||
	    !reach_admit(t, &s->session->guard, &s->statement,
			 source_executes(s->session, &s->statement)))
		return false;
	if (!fetch_statement(t, s, &f)) {
		explain_failure(t, s, &f, was_idle);
		return false;
	}
	commits_add(&s->commits, &s->statement, f.tag, PQtransactionStatus(conn) != PQTRANS_IDLE);
	return role_verify(t, s->session) && script_keep_settings(t, conn, &s->statement) &&
	       (!readonly || guard_verify_readonly(t, conn)) && find_filtered(t, s) &&
	       report_statement(t, s, &f, style);
}

static bool run_statements(struct task *t, struct script *s)
{
	PGconn *conn = s->session->conn;
	struct splitter splitter = split_begin(s->args->sql, strlen(s->args->sql));

	if (s->args->readonly && !readonly_begin(t, conn))
		return false;
	for (s->index = 1;; s->index++) {
		const enum split found =
			split_next(&splitter, pg_standard_strings(conn), &s->statement);

		if (found != SPLIT_STATEMENT)
			return found == SPLIT_END || refuse_backslash(t, s);
		if (!run_statement(t, s))
			return false;
	}
}

static void locate_failure(struct task *t, const struct script *s)
{
	const size_t committed = commits_count(&s->commits);
	json_object *details = task_details(t);
	int64_t line = 0, column = 0;

	if (s->index > 0) {
		find_place(s, &line, &column);
		put_int(details, "statementIndex", (int64_t)s->index);
		put(details, "position",
		    s->position ? json_object_new_int64((int64_t)s->position) : NULL);
		put_int(details, "line", line);
		put_int(details, "column", column);
	}
	commits_put(&s->commits, details);
	if (committed > 0)
		task_warn(t,
			  "%zu statement%s had been committed before the failure; see "
			  "committedRanges.",
			  committed, committed == 1 ? "" : "s");
	if (get_bool(details, "mayHaveCommitted"))
		task_warn(t,
			  "The statement that failed may have committed some or all of its work.");
}

/* Whether pg_dump or pg_dumpall wrote the script, even if its comments have been removed. */
static bool is_dump(const char *sql)
{
	return strstr(sql, "-- PostgreSQL database ") || strstr(sql, "\n\\connect ") ||
	       strstr(sql, "pg_catalog.set_config('search_path', '', false)");
}

bool verb_run_sql(struct task *t, struct request *r)
{
	struct session *session = r->session;
	struct run_sql_args args = *(const struct run_sql_args *)r->args;
	struct script s = { session, &args, .report = { &args, session, task_array(t) } };

	session->script_timeout_s = args.timeout_seconds;
	args.readonly |= session->source != NULL;
	if (session->asleep && !pipeline_admits(session, &args)) {
		if (!idle_wake(session))
			return false;
		session->quiet = false; /* the script may well write */
	}
	const int64_t start_ms = now_ms();
	const bool ran =
		role_take(t, session, args.role) && check_script(t, &s) && run_statements(t, &s);
	const PGTransactionStatusType status = PQtransactionStatus(session->conn);

	if (ran) {
		report_write(t, &s.report, now_ms() - start_ms, &r->reply_blob);
		put_int(t->result, "statementCount", (int64_t)s.report.statement_count);
	} else {
		locate_failure(t, &s);
		hint_statement(t, session, args.sql, &s.statement, args.params.items);
		if (!session->source && is_dump(args.sql))
			task_set_hint(t, SQL_DUMP_HINT);
	}
	if (!args.readonly && (status == PQTRANS_INTRANS || status == PQTRANS_INERROR))
		task_warn(t, "The transaction that was open from statement %zu was rolled back%s.",
			  s.commits.open_from + 1,
			  ran ? ", because the script did not COMMIT it" : "");
	session->kept = ran && (session->kept || idle_begin(session, args.readonly));
	if (!session->kept)
		session_reset(session);
	report_free(&s.report);
	buf_free(&s.commits.outcomes);
	buf_free(&s.commits.savepoints);
	return ran;
}
