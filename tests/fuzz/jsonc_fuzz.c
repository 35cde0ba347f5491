/* An edit of JSON with comments does what was asked, once, and keeps all else. */
#include "tests/fuzz/edit.h"

static json_object *read_document(struct task *t, const struct buf *text)
{
	const size_t start = syntax_start(text);
	json_object *root = NULL;

	return json_parse(buf_str(text) + start, text->len - start, JSON_RELAXED, &root, NULL)
		       ? task_own_json(t, root)
		       : NULL;
}

void fuzz(struct task *t, struct input *in)
{
	edit_check(t, in, &(struct editor){ &syntax_jsonc, read_document, "{\"v\":", "}" });
}
