#include "workers/dump/file/outline.h"

#include <ctype.h>
#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

/* A place in a statement: a word, which is empty at the end, and what follows it. */
struct cursor {
	struct splitter rest;
	bool standard_strings;
	struct word word;
};

static bool advance(struct cursor *c)
{
	if (split_next_word(&c->rest, c->standard_strings, &c->word))
		return true;
	c->word = (struct word){ .start = c->rest.end };
	return false;
}

static struct cursor first_word(const struct outline *o)
{
	struct cursor c = { split_begin(o->statement->text, o->statement->len),
			    o->standard_strings };

	advance(&c);
	return c;
}

static bool is_at(const struct cursor *c, const char *const *keywords)
{
	return !c->word.quoted && !c->word.after_dot && text_in(c->word.text, keywords);
}

/* Moves past `phrase`, whose words have one space between them, if that is next. */
static bool skip(struct cursor *c, const char *phrase)
{
	struct cursor ahead = *c;

	for (size_t len; (len = strcspn(phrase, " ")) > 0; phrase += len + (phrase[len] == ' ')) {
		if (ahead.word.quoted || strlen(ahead.word.text) != len ||
		    memcmp(ahead.word.text, phrase, len) != 0)
			return false;
		advance(&ahead);
	}
	*c = ahead;
	return true;
}

/* Moves past the first of `phrases` that is next, and returns it, or NULL. */
static const char *skip_any(struct cursor *c, const char *const *phrases)
{
	while (*phrases && !skip(c, *phrases))
		phrases++;
	return *phrases;
}

/* Moves to the next `keyword`, or stays and returns false. */
static bool seek(struct cursor *c, const char *keyword)
{
	struct cursor ahead = *c;

	while (!is_at(&ahead, WORDS(keyword)))
		if (!advance(&ahead))
			return false;
	*c = ahead;
	return true;
}

static const char *name_of(struct task *t, const struct word *word)
{
	return task_own(t, word_name(word), free);
}

static const char *read_object(struct task *t, struct cursor *c)
{
	static const char *const long_names[] = { "materialized view",
						  "foreign data wrapper",
						  "foreign table",
						  "event trigger",
						  "large object",
						  "user mapping",
						  "default privileges",
						  "access method",
						  "operator class",
						  "operator family",
						  "text search configuration",
						  "text search dictionary",
						  "text search parser",
						  "text search template",
						  NULL };

	while (skip_any(c, WORDS("or replace", "unique", "unlogged", "temp", "temporary", "global",
				 "local", "recursive", "trusted", "procedural")))
		;
	const char *object = skip_any(c, long_names);

	if (object)
		return object;
	if (skip_any(c, WORDS("user", "group")))
		return "role";
	if (skip(c, "constraint trigger"))
		return "trigger";
	object = task_strdup(t, c->word.text);
	advance(c);
	return object;
}

struct outline outline_of(struct task *t, const struct statement *statement, bool standard_strings)
{
	struct outline o = { statement, standard_strings, task_strdup(t, statement->words[0]), "" };
	struct cursor c = first_word(&o);

	advance(&c);
	if (text_in(o.verb, WORDS("create", "alter", "drop", "refresh"))) {
		o.object = read_object(t, &c);
	} else if (text_in(o.verb, WORDS("comment", "security", "grant", "revoke"))) {
		o.object = seek(&c, "on") && advance(&c) ? read_object(t, &c) : "role";
	}
	if (text_in(o.verb, WORDS("set", "reset")) && !skip(&c, "local"))
		skip(&c, "session");
	while (skip_any(&c,
			WORDS("if not exists", "if exists", "only", "concurrently", "into", "for")))
		;
	o.name_word = c.word;
	if (text_starts(c.rest.next, ".") && advance(&c)) {
		o.schema = name_of(t, &o.name_word);
		o.name_word = c.word;
	}
	o.name = name_of(t, &o.name_word);
	return o;
}

bool outline_is(const struct outline *o, const char *verb, const char *object)
{
	return (!verb || text_equal(o->verb, verb)) && (!object || text_equal(o->object, object));
}

bool outline_has(const struct outline *o, const char *keyword)
{
	return statement_has_keyword(o->statement, o->standard_strings, keyword);
}

bool outline_is_stock_database(const char *name)
{
	return text_in(name, WORDS("postgres", "template1"));
}

bool outline_is_grant(const struct outline *o)
{
	return text_in(o->verb, WORDS("grant", "revoke")) ||
	       outline_is(o, NULL, "default privileges");
}

bool outline_adds_rows(const struct outline *o)
{
	return o->statement->copy_data || outline_is(o, "insert", NULL);
}

bool outline_empties_path(const struct outline *o)
{
	return outline_is(o, "select", NULL) && o->statement->calls_set_config &&
	       statement_mentions(o->statement, "set_config('search_path', '', false)") > 0;
}

bool outline_word_after(const struct outline *o, const char *keyword, struct word *word)
{
	struct cursor c = first_word(o);
	const bool found = seek(&c, keyword) && advance(&c);

	*word = c.word;
	return found;
}

