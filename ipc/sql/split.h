/*
 * Splits a script into statements as psql does. It only finds boundaries: each piece goes out by
 * the extended protocol, in which the server refuses a second statement, so a mistake here is an
 * error and never a way round a check.
 */
#ifndef IPC_SQL_SPLIT_H
#define IPC_SQL_SPLIT_H

#include "ipc/base/task.h"

enum {
	STATEMENT_WORDS = 6,
	WORD_SIZE = 64
};

/* One statement. Its pointers lead into the script. */
struct statement {
	const char *text;
	size_t len; /* without the semicolon */
	/* The first keywords and names, folded to lower case unless quoted; then empty strings. */
	char words[STATEMENT_WORDS][WORD_SIZE];
	size_t word_count; /* in the whole statement */
	bool calls_set_config;
	bool has_parameter;    /* such as $1 */
	const char *copy_data; /* the lines after COPY FROM stdin, or NULL */
	size_t copy_len;
};

struct splitter {
	const char *next;
	const char *end;
	const char *script_end;
	const char *resume; /* past COPY data, while the rest of the COPY's line is being read */
};

/* A keyword or an identifier, with the tokens next to it. */
struct word {
	char text[WORD_SIZE]; /* as in a statement's `words` */
	const char *start;    /* in the script, uncut and with its quotes */
	size_t len;
	bool quoted;
	bool after_dot;
	bool after_cast; /* after :: */
	bool before_parenthesis;
	bool starts_escaped_name; /* it is the U of U&"..." */
};

enum split {
	SPLIT_STATEMENT,
	SPLIT_END,
	SPLIT_BACKSLASH, /* a psql command, which statement->text and len give */
};

struct splitter split_begin(const char *script, size_t len);
/*
 * Reads the next statement. `standard_strings` is the current standard_conforming_strings, which an
 * earlier statement may have changed.
 */
enum split split_next(struct splitter *s, bool standard_strings, struct statement *statement);
/*
 * Reads a script that may hold only one statement. Fails on a psql command, on several statements,
 * and on one that `admit` refuses, which may be NULL. If there is none, statement->text is NULL.
 */
MUST_USE bool split_single(struct task *t, const char *script, bool standard_strings,
			   bool (*admit)(struct task *, const struct statement *),
			   struct statement *statement);

/* Returns true if the statement begins with these words, given with one space between them. */
bool statement_begins(const struct statement *statement, const char *words);
/* Counts the occurrences of `text` in the statement, ignoring case, and also inside strings. */
size_t statement_mentions(const struct statement *statement, const char *text);
/* Reads the next word from a splitter that covers one statement. Returns false at the end. */
bool split_next_word(struct splitter *s, bool standard_strings, struct word *word);
/* Returns the whole identifier that a word stands for, without quotes. The caller frees it. */
char *word_name(const struct word *word) NEVER_NULL;
/*
 * Returns the next -- comment outside quotes and block comments, or NULL. Does not skip COPY data.
 */
const char *split_next_comment(struct splitter *s, bool standard_strings);
/* Returns true if the statement has this word outside quotes. */
bool statement_has_keyword(const struct statement *statement, bool standard_strings,
			   const char *keyword);

#endif
