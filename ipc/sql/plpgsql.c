#include "ipc/sql/plpgsql.h"

#include <ctype.h>
#include <string.h>

#include "ipc/sql/token.h"

#define QUERY_WORDS "select with values table insert update delete merge"

/* The tokens from `first` up to, but without, `end`. */
struct span {
	struct token first, end;
};

struct reader {
	struct task *t;
	struct piece **tail;
	struct span statement;
	json_object *records; /* the variables of type record, in lower case */
	bool declaring;
};

/* Returns the first of `keywords`, or `symbol`, outside parentheses; or else the statement's end.
 */
static struct token find(struct token token, const char *keywords, const char *symbol)
{
	for (size_t depth = 0; token.len > 0 && !token_is(token, ";"); token = token_after(token)) {
		if (depth == 0 &&
		    (token_among(token, keywords) || (symbol && token_is(token, symbol))))
			break;
		if (token_is(token, "(") || token_is(token, "["))
			depth++;
		else if (depth > 0 && (token_is(token, ")") || token_is(token, "]")))
			depth--;
	}
	return token;
}

static bool has_tokens(struct span span)
{
	return span.first.text < span.end.text;
}

/* Returns a span's text, up to any semicolon and without comments, so that more can follow it. */
static const char *text_of(const struct reader *r, struct span span)
{
	AUTO_BUF struct buf text = { 0 };
	const char *copied = span.first.text;

	for (struct token token = span.first; token.text < span.end.text && !token_is(token, ";");
	     token = token_after(token)) {
		if (token.text > copied)
			buf_add_char(&text, ' ');
		buf_add(&text, token.text, token.len);
		copied = token.text + token.len;
	}
	return task_strdup(r->t, buf_str(&text));
}

