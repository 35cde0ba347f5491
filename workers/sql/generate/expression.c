#include "workers/sql/generate/expression.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/token.h"

enum {
	MAX_DEPTH = 12,	     /* of AND and OR; what lies deeper is one condition */
	MAX_CONSTANTS = 1000 /* the rest are ignored */
};

static struct token after(struct token token)
{
	return token_at(token.text + token.len);
}

static int nesting(struct token token)
{
	return (token_is(token, "(") || token_is(token, "[") || token_is(token, "CASE")) -
	       (token_is(token, ")") || token_is(token, "]") || token_is(token, "END"));
}

static char *slice(struct task *t, const char *start, const char *end)
{
	return text_trim(task_printf(t, "%.*s", (int)(end - start), start));
}

/* Returns the parenthesis that closes the one at the start of `sql`, or NULL. */
static const char *closing(const char *sql)
{
	int depth = 0;

	for (struct token at = token_at(sql); *sql == '(' && at.len; at = after(at))
		if ((depth += nesting(at)) == 0)
			return at.text;
	return NULL;
}

const char *expression_unwrap(struct task *t, const char *sql)
{
	char *text = slice(t, sql, sql + strlen(sql));

	for (const char *end; (end = closing(text)) && !end[1]; text = text_trim(text + 1))
		text[end - text] = '\0';
	return text;
}

/* Returns the first token that reads the column, and is no type or function of the same name. */
static const char *find_column(const char *sql, const char *column)
{
	struct token before = { 0 };

	for (struct token at = token_at(sql); at.len; before = at, at = after(at))
		if (token_is(at, column) && !token_is(before, "::") && !token_is(before, ".") &&
		    at.text[at.len] != '(' && at.text[at.len] != '.')
			return at.text;
	return NULL;
}

bool expression_reads(const char *sql, const char *column)
{
	return strstr(sql, column) && find_column(sql, column);
}

const char *expression_replace(struct task *t, const char *sql, const char *column,
			       const char *replacement)
{
	AUTO_BUF struct buf out = { 0 };

	for (const char *at; (at = find_column(sql, column)); sql = at + strlen(column))
		buf_printf(&out, "%.*s%s", (int)(at - sql), sql, replacement);
	return task_printf(t, "%s%s", buf_str(&out), sql);
}

/* Splits at a keyword that is outside all parentheses. Gives one part if there is none. */
static json_object *split(struct task *t, const char *sql, const char *keyword)
{
	json_object *parts = task_array(t);
	const char *start = sql;
	int depth = 0;

	for (struct token at = token_at(sql); at.len; at = after(at)) {
		depth += nesting(at);
		if (depth == 0 && token_is(at, keyword)) {
			push_string(parts, slice(t, start, at.text));
			start = at.text + at.len;
		}
	}
	push_string(parts, start);
	return parts;
}

/* Appends the distance to `out`, and the conditions to their array. */
static void walk(struct task *t, const char *wrapped, int depth, struct buf *out,
		 json_object *conditions)
{
	const char *sql = expression_unwrap(t, wrapped);
	const json_object *any = split(t, sql, "OR");
	const bool is_or = json_count(any) > 1;
	const json_object *parts = is_or ? any : split(t, sql, "AND");

	if (json_count(parts) == 1 || depth == MAX_DEPTH) {
		buf_printf(out, "((%s) IS FALSE)::int", sql);
		push_string(conditions, sql);
		return;
	}
	buf_add_str(out, is_or ? "least(" : "(");
	for (size_t i = 0; i < json_count(parts); i++) {
		buf_add_str(out, i == 0 ? "" : is_or ? ", " : " + ");
		walk(t, json_string_at(parts, i), depth + 1, out, conditions);
	}
	buf_add_char(out, ')');
}

void expression_conditions(struct task *t, const char *sql, json_object *conditions)
{
	AUTO_BUF struct buf unused = { 0 };

	walk(t, sql, 0, &unused, conditions);
}

const char *expression_distance(struct task *t, const char *sql)
{
	AUTO_BUF struct buf out = { 0 };

	walk(t, sql, 0, &out, task_array(t));
	/* A condition may be one that only those before it keep from failing. */
	return task_printf(t, "CASE WHEN (%s) IS NOT FALSE THEN 0 ELSE %s END", sql, buf_str(&out));
}

static void add_constant(json_object *constants, const char *text)
{
	if (json_count(constants) < MAX_CONSTANTS && !json_has_string(constants, text))
		push_string(constants, text);
}

static void add_string(struct task *t, struct token token, json_object *constants)
{
	char *text = task_alloc(t, token.len, 1), *end = text;

	for (size_t i = 1; i + 1 < token.len; i += token.text[i] == '\'' ? 2 : 1)
		*end++ = token.text[i];
	add_constant(constants, text);
	if (text[0] == '{' && !strchr(text, ':'))
		for (const char *item; (item = strsep(&text, "{,\"}"));)
			if (*item)
				add_constant(constants, item);
}

/* Also adds the product or quotient that it begins, as in "256 / 8". */
static void add_number(struct task *t, struct token token, json_object *constants)
{
	const char *rest = token.text + token.len;
	const bool divides = text_starts(rest, " / ");
	const long long other =
		divides || text_starts(rest, " * ") ? strtoll(rest + 3, NULL, 10) : 0;
	const long long value = strtoll(token.text, NULL, 10);

	if (other > 0 && other <= INT32_MAX && value <= INT32_MAX)
		add_constant(constants, task_decimal(t, divides ? value / other : value * other));
	add_constant(constants, slice(t, token.text, rest));
}

void expression_constants(struct task *t, const char *sql, json_object *constants)
{
	for (struct token at = token_at(sql); at.len; at = after(at)) {
		if (at.text[0] == '\'') {
			add_string(t, at, constants);
		} else if (strspn(at.text, DIGITS) > 0) {
			at.len = strspn(at.text, DIGITS ".");
			add_number(t, at, constants);
		}
	}
}

/* Whether an operand is the column by itself, or a cast of it. */
static bool is_column(struct task *t, const char *operand, const char *column)
{
	return text_equal(operand, column) ||
	       text_starts(operand, task_printf(t, "(%s)::", column));
}

const char *expression_compared_with(struct task *t, const char *condition, const char *column)
{
	static const char *const operators[] = { " = ", " <= ", " >= ", " < ", " > " };
	int depth = 0;

	for (struct token at = token_at(condition); at.len; at = after(at)) {
		depth += nesting(at);
		for (size_t i = 0; depth == 0 && i < COUNT_OF(operators); i++) {
			if (!text_starts(at.text, operators[i]))
				continue;
			const char *left = slice(t, condition, at.text),
				   *right = at.text + strlen(operators[i]);
			const char *other = is_column(t, left, column)	  ? right
					    : is_column(t, right, column) ? left
									  : NULL;

			return other && !text_starts(other, "ANY ") &&
					       !text_starts(other, "ALL ") &&
					       !expression_reads(other, column)
				       ? other
				       : NULL;
		}
	}
	return NULL;
}
