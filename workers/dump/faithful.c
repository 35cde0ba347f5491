#include "workers/dump/faithful.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/dump/queries.h"

enum {
	ID_DIGITS = 10 /* hexadecimal, at the end of a sandbox's name */
};

const char *faithful_role_of(struct task *t, const char *database)
{
	const char *id = strrchr(database, '_');

	return id && strlen(id + 1) == ID_DIGITS && strspn(id + 1, DIGITS "abcdef") == ID_DIGITS
		       ? task_printf(t, "%s_role", database)
		       : NULL;
}

static const char *take(struct task *t, struct buf *text)
{
	return task_own(t, buf_take(text), free);
}

const char *faithful_rename_role(struct task *t, const char *sql, bool standard_strings,
				 const char *old, const char *new)
{
	if (!old || !strstr(sql, old))
		return sql;
	struct splitter splitter = split_begin(sql, strlen(sql));
	struct buf out = { 0 };
	struct word word;

	for (bool after_schema = false; split_next_word(&splitter, standard_strings, &word);
	     after_schema = !word.quoted && text_equal(word.text, "schema")) {
		if (!text_equal(word.text, old) || after_schema || word.after_dot ||
		    word.start[word.len] == '.')
			continue;
		buf_add(&out, sql, (size_t)(word.start - sql));
		buf_add_str(&out, new);
		sql = word.start + word.len;
	}
	buf_add_str(&out, sql);
	return take(t, &out);
}

const char *faithful_without_owner(struct task *t, const char *sql, bool standard_strings)
{
	struct splitter splitter = split_begin(sql, strlen(sql));
	struct statement statement;
	struct buf out = { 0 };

	while (split_next(&splitter, standard_strings, &statement) == SPLIT_STATEMENT)
		if (!statement_begins(&statement, "alter") ||
		    statement_mentions(&statement, " OWNER TO ") == 0)
			buf_printf(&out, "%.*s;\n", (int)statement.len, statement.text);
	return take(t, &out);
}

/* pg_dump writes CREATE USER MAPPING FOR role SERVER name OPTIONS (key 'value', ...). */
const char *faithful_without_secrets(struct task *t, const char *sql, bool standard_strings,
				     bool *dropped)
{
	static const char *const harmless[] = { "user", "username", "password_required", NULL };
	struct splitter splitter = split_begin(sql, strlen(sql));
	struct statement statement;
	AUTO_BUF struct buf kept = { 0 };
	struct word word, next;
	bool more = false;

	if (split_next(&splitter, standard_strings, &statement) != SPLIT_STATEMENT)
		return "";
	const char *end = statement.text + statement.len;

	splitter = split_begin(statement.text, statement.len);
	while ((more = split_next_word(&splitter, standard_strings, &word)) &&
	       !word.before_parenthesis)
		continue;
	const int head_len = (int)((more ? word.start : end) - statement.text);

	for (more = more && split_next_word(&splitter, standard_strings, &word); more;
	     word = next) {
		more = split_next_word(&splitter, standard_strings, &next);
		const char *value_end =
			memrchr(word.start, '\'', (size_t)((more ? next.start : end) - word.start));

		if (value_end && text_in(word.text, harmless))
			buf_printf(&kept, "%s%.*s", kept.len ? ", " : "OPTIONS (",
				   (int)(value_end + 1 - word.start), word.start);
		else
			*dropped = true;
	}
	return task_printf(t, "%.*s%s%s;", head_len, statement.text, buf_str(&kept),
			   kept.len ? ")" : "");
}

bool faithful_begin(struct task *t, PGconn *conn)
{
	put_array(t->result, "madeRoles");
	return pg_command(t, conn, "SET lc_messages = 'C'");
}

bool faithful_make_role(struct task *t, PGconn *conn, const struct error *error)
{
	static const char before[] = "role \"", after[] = "\" does not exist";
	AUTO_TASK struct task attempt = task_new();

	/* SET SESSION AUTHORIZATION gives the second. */
	if (!text_in(error->sqlstate, (const char *const[]){ "42704", "22023", NULL }) ||
	    !text_starts(error->message, before))
		return false;
	const char *start = error->message + strlen(before), *end = strstr(start, after);
	const char *name = end ? task_printf(&attempt, "%.*s", (int)(end - start), start) : NULL;

	/* The dump may have switched to a role that can make none. */
	if (!name || json_has_string(get(t->result, "madeRoles"), name) ||
	    !pg_command(&attempt, conn,
			"SET LOCAL SESSION AUTHORIZATION DEFAULT; CREATE ROLE %s NOLOGIN",
			pg_name(&attempt, conn, name)))
		return false;
	push_string(get(t->result, "madeRoles"), name);
	return true;
}

bool faithful_suspend_triggers(struct task *t, PGconn *conn)
{
	const PGresult *rows = pg_query(t, conn, sql_event_triggers, PG_NO_PARAMS);
	json_object *triggers = put_object(t->result, "eventTriggers");

	for (int i = 0; i < PQntuples(rows); i++) {
		const char *name = pg_text(rows, i, "name");

		if (!pg_command(t, conn, "ALTER EVENT TRIGGER %s DISABLE", pg_name(t, conn, name)))
			return false;
		put_string(triggers, name, pg_text(rows, i, "mode"));
	}
	return rows != NULL;
}

bool faithful_resume_triggers(struct task *t, PGconn *conn, const json_object *triggers)
{
	if (!triggers)
		return true;
	json_object_object_foreach(triggers, name, value) {
		const char *mode = json_object_get_string(value);

		if (!pg_command(t, conn, "ALTER EVENT TRIGGER %s ENABLE%s%s",
				pg_name(t, conn, name), text_equal(mode, "A") ? " ALWAYS" : "",
				text_equal(mode, "R") ? " REPLICA" : ""))
			return false;
	}
	return true;
}
