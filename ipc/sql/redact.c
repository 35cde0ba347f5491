#include "ipc/sql/redact.h"

#include <string.h>

#include "ipc/sql/token.h"

/*
 * Whether a backslash escapes a quote in a plain string depends on a setting of the session that
 * sent it, and on whether it continues an E string. So it is not known where such a string ends.
 */
static bool has_unknown_end(struct token string)
{
	return string.text[0] == '\'' && memmem(string.text, string.len, "\\'", 2);
}

static bool is_keyword(struct token token, const char *word)
{
	return token.len == strlen(word) && strncasecmp(token.text, word, token.len) == 0;
}

/* How much of `ALTER ROLE r SET app.key TO` has been seen. Only a custom setting has a dot. */
enum setting {
	AT_START,
	AFTER_ALTER,
	BEFORE_SET,
	IN_NAME,
	IN_CUSTOM_NAME,
	AT_VALUE,
	NO_SETTING,
};

static enum setting follow_setting(enum setting state, struct token token)
{
	if (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT)
		return state;
	switch (state) {
	case AT_START:
		return is_keyword(token, "ALTER") ? AFTER_ALTER : NO_SETTING;
	case AFTER_ALTER:
		return is_keyword(token, "ROLE") || is_keyword(token, "USER") ||
				       is_keyword(token, "DATABASE") || is_keyword(token, "SYSTEM")
			       ? BEFORE_SET
			       : NO_SETTING;
	case BEFORE_SET:
		return is_keyword(token, "SET") ? IN_NAME : state;
	case IN_NAME:
		return token.kind != TOKEN_STRING && memchr(token.text, '.', token.len)
			       ? IN_CUSTOM_NAME
			       : state;
	case IN_CUSTOM_NAME:
		return token_is(token, "=") || is_keyword(token, "TO") ? AT_VALUE : state;
	default:
		return state;
	}
}

void redact_statement(struct buf *out, const char *sql)
{
	enum setting state = AT_START;

	for (struct token token = token_at(sql); token.len > 0;
	     token = token_at(token.text + token.len)) {
		if (token.kind == TOKEN_COMMENT)
			buf_add_str(out, "/* **** */");
		else if (token.kind == TOKEN_STRING)
			buf_add_str(out, "'****'");
		else
			buf_add(out, token.text, token.len);
		if (token.kind == TOKEN_STRING && has_unknown_end(token))
			return;
		/* A setting's value needs no quotes. */
		if ((state = follow_setting(state, token)) == AT_VALUE) {
			buf_add_str(out, " '****'");
			return;
		}
	}
}