static const char *folded(const struct reader *r, struct token name)
{
	char *text = task_printf(r->t, "%.*s", (int)name.len, name.text);

	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

static struct piece *add(struct reader *r, enum piece_kind kind, const char *sql)
{
	struct piece *piece = *r->tail = task_alloc(r->t, 1, sizeof(*piece));

	*piece = (struct piece){ .kind = kind,
				 .sql = sql,
				 .start = r->statement.first.text,
				 .end = r->statement.end.text };
	r->tail = &piece->next;
	return piece;
}

static void add_select(struct reader *r, const char *lead, struct token first, struct token end)
{
	if (has_tokens((struct span){ first, end }))
		add(r, PIECE_QUERY,
		    task_printf(r->t, "SELECT %s%s", lead,
				text_of(r, (struct span){ first, end })));
}

static void declare(struct reader *r, struct token name, const char *type)
{
	if (name.kind != TOKEN_WORD && name.kind != TOKEN_QUOTED_NAME)
		return;
	add(r, PIECE_DECLARATION, task_printf(r->t, "%.*s %s", (int)name.len, name.text, type));
	put_bool(r->records, folded(r, name), strcasecmp(type, "record") == 0);
}

/* Returns the token after a name with its fields and subscripts, such as new.tags[1]. */
static struct token after_target(struct token token)
{
	for (token = token_after(token);; token = token_after(token)) {
		if (token_is(token, "."))
			token = token_after(token);
		else if (!token_is(token, "[") ||
			 !token_is(token = find(token_after(token), "", "]"), "]"))
			return token;
	}
}

/* Reads a list of targets, and adds those that are fields. Returns the token after the list. */
static struct token read_targets(struct reader *r, struct token target)
{
	for (;;) {
		const struct token end = after_target(target);

		if (target.len == 0 || token_is(target, ";"))
			return target;
		if (token_is(token_after(target), "."))
			add_select(r, "", target, end);
		if (!token_is(end, ","))
			return end;
		target = token_after(end);
	}
}

static void add_query(struct reader *r, const char *sql, struct token target)
{
	struct piece *piece = add(r, PIECE_QUERY, sql);

	if (target.len > 0 && !token_is(token_after(target), ".") &&
	    get_bool(r->records, folded(r, target)))
		piece->record = task_printf(r->t, "%.*s", (int)target.len, target.text);
}

/* Adds a span if it is a query, as opposed to an EXECUTE or a cursor's name. */
static void read_query(struct reader *r, struct span span, struct token target)
{
	if (has_tokens(span) && (token_among(span.first, QUERY_WORDS) || token_is(span.first, "(")))
		add_query(r, text_of(r, span), target);
}

/* PL/pgSQL takes the INTO clause out of a statement, wherever it stands. */
static void read_sql(struct reader *r)
{
	const struct span all = r->statement;
	struct token into = all.first, before = { 0 };

	while (into.text < all.end.text &&
	       !(token_among(into, "into") && !token_among(before, "insert merge"))) {
		before = into;
		into = token_after(into);
	}
	if (into.text >= all.end.text) {
		read_query(r, all, (struct token){ 0 });
		return;
	}
	struct token target = token_after(into);

	if (token_among(target, "strict"))
		target = token_after(target);
	const struct span rest = { read_targets(r, target), all.end };

	add_query(r,
		  task_printf(r->t, "%s %s", text_of(r, (struct span){ all.first, into }),
			      text_of(r, rest)),
		  target);
}

static void read_cursor(struct reader *r, struct token cursor)
{
	struct token token = token_after(cursor);
	const struct token close = find(token_after(token), "", ")");

	declare(r, r->statement.first, "refcursor");
	while (token_is(close, ")") && token.text < close.text &&
	       (token_is(token, "(") || token_is(token, ","))) {
		const struct token name = token_after(token);

		token = find(name, "", ",");
		token = token.text < close.text ? token : close;
		declare(r, name, text_of(r, (struct span){ token_after(name), token }));
	}
	read_query(r, (struct span){ token_after(find(cursor, "for is", NULL)), r->statement.end },
		   (struct token){ 0 });
}

static void read_declaration(struct reader *r)
{
	const struct token name = r->statement.first, equals = find(name, "default", "=");
	struct span type = { token_after(name) };

	if (token_among(type.first, "no scroll cursor")) {
		read_cursor(r, find(type.first, "cursor", NULL));
		return;
	}
	if (token_among(type.first, "constant"))
		type.first = token_after(type.first);
	type.end = find(type.first, "not default", ":");
	if (equals.text < type.end.text)
		type.end = equals;
	add_select(r, "", token_after(equals), r->statement.end);
	declare(r, name, text_of(r, type));
}

static void read_for(struct reader *r)
{
	const struct token target = token_after(r->statement.first);
	const struct span source = { token_after(read_targets(r, target)), r->statement.end };
	struct token dots = find(source.first, "loop", ".");

	while (token_is(dots, ".") && dots.text[1] != '.')
		dots = find(token_after(dots), "loop", ".");
	if (token_is(dots, "."))
		declare(r, target, "int");
	else if (token_among(source.first, QUERY_WORDS " execute") || token_is(source.first, "("))
		read_query(r, source, target);
	else
		declare(r, target, "record"); /* of a cursor's rows */
}

static void read_return(struct reader *r, struct token second)
{
	const struct token third = token_after(second), end = r->statement.end;

	if (token_among(second, "query"))
		read_query(r, (struct span){ third, end }, (struct token){ 0 });
	else if (token_among(second, "next"))
		add_select(r, "", third, end);
	else if (third.text < end.text) /* a lone variable or constant cannot break */
		add_select(r, "", second, end);
}

static void read_assignment(struct reader *r, struct token equals)
{
	const struct span target = { r->statement.first, after_target(r->statement.first) };
	const struct span value = { token_after(equals), r->statement.end };

	read_targets(r, target.first);
	/* A constant must fit the target, as an enum's value may cease to. */
	if (value.first.kind == TOKEN_STRING && token_after(value.first).text == value.end.text)
		add(r, PIECE_QUERY,
		    task_printf(r->t, "SELECT coalesce(%s, %s)", text_of(r, target),
				text_of(r, value)));
	else
		add_select(r, "", value.first, value.end);
}

/* Reads a statement that ends with a semicolon. */
static void read_simple(struct reader *r)
{
	const struct token first = r->statement.first, second = token_after(first),
			   end = r->statement.end;
	struct token equals = after_target(first);

	if (token_is(equals, ":"))
		equals = token_after(equals);
	if (token_is(equals, "="))
		read_assignment(r, equals);
	else if (token_among(first, QUERY_WORDS) || token_is(first, "("))
		read_sql(r);
	else if (token_among(first, "return"))
		read_return(r, second);
	else if (token_among(first, "perform assert"))
		add_select(r, "", second, end);
	else if (token_among(first, "exit continue"))
		add_select(r, "", token_after(find(first, "when", NULL)), end);
	else if (token_among(first, "raise") && token_is(find(first, "using", ","), ","))
		add_select(r, "", token_after(find(first, "", ",")), find(first, "using", NULL));
	else if (token_among(first, "open"))
		read_query(r, (struct span){ token_after(find(first, "for", NULL)), end },
			   (struct token){ 0 });
	else if (token_among(first, "call"))
		add(r, PIECE_CALL,
		    task_printf(r->t, "SELECT %s", text_of(r, (struct span){ second, end })));
	else if (token_among(first, "truncate"))
		add_select(r, "FROM ", token_among(second, "table") ? token_after(second) : second,
			   find(first, "restart continue cascade restrict", NULL));
	else if (token_among(first, "refresh")) {
		const struct token name = token_after(find(first, "view", NULL));

		add_select(r, "FROM ", token_among(name, "concurrently") ? token_after(name) : name,
			   find(first, "with", NULL));
	}
}

/* A handler's WHEN lists conditions, which are only words and strings. */
static bool has_symbol(struct span span)
{
	while (has_tokens(span) && span.first.kind != TOKEN_SYMBOL)
		span.first = token_after(span.first);
	return has_tokens(span);
}

/* Reads the head of a control structure, which ends with one of `keywords`. */
static struct token read_head(struct reader *r, const char *keywords)
{
	const struct token first = r->statement.first;
	const struct span head = { token_after(first), find(token_after(first), keywords, NULL) };

	r->statement.end = head.end;
	if (token_among(first, "for"))
		read_for(r);
	else if (!token_among(first, "foreach") && has_symbol(head))
		add_select(r, "", head.first, head.end);
	return token_among(first, "case") ? head.end : token_after(head.end);
}

/* Reads what starts with `first`, and returns the token after it. */
static struct token read_next(struct reader *r, struct token first)
{
	r->statement.first = first;
	if (token_among(first, "declare begin"))
		r->declaring = token_among(first, "declare");
	if (token_among(first, "declare begin else loop exception") || token_is(first, ";"))
		return token_after(first);
	if (token_is(first, "<"))
		return token_after(token_after(find(first, "", ">"))); /* <<label>> */
	if (token_is(first, "#")) {
		r->statement.end = token_after(token_after(token_after(first)));
		add(r, PIECE_OPTION, text_of(r, r->statement));
		return r->statement.end;
	}
	if (!r->declaring && token_among(first, "if elsif elseif when"))
		return read_head(r, "then");
	if (!r->declaring && token_among(first, "while for foreach case"))
		return read_head(r, token_among(first, "case") ? "when" : "loop");
	r->statement.end = find(first, "", NULL);
	if (r->declaring)
		read_declaration(r);
	else
		read_simple(r);
	return r->statement.end;
}

struct piece *plpgsql_pieces(struct task *t, const char *body)
{
	struct piece *first = NULL;
	struct reader r = { t, &first, .records = task_object(t) };

	for (struct token token = token_after((struct token){ .text = body }); token.len > 0;)
		token = read_next(&r, token);
	return first;
}
