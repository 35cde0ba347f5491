#include "workers/pg/reach.h"

#include "ipc/base/text.h"
#include "workers/pg/queries.h"

enum {
	MAX_NAMES = 50000,
	MAX_TABLES_IN_WARNING = 10,
};

/* The key is the name's JSON, so that each is listed once. */
static void add_name(json_object *names, const char *kind, const char *qualifier, const char *name)
{
	AUTO_JSON json_object *entry = json_new_object();

	put_string(entry, "kind", kind);
	put_string(entry, "qualifier", qualifier);
	put_string(entry, "name", name);
	put(names, json_text(entry), NULL);
}

static const char *list_names(struct task *t, const struct source_guard *g,
			      const struct statement *statement)
{
	struct splitter words = split_begin(statement->text, statement->len);
	json_object *names = task_object(t);
	struct word previous = { 0 };
	bool is_type = false; /* as both words of ::public.geometry(Point) are */
	AUTO_BUF struct buf list = { 0 };

	for (struct word word; split_next_word(&words, pg_standard_strings(g->conn), &word);
	     previous = word) {
		AUTO_FREE char *name = word_name(&word);
		AUTO_FREE char *qualifier = word.after_dot ? word_name(&previous) : NULL;

		add_name(names, "name", qualifier, name);
		is_type = word.after_cast || (is_type && word.after_dot &&
					      word.start == previous.start + previous.len + 1);
		if (!is_type && (word.before_parenthesis || word.after_dot))
			add_name(names, word.before_parenthesis ? "call" : "field", qualifier,
				 name);
		if (word.starts_escaped_name) {
			task_set_error(t, E_READONLY_VIOLATION,
				       "a name with Unicode escapes cannot be checked");
			return NULL;
		}
		if (json_object_object_length(names) > MAX_NAMES) {
			task_set_error(t, E_INVALID_ARGUMENTS,
				       "the statement has over %d different names, which is too "
				       "many to check on this source",
				       MAX_NAMES);
			return NULL;
		}
	}
	json_object_object_foreach(names, entry, unused) {
		(void)unused;
		buf_join(&list, ",", entry);
	}
	return task_printf(t, "[%s]", buf_str(&list));
}

static bool may_write(const struct source_guard *g, const struct statement *statement)
{
	static const char *const reads[] = { "select", "values", "table", "declare", NULL };
	static const char *const writes[] = { "insert", "update", "delete", "merge" };

	if (text_in(statement->words[0], reads))
		return false;
	for (size_t i = 0; i < COUNT_OF(writes); i++)
		if (statement_has_keyword(statement, pg_standard_strings(g->conn), writes[i]))
			return true;
	return false;
}

static bool reaches_nothing(const struct statement *statement)
{
	static const char *const starts[] = { "show", "set", "reset", "close", NULL };

	return text_in(statement->words[0], starts);
}

/*
 * Runs reach.sql for a statement, followed by `query`. `runs` is $6 of reach_refused.sql, and NULL
 * for a query that takes only the first four parameters.
 */
static const PGresult *walk(struct task *t, const struct source_guard *g,
			    const struct statement *statement, const char *query, const char *runs)
{
	/* The statement is read under the caller's settings, before they are pinned. */
	const char *writes = may_write(g, statement) ? "true" : "false";
	const char *names = list_names(t, g, statement),
		   *path = names ? guard_pin(t, g->conn) : NULL;
	const char *text = task_printf(t, "%.*s", (int)statement->len, statement->text);
	const char *const values[] = { names, text, path, writes, g->outlet_functions, runs };
	const PGresult *found =
		path ? pg_query(t, g->conn, task_printf(t, "%s%s", sql_reach, query),
				(struct pg_params){ runs ? 6 : 4, values })
		     : NULL;

	return found && guard_unpin(t, g->conn) ? found : NULL;
}

static bool refuse(struct task *t, const struct source_guard *g, const PGresult *found)
{
	const char *entry = pg_text(found, 0, "entry");

	task_set_error(t, E_READONLY_VIOLATION,
		       "%s%s is refused, since it %s, and with %s this source can do what no "
		       "rollback undoes",
		       pg_text(found, 0, "function"),
		       entry ? task_printf(t, ", which \"%s\" leads to,", entry) : "",
		       pg_text(found, 0, "reason"), g->outlet);
	return with_hint(t,
			 "Leave it out, or try it on a clone. If a VOLATILE function only reads, "
			 "its owner can declare it STABLE.");
}

bool reach_admit(struct task *t, const struct source_guard *g, const struct statement *statement,
		 bool runs)
{
	if (!g->outlet || reaches_nothing(statement))
		return true;
	AUTO_TASK struct task scratch = task_new();
	const PGresult *found =
		walk(&scratch, g, statement, sql_reach_refused, runs ? "true" : "false");

	if (!found)
		return task_inherit(t, &scratch);
	return PQntuples(found) == 0 || refuse(t, g, found);
}

bool reach_admit_masked(struct task *t, const struct source_guard *g,
			const struct statement *statement)
{
	const PGresult *found = walk(t, g, statement, sql_reach_own_code, NULL);

	if (PQntuples(found) == 0)
		return found != NULL;
	return fail(t, E_SOURCE_MASKED, "it may call %s, which could read what is masked",
		    pg_text(found, 0, "function")) ||
	       with_hint(t, "Use only Postgres's own operators and casts, or choose by limit or "
			    "percent.");
}

bool reach_find_filtered(struct task *t, const struct source_guard *g,
			 const struct statement *statement, json_object *tables)
{
	if (!g->has_row_security || reaches_nothing(statement))
		return true;
	AUTO_TASK struct task scratch = task_new();
	const PGresult *any = pg_query(&scratch, g->conn, sql_opened_row_security, PG_NO_PARAMS);
	const PGresult *found = any && pg_bool(any, 0, "opened")
					? walk(&scratch, g, statement, sql_reach_filtered, NULL)
					: NULL;

	for (int i = 0; i < PQntuples(found); i++)
		if (!json_has_string(tables, pg_text(found, i, "name")))
			push_string(tables, pg_text(found, i, "name"));
	return task_inherit(t, &scratch);
}

void reach_warn_filtered(struct task *t, json_object *tables)
{
	AUTO_BUF struct buf list = { 0 };

	json_sort_strings(tables);
	for (size_t i = 0; i < json_count(tables) && i < MAX_TABLES_IN_WARNING; i++)
		buf_join(&list, ", ", json_string_at(tables, i));
	task_warn(t,
		  "Row security filtered %s%s, so rows may be missing and counts too low. To see "
		  "them all, set what the policies ask for, or use a role with BYPASSRLS.",
		  buf_str(&list),
		  json_count(tables) > MAX_TABLES_IN_WARNING ? " and the rest of filteredTables"
							     : "");
}
