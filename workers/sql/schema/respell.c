#include "workers/sql/schema/respell.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/token.h"

enum {
	MAX_TYPE_TOKENS = 12,
	MAX_TYPE_BYTES = 300, /* two quoted names and a modifier */
};

/* A token, with the white space before it, and what is to be printed for it. */
struct piece {
	struct token token;
	size_t space;
	struct piece *close;	  /* of an opening bracket or a CASE; NULL for any other piece */
	struct piece *connective; /* of an opening bracket: the first AND or OR directly inside */
	struct piece *outer;	  /* the opening bracket that it is inside */
	const char *element_type; /* of an ARRAY: the cast that its elements take over */
	struct piece *first;	  /* where the operand that ends with this piece begins */
	struct token name; /* what the parser calls a column that is that operand; or empty */
	bool dropped;
	bool opens;	  /* a parenthesis goes before it */
	bool closes;	  /* a parenthesis goes after it */
	const char *cast; /* a cast to this type goes after that */
};

static bool is(const struct piece *p, const char *text)
{
	return token_is(p->token, text);
}

static bool is_name(const struct piece *p)
{
	return p->token.kind == TOKEN_WORD || p->token.kind == TOKEN_QUOTED_NAME;
}

/* The first and the last piece are empty, so that each real one has two neighbours. */
static struct piece *cut(const char *text)
{
	size_t count = 2;

	for (struct token k = token_at(text); k.len > 0; k = token_at(k.text + k.len))
		count += k.kind != TOKEN_SPACE;
	struct piece *pieces = xcalloc(count, sizeof(*pieces)), *open = NULL;

	pieces->token.text = text;
	for (struct piece *p = pieces + 1; p < pieces + count; p++) {
		p->space = strspn(text, WHITESPACE);
		p->token = token_at(text + p->space);
		p->outer = open;
		text = p->token.text + p->token.len;
		if (is(p, "(") || is(p, "[") || is(p, "CASE")) {
			open = p;
		} else if (open && (is(p, ")") || is(p, "]") || is(p, "END"))) {
			open->close = p;
			open = open->outer;
		} else if (open && !open->connective && (is(p, "AND") || is(p, "OR"))) {
			open->connective = p;
		}
	}
	return pieces;
}

static void drop(struct piece *first, const struct piece *last)
{
	for (struct piece *p = first; p <= last; p++) {
		p->dropped = true;
		p->space = 0;
	}
}

/* BETWEEN, IN and comparisons of rows leave `((a AND b) AND c)`, which the parser makes flat. */
static void flatten(struct piece *open)
{
	if (is(open, "(") && is(open - 1, "(") && open->close && open->connective &&
	    is(open->close + 1, is(open->connective, "AND") ? "AND" : "OR"))
		open->dropped = open->close->dropped = true;
}

/* The server prints keywords in capitals, and quotes a name that has any. */
static bool is_keyword(const struct piece *p)
{
	return p->token.kind == TOKEN_WORD && p->token.text[0] >= 'A' && p->token.text[0] <= 'Z';
}

/* The piece after the type or collation that follows "::" or COLLATE. It may be the type's "[". */
static struct piece *after_type(struct piece *colons)
{
	struct piece *p = colons + 1;

	for (int i = 0; i < MAX_TYPE_TOKENS && !is_keyword(p); i++) {
		if (is(p, "(") && p->close)
			p = p->close;
		else if (!is_name(p) && !is(p, "."))
			break;
		p++;
	}
	return p;
}

/* NULL if there is none, or it is too long to be one. */
static const char *type_between(struct task *t, const struct piece *colons, const struct piece *end)
{
	const char *start = colons[1].token.text;
	const ptrdiff_t len = end[-1].token.text + end[-1].token.len - start;

	return len > 0 && len <= MAX_TYPE_BYTES ? task_printf(t, "%.*s", (int)len, start) : NULL;
}

static bool is_array(const struct piece *p)
{
	return is(p, "ARRAY") && is(p + 1, "[") && p[1].close && p[1].close > p + 2;
}

/* Takes away a cast of the whole array, and returns the type that it gives the elements. */
static const char *take_array_cast(struct task *t, struct piece *array, enum print_style style)
{
	struct piece *last = array[1].close;

	if (style == ALL_PARENTHESES && array[-1].close != ++last)
		return NULL;
	if (!is(last + 1, "::"))
		return NULL;
	struct piece *end = after_type(last + 1);
	const char *type = is(end, "[") && is(end + 1, "]") ? type_between(t, last + 1, end) : NULL;

	if (!type)
		return NULL;
	drop(array[1].close + 1, end + 1);
	array[-1].dropped |= style == ALL_PARENTHESES;
	return type;
}

/*
 * An implicit cast of an array, as `v IN ('a', 'b')` has on a varchar, prints as
 * `ARRAY[a, b]::text[]`. The parser reads that as `ARRAY[a::text, b::text]`.
 */
static void distribute_cast(struct task *t, struct piece *array, enum print_style style)
{
	const char *type =
		array->element_type ? array->element_type : take_array_cast(t, array, style);

	for (struct piece *first = array + 2, *p; type && first < array[1].close; first = p + 1) {
		bool has_operator = false;

		for (p = first; p < array[1].close && !is(p, ",");
		     p = (p->close ? p->close : p) + 1)
			has_operator |=
				p->token.kind == TOKEN_SYMBOL && !strchr("([.:$", p->token.text[0]);
		if (is_array(first) && first[1].close == p - 1) {
			first->element_type = type;
		} else if (p > first) {
			first->opens = p[-1].closes = style == ALL_PARENTHESES || has_operator;
			p[-1].cast = type;
		}
	}
}

