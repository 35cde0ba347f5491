/*
 * Plans each statement of each function, without running it. A DO block declares the function's
 * variables and explains its statements, so that PL/pgSQL itself tells variables from columns.
 */
#include <string.h>

#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "ipc/sql/plpgsql.h"
#include "ipc/sql/token.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/breaks/trial.h"

#define SYNTAX_ERROR "42601"
#define UNDEFINED_COLUMN "42703"
#define INVALID_TEXT "22P02" /* as of an enum's value that is gone */

enum {
	KEY_DIGITS = 16
};

/* A row of trial_routines.sql, and the outcome of its trial. */
struct routine {
	struct trial *trial;
	const PGresult *rows;
	int row;
	const char *body;
	const struct piece *pieces;
	const PGresult *whole; /* an error, if it did not compile; else NULL */
	json_object *errors;   /* [SQLSTATE, message] by the number of a piece */
};

static const char *field(const struct routine *r, const char *column)
{
	return pg_text(r->rows, r->row, column);
}

static bool is_statement(const struct piece *piece)
{
	return piece->kind == PIECE_QUERY || piece->kind == PIECE_CALL;
}

static void add_statement(struct buf *block, const struct piece *piece, int number)
{
	buf_printf(block, "BEGIN EXPLAIN INTO pgsandbox_plan %s;\n", piece->sql);
	/* This reads no row, and gives the record its fields. */
	if (piece->record)
		buf_printf(block,
			   "BEGIN SELECT * INTO %s FROM (%s) q LIMIT 0; "
			   "EXCEPTION WHEN others THEN NULL; END;\n",
			   piece->record, piece->sql);
	/* That it "is a procedure" shows that the name and the arguments fit. */
	buf_printf(block,
		   "EXCEPTION %s WHEN others THEN pgsandbox_errors := pgsandbox_errors || "
		   "pg_catalog.jsonb_build_object('%d', ARRAY[SQLSTATE, SQLERRM]); END;\n",
		   piece->kind == PIECE_CALL ? "WHEN wrong_object_type THEN NULL;" : "", number);
}

static const char *write_block(struct task *t, const struct routine *r)
{
	AUTO_BUF struct buf block = { 0 };
	const struct piece *piece = r->pieces;
	int number = 0, depth = 1;

	if (pg_bool(r->rows, r->row, "is_sql"))
		buf_add_str(&block, "#variable_conflict use_column\n");
	for (; piece && piece->kind == PIECE_OPTION; piece = piece->next, number++)
		buf_printf(&block, "%s\n", piece->sql);
	buf_printf(&block,
		   "<<%s>> DECLARE pgsandbox_plan text; pgsandbox_errors jsonb := '{}'; %s BEGIN\n",
		   field(r, "label"), field(r, "variables"));
	for (; piece; piece = piece->next, number++) {
		if (is_statement(piece))
			add_statement(&block, piece, number);
		else if (piece->kind == PIECE_DECLARATION && ++depth)
			buf_printf(&block, "DECLARE %s; BEGIN\n", piece->sql);
	}
	buf_add_str(&block, "PERFORM pg_catalog.set_config('pgsandbox.errors', "
			    "pgsandbox_errors::text, true);\n");
	while (depth-- > 0)
		buf_add_str(&block, "END;");
	return pg_literal(t, r->trial->session->conn, block.data);
}

static const PGresult *run(const struct routine *r, const char *sql)
{
	return trial_set_path(r->trial, field(r, "search_path"))
		       ? trial_undo(r->trial, PQexec(r->trial->session->conn, sql))
		       : NULL;
}

/* Tries r->body, and sets the outcome. */
static bool try_body(struct routine *r)
{
	struct task *t = r->trial->t;
	AUTO_TASK struct task scratch = task_new();

	r->pieces = plpgsql_pieces(t, r->body);
	/* Unchecked, a statement that we have cut wrongly fails alone, and not the whole block. */
	const PGresult *result =
		run(r, task_printf(&scratch,
				   "SET LOCAL check_function_bodies = off; DO %s; SELECT "
				   "pg_catalog.current_setting('pgsandbox.errors') AS errors\n%s",
				   write_block(&scratch, r), PG_OWN_MARK));

	r->whole = trial_state(result) ? result : NULL;
	r->errors = pg_json(t, result, 0, "errors");
	return result != NULL;
}

