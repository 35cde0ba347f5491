#include "workers/sql/production/masked_count.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "ipc/sql/token.h"

static struct token next_token(const char **text)
{
	struct token token;

	do {
		token = token_at(*text);
		*text += token.len;
	} while (token.kind == TOKEN_SPACE);
	return token;
}

/* Appends the column that a token names. Returns false if that is none of the condition's. */
static bool add_column(struct buf *out, struct token token, const struct condition *c)
{
	const struct word word = { .start = token.text,
				   .len = token.len,
				   .quoted = token.kind == TOKEN_QUOTED_NAME };

	if (word.quoted ? token.len < 2 || token.text[token.len - 1] != '"'
			: token.kind != TOKEN_WORD)
		return false;
	AUTO_FREE char *name = word_name(&word);

	buf_add_str(out, " t.\"");
	for (const char *at = name; *at; at++)
		buf_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
	buf_add_char(out, '"');
	return json_has_string(c->aliases.items, name);
}

/* Reads and appends IS NULL or IS NOT NULL. */
static bool add_null_test(struct buf *out, const char **text)
{
	if (!token_among(next_token(text), "IS"))
		return false;
	const struct token token = next_token(text);
	const bool negated = token_among(token, "NOT");

	buf_add_str(out, negated ? " IS NOT NULL" : " IS NULL");
	return token_among(negated ? next_token(text) : token, "NULL");
}

/*
 * Operands and operators must alternate, and parentheses match, so that the text is one boolean
 * expression and nothing in it is a call.
 */
static const char *rewrite_where(struct task *t, const struct condition *c)
{
	AUTO_BUF struct buf out = { 0 };
	const char *text = c->where;
	bool wants_operand = true;
	size_t depth = 0;

	for (struct token token; (token = next_token(&text)).kind != TOKEN_END;) {
		if (wants_operand && token_is(token, "(")) {
			buf_add_str(&out, " (");
			depth++;
		} else if (wants_operand && token_among(token, "NOT")) {
			buf_add_str(&out, " NOT");
		} else if (wants_operand) {
			if (!add_column(&out, token, c) || !add_null_test(&out, &text))
				return NULL;
			wants_operand = false;
		} else if (depth > 0 && token_is(token, ")")) {
			buf_add_char(&out, ')');
			depth--;
		} else if (token_among(token, "AND OR")) {
			buf_add_str(&out, token_among(token, "OR") ? " OR" : " AND");
			wants_operand = true;
		} else {
			return NULL;
		}
	}
	return wants_operand || depth > 0 ? NULL : task_strdup(t, out.data);
}

bool masked_count_rewrite(struct task *t, struct condition *c)
{
	json_object *keys = task_array(t);

	if ((!text_equal(c->kind, "rows") && !text_equal(c->kind, "duplicates")) ||
	    json_count(c->aliases.items) != json_count(c->columns.items))
		return false;
	for (size_t i = 0; i < json_count(c->values.items); i++)
		if (!text_blank(json_string_at(c->values.items, i)))
			return false;
	for (size_t i = 0; i < json_count(c->keys.items); i++) {
		const char *text = json_string_at(c->keys.items, i);
		AUTO_BUF struct buf key = { 0 };

		if (!add_column(&key, next_token(&text), c) || next_token(&text).kind != TOKEN_END)
			return false;
		push_string(keys, key.data);
	}
	c->keys.items = keys;
	return !c->where || (c->where = rewrite_where(t, c));
}
