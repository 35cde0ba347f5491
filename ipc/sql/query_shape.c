#include "ipc/sql/query_shape.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/token.h"

#define NUMBER_CHARACTERS DIGITS "._abcdefABCDEFoOxX"

enum {
	MAX_POSITION_DIGITS = 3,
	MAX_DEPTH = 64, /* of parentheses, up to which an ORDER BY is followed */
};

/* The state of a pass over one text. */
struct shaper {
	struct buf text;
	struct token last; /* the last token that is no space or comment */
	size_t parameters, depth;
	bool lists_positions[MAX_DEPTH]; /* by depth: whether this is in a GROUP BY or ORDER BY */
};

static bool is_number(struct token token)
{
	return token.len > 0 && (strchr(DIGITS, token.text[0]) ||
				 (token.text[0] == '.' && strspn(token.text + 1, DIGITS) > 0));
}

static bool is_parameter(struct token token)
{
	return token_is(token, "$") && strspn(token.text + 1, DIGITS) > 0;
}

/* Takes a parameter, a whole number and a string with its prefix, such as X'ff', as one token. */
static struct token whole_token_at(const char *text)
{
	struct token token = token_at(text);
	const size_t prefix = strncasecmp(text, "U&'", 3) == 0			    ? 2
			      : *text && strchr("bBnNxX", *text) && text[1] == '\'' ? 1
										    : 0;

	if (prefix > 0)
		token = (struct token){ TOKEN_STRING, text, prefix + token_at(text + prefix).len };
	else if (is_parameter(token))
		token = (struct token){ TOKEN_STRING, text, 1 + strspn(text + 1, DIGITS) };
	else if (is_number(token))
		token.len = strspn(text, NUMBER_CHARACTERS);
	return token;
}

/* Whether this number is the place of a column in the select list, as in GROUP BY 1, 2. */
static bool is_position(const struct shaper *s, struct token number)
{
	const struct token next = token_after(number);

	return s->depth < MAX_DEPTH && s->lists_positions[s->depth] &&
	       number.len <= MAX_POSITION_DIGITS && strspn(number.text, DIGITS) == number.len &&
	       (token_among(s->last, "by") || token_is(s->last, ",")) &&
	       (next.kind == TOKEN_END || token_is(next, ",") || token_is(next, ")") ||
		token_among(next, "asc desc nulls having order limit offset fetch for union except "
				  "intersect window on returning"));
}

static bool is_value(const struct shaper *s, struct token token)
{
	return token.kind == TOKEN_STRING || (is_number(token) && !is_position(s, token)) ||
	       (token_among(token, "true false") && !token_among(s->last, "is not"));
}

/* Returns the length of a type's modifier, such as (10, 2), if one starts here; otherwise 0. */
static size_t modifier_len(const struct shaper *s, struct token token)
{
	if (!token_is(token, "(") ||
	    !token_among(s->last,
			 "varchar char character varying bpchar numeric decimal float bit "
			 "varbit time timetz timestamp timestamptz interval vector halfvec "
			 "current_timestamp current_time localtimestamp localtime"))
		return 0;
	const size_t len = strspn(token.text + 1, DIGITS ", ");

	return len > 0 && token.text[1 + len] == ')' ? len + 2 : 0;
}

static void follow_clause(struct shaper *s, struct token token)
{
	const bool opens = token_is(token, "(") || token_is(token, "[");

	if (s->depth > 0 && (token_is(token, ")") || token_is(token, "]")))
		s->depth--;
	s->depth += opens;
	if (s->depth < MAX_DEPTH && token_among(token, "by"))
		s->lists_positions[s->depth] = token_among(s->last, "group order");
	else if (s->depth < MAX_DEPTH &&
		 (opens || token_among(token, "select values returning limit set from")))
		s->lists_positions[s->depth] = false;
	s->last = token;
}

/* The server keeps a statement that was sent as PREPARE with that word and its name before it. */
static struct token query_start(const char *sql)
{
	struct token token = token_after((struct token){ .text = sql });

	if (!token_among(token, "prepare"))
		return token;
	while (token.len > 0 && !token_among(token, "as"))
		token = token_after(token);
	return token_after(token);
}

static bool add_shape(struct shaper *s, const char *sql)
{
	bool spaced = false;

	for (struct token token = whole_token_at(sql); token.len > 0 && !token_is(token, ";");
	     token = whole_token_at(token.text + token.len)) {
		const size_t skipped = modifier_len(s, token);

		/* Whether a backslash escapes a quote depends on the sender's settings. */
		if (token.kind == TOKEN_STRING && memmem(token.text, token.len, "\\'", 2))
			return false;
		if (skipped > 0 || token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT) {
			token.len = skipped > 0 ? skipped : token.len;
			spaced = true;
			continue;
		}
		/* Without a space, $1 would become part of a word before it. */
		if (spaced || (is_value(s, token) && s->last.kind != TOKEN_SYMBOL))
			buf_add_char(&s->text, ' ');
		spaced = false;
		if (is_value(s, token))
			buf_printf(&s->text, "$%zu", ++s->parameters);
		else
			buf_add(&s->text, token.text, token.len);
		follow_clause(s, token);
	}
	return true;
}

enum query_shape query_shape(struct buf *out, const char *sql)
{
	const struct token first = query_start(sql);
	struct shaper s = { 0 };

	if (!token_is(first, "(") &&
	    !token_among(first, "select insert update delete merge with values table call declare"))
		return token_among(first, "copy") ? SHAPE_UNREADABLE : SHAPE_OTHER;
	const bool readable = add_shape(&s, first.text);

	if (readable)
		buf_add(out, s.text.data, s.text.len);
	buf_free(&s.text);
	return readable ? SHAPE_QUERY : SHAPE_UNREADABLE;
}

/* Returns the parameter of a constant such as `time with time zone $1` that starts here, if any. */
static struct token typed_parameter(struct token token)
{
	if (!token_among(token,
			 "interval date time timetz timestamp timestamptz uuid json jsonb text "
			 "varchar numeric int integer bigint boolean bool bytea inet cidr"))
		return (struct token){ 0 };
	token = token_after(token);
	if (token_among(token, "with without"))
		for (int i = 0; i < 3; i++)
			token = token_after(token);
	return is_parameter(token) ? whole_token_at(token.text) : (struct token){ 0 };
}

/* Appends what stands for the tokens that start with `token`, and returns their end. */
static const char *add_sql(struct buf *out, struct token token, struct token last,
			   struct token before_last)
{
	/* AT TIME ZONE $1 has no parameter right after `time`. */
	struct token end = token_is(last, ".") ? (struct token){ 0 } : typed_parameter(token);

	if (end.len > 0) {
		buf_printf(out, "(NULL::%.*s)", (int)(end.text - token.text), token.text);
		while (token_among(token, "interval") &&
		       token_among(token_after(end), "year month day hour minute second to"))
			end = token_after(end);
		return end.text + end.len;
	}
	if (token.kind != TOKEN_STRING)
		buf_add(out, token.text, token.len);
	else if (token_among(before_last, "extract") && token_is(last, "("))
		buf_add_str(out, "epoch");
	else
		buf_add_str(out, "(NULL)");
	return token.text + token.len;
}

void query_shape_to_sql(struct buf *out, const char *shape)
{
	struct token last = { .text = shape }, before_last = last;

	while (*shape) {
		const struct token token = whole_token_at(shape);

		shape = add_sql(out, token, last, before_last);
		if (token.kind != TOKEN_SPACE) {
			before_last = last;
			last = token;
		}
	}
}
