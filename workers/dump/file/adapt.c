#include "workers/dump/file/adapt.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "workers/dump/faithful.h"

/* Quotes a name in the session's encoding, whatever that is. */
static const char *quoted(struct task *t, const char *name)
{
	struct buf text = { 0 };

	buf_add_char(&text, '"');
	for (; *name; name++)
		buf_add(&text, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	buf_add_char(&text, '"');
	return task_own(t, buf_take(&text), free);
}

static const char *name_of(struct task *t, const struct word *word)
{
	return task_own(t, word_name(word), free);
}

static const char *end_of(const struct outline *o)
{
	return o->statement->text + o->statement->len;
}

/* Returns the statement with `text` in the place of what lies between `from` and `to`. */
static const char *replaced(struct task *t, const struct outline *o, const char *from,
			    const char *to, const char *text)
{
	return task_printf(t, "%.*s%s%.*s", (int)(from - o->statement->text), o->statement->text,
			   text, (int)(end_of(o) - to), to);
}

static const char *with_word(struct task *t, const struct outline *o, const struct word *word,
			     const char *text)
{
	return replaced(t, o, word->start, word->start + word->len, text);
}

static const char *unchanged(struct task *t, const struct outline *o)
{
	return task_own(t, xstrndup(o->statement->text, o->statement->len), free);
}

static const char *leave_out(struct replay *r, const char *kind, const char *name,
			     const char *reason)
{
	replay_skip(r, kind, NULL, name, reason);
	return NULL;
}

/* Whether the statement is about a role by which we or the caller log in. */
static bool touches_login(const struct replay *r, const struct outline *o)
{
	const char *const ours[] = { CLUSTER_ADMIN_ROLE, pg_option(&r->job->options, "user"),
				     NULL };
	struct splitter words = split_begin(o->statement->text, o->statement->len);

	if (!o->name_word.quoted &&
	    text_in(o->name, WORDS("current_user", "current_role", "session_user", "all")))
		return true;
	for (struct word word; split_next_word(&words, o->standard_strings, &word) &&
			       (word.quoted || !text_equal(word.text, "granted"));)
		if (text_in(word.text, ours))
			return true;
	return false;
}

/* A role is made without its password, and a membership without its grantor. */
static const char *adapt_role(struct task *t, struct replay *r, const struct outline *o)
{
	struct splitter words = split_begin(o->statement->text, o->statement->len);
	struct word word, next;

	if (touches_login(r, o))
		return leave_out(r, "role", o->name, "a dump may not change how pgsandbox logs in");
	if (outline_is(o, "drop", NULL) && !r->has_created)
		return NULL;
	while (split_next_word(&words, o->standard_strings, &word)) {
		struct splitter ahead = words;
		const bool has_next = split_next_word(&ahead, o->standard_strings, &next);

		if (word.quoted || word.start == o->name_word.start)
			continue;
		/* Only the first superuser of a cluster can be a grantor without being a member. */
		if (outline_is_grant(o) && text_equal(word.text, "granted"))
			return replaced(t, o, word.start, end_of(o), "");
		if (!text_equal(word.text, "password") || (has_next && next.start == words.next))
			continue;
		if (r->job->args->faithful)
			leave_out(r, "password", o->name, "roles are made without their passwords");
		return replaced(t, o, word.start, has_next ? next.start : end_of(o),
				"PASSWORD NULL ");
	}
	return unchanged(t, o);
}

/* Points a statement about the dumped database at the sandbox's. */
static const char *adapt_database(struct task *t, struct replay *r, const struct outline *o,
				  const struct word *word)
{
	const char *name = name_of(t, word), *own = r->survey->database;
	const bool is_other = json_has_string(r->survey->other_databases.items, name);
	const bool makes = outline_is(o, "create", NULL), sets = outline_has(o, "set");
	const bool is_own = own ? text_equal(name, own) : !is_other && !makes;
	struct word owner;

	if (outline_is(o, "drop", NULL) ||
	    (outline_is_stock_database(name) && (makes || (!is_own && !sets))) || (is_own && makes))
		return NULL;
	if (is_other)
		return unchanged(t, o);
	if (!is_own)
		return leave_out(r, "database", name, "the dump holds nothing for it");
	if (outline_new_owner(o, &owner))
		return leave_out(r, "owner", name_of(t, &owner),
				 r->job->args->faithful ? "the sandbox's role owns its database"
							: "the sandbox's role owns everything");
	if (sets && outline_has(o, "default_transaction_read_only"))
		return leave_out(r, "setting", "default_transaction_read_only",
				 "a sandbox is for writing to");
	if (outline_is(o, "alter", "database") && !sets && !outline_has(o, "reset"))
		return leave_out(r, "database", name,
				 "the sandbox keeps its own name, limits and flags");
	if (outline_is_grant(o) && !r->job->args->faithful)
		return leave_out(r, "grant", task_printf(t, "DATABASE %s", name),
				 "only the sandbox's role may enter its database");
	return with_word(t, o, word, quoted(t, pg_option(&r->job->options, "dbname")));
}

/* Gives everything to the sandbox's role, where the dump's roles are not made. */
static const char *adapt_owner(struct task *t, struct replay *r, const struct outline *o)
{
	static const char reason[] = "the sandbox's role owns everything";
	struct word role;

	if (outline_is(o, "set", NULL) && text_in(o->name, WORDS("role", "authorization"))) {
		const char *name = outline_value(t, o, o->name);

		return !name || text_in(name, WORDS("none", "default"))
			       ? NULL
			       : leave_out(r, "owner", name, reason);
	}
	const bool gives = outline_new_owner(o, &role);

	if (!gives &&
	    !(outline_is(o, "create", "schema") && !text_equal(o->name, "authorization") &&
	      outline_word_after(o, "authorization", &role)))
		return unchanged(t, o);
	if (!text_in(role.text, WORDS("current_user", "current_role", "pg_database_owner")))
		leave_out(r, "owner", name_of(t, &role), reason);
	/* ALTER TABLE may do more things at once. */
	return !gives || (outline_is(o, NULL, "table") &&
			  memchr(o->statement->text, ',', o->statement->len))
		       ? with_word(t, o, &role, "CURRENT_USER")
		       : NULL;
}

/* Whether the statement is one of those that pg_dump's --schema-only leaves out. */
static bool is_data(const struct replay *r, const struct outline *o)
{
	return outline_adds_rows(o) || outline_is(o, "refresh", NULL) ||
	       outline_is(o, NULL, "large object") ||
	       (r->path != PATH_AS_SET && outline_is(o, "select", NULL) &&
		!o->statement->calls_set_config);
}

const char *adapt_statement(struct task *t, struct replay *r, const struct outline *o)
{
	const struct dump_args *args = r->job->args;
	struct word word;

	if (args->schema_only && is_data(r, o))
		return NULL;
	/* pg_dumpall's --clean prepares so to drop template1. */
	if (outline_is(o, "update", NULL) && text_equal(o->name, "pg_database") &&
	    outline_has(o, "datistemplate"))
		return NULL;
	if (outline_is(o, "create", "extension") && !r->database &&
	    json_has_string(args->skip_extensions.items, o->name)) {
		r->lost_object = r->lost_extension = true;
		return NULL;
	}
	if (outline_is(o, NULL, "tablespace"))
		return outline_is(o, "drop", NULL)
			       ? NULL
			       : leave_out(r, "tablespace", o->name, "a sandbox has none");
	if (outline_database(o, &word) && !(outline_is(o, NULL, "role") && touches_login(r, o)))
		return adapt_database(t, r, o, &word);
	if (outline_is(o, NULL, "role"))
		return adapt_role(t, r, o);
	/* Only a superuser can disable those of foreign keys, which change no row that loads. */
	if (!args->faithful && outline_is(o, "alter", "table") &&
	    outline_word_after(o, "trigger", &word) && !word.quoted && text_equal(word.text, "all"))
		return with_word(t, o, &word, "USER");
	if (!args->faithful)
		return adapt_owner(t, r, o);
	bool had_secret = false;
	const char *sql = outline_is(o, "create", "user mapping")
				  ? faithful_without_secrets(t, unchanged(t, o),
							     o->standard_strings, &had_secret)
				  : unchanged(t, o);

	if (had_secret)
		leave_out(r, "password", o->name, "a user mapping keeps only the name of its user");
	return sql;
}
