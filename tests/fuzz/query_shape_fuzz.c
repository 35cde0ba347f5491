/* The shape of any text has no quoted string and no comment. */
#include "tests/fuzz/fuzz.h"

#include "ipc/sql/query_shape.h"
#include "ipc/sql/token.h"

void fuzz(struct task *t, struct input *in)
{
	struct buf *shape = fuzz_buf(t);
	const enum query_shape kind = query_shape(shape, input_text(t, in));

	CHECK((kind == SHAPE_QUERY) == (shape->len > 0));
	for (struct token k = token_at(buf_str(shape)); k.len > 0; k = token_at(k.text + k.len))
		CHECK(k.kind != TOKEN_COMMENT && (k.kind != TOKEN_STRING || k.text[0] == '$'));
	query_shape_to_sql(fuzz_buf(t), buf_str(shape));
}