static bool try_routine(struct routine *r)
{
	r->body = field(r, "body");
	if (!try_body(r))
		return false;
	if (r->whole || !pg_bool(r->rows, r->row, "is_sql"))
		return true;
	/* Only this compares the last statement with the type that the function returns. */
	const PGresult *result = run(r, task_printf(r->trial->t,
						    "SET LOCAL check_function_bodies = on; "
						    "SELECT pg_catalog.fmgr_sql_validator(%s)\n%s",
						    field(r, "oid"), PG_OWN_MARK));

	r->whole = trial_state(result) ? result : NULL;
	return result != NULL;
}

/* A statement is known by its text, which lasts when its function is replaced. */
static const char *key_of(const struct routine *r, const char *sql)
{
	return task_printf(r->trial->t, "%.*s%s", KEY_DIGITS, sha256_of(sql, strlen(sql)).hex,
			   field(r, "relid") ? field(r, "relid") : "");
}

static const json_object *error_of(const struct routine *r, int number)
{
	return get(r->errors, task_decimal(r->trial->t, number));
}

/* If equal statements have different outcomes, the failure counts. */
static void note(json_object *worked, const char *key, bool works)
{
	if (!works || !get(worked, key))
		put_bool(worked, key, works);
}

bool routines_try_before(struct trial *trial, json_object *outcomes)
{
	const PGresult *rows = trial_query(trial, sql_trial_routines, PG_NO_PARAMS);
	json_object *worked = put_object(outcomes, "routines");

	for (struct routine r = { trial, rows }; r.row < PQntuples(rows); r.row++) {
		int number = 0;

		if (!try_routine(&r))
			return false;
		note(worked, key_of(&r, task_printf(trial->t, "body %s", r.body)), !r.whole);
		for (const struct piece *piece = r.pieces; piece; piece = piece->next, number++)
			if (is_statement(piece))
				note(worked, key_of(&r, piece->sql),
				     r.errors && !error_of(&r, number));
	}
	return rows != NULL;
}

/* Whether a statement uses a record, whose fields depend on the branch that has filled it. */
static bool uses_record(const struct routine *r, const struct piece *user)
{
	for (const struct piece *piece = r->pieces; piece != user; piece = piece->next)
		if (piece->record && pg_mentions(user->sql, piece->record, strcasestr))
			return true;
	return false;
}

/*
 * Whether the migration is to blame for a statement's failure. A statement that is new may fail
 * here for want of a temporary table, say; so it must name a column or an object that is not there.
 */
static bool is_to_blame(struct breaks *b, const struct routine *r, const struct piece *piece,
			const struct failure *failure)
{
	const json_object *worked = get(b->start->outcomes, "routines");
	const char *key = key_of(r, piece->sql);

	if (!trial_is_misfit(failure->sqlstate) && !text_equal(failure->sqlstate, INVALID_TEXT))
		return false;
	if (get(worked, key))
		return get_bool(worked, key);
	if (text_equal(failure->sqlstate, UNDEFINED_COLUMN))
		return !uses_record(r, piece);
	const struct cause *cause = causes_find(b, failure);

	return cause && !cause->column;
}

static struct failure failure_of(const struct routine *r, const char *sql, const char *sqlstate,
				 const char *message)
{
	return (struct failure){ F_BREAKS_DATABASE_CODE,
				 field(r, "name"),
				 sql,
				 field(r, "relname"),
				 sqlstate,
				 message,
				 task_printf(r->trial->t, "%s %s", field(r, "variables"),
					     r->body) };
}

/* For a %TYPE whose column is gone, the message only speaks of syntax; the context has the name. */
static const char *describe_whole(const struct routine *r)
{
	const char *context = PQresultErrorField(r->whole, PG_DIAG_CONTEXT);

	return context && text_equal(trial_state(r->whole), SYNTAX_ERROR)
		       ? task_printf(r->trial->t, "%s (%.*s)", trial_message(r->whole),
				     (int)strcspn(context, "\n"), context)
		       : trial_message(r->whole);
}

/* Finds the first failure that the migration is to blame for. Later ones may only follow from it.
 */
