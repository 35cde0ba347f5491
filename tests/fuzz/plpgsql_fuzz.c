/* Any body is read to its end, and no piece holds a semicolon that would start another statement.
 */
#include "tests/fuzz/fuzz.h"

#include "ipc/sql/plpgsql.h"
#include "ipc/sql/token.h"

void fuzz(struct task *t, struct input *in)
{
	const char *body = input_text(t, in);

	for (const struct piece *piece = plpgsql_pieces(t, body); piece; piece = piece->next) {
		CHECK(body <= piece->start && piece->start <= piece->end &&
		      piece->end <= body + strlen(body));
		for (struct token k = token_at(piece->sql); k.len > 0; k = token_after(k))
			CHECK(!token_is(k, ";"));
	}
}
