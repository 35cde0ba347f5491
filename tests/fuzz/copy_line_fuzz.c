/*
 * A rewriter's value stays within its field, and one that changes nothing gives a line that it
 * would give again. Input: a line of COPY's text format, for two columns.
 */
#include "tests/fuzz/fuzz.h"

#include "workers/dump/rows/rows.h"

static bool keep(struct task *t, void *context, const char *value, size_t len, struct buf *out,
		 bool *is_null)
{
	(void)t;
	(void)context;
	*is_null = false;
	buf_add(out, value, len);
	return true;
}

void fuzz(struct task *t, struct input *in)
{
	struct rows_column columns[] = { { .rewrite = keep }, { .rewrite = keep } };
	const struct rows_table table = { .columns = columns, .column_count = COUNT_OF(columns) };
	struct rows_line once = { { 0 } }, twice = { { 0 } };

	if (rows_rewrite_line(t, &table, in->data, in->len, &once)) {
		CHECK(strchr(once.out.data, '\n') == once.out.data + once.out.len - 1);
		CHECK(rows_rewrite_line(t, &table, once.out.data, once.out.len, &twice));
		CHECK(same_bytes(&once.out, &twice.out));
	} else {
		CHECK(was_refused(t));
	}
	rows_line_free(&once);
	rows_line_free(&twice);
}