static bool is_named(const struct piece *p, struct token name)
{
	const size_t quotes = p->token.kind == TOKEN_QUOTED_NAME && name.kind == TOKEN_WORD;

	return p->token.len == name.len + 2 * quotes &&
	       memcmp(p->token.text + quotes, name.text, name.len) == 0;
}

/* What the parser calls a column that is a constant of this type. */
static struct token column_name(const char *type, struct token last_name)
{
	static const char *const names[][2] = {
		{ "bigint", "int8" },
		{ "bit varying", "varbit" },
		{ "boolean", "bool" },
		{ "character varying", "varchar" },
		{ "double precision", "float8" },
		{ "integer", "int4" },
		{ "real", "float4" },
		{ "smallint", "int2" },
		{ "time with time zone", "timetz" },
		{ "time without time zone", "time" },
		{ "timestamp with time zone", "timestamptz" },
		{ "timestamp without time zone", "timestamp" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal(type, names[i][0]))
			return token_at(names[i][1]);
	return last_name;
}

/* A cast or a COLLATE keeps its operand's name. A constant is named after its type. */
static void name_suffixed(struct task *t, struct piece *suffix)
{
	const struct piece *operand = suffix - 1;
	struct piece *end = after_type(suffix);
	struct piece *last = is(end, "[") && is(end + 1, "]") ? end + 1 : end - 1;
	const bool constant = operand->token.kind == TOKEN_STRING || is(operand, "NULL");
	const char *type = constant ? type_between(t, suffix, end) : NULL;

	last->first = operand->first;
	last->name = type ? column_name(type, end[-1].token) : operand->name;
}

static bool ends_column(const struct piece *p)
{
	static const char *const words[] = { ",",     "EXCEPT", "FETCH",     "FOR",   "FROM",
					     "GROUP", "HAVING", "INTERSECT", "LIMIT", "OFFSET",
					     "ORDER", "UNION",	"WHERE",     "WINDOW" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (is(p, words[i]))
			return true;
	return false;
}

/* Parentheses have the name of a subquery's first column, or of the one operand inside them. */
static void name_parenthesized(struct piece *open)
{
	const bool is_query = is(open + 1, "SELECT") || is(open + 1, "WITH");
	struct piece *p = open + 1;

	while (is_query && p < open->close && !is(p, "SELECT"))
		p = (p->close ? p->close : p) + 1;
	while (p < open->close && !ends_column(p))
		p = (p->close ? p->close : p) + 1;
	if (is_query || p[-1].first == open + 1)
		open->close->name = p[-1].name;
}

/* Sets `first` and `name` from the pieces before, by the rules of Postgres's FigureColname(). */
static void name_operand(struct task *t, struct piece *p)
{
	struct piece *open = p->outer && p->outer->close == p ? p->outer : NULL;

	if (p->first) /* the end of a cast or a COLLATE */
		return;
	p->first = open ? open : p;
	if (is(p, "::") || is(p, "COLLATE")) {
		name_suffixed(t, p);
	} else if (!open) {
		if (is_name(p))
			p->name = p->token;
		if (is(p - 1, "."))
			p->first = p[-2].first;
	} else if (is(open, "[")) {
		p->first = open[-1].first;
		p->name = open[-1].name;
	} else if (is(open, "CASE")) {
		if (p[-1].first && is(p[-1].first - 1, "ELSE"))
			p->name = p[-1].name;
	} else if (open->space > 0 || !is_name(open - 1)) { /* not a function's arguments */
		name_parenthesized(open);
	}
}

/*
 * A column without a name, such as `'a'`, `$1[1]` or `(SELECT $1)`, prints as `'a'::text`, `a[1]`
 * or `(SELECT a)`. The parser names those, and then they print with `AS text` or `AS a`.
 */
static void drop_implied_alias(struct piece *p)
{
	if (p->name.len > 0 && is(p + 1, "AS") && is_named(p + 2, p->name))
		drop(p + 1, p + 2);
}

const char *respell(struct task *t, const char *text, enum print_style style)
{
	if (!strstr(text, "ARRAY[") && !strstr(text, " AS ") &&
	    !(style == ALL_PARENTHESES && strstr(text, "((")))
		return text;
	AUTO_TASK struct task scratch = task_new();
	AUTO_FREE struct piece *pieces = cut(text);
	AUTO_BUF struct buf out = { 0 };
	struct piece *p = pieces + 1;

	for (; p->token.kind != TOKEN_END; p++) {
		if (style == ALL_PARENTHESES)
			flatten(p);
		if (is_array(p))
			distribute_cast(&scratch, p, style);
		name_operand(&scratch, p);
		drop_implied_alias(p);
	}
	for (const struct piece *q = pieces + 1; q <= p; q++) {
		/* A CASE starts a line, after its parenthesis. */
		const bool opens_early = q->opens && *(q->token.text - q->space) == '\n';

		buf_add_str(&out, !opens_early ? "" : is(q - 1, ",") ? " (" : "(");
		buf_add(&out, q->token.text - q->space, q->space);
		buf_add_str(&out, q->opens && !opens_early ? "(" : "");
		buf_add(&out, q->token.text, q->dropped ? 0 : q->token.len);
		buf_add_str(&out, q->closes ? ")" : "");
		if (q->cast)
			buf_printf(&out, "::%s", q->cast);
	}
	return text_equal(buf_str(&out), text) ? text : task_strdup(t, buf_str(&out));
}