static bool find_failure(struct breaks *b, const struct routine *r, struct failure *failure)
{
	int number = 0;

	for (const struct piece *piece = r->pieces; piece; piece = piece->next, number++) {
		const json_object *error = error_of(r, number);

		if (!error)
			continue;
		*failure = failure_of(r, piece->sql, json_string_at(error, 0),
				      json_string_at(error, 1));
		if (is_to_blame(b, r, piece, failure))
			return true;
	}
	*failure = failure_of(r, r->body, trial_state(r->whole), describe_whole(r));
	return trial_is_misfit(failure->sqlstate) &&
	       get_bool(get(b->start->outcomes, "routines"),
			key_of(r, task_printf(b->t, "body %s", r->body)));
}

static bool is_name(struct token token, const char *name)
{
	const size_t quotes = token.kind == TOKEN_QUOTED_NAME ? 2 : 0;

	return token.len == strlen(name) + quotes &&
	       (quotes ? strncmp(token.text + 1, name, token.len - quotes) == 0
		       : token.kind == TOKEN_WORD && strncasecmp(token.text, name, token.len) == 0);
}

static bool is_in_failed_piece(const struct routine *r, const char *at)
{
	int number = 0;

	for (const struct piece *piece = r->pieces; piece; piece = piece->next, number++)
		if (piece->start <= at && at < piece->end && error_of(r, number))
			return true;
	return false;
}

/* Returns the body with the new name in failed statements: everywhere, or only after NEW and OLD.
 */
static const char *rename_in_body(const struct routine *r, const struct cause *cause,
				  bool everywhere)
{
	AUTO_BUF struct buf body = { 0 };
	struct token last = { 0 }, before_last = { 0 };

	for (struct token token = token_at(r->body); token.len > 0;
	     token = token_at(token.text + token.len)) {
		if (is_name(token, cause->name) && is_in_failed_piece(r, token.text) &&
		    (everywhere || (token_is(last, ".") && token_among(before_last, "new old"))))
			buf_add_str(&body, cause->renamed);
		else
			buf_add(&body, token.text, token.len);
		before_last = last;
		last = token;
	}
	return task_strdup(r->trial->t, buf_str(&body));
}

/* Sets `recipe` to the function with a column's new name, if it then passes its trial. */
static bool mend(const struct routine *r, const struct cause *cause, const char **recipe)
{
	struct routine mended = *r;

	for (int everywhere = 0; everywhere < 2 && !*recipe; everywhere++) {
		mended.body = rename_in_body(r, cause, everywhere);
		if (!try_body(&mended))
			return false;
		if (!mended.errors || json_object_object_length(mended.errors) > 0 ||
		    text_equal(mended.body, r->body))
			continue;
		const PGresult *row = trial_query(r->trial, sql_recipe_routine,
						  PG_PARAMS(field(r, "oid"), mended.body));

		if (!row)
			return false;
		*recipe = pg_text(row, 0, "recipe");
	}
	return true;
}

/* A function that serves several tables cannot be mended for one of them. */
static bool report(struct breaks *b, const struct routine *r, const struct failure *failure)
{
	const struct cause *cause = causes_find(b, failure);
	json_object *finding = causes_report(b, failure, cause);
	const char *recipe = NULL;

	if (cause && cause->column && cause->renamed && !pg_bool(r->rows, r->row, "shared") &&
	    !mend(r, cause, &recipe))
		return false;
	push_string(get(finding, "mended"), recipe);
	if (!get(finding, "statementIndex") && !cause) {
		const int64_t statement = trace_statement_naming(b->cmp, field(r, "proname"), NULL);

		put(finding, "statementIndex", statement ? json_object_new_int64(statement) : NULL);
	}
	return true;
}

bool routines_try_after(struct trial *trial, struct breaks *b)
{
	const PGresult *rows = trial_query(trial, sql_trial_routines, PG_NO_PARAMS);

	for (struct routine r = { trial, rows }; r.row < PQntuples(rows); r.row++) {
		struct failure failure;

		if (!try_routine(&r) || (find_failure(b, &r, &failure) && !report(b, &r, &failure)))
			return false;
	}
	return rows != NULL;
}
