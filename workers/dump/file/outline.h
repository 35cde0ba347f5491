/*
 * What a dump's statement is about, as far as its first words tell. That decides how it is adapted
 * to the sandbox and how it is reported, but grants nothing: all runs as the sandbox's role.
 */
#ifndef WORKERS_DUMP_FILE_OUTLINE_H
#define WORKERS_DUMP_FILE_OUTLINE_H

#include "ipc/sql/split.h"

/* A list for text_in(). */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The task owns the strings. `statement` is borrowed. */
struct outline {
	const struct statement *statement;
	bool standard_strings;
	const char *verb;   /* such as "create", or "" */
	const char *object; /* such as "event trigger"; "role" for a membership; or "" */
	const char *schema; /* or NULL */
	const char *name;   /* of the object, the table that gets rows, or the setting; or "" */
	struct word name_word;
};

struct outline outline_of(struct task *t, const struct statement *statement, bool standard_strings);
/* Returns true if the statement has that verb and object. Either may be NULL, for any. */
bool outline_is(const struct outline *o, const char *verb, const char *object);
bool outline_has(const struct outline *o, const char *keyword);
bool outline_is_grant(const struct outline *o);
/* Whether it is COPY FROM stdin or INSERT. */
bool outline_adds_rows(const struct outline *o);
/* Whether it is the statement by which pg_dump empties the search path. */
bool outline_empties_path(const struct outline *o);
/* Finds the word after the first `keyword`, and returns false if there is none. */
bool outline_word_after(const struct outline *o, const char *keyword, struct word *word);
/* Finds the role that ends an ALTER ... OWNER TO, and returns false for any other statement. */
bool outline_new_owner(const struct outline *o, struct word *role);
/* Finds the database that the statement is about, and returns false if there is none. */
bool outline_database(const struct outline *o, struct word *name);
/* Whether every cluster has a database of that name. */
bool outline_is_stock_database(const char *name);
/* Returns the string or word after `keyword` and any = or TO, or NULL. The task owns it. */
const char *outline_value(struct task *t, const struct outline *o, const char *keyword);

/* The commands of psql's that a dump may hold. */
enum command_kind {
	COMMAND_CONNECT,  /* the argument is a database's name */
	COMMAND_ENCODING, /* the argument is an encoding */
	COMMAND_STOP_ON_ERROR,
	COMMAND_OUTPUT, /* it only changes what psql prints; the argument is its name */
};

struct psql_command {
	enum command_kind kind;
	const char *argument;
};

/* Parses the line of a psql command. Fails on any that reaches beyond the dump and its sandbox. */
MUST_USE bool outline_command(struct task *t, const struct statement *line,
			      struct psql_command *command);

#endif
