#include "workers/dump/subset/condition.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "ipc/sql/token.h"

#define SYMBOLS "+-*/<>=~!@#%^&|?()[],:"

/* clang-format off */
static const char *const harmless_words[] = {
	/* Syntax */
	"all", "and", "any", "array", "as", "at", "between", "case", "cast", "distinct", "else", "end",
	"escape", "false", "from", "ilike", "in", "is", "like", "not", "null", "or", "similar", "then",
	"to", "true", "when", "zone",
	/* Types */
	"bigint", "boolean", "date", "int", "integer", "interval", "jsonb", "numeric", "smallint",
	"text", "time", "timestamp", "timestamptz", "uuid",
	/* Functions, and the fields of extract() */
	"abs", "coalesce", "current_date", "current_timestamp", "date_trunc", "extract", "floor",
	"greatest", "least", "length", "lower", "mod", "now", "nullif", "round", "starts_with", "upper",
	"year", "month", "day", "hour", "dow", NULL
};
/* clang-format on */

bool condition_check(struct task *t, const char *where)
{
	int depth = 0;

	for (struct token token; depth >= 0 && (token = token_at(where)).kind != TOKEN_END;
	     where += token.len) {
		if (token_is(token, ";"))
			return fail(t, E_SINGLE_STATEMENT_REQUIRED, "where has a semicolon") ||
			       with_hint(t, "Give only the condition, such as id = 42.");
		depth += token_is(token, "(") - token_is(token, ")");
	}
	return depth == 0 || fail(t, E_SYNTAX_ERROR, "where has an unmatched parenthesis");
}

/* Returns the first token of `text` that is neither space nor a comment. */
static struct token next_token(const char *text)
{
	struct token token = token_at(text);

	while (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT)
		token = token_at(token.text + token.len);
	return token;
}

static struct token after(struct token token)
{
	return next_token(token.text + token.len);
}

/* Returns the name that a token stands for, or NULL if it is none. */
static const char *name_of(struct task *t, struct token token)
{
	const struct word word = { .start = token.text,
				   .len = token.len,
				   .quoted = token.kind == TOKEN_QUOTED_NAME };

	if (word.quoted ? token.len < 2 || token.text[token.len - 1] != '"'
			: token.kind != TOKEN_WORD)
		return NULL;
	return task_own(t, word_name(&word), free);
}

static void add_quoted(struct buf *out, const char *name)
{
	buf_add_str(out, " \"");
	for (; *name; name++)
		buf_add(out, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	buf_add_str(out, "\" ");
}

static bool is_closed_string(struct token token)
{
	size_t quotes = 0;

	for (size_t i = 0; i < token.len; i++)
		quotes += token.text[i] == '\'';
	return token.text[0] == '\'' && quotes % 2 == 0;
}

/* Adds the name at *token, and moves *token past any table before it. False if it is not allowed.
 */
static bool add_name(struct task *t, struct token *token, const char *table,
		     const json_object *kept, struct buf *out)
{
	const char *name = name_of(t, *token);

	if (text_equal(name, table) && token_is(after(*token), ".")) {
		*token = after(after(*token));
		name = name_of(t, *token);
	} else if (token->kind == TOKEN_WORD && text_in(name, harmless_words)) {
		buf_printf(out, " %s ", name);
		return true;
	}
	/* A function may have a column's name. */
	if (!name || !json_has_string(kept, name) || token_is(after(*token), "("))
		return false;
	add_quoted(out, name);
	return true;
}

/* Only symbols are left to touch, so that no letter can become a string's prefix. */
static bool add_token(struct task *t, struct token *token, const char *table,
		      const json_object *kept, struct buf *out)
{
	const size_t number_len = strspn(token->text, DIGITS ".");

	if (number_len > (token->text[0] == '.' ? 1U : 0U)) {
		token->len = number_len;
		buf_printf(out, " %.*s ", (int)token->len, token->text);
	} else if (token->kind == TOKEN_SPACE || token->kind == TOKEN_COMMENT) {
		buf_add_char(out, ' ');
	} else if (token->kind == TOKEN_STRING && is_closed_string(*token)) {
		buf_printf(out, " %.*s ", (int)token->len, token->text);
	} else if (token->kind == TOKEN_SYMBOL && strchr(SYMBOLS, token->text[0])) {
		buf_add(out, token->text, token->len);
	} else {
		return add_name(t, token, table, kept, out);
	}
	return true;
}

const char *condition_over_kept(struct task *t, const char *where, const char *table,
				const json_object *kept)
{
	AUTO_BUF struct buf out = { 0 };

	for (struct token token = token_at(where); token.kind != TOKEN_END;
	     token = token_at(token.text + token.len)) {
		if (add_token(t, &token, table, kept, &out))
			continue;
		task_set_error(
			t, E_SOURCE_MASKED,
			"on a masked source, where may name only kept columns, and %.*s is none",
			(int)(token.len < 80 ? token.len : 80), token.text);
		task_set_hint(
			t, "Compare this table's kept columns with constants, without a subquery. "
			   "dryRun lists the columns that are kept.");
		return NULL;
	}
	return task_strdup(t, buf_str(&out));
}
