/* The brief form of any JSON is JSON, and has the same warnings. */
#include "tests/fuzz/fuzz.h"

#include "supervisor/front/mcp/brief.h"

void fuzz(struct task *t, struct input *in)
{
	const char *text = input_text(t, in);
	struct buf *brief = fuzz_buf(t);
	AUTO_JSON json_object *envelope = NULL;

	if (!json_check(text, strlen(text)))
		return;
	brief_add_envelope(brief, text, NULL);
	CHECK(json_check(buf_str(brief), brief->len));
	if (json_parse(text, strlen(text), JSON_STRICT, &envelope, NULL) &&
	    json_count(get(envelope, "warnings")) > 0)
		CHECK(json_object_equal(get(envelope, "warnings"),
					get(fuzz_json(t, brief->data, brief->len), "warnings")));
}
