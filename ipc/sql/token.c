#include "ipc/sql/token.h"

#include <string.h>

#include "ipc/base/text.h"

static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
	       (unsigned char)c >= 0x80;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *after_quotes(const char *at, bool backslash_escapes)
{
	const char quote = *at++;

	for (; *at; at++) {
		if (*at == quote && at[1] != quote)
			return at + 1;
		if (at[1] && (*at == quote || (backslash_escapes && *at == '\\')))
			at++;
	}
	return at;
}

/* Block comments nest. */
static const char *after_block_comment(const char *at)
{
	size_t depth = 0;

	do {
		const bool opens = at[0] == '/' && at[1] == '*',
			   closes = at[0] == '*' && at[1] == '/';

		depth = depth + opens - closes;
		at += opens || closes ? 2 : 1;
	} while (depth > 0 && *at);
	return at;
}

/* Returns the end of a dollar-quoted string, or NULL if none starts here. */
static const char *after_dollar_quotes(const char *text)
{
	size_t len = 1;

	while (is_letter(text[len]) || (len > 1 && is_digit(text[len])))
		len++;
	if (text[len++] != '$')
		return NULL;
	for (const char *at = text + len; (at = strchr(at, '$')); at++)
		if (strncmp(at, text, len) == 0)
			return at + len;
	return text + strlen(text);
}

static struct token up_to(enum token_kind kind, const char *text, const char *end)
{
	return (struct token){ kind, text, (size_t)(end - text) };
}

struct token token_at(const char *text)
{
	const char *end = text;

	if (!*text)
		return up_to(TOKEN_END, text, text);
	if (strchr(WHITESPACE, *text))
		return up_to(TOKEN_SPACE, text, text + strspn(text, WHITESPACE));
	if (text_starts(text, "--"))
		return up_to(TOKEN_COMMENT, text, text + strcspn(text, "\r\n"));
	if (text_starts(text, "/*"))
		return up_to(TOKEN_COMMENT, text, after_block_comment(text));
	if (*text == '"')
		return up_to(TOKEN_QUOTED_NAME, text, after_quotes(text, false));
	if (*text == '\'')
		return up_to(TOKEN_STRING, text, after_quotes(text, false));
	if ((*text == 'E' || *text == 'e') && text[1] == '\'')
		return up_to(TOKEN_STRING, text, after_quotes(text + 1, true));
	if (is_digit(*text))
		return up_to(TOKEN_WORD, text, text + strspn(text, DIGITS));
	if (is_letter(*text)) {
		while (is_letter(*end) || is_digit(*end) || *end == '$')
			end++;
		return up_to(TOKEN_WORD, text, end);
	}
	if (*text == '$' && (end = after_dollar_quotes(text)))
		return up_to(TOKEN_STRING, text, end);
	return up_to(TOKEN_SYMBOL, text, text + (text_starts(text, "::") ? 2 : 1));
}

bool token_is(struct token token, const char *text)
{
	return strlen(text) == token.len && memcmp(token.text, text, token.len) == 0;
}

struct token token_after(struct token token)
{
	do
		token = token_at(token.text + token.len);
	while (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT);
	return token;
}

bool token_among(struct token token, const char *keywords)
{
	while (token.kind == TOKEN_WORD && *keywords) {
		const size_t len = strcspn(keywords, " ");

		if (len == token.len && strncasecmp(token.text, keywords, len) == 0)
			return true;
		keywords += len + (keywords[len] == ' ');
	}
	return false;
}
