#include "workers/sql/session/hint.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/token.h"
#include "workers/pg/remedy.h"
#include "workers/sql/session/queries.h"
#include "workers/sql/session/source.h"

#define QUOTE_IT "Postgres folds a name to lower case unless it is in double quotes."

enum {
	MAX_NAMES = 1000
};

/* The kinds of object, for hint_name.sql, that the error may be about; or NULL. */
static const char *missing_kinds(const struct task *t)
{
	static const char *const kinds[][2] = {
		{ "42P01", "{relation,schema}" }, { "42703", "{column}" },
		{ "3F000", "{schema}" },	  { "42704", "{type,relation}" },
		{ "42883", "{function}" },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (pg_failed_with(t, kinds[i][0]))
			return kinds[i][1];
	return NULL;
}

/* An error has aborted any open transaction, so what that made or set is not seen. */
static const PGresult *look_up(struct task *t, const struct session *s, json_object *wanted,
			       json_object *names, const char *kinds)
{
	const char *path =
		pg_command(t, s->conn, "%sBEGIN READ ONLY; SET LOCAL statement_timeout = 1000",
			   PQtransactionStatus(s->conn) == PQTRANS_IDLE ? "" : "ROLLBACK; ") &&
				source_limit(t, s)
			? guard_pin(t, s->conn)
			: NULL;

	return path ? pg_query(t, s->conn, sql_hint_name,
			       PG_PARAMS(json_text(wanted), kinds, path, json_text(names)))
		    : NULL;
}

/* Adds the text's names to `names`, and those that the message mentions to `wanted`. */
static void add_names(const struct session *s, struct splitter words, const char *message,
		      json_object *wanted, json_object *names)
{
	for (struct word word; json_count(names) < MAX_NAMES &&
			       split_next_word(&words, pg_standard_strings(s->conn), &word);) {
		AUTO_FREE char *name = word_name(&word);

		if (json_has_string(names, name))
			continue;
		push_string(names, name);
		if (pg_mentions(message, name, strstr))
			push_string(wanted, name);
	}
}

static bool hint_from_catalog(struct task *t, const struct session *s,
			      const struct statement *statement, const char *message)
{
	AUTO_TASK struct task scratch = task_new();
	json_object *wanted = task_array(&scratch), *names = task_array(&scratch);
	const char *text = task_printf(&scratch, "%.*s", (int)statement->len, statement->text);

	add_names(s, split_begin(text, statement->len), message, wanted, names);
	/* A string can name anything but a column, as in nextval('Seq') or 'Ab'::regclass. */
	for (struct token token;
	     !pg_failed_with(t, "42703") && (token = token_at(text)).kind != TOKEN_END;
	     text += token.len)
		if (token.text[0] == '\'' && token.len > 2)
			add_names(s, split_begin(token.text + 1, token.len - 2), message, wanted,
				  names);
	const PGresult *row = look_up(&scratch, s, wanted, names, missing_kinds(t));

	if (PQntuples(row) != 1)
		return false;
	if (pg_bool(row, 0, "closed"))
		task_set_hint(t, "The %s %s is in a schema on which the role has no USAGE.",
			      pg_text(row, 0, "kind"), pg_text(row, 0, "spelling"));
	else
		task_set_hint(t, "Did you mean the %s %s? %s", pg_text(row, 0, "kind"),
			      pg_text(row, 0, "spelling"),
			      pg_bool(row, 0, "differs") ? QUOTE_IT
							 : "Its schema is not on the search path.");
	return true;
}

/* For what the catalog does not have: an alias, or an object of the aborted transaction. */
static void hint_from_script(struct task *t, const struct session *s, const char *script,
			     const struct statement *statement, const char *message)
{
	struct splitter words =
		split_begin(script, (size_t)(statement->text - script) + statement->len);

	for (struct word word; split_next_word(&words, pg_standard_strings(s->conn), &word);)
		if (word.quoted && pg_mentions(message, word.text, strcasestr) &&
		    !pg_mentions(message, word.text, strstr)) {
			task_set_hint(t, "Did you mean \"%s\"? " QUOTE_IT, word.text);
			return;
		}
}

static bool hint_parameters(struct task *t, const struct statement *statement, size_t given)
{
	static const char *const binds[] = { "select", "with",	  "values",  "table",
					     "insert", "update",  "delete",  "merge",
					     "call",   "explain", "declare", NULL };
	const bool takes_params = text_in(statement->words[0], binds);
	const bool syntax = pg_failed_with(t, "42601");
	/* Too few or too many values, or one that nothing gives a type. */
	const bool unbound = text_in(t->error.sqlstate,
				     (const char *const[]){ "08P01", "42P02", "42P18", NULL });

	if (given > 0 && !takes_params && (unbound || (syntax && strstr(t->error.message, "\"$"))))
		task_set_hint(t,
			      "Only a query, INSERT, UPDATE, DELETE, MERGE or CALL takes params. "
			      "Write the values into this statement.");
	else if (given > 0 && (pg_failed_with(t, "08P01") || (syntax && !statement->has_parameter)))
		task_set_hint(t,
			      "The placeholders are $1, $2 and so on, one for each value in "
			      "params, which has %zu.",
			      given);
	else if (given == 0 && takes_params && statement->has_parameter &&
		 (unbound || pg_failed_with(t, "42725")))
		task_set_hint(t, "Pass the values of $1, $2 and so on in params (--param), with "
				 "that statement alone in the call.");
	else
		return false;
	return true;
}

bool hint_is_specific(const struct task *t)
{
	return t->error.hint && !text_equal(t->error.hint, error_kinds[t->error.code].hint);
}

void hint_remedy(struct task *t, const struct session *s, const struct statement *statement,
		 const PGresult *error)
{
	if (s->role && pg_failed_with(t, "42501")) {
		task_set_hint(t,
			      "The role \"%s\" may not do that. Without role, SQL runs as the "
			      "sandbox's owner.",
			      text_shown_name(s->role));
		return;
	}
	const char *remedy = s->source ? NULL : remedy_for_error(t, &s->rights, statement, error);

	if (remedy)
		task_set_hint(t, "%s", remedy);
	else if (s->rights.superuser && pg_failed_with(t, "42501"))
		task_set_hint(t,
			      "Either the statement ran as a role that lacks the privilege, or it "
			      "reached for a file or a program outside its cluster.");
}

void hint_statement(struct task *t, const struct session *s, const char *script,
		    const struct statement *statement, const json_object *params)
{
	if (!t->error.sqlstate || !statement->text || hint_is_specific(t) ||
	    hint_parameters(t, statement, json_count(params)))
		return;
	/* Without DETAIL, HINT and CONTEXT, which name other things. */
	const char *message =
		task_printf(t, "%.*s", (int)strcspn(t->error.message, "\n"), t->error.message);

	if (missing_kinds(t) && !hint_from_catalog(t, s, statement, message))
		hint_from_script(t, s, script, statement, message);
}

void hint_encoding(struct task *t, const struct session *s)
{
	if (pg_failed_with(t, "22021") &&
	    text_equal(PQparameterStatus(s->conn, "server_encoding"), "SQL_ASCII"))
		task_set_hint(t,
			      "The database is SQL_ASCII, and holds text that is not UTF-8. In "
			      "run_sql, select its bytes with convert_to(x, 'SQL_ASCII'); or, if "
			      "it is Latin-1, convert_from(convert(convert_to(x, 'SQL_ASCII'), "
			      "'LATIN1', 'UTF8'), 'UTF8').");
}
