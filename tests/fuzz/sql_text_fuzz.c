/* Any text is cut into tokens whole, can be respelt, and keeps no string or comment if redacted. */
#include "tests/fuzz/fuzz.h"

#include "ipc/sql/redact.h"
#include "ipc/sql/token.h"
#include "workers/sql/schema/respell.h"

void fuzz(struct task *t, struct input *in)
{
	const char *text = input_text(t, in);
	struct buf *redacted = fuzz_buf(t);
	size_t len = 0, stars = 0;

	for (struct token k = token_at(text); k.len > 0; k = token_at(k.text + k.len)) {
		len += k.len;
		if (k.kind != TOKEN_STRING && k.kind != TOKEN_COMMENT)
			continue;
		redact_statement(redacted, task_printf(t, "%.*s", (int)k.len, k.text));
		stars += k.kind == TOKEN_STRING ? strlen("'****'") : strlen("/* **** */");
	}
	CHECK(len == strlen(text) && redacted->len == stars);
	redact_statement(redacted, text);
	for (enum print_style style = FEW_PARENTHESES; style <= ALL_PARENTHESES; style++)
		CHECK(!is_utf8(text, len) ||
		      is_utf8(respell(t, text, style), strlen(respell(t, text, style))));
}
