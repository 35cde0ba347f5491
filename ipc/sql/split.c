#include "ipc/sql/split.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/text.h"

/* The state of reading one statement. */
struct parse_state {
	struct statement *statement;
	size_t tokens;
	size_t depth; /* of parentheses */
	bool in_body; /* of BEGIN ATOMIC */
	bool copies_in;
	char previous[WORD_SIZE]; /* the token before, if it was a bare word or a semicolon */
};

struct splitter split_begin(const char *script, size_t len)
{
	const size_t bom = len >= 3 && memcmp(script, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	return (struct splitter){ script + bom, script + len, script + len, NULL };
}

static size_t left(const struct splitter *s)
{
	return (size_t)(s->end - s->next);
}

static bool looking_at(const struct splitter *s, const char *text)
{
	return left(s) >= strlen(text) && memcmp(s->next, text, strlen(text)) == 0;
}

static bool starts_word(char c)
{
	return isalpha((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool continues_word(char c)
{
	return starts_word(c) || isdigit((unsigned char)c);
}

static void skip_line(struct splitter *s)
{
	while (left(s) > 0 && *s->next != '\n' && *s->next != '\r')
		s->next++;
}

/* Skips whitespace and -- comments. Returns true if it passed a line end. */
static bool skip_blank(struct splitter *s)
{
	bool new_line = false;

	while (left(s) > 0) {
		new_line |= *s->next == '\n' || *s->next == '\r';
		if (looking_at(s, "--"))
			skip_line(s);
		else if (isspace((unsigned char)*s->next))
			s->next++;
		else
			break;
	}
	return new_line;
}

/* Skips a block comment, which may nest. Returns false if the comment is never closed. */
static bool skip_block_comment(struct splitter *s)
{
	for (size_t depth = 0; left(s) > 0;) {
		const bool opens = looking_at(s, "/*"), closes = looking_at(s, "*/");

		s->next += opens || closes ? 2 : 1;
		depth += opens;
		if (closes && --depth == 0)
			return true;
	}
	return false;
}

static void skip_quoted(struct splitter *s, bool backslashes)
{
	const char quote = *s->next++;

	while (left(s) > 0) {
		const char c = *s->next++;

		if (left(s) > 0 &&
		    ((c == '\\' && backslashes) || (c == quote && *s->next == quote))) {
			s->next++;
		} else if (c == quote) {
			struct splitter ahead = *s;

			/* SQL continues a string on the next line, with unchanged escaping. */
			if (quote != '\'' || !skip_blank(&ahead) || !looking_at(&ahead, "'"))
				return;
			s->next = ahead.next + 1;
		}
	}
}

static void skip_dollar(struct splitter *s)
{
	const char *tag = s->next++, *end = s->next;

	if (end < s->end && starts_word(*end))
		while (end < s->end && continues_word(*end))
			end++;
	if (end == s->end || *end != '$')
		return; /* a parameter, or a stray $ */
	const size_t len = (size_t)(++end - tag);
	const char *close = memmem(end, (size_t)(s->end - end), tag, len);

	s->next = close ? close + len : s->end;
}

static void copy_word(char word[WORD_SIZE], const char *start, const char *end, bool fold)
{
	size_t len = 0;

	for (; start < end && len < WORD_SIZE - 1; start++)
		word[len++] = (char)(fold ? tolower((unsigned char)*start) : *start);
	word[len] = '\0';
}

static void count_word(struct statement *statement, const char word[WORD_SIZE])
{
	if (statement->word_count < STATEMENT_WORDS)
		memcpy(statement->words[statement->word_count], word, WORD_SIZE);
	statement->word_count++;
	statement->calls_set_config |= text_equal(word, "set_config");
}

static bool defines_routine(const struct statement *statement)
{
	const char *kind =
		statement->words[statement_begins(statement, "create or replace") ? 3 : 1];

	return statement_begins(statement, "create") &&
	       (text_equal(kind, "function") || text_equal(kind, "procedure"));
}

static void on_keyword(struct parse_state *r, const char *word)
{
	if (r->depth > 0)
		return;
	/* The END of BEGIN ATOMIC follows a semicolon or ATOMIC; the END of a CASE never does. */
	if (r->in_body) {
		r->in_body = !(text_equal(word, "end") && text_equal(r->previous, ";"));
	} else if (text_equal(r->previous, "begin") && text_equal(word, "atomic")) {
		r->in_body = defines_routine(r->statement);
	} else if (text_equal(r->previous, "from") && text_equal(word, "stdin")) {
		r->copies_in = statement_begins(r->statement, "copy");
	}
}

static void read_word(struct splitter *s, struct parse_state *r, char word[WORD_SIZE])
{
	const char *start = s->next;
	const bool was_in_body = r->in_body;

	while (left(s) > 0 && (continues_word(*s->next) || *s->next == '$'))
		s->next++;
	copy_word(word, start, s->next, true);
	if (s->next == start + 1 && strchr("ebxu", word[0]) &&
	    looking_at(s, word[0] == 'u' ? "&'" : "'")) {
		s->next += word[0] == 'u';
		skip_quoted(s, word[0] == 'e');
		word[0] = '\0';
		return;
	}
	count_word(r->statement, word);
	on_keyword(r, word);
	if (r->in_body && !was_in_body)
		memcpy(word, ";", 2); /* so that END is seen in an empty body */
}

static void read_token(struct splitter *s, struct parse_state *r, bool standard_strings)
{
	const char *start = s->next;
	char word[WORD_SIZE] = "";

	if (starts_word(*start)) {
		read_word(s, r, word);
	} else if (*start == '\'') {
		skip_quoted(s, !standard_strings);
	} else if (*start == '"') {
		skip_quoted(s, false);
		copy_word(word, start + 1, s->next - 1, false);
		count_word(r->statement, word);
		word[0] = '\0';
	} else if (*start == '$') {
		r->statement->has_parameter |= left(s) > 1 && isdigit((unsigned char)start[1]);
		skip_dollar(s);
	} else {
		r->depth += *start == '(';
		r->depth -= *start == ')' && r->depth > 0;
		word[0] = *start == ';' ? ';' : '\0';
		s->next++;
	}
	memcpy(r->previous, word, WORD_SIZE);
	r->tokens++;
}

static const char *next_line(const char *at, const char *end)
{
	const char *newline = memchr(at, '\n', (size_t)(end - at));

	return newline ? newline + 1 : end;
}

static bool ends_copy(const char *line, const char *end)
{
	const size_t len = (size_t)(next_line(line, end) - line);

	return len >= 2 && len <= 4 && memcmp(line, "\\.", 2) == 0 &&
	       (len == 2 || memcmp(line + 2, len == 3 ? "\n" : "\r\n", len - 2) == 0);
}

/*
 * Finds the data of COPY FROM stdin, which starts on the next line. As in psql, any statements on
 * the rest of the COPY's own line run afterwards.
 */
static void take_copy_data(struct splitter *s, struct statement *statement)
{
	if (!s->resume)
		s->end = s->resume = next_line(s->next, s->script_end);
	const char *line = statement->copy_data = s->resume;

	while (line < s->script_end && !ends_copy(line, s->script_end))
		line = next_line(line, s->script_end);
	statement->copy_len = (size_t)(line - statement->copy_data);
	s->resume = next_line(line, s->script_end);
}

/* Skips a \restrict or \unrestrict line, with which pg_dump brackets its output for psql. */
static bool skip_restrict(struct splitter *s)
{
	if (!looking_at(s, "\\restrict ") && !looking_at(s, "\\unrestrict "))
		return false;
	skip_line(s);
	return true;
}

/* Reads up to a semicolon, a backslash or the end, and leaves the terminator unread. */
static void read_statement(struct splitter *s, struct parse_state *r, bool standard_strings)
{
	skip_blank(s);
	*r->statement = (struct statement){ .text = s->next };
	for (; left(s) > 0 && *s->next != '\\'; skip_blank(s)) {
		if (*s->next == ';' && r->depth == 0 && !r->in_body)
			break;
		if (!looking_at(s, "/*"))
			read_token(s, r, standard_strings);
		else if (!skip_block_comment(s))
			r->tokens++; /* send it, so that the server reports the error */
	}
	r->statement->len = (size_t)(s->next - r->statement->text);
}

enum split split_next(struct splitter *s, bool standard_strings, struct statement *statement)
{
	for (;;) {
		struct parse_state r = { .statement = statement };

		if (left(s) == 0 && s->resume)
			*s = (struct splitter){ s->resume, s->script_end, s->script_end, NULL };
		if (left(s) == 0)
			return SPLIT_END;
		read_statement(s, &r, standard_strings);
		if (looking_at(s, "\\") && (r.tokens > 0 || !skip_restrict(s))) {
			statement->text = s->next++;
			while (left(s) > 0 && continues_word(*s->next))
				s->next++;
			statement->len = (size_t)(s->next - statement->text);
			return SPLIT_BACKSLASH;
		}
		s->next += looking_at(s, ";");
		if (r.copies_in)
			take_copy_data(s, statement);
		if (r.tokens > 0)
			return SPLIT_STATEMENT;
	}
}

bool split_single(struct task *t, const char *script, bool standard_strings,
		  bool (*admit)(struct task *, const struct statement *),
		  struct statement *statement)
{
	struct splitter s = split_begin(script, strlen(script));
	struct statement next;
	size_t count = 0;

	*statement = (struct statement){ 0 };
	for (enum split found; (found = split_next(&s, standard_strings, &next)) != SPLIT_END;) {
		if (found == SPLIT_BACKSLASH)
			return fail(t, E_PSQL_COMMAND, "%.*s is a psql command, not SQL",
				    (int)(next.len < 40 ? next.len : 40), next.text);
		if (admit && !admit(t, &next))
			return false;
		*statement = next;
		count++;
	}
	return count <= 1 || fail(t, E_SINGLE_STATEMENT_REQUIRED, "sql has %zu statements", count);
}

bool statement_begins(const struct statement *statement, const char *words)
{
	for (size_t i = 0; i < STATEMENT_WORDS; i++) {
		const size_t len = strcspn(words, " ");

		if (strlen(statement->words[i]) != len ||
		    memcmp(statement->words[i], words, len) != 0)
			return false;
		if (words[len] == '\0')
			return true;
		words += len + 1;
	}
	return false;
}

size_t statement_mentions(const struct statement *statement, const char *text)
{
	const size_t len = strlen(text);
	size_t count = 0;

	for (size_t at = 0; at + len <= statement->len; at++)
		count += strncasecmp(statement->text + at, text, len) == 0;
	return count;
}

static void skip_blank_and_comments(struct splitter *s)
{
	for (skip_blank(s); looking_at(s, "/*"); skip_blank(s))
		skip_block_comment(s);
}

bool split_next_word(struct splitter *s, bool standard_strings, struct word *word)
{
	struct statement token = { 0 };
	struct parse_state r = { .statement = &token };
	struct splitter start = *s;
	bool after_dot = false, after_cast = false, in_cast = false;

	for (skip_blank_and_comments(s); left(s) > 0; skip_blank_and_comments(s)) {
		start = *s;
		read_token(s, &r, standard_strings);
		if (token.word_count > 0)
			break;
		after_dot = looking_at(&start, ".");
		after_cast = in_cast;
		in_cast = looking_at(&start, "::");
	}
	const size_t len = (size_t)(s->next - start.next);

	skip_blank_and_comments(s);
	*word = (struct word){
		.start = start.next,
		.len = len,
		.quoted = looking_at(&start, "\""),
		.after_dot = after_dot,
		.after_cast = after_cast,
		.before_parenthesis = looking_at(s, "("),
		.starts_escaped_name = looking_at(&start, "u&\"") || looking_at(&start, "U&\""),
	};
	memcpy(word->text, token.words[0], WORD_SIZE);
	return token.word_count > 0;
}

char *word_name(const struct word *word)
{
	char *name = xcalloc(word->len + 1, 1), *out = name;

	for (size_t i = word->quoted; i + word->quoted < word->len; i++) {
		*out++ = (char)(word->quoted ? word->start[i]
					     : tolower((unsigned char)word->start[i]));
		i += word->start[i] == '"';
	}
	return name;
}

const char *split_next_comment(struct splitter *s, bool standard_strings)
{
	struct statement token = { 0 };
	struct parse_state r = { .statement = &token };

	while (left(s) > 0) {
		const char *start = s->next;

		if (looking_at(s, "--")) {
			skip_line(s);
			return start;
		}
		if (looking_at(s, "/*"))
			skip_block_comment(s);
		else
			read_token(s, &r, standard_strings);
	}
	return NULL;
}

bool statement_has_keyword(const struct statement *statement, bool standard_strings,
			   const char *keyword)
{
	struct splitter words = split_begin(statement->text, statement->len);

	for (struct word word; split_next_word(&words, standard_strings, &word);)
		if (!word.quoted && text_equal(word.text, keyword))
			return true;
	return false;
}