bool outline_new_owner(const struct outline *o, struct word *role)
{
	struct cursor c = first_word(o);

	/* In ALTER TABLE t RENAME owner TO x, that word is a column's name. */
	if (!outline_is(o, "alter", NULL) || outline_has(o, "rename"))
		return false;
	while (seek(&c, "owner")) {
		if (!skip(&c, "owner to")) {
			advance(&c);
			continue;
		}
		*role = c.word;
		return role->len > 0;
	}
	return false;
}

bool outline_database(const struct outline *o, struct word *name)
{
	struct cursor c = first_word(o);

	*name = o->name_word;
	if (!outline_is(o, "alter", "role") || !seek(&c, "in") || !skip(&c, "in database"))
		return outline_is(o, NULL, "database") && name->len > 0;
	*name = c.word;
	return name->len > 0;
}

/* Returns what stands in the quotes at *at, in which a doubled quote is one, and moves past them.
 */
static char *unquote(struct task *t, const char **at, const char *end)
{
	const char quote = **at, *c = *at + 1;
	struct buf text = { 0 };

	for (; c < end && (*c != quote || (c + 1 < end && *++c == quote)); c++)
		buf_add_char(&text, *c);
	*at = c < end && *c == quote ? end : c;
	return task_own(t, buf_take(&text), free);
}

const char *outline_value(struct task *t, const struct outline *o, const char *keyword)
{
	struct cursor c = first_word(o);

	if (!seek(&c, keyword))
		return NULL;
	struct cursor next = c;

	if (advance(&next) && is_at(&next, WORDS("to")) && next.word.start == c.rest.next)
		c = next;
	const char *at = c.rest.next;

	while (at < c.rest.end && (isspace((unsigned char)*at) || *at == '='))
		at++;
	if (at < c.rest.end && *at == '\'')
		return unquote(t, &at, c.rest.end);
	return advance(&c) ? name_of(t, &c.word) : NULL;
}

/* Returns the database that a connection string names, or NULL if it sets anything else. */
static const char *only_database(struct task *t, const char *text)
{
	PQconninfoOption *options = PQconninfoParse(text, NULL);
	const char *name = NULL;
	bool more = false;

	for (const PQconninfoOption *o = options; o && o->keyword; o++)
		if (text_equal(o->keyword, "dbname"))
			name = task_strdup(t, o->val);
		else
			more |= o->val != NULL;
	PQconninfoFree(options);
	return more ? NULL : name;
}

/* Returns the database of a \connect with these arguments, or NULL if it names anything more. */
static const char *parse_connect(struct task *t, const char *at)
{
	static const char reuse[] = "-reuse-previous=on ";
	const char *name = NULL;

	at += text_starts(at, reuse) ? strlen(reuse) : 0;
	if (*at == '"' || *at == '\'') {
		name = unquote(t, &at, at + strlen(at));
	} else {
		name = task_printf(t, "%.*s", (int)strcspn(at, " \t;`:\\"), at);
		at += strlen(name);
	}
	if (at[strspn(at, " \t;")] || !name[0] || text_equal(name, "-"))
		return NULL;
	return strchr(name, '=') || strstr(name, "://") ? only_database(t, name) : name;
}

bool outline_command(struct task *t, const struct statement *line, struct psql_command *command)
{
	const char *text = text_trim(task_printf(t, "%.*s", (int)line->len, line->text));
	const char *name = task_printf(t, "%.*s", (int)strcspn(text, " \t"), text);
	const char *rest = text + strlen(name) + strspn(text + strlen(name), " \t");
	/* psql would run what follows a backslash, or stands in backquotes. */
	const bool is_plain = !strpbrk(rest, "\\`");

	if (text_in(name, WORDS("\\connect", "\\c"))) {
		*command = (struct psql_command){ COMMAND_CONNECT, parse_connect(t, rest) };
		return command->argument ||
		       fail(t, E_PSQL_COMMAND,
			    "%s may name only a database, and no user, host or variable", name) ||
		       with_hint(t, "Remove the rest of that line.");
	}
	if (is_plain && text_equal(name, "\\encoding") && rest[0] && !strpbrk(rest, "'\" \t:"))
		*command = (struct psql_command){ COMMAND_ENCODING, rest };
	else if (is_plain && text_equal(name, "\\set") && text_starts(rest, "ON_ERROR_STOP"))
		*command = (struct psql_command){ COMMAND_STOP_ON_ERROR };
	else if (is_plain &&
		 text_in(name, WORDS("\\echo", "\\qecho", "\\warn", "\\timing", "\\pset")))
		*command = (struct psql_command){ COMMAND_OUTPUT, name };
	else
		return fail(t, E_PSQL_COMMAND, "%.40s is a psql command that a dump may not hold",
			    name) ||
		       with_hint(t, "Remove that line, or run the script with psql, through "
				    "run_repo_command or `pgsandbox with-database`.");
	return true;
}
