/*
 * A server's response gives the same messages however it is cut into pieces, and an envelope that
 * can be parsed whole gives the same tree when it is parsed by members. Input: a body.
 */
#include "tests/fuzz/fuzz.h"

#include "supervisor/front/client/remote_tool.h"
#include "supervisor/front/client/response.h"

static void collect(void *all, const struct buf *text)
{
	buf_printf(all, "%zu:", text->len);
	buf_add(all, text->data, text->len);
}

static const struct buf *split(struct task *t, const struct input *in, size_t piece)
{
	struct buf *all = fuzz_buf(t);
	AUTO_RESPONSE struct response r = { collect, all };

	for (size_t at = 0; at < in->len; at += piece)
		response_feed(&r, in->data + at, in->len - at < piece ? in->len - at : piece);
	CHECK(response_held(&r) <= in->len);
	response_end(&r);
	return all;
}

void fuzz(struct task *t, struct input *in)
{
	const struct buf *at_once = split(t, in, in->len);

	CHECK(same_bytes(at_once, split(t, in, 1)) && same_bytes(at_once, split(t, in, 7)));
	const char *text = input_text(t, in);
	json_object *by_members = remote_parse_envelope(t, text);
	AUTO_JSON json_object *whole = NULL;

	if (by_members && json_parse(text, strlen(text), JSON_REPLY, &whole, NULL))
		CHECK(text_equal(json_text(whole), json_text(by_members)));
}
