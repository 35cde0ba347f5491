#include "workers/sql/session/source.h"

#include "ipc/args/common.h"
#include "ipc/base/text.h"
#include "workers/sql/session/queries.h"

bool source_enter(struct task *t, struct session *s, bool allow_superuser)
{
	const PGresult *login = guard_enter(t, s->conn, s->source, allow_superuser, &s->guard);

	if (!login)
		return false;
	s->backend_pid = pg_int(login, 0, "pid");
	/* A pooler makes up the pid that libpq sees. Behind one, set nothing for the session. */
	s->pooled = s->backend_pid != PQbackendPID(s->conn);
	s->mark = pg_text(login, 0, s->pooled ? "random_mark" : "mark");
	return s->pooled || pg_command(t, s->conn, "%s", session_settings(s->conn));
}

/* These run only SQL of ours, which reads the catalog, sizes, counts and the shapes of queries. */
static bool shows_no_value(enum verb verb)
{
	return verb == VERB_DESCRIBE_SCHEMA || verb == VERB_DESCRIBE_TABLE ||
	       verb == VERB_LIST_TABLES || verb == VERB_LIST_DATABASES || verb == VERB_DIGEST ||
	       verb == VERB_TABLE_BLOAT || verb == VERB_INDEX_SUGGESTIONS ||
	       verb == VERB_READ_STATISTICS || verb == VERB_READ_SIZES ||
	       verb == VERB_COUNT_OFFENDERS || verb == VERB_READ_QUERIES;
}

bool source_admit_verb(struct task *t, const struct session *s, enum verb verb)
{
	return !s->masked || shows_no_value(verb) ||
	       fail(t, E_SOURCE_MASKED,
		    "the source \"%s\" is masked, and this could show its values", s->source);
}

void source_start_clock(struct session *s, const json_object *request)
{
	const int64_t asked_s = get_int(request, "timeoutSeconds");

	s->deadline_ms =
		now_ms() +
		1000 * (asked_s > 0 && asked_s <= MAX_TIMEOUT_S ? asked_s : SOURCE_TIMEOUT_S);
}

bool source_limit(struct task *t, const struct session *s)
{
	if (!s->source)
		return true;
	AUTO_TASK struct task scratch = task_new();
	/* Never 0, which would mean no limit; and so that the server stops after the deadline. */
	const char *left_ms = task_printf(&scratch, "%d", ms_until(s->deadline_ms) + 1);
	const char *name = s->pooled ? task_printf(&scratch, "pgsandbox %s", s->mark) : NULL;

	return pg_query(&scratch, s->conn, sql_source_limit,
			PG_PARAMS(left_ms, name, s->search_path)) ||
	       task_inherit(t, &scratch);
}

bool source_admit_kind(struct task *t, const struct session *s, const struct statement *statement)
{
	static const char *const starts[] = { "select", "with",	 "values", "table",   "explain",
					      "show",	"set",	 "reset",  "declare", "fetch",
					      "move",	"close", NULL };

	return !s->source || text_in(statement->words[0], starts) ||
	       fail(t, E_READONLY_VIOLATION,
		    "a source takes only queries, EXPLAIN, SHOW, SET and cursors, and this "
		    "statement starts with \"%s\"",
		    statement->words[0]);
}

bool source_executes(const struct session *s, const struct statement *statement)
{
	struct splitter words = split_begin(statement->text, statement->len);

	if (!statement_begins(statement, "explain"))
		return true;
	for (struct word word; split_next_word(&words, pg_standard_strings(s->conn), &word);)
		if (text_equal(word.text, "analyze") || text_equal(word.text, "analyse"))
			return true;
	return false;
}

bool source_admit_calls(struct task *t, const struct session *s, const struct statement *statement,
			bool analyzed)
{
	const bool standard = pg_standard_strings(s->conn);

	if (!s->source)
		return true;
	if (!guard_admit_calls(t, s->conn, statement))
		return false;
	analyzed |= statement_begins(statement, "explain") && source_executes(s, statement);
	/* Under ANALYZE, CREATE TABLE AS and SELECT INTO write even in a read-only transaction. */
	if (analyzed && (statement_has_keyword(statement, standard, "create") ||
			 statement_has_keyword(statement, standard, "into")))
		return fail(t, E_READONLY_VIOLATION,
			    "a statement with CREATE or INTO would write if it were analyzed") ||
		       with_hint(t,
				 "Ask for the plan alone. If the word is a name, put it in double "
				 "quotes.");
	return true;
}

void source_explain_error(struct task *t, const struct session *s)
{
	static const char *const hints[E_COUNT] = {
		[E_READONLY_VIOLATION] =
			"Try it on a clone; or, if the source has allowWrites, use execute_write.",
		[E_PERMISSION_DENIED] =
			"The source's role lacks that privilege; its owner can grant it.",
		[E_AUTH_FAILED] =
			"Check the user, the password and the certificates in the source's URL.",
		[E_CONNECTION_FAILED] = "Check the source's URL, and that its server is running.",
	};

	if (s->source)
		task_default_hint(t, hints[t->error.code]);
}
