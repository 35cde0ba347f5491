/* Cuts SQL text into tokens, as a server with standard_conforming_strings does. */
#ifndef IPC_SQL_TOKEN_H
#define IPC_SQL_TOKEN_H

#include "ipc/base/base.h"

enum token_kind {
	TOKEN_END,
	TOKEN_SPACE,
	TOKEN_COMMENT,
	TOKEN_WORD, /* a keyword, a bare name or digits */
	TOKEN_QUOTED_NAME,
	TOKEN_STRING, /* between single quotes, with any E before them, or between dollar quotes */
	TOKEN_SYMBOL, /* "::", or any other one character */
};

struct token {
	enum token_kind kind;
	const char *text;
	size_t len;
};

/* Returns the first token of `text`. A quote or comment that is never closed takes the rest. */
struct token token_at(const char *text);
/* Returns the next token that is no space or comment. */
struct token token_after(struct token token);
bool token_is(struct token token, const char *text);
/* Whether the token is one of these keywords, which have one space between them, in any case. */
bool token_among(struct token token, const char *keywords);

#endif
